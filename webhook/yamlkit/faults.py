"""Describes what is wrong with a text, as far as its repair needs to know."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple, Protocol


class Damage(Enum):
    """Says how a finding might follow from bad indentation, which is what steers the search for the misplaced line."""

    SYNTAX = auto()
    MISPLACED = auto()  # the line and everything under it is not where the grammar expects it
    INCOMPLETE = auto()


class Position(NamedTuple):
    """Names a place in an embedded text, counted from 0."""

    line: int
    column: int
    source: str


class Fault(Protocol):
    rule: str
    message: str
    position: Position | None
    damage: Damage | None

    @property
    def is_error(self) -> bool: ...


class ParsedText(Protocol):
    """Stands for a text as its program would read it."""

    @property
    def model(self) -> object:
        """Is None when there is nothing to read."""

    @property
    def findings(self) -> Sequence[Fault]: ...

    @property
    def meaning(self) -> Callable[[], object]:
        """Gives a value that is equal for two texts that say the same."""
