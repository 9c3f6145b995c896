"""Says where other projects' kinds keep their pods and containers."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto


class PodPiece(Enum):
    TEMPLATE = auto()  # these are found anywhere, and need no path
    POD_SPEC = auto()
    CONTAINER = auto()
    RESOURCES = auto()
    NAMED_AMOUNT = auto()  # `{name, quantity}`


@dataclass(frozen=True, kw_only=True)
class WorkloadCrd:
    """Describes kinds whose controller copies what they hold into pods, so what no pod takes is an error in them."""

    group: str
    kinds: tuple[str, ...] = ()  # empty: all of the group
    places: Mapping[str, PodPiece] = field(default_factory=dict)  # by dotted path from `spec`; `*` is any key or item
    is_fragment: bool = False  # the controller merges it with another object
    fragment_with: tuple[str, ...] = ()  # it does so only where one of these fields is used
    takes_mutation: bool = True  # its templates accept every field that a pod has
    plurals: tuple[str, ...] = ()  # of the kinds that people write, which are validated at admission too

    def carries(self, group: str, kind: str) -> bool:
        return self.group == group and (not self.kinds or kind in self.kinds)
