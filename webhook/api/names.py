"""Names the names of resources and annotations, which features declare and every rule may know."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from functools import cached_property

OWN_PREFIX = "hwadmit.io/"
WAIVER = f"{OWN_PREFIX}waive"
WARNING_EVENT = "AdmissionWarning"  # the reason of the Events that repeat our warnings


@dataclass(frozen=True, kw_only=True)
class ResourceFamily:
    """Names a family of extended resources."""

    names: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    misspellings: tuple[str, ...] = ()  # how a name begins when it is mistyped, in lower case
    written_as: str = ""  # a pattern for its names and their typos, where the default would take in labels or images
    is_on_nodes: bool = True  # if not, a scheduler counts it, and nodes need not list it
    fraction_help: Callable[[str, Fraction], str | None] = lambda _name, _amount: None

    @classmethod
    def matching(cls, pattern: str) -> "ResourceFamily":
        start = pattern.removesuffix("*")
        return cls(names=(start,)) if start == pattern else cls(prefixes=(start,))

    def __contains__(self, name: str) -> bool:
        return name in self.names or name.startswith(self.prefixes)

    @property
    def words(self) -> set[str]:
        """Lists how a name begins, in lower case, if it is one of these or was meant to be."""
        return {*self.misspellings, *map(str.lower, (*self.names, *self.prefixes))}

    @property
    def pattern(self) -> str:
        """Matches a name or a typo of it, but no label or API version under the same domain."""
        starts = (re.escape(word) + r"(?!v\d)\w" * word.endswith("/") for word in sorted(self.words) if "/" in word)
        return self.written_as or "|".join(rf"{start}[\w-]*" for start in starts)


class Families:
    """Takes several families of resources together."""

    def __init__(self, families: Iterable[ResourceFamily]) -> None:
        self.all = list(dict.fromkeys(families))
        self._names = frozenset(name for family in self.all for name in family.names)
        self._prefixes = tuple(prefix for family in self.all for prefix in family.prefixes)
        self.starts = (*sorted(self._names), *self._prefixes)
        self.words = tuple(shortest({word for family in self.all for word in family.words}))

    def __contains__(self, name: str) -> bool:
        return name in self._names or name.startswith(self._prefixes)

    @cached_property
    def written(self) -> re.Pattern[str]:
        """Finds a resource's name where nothing else says that it is one."""
        names = "|".join(family.pattern for family in self.all if family.pattern)
        return re.compile(rf"(?<![\w-])(?:{names})(?![\w/-]|\.\w)", re.IGNORECASE)

    def family_of(self, name: str) -> ResourceFamily:
        return next(family for family in self.all if name in family)


class AnnotationUse(Enum):
    SWITCH = auto()  # "true" or "false"
    OPT_IN = auto()  # a switch whose "true" makes it a hardware pod
    CONFIG = auto()  # it makes it a hardware pod, and is judged again when it changes
    NOTE = auto()  # we write it ourselves


@dataclass(frozen=True)
class PodAnnotation:
    name: str
    use: AnnotationUse
    misspellings: tuple[str, ...] = ()  # how its name begins when it is mistyped

    @property
    def starts(self) -> tuple[str, ...]:
        return self.name, *self.misspellings

    def is_on_in(self, annotations: Mapping[str, str]) -> bool:
        return self.use is not AnnotationUse.NOTE and annotations.get(self.name, "false") != "false"

    @property
    def is_switch(self) -> bool:
        return self.use in (AnnotationUse.SWITCH, AnnotationUse.OPT_IN)


def waived(annotation: str) -> list[str]:
    return annotation.replace(",", " ").split()


def shortest(starts: set[str]) -> list[str]:
    """Leaves out those that another is the start of."""
    return sorted(start for start in starts if not start.startswith(tuple(starts - {start})))
