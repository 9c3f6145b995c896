"""Defines what a feature offers in an editor, besides findings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from webhook.api.context import Context


class Cursor(NamedTuple):
    """Marks a place in a file that is being typed, and so may not parse. Both numbers start at 0."""

    lines: list[str]
    line: int
    column: int


class Completion(NamedTuple):
    label: str
    detail: str
    explanation: str  # Markdown
    text: str
    columns: tuple[int, int]  # of the cursor's line, that the text replaces


@dataclass(frozen=True, kw_only=True)
class Assistant:
    complete: Callable[[Cursor, Context], Iterable[Completion]]  # the best first
    explain: Callable[[Cursor, Context], str | None]  # Markdown
