"""Defines what the doctor reads, and what it says."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from webhook.api.catalog import Catalog
from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.api.settings import CoreSettings
from webhook.fields import Json
from webhook.kube.metadata import name_of
from webhook.text import shorten


class Devices(NamedTuple):
    """Names a vendor's devices on a node. An empty part stands for any."""

    domain: str  # of their resource names, with the slash
    node: str

    def includes(self, other: "Devices") -> bool:
        return all(own in ("", theirs) for own, theirs in zip(self, other, strict=True))


@dataclass(frozen=True, slots=True)
class Diagnosis:
    check: str
    object: str
    cause: str
    next: str
    takes_down: Devices | None = None
    needs: Devices | None = None  # it is told as an effect of a fault that takes these down
    withholds: tuple[str, ...] = ()  # what the whole cluster misses by it, such as resources; `*` stands for any text
    lacks: tuple[str, ...] = ()  # it is told as an effect of a fault that withholds one of these
    origin: str = ""  # one check's faults of one origin are told once, though their words differ
    is_passing: bool = False  # starting or stopping looks like this, so it is no fault yet, nor are its effects


class Evidence(Protocol):
    """Reads a cluster on demand. What may not be read ends the diagnoser that asked, and is reported."""

    settings: CoreSettings
    registry: Catalog
    now: datetime  # of a snapshot, when it was taken

    @property
    def nodes(self) -> list[Json]: ...

    @property
    def pods(self) -> list[Json]: ...

    def all(self, path: str, query: Mapping[str, object] | None = None) -> list[Json]:
        """Lists the objects at a path, or none when the cluster has no such kind."""

    def known(self, path: str, query: Mapping[str, object] | None = None) -> list[Json] | None:
        """Does as `all`, but gives None for what may not be read, so that the diagnoser can go on."""

    def listed(self, path: str) -> list[Json] | None:
        """Does as `known`, but also gives None for a kind that is not there, which files may have left out."""

    def events_of(self, raw: Json) -> list[Json]:
        """Lists what happened to an object, the latest last, less our own warnings. Empty if they may not be read."""

    def pods_on(self, node: str) -> list[Json]: ...

    def last_words(self, pod: Json, status: Json) -> str:
        """Returns a container's termination message, or else the end of its log."""

    def kubelet_settings(self, node: str) -> Json:
        """Returns the settings that a kubelet runs with. Empty if it may not or cannot be asked, which is reported."""

    def context(self) -> Context:
        """Returns all that a server would know."""

    def context_of_nodes(self) -> Context:
        """Returns a Context of the nodes alone, which takes fewer rights."""

    def context_of(self, *kinds: Kind[Any]) -> Context:
        """Returns a Context of these kinds alone.

        One that may be forbidden and cannot be read is reported, and its table is not listed.
        """


Diagnose = Callable[[Evidence], Iterable[Diagnosis]]


@dataclass(frozen=True, eq=False)
class Diagnoser:
    run: Diagnose
    ids: Mapping[str, str]  # each with what `hwadmit explain` says of it
    is_symptom: bool  # it is reported after the faults that may be its cause
    about: str  # `Node` or `Pod` if it judges each by itself; `why` then runs it on evidence that lists only one


def diagnoser(ids: Mapping[str, str], *, is_symptom: bool = False, about: str = "") -> Callable[[Diagnose], Diagnoser]:
    return lambda run: Diagnoser(run, ids, is_symptom, about)


@dataclass(frozen=True, kw_only=True)
class TrialPolicy:
    """Describes the MutatingAdmissionPolicy that completes a trial pod without the webhook."""

    name: str
    is_installed: Callable[[Evidence], bool]
    generate_name: str  # under the trial pod's own, the policy leaves it alone
    mark: str  # the annotation that it leaves
    switched_off_by: str


@dataclass(frozen=True, kw_only=True)
class TrialPod:
    """Describes a pod that the doctor creates in a dry run, to see whether the webhook answers."""

    raw: Json
    declining: Mapping[str, str]  # with these annotations, we leave it as it is
    noun: str
    is_wanted: Callable[[Evidence], bool]
    is_mutated: Callable[[Json], bool]
    switched_off_by: str
    policy: TrialPolicy


def logs_command(pod: Json, status: Json | None = None) -> str:
    """Gives the command alone. Diagnosers call `leads.lead_of`, which knows whether there is a log."""
    which = f"-c {status['name']}" if status else "--all-containers"
    return f"`kubectl -n {pod['metadata']['namespace']} logs {name_of(pod)} {which}`"


def last_line(text: str) -> str:
    return shorten(text.rpartition("\n")[2], 240)
