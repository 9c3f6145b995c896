"""Lets a feature say whom the update of a stored object puts at risk."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from webhook.api.context import Context
from webhook.api.findings import Finding, Rule
from webhook.api.kinds import Kind
from webhook.fields import Json, text_at
from webhook.kube.scheduling import DevicePod


class Update(NamedTuple):
    """Describes an update of an object that others are judged by."""

    kind: Kind[Any]
    name: str
    before: Context
    after: Context


class RunningPods(NamedTuple):
    """Holds the running pods that hold devices on some nodes."""

    pods: Sequence[DevicePod]
    obstacle: str = ""  # why these may not be all
    may_be_named: bool = True  # if not, whoever sent the review may have made it up to learn their names


class Replaced(NamedTuple):
    """Says what a review takes to be stored. Only the API server, or one who may read the object, gets it right."""

    collection: str
    name: str
    stamp: tuple[str, ...]

    @staticmethod
    def stamp_of(raw: Json) -> tuple[str, ...]:
        return tuple(text_at(raw, "metadata", field) for field in ("uid", "resourceVersion", "creationTimestamp"))


@dataclass(frozen=True, kw_only=True)
class UpdateCheck:
    """Judges the rare update that may harm running pods. Pods are not watched, so the server lists them for it."""

    rules: tuple[Rule, ...]  # with the first one off, it is not asked
    nodes: Callable[[Update], Collection[str]]  # whose pods it needs to see
    run: Callable[[Update, RunningPods], Iterable[Finding]]
