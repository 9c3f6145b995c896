"""Finds the structure that indentation alone suggests. It needs no parser, so it works on broken text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

WHITE = " \t\xa0"  # no-break spaces come with text pasted from the web
_DASHES = re.compile(r"(?:-(?: +|$))*")
_OPENS_BLOCK = re.compile(r"(?:^-|:)(?:\s+[&!]\S+)?(?:\s+[|>][-+0-9]*)?\s*(?:\s#.*)?$|^-\s+&\S+\s*$")
_LONGEST_LINE = 400
_WINDOW = 14
_MOST_LEAVES = 4


def indent_of(line: str, tab: int = 1) -> int:
    white = line[: len(line) - len(line.lstrip(WHITE))]
    return len(white) + white.count("\t") * (tab - 1)


def reindented(line: str, indent: int) -> str:
    return " " * indent + line.lstrip(WHITE)


def has_odd_space(line: str) -> bool:
    return line.lstrip(" ") != line.lstrip(WHITE)


def is_content(line: str) -> bool:
    return line.lstrip(WHITE)[:1] not in ("", "#") and not line.startswith(("---", "%"))


class Row(NamedTuple):
    indent: int
    inner: int  # where the text after any list dashes starts
    opens: bool

    @classmethod
    def of(cls, line: str) -> "Row":
        text = line.lstrip(WHITE)
        indent = len(line) - len(text)
        dashes = _DASHES.match(text)
        return cls(indent, indent + (dashes.end() if dashes else 0), bool(_OPENS_BLOCK.search(text[:_LONGEST_LINE])))

    @property
    def dash(self) -> bool:
        return self.inner > self.indent

    @property
    def level(self) -> float:
        """Gives its depth. A dash in its parent's column is still that parent's child."""
        return self.indent + 0.5 * self.dash


def content_before(lines: list[str], number: int) -> Iterator[int]:
    return (index for index in range(min(number, len(lines)) - 1, -1, -1) if is_content(lines[index]))


def content_after(lines: list[str], number: int) -> Iterator[int]:
    return (index for index in range(number + 1, len(lines)) if is_content(lines[index]))


def _level(line: str) -> float:
    text = line.lstrip(WHITE)
    return len(line) - len(text) + 0.5 * (text[:2] in ("- ", "-"))


def lineage(lines: list[str], number: int) -> list[int]:
    """Returns the content line before `number`, then its ancestors."""
    found: list[int] = []
    level = float("inf")
    for index in content_before(lines, number):
        if (own := _level(lines[index])) < level:
            found.append(index)
            level = own
            if not level:
                break
    return found


def block_end(lines: list[str], number: int, siblings: bool = False) -> int:
    """Returns the line after the last one under `number`, or under it and its later siblings."""
    level = _level(lines[number])
    last = number
    for index in content_after(lines, number):
        own = _level(lines[index])
        if own < level or (own == level and not siblings):
            break
        last = index
    return last + 1


def steps(lines: list[str]) -> Counter[tuple[bool, int]]:
    """Counts how often a block opens with each step to the right; lists and mappings are counted apart."""
    rows = [Row.of(line) for line in lines if is_content(line)]
    pairs = pairwise(rows)
    return Counter((child.dash, child.indent - parent.inner) for parent, child in pairs if parent.opens)


def excerpt(lines: list[str], number: int) -> list[int]:
    """Picks the lines around `number`, and just enough of those above to keep their place in the structure."""
    if len(lines) <= 4 * _WINDOW:
        return list(range(len(lines)))
    first, last = _cut(lines, number, -1), _cut(lines, number, 1)
    kept = list(range(first, last))
    level = below = _level(lines[first])
    leaves = 0
    for index in content_before(lines, first):
        own = _level(lines[index])
        if own < level or (own == level >= below and leaves < _MOST_LEAVES):
            leaves = leaves + 1 if own == level else 0
            level = own
            kept.append(index)
        below = own
    for index in content_after(lines, last - 1):  # an exported ConfigMap has `kind` and `version` at the end
        if (
            lines[index].lstrip().startswith(("kind:", "version:"))
            and not kept.count(index)
            and len(kept) < 9 * _WINDOW
        ):
            kept.append(index)
    return sorted(kept)


def _cut(lines: list[str], number: int, direction: int) -> int:
    """Finds the outermost line at a window's edge: cutting there leaves whole blocks on both sides."""
    near, far = number + direction * _WINDOW, number + direction * 2 * _WINDOW
    if not 0 < far < len(lines):
        return 0 if direction < 0 else len(lines)
    edge = [index for index in range(near, far, direction) if is_content(lines[index])]
    return min(edge, key=lambda index: _level(lines[index]), default=near)
