"""A text's structure by its indentation alone, which holds through block scalars and while a line is half typed."""

import re
from collections.abc import Iterator, Sequence

_DASHES = re.compile(r" *(?:-(?: +|$))*")


def margin(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def is_item(line: str) -> bool:
    return _after_dashes(line) > margin(line)


def _after_dashes(line: str) -> int:
    dashes = _DASHES.match(line)
    assert dashes is not None
    return dashes.end()


def _is_empty(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")


def _depth(line: str) -> float:
    """A list's items may stand at the margin of its key, and yet are inside it."""
    return margin(line) + is_item(line) / 2


def parents(lines: Sequence[str], number: int) -> Iterator[int]:
    """The lines that hold this one, the nearest first."""
    depth = _depth(lines[number])
    for above in range(number - 1, -1, -1):
        if not _is_empty(lines[above]) and _depth(lines[above]) < depth:
            depth = _depth(lines[above])
            yield above


def key_above(lines: Sequence[str], number: int) -> str | None:
    """The line of the key whose value holds this one, from that key on. None for the fields of a list's item."""
    parent = next(parents(lines, number), None)
    if parent is None or _after_dashes(lines[parent]) >= margin(lines[number]):
        return None
    return lines[parent][_after_dashes(lines[parent]) :]


def block(lines: Sequence[str], first: int) -> list[str]:
    """A line and all that it holds, moved to the left margin."""
    later = range(first + 1, len(lines))
    end = next((n for n in later if not _is_empty(lines[n]) and _depth(lines[n]) <= _depth(lines[first])), len(lines))
    return [line[min(margin(line), margin(lines[first])) :] for line in lines[first:end]]
