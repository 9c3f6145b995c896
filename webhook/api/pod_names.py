"""The resources and annotations by which a pod concerns a feature."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction

OWN_PREFIX = "hwadmit.io/"
WAIVER = f"{OWN_PREFIX}waive"


@dataclass(frozen=True, kw_only=True)
class Resources:
    """A family of extended resources."""

    names: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    misspellings: tuple[str, ...] = ()  # how the domain begins when it is mistyped, in lower case
    fraction_help: Callable[[str, Fraction], str | None] = lambda _name, _amount: None

    def __contains__(self, name: str) -> bool:
        return name in self.names or name.startswith(self.prefixes)

    @property
    def words(self) -> set[str]:
        """A manifest that means one of these resources has one of these words."""
        return {*self.misspellings, *map(first_word, (*self.names, *self.prefixes))}


class Use(Enum):
    SWITCH = auto()  # "true" or "false"
    OPT_IN = auto()  # a switch whose "true" makes it a hardware pod
    CONFIG = auto()  # it makes it a hardware pod, and is judged again when it changes
    NOTE = auto()  # we write it ourselves


@dataclass(frozen=True)
class PodAnnotation:
    name: str
    use: Use

    @property
    def is_switch(self) -> bool:
        return self.use in (Use.SWITCH, Use.OPT_IN)


def first_word(name: str) -> str:
    return name.partition("/")[0].partition(".")[0]


def waived(annotation: str) -> list[str]:
    return annotation.replace(",", " ").split()
