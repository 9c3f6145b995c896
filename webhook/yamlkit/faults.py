"""What is wrong with a text, as far as its repair needs to know."""

from enum import Enum, auto
from typing import NamedTuple


class Damage(Enum):
    """How a finding might follow from bad indentation, which is what steers the search for the slipped line."""

    SYNTAX = auto()
    MISPLACED = auto()  # the line and everything under it is not where the grammar expects it
    INCOMPLETE = auto()


class Spot(NamedTuple):
    """A place in an embedded text, counted from 0."""

    line: int
    column: int
    source: str
