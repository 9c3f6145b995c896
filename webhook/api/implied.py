"""Builds objects that a repository holds only by implication: what a chart's values, or a node pool, will become."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from webhook.api.formats import Formats
from webhook.api.kinds import CheckTarget
from webhook.fields import FieldPath, Json

UNKNOWN = "${unknown}"  # for a value that another file may set; nothing that rests on it is reported

VERSION: FieldPath = ("(version)",)  # a finding at this path of a release's values lands on the chart's version

# An annotation of an implied object that lacks what its chart would fill in. It is laid over the one that it changes.
# Its value is UNKNOWN if other files may add to the values.
INCOMPLETE = "hwadmit.io/incomplete"


class ImpliedObject(NamedTuple):
    raw: Json
    sources: Mapping[FieldPath, FieldPath]  # where parts of it are written; the longest start of a path counts

    def source_of(self, path: FieldPath) -> FieldPath:
        depth = next((depth for depth in range(len(path), 0, -1) if path[:depth] in self.sources), 0)
        return self.sources[path[:depth]] + path[depth:] if depth else self.sources.get((), ())


class Release(NamedTuple):
    """Describes one use of a chart."""

    values: Json
    namespace: str  # empty if it is not known
    is_whole: bool  # no other file adds values, so the chart's defaults fill in the rest
    version: str = ""  # the chart's, as written; empty if it is not known, or a range
    is_lookalike: bool = False  # the values only resemble the chart's, so their keys are not held to it
    ceiling: str = ""  # no version of its range is above this one, which need not exist; empty if that is not known


@dataclass(frozen=True, eq=False, kw_only=True)
class Chart:
    """Describes a Helm chart whose values we can judge without having the chart."""

    names: tuple[str, ...]  # all that it has been published under
    words: tuple[str, ...]  # values that are worth judging have one of these
    looks_like: Callable[[Json, Formats], bool]  # for values that do not say which chart they are for
    has_version: Callable[[str], bool]  # that we know of
    objects: Callable[[Release], Iterable[ImpliedObject]]
    target: CheckTarget[Release]  # for checks of the values themselves


@dataclass(frozen=True, eq=False)
class ImpliedObjects:
    kinds: tuple[tuple[str, str], ...]  # by group and name
    derive: Callable[[Json], Iterable[ImpliedObject]]
