"""Lists the re-indentations worth trying near a fault."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from webhook.yamlkit.indent import outline
from webhook.yamlkit.indent.outline import Row

_TAB_WIDTHS = (2, 4, 8)
_LONGEST_ITEM = 12


@dataclass(frozen=True, slots=True)
class Move:
    """Shifts lines `start` to `stop` by `delta` columns, after turning each leading tab into `tab` spaces."""

    start: int
    stop: int
    delta: int
    tab: int = 1

    def indents(self, lines: list[str], numbers: Iterable[int]) -> dict[int, int]:
        return {
            number: max(0, outline.indent_of(lines[number], self.tab) + self.delta)
            for number in numbers
            if self.start <= number < self.stop and lines[number].strip(outline.WHITE)
        }


class Style:
    """Learns the file's own habits, so that the line that breaks them is the one blamed."""

    def __init__(self, lines: list[str]) -> None:
        self._seen = outline.steps(lines)
        self.key_step = self._usual(dash=False, common=(2, 4), least=1)
        self.dash_step = self._usual(dash=True, common=(self.key_step, 2, 0), least=0)

    def _usual(self, dash: bool, common: tuple[int, ...], least: int) -> int:
        """Returns the usual step. An uncommon one must be seen twice, since once may be the error itself."""
        seen = [step for kind, step in self._seen if kind == dash and step >= least]
        return max([*common, *seen], key=lambda step: self._seen[dash, step] + (step in common))

    def step(self, dash: bool) -> int:
        return self.dash_step if dash else self.key_step

    def departures(self, lines: list[str]) -> float:
        """Counts blocks that open with an unusual step. One that the file repeats, or that is even, counts for less."""
        return sum(
            count * (0.5 if self._seen[dash, step] > 1 else 1 + step % 2)
            for (dash, step), count in outline.steps(lines).items()
            if step != self.step(dash)
        )


def near(lines: list[str], faults: list[int], style: Style, any_length: bool) -> Iterator[Move]:
    for start in _suspects(lines, faults):
        indent = outline.indent_of(lines[start])
        stops = {start + 1}
        if outline.is_content(lines[start]):
            stops |= {outline.block_end(lines, start), outline.block_end(lines, start, siblings=True)}
            # A block that is too far left seems to hold its next sibling, which is where the parser trips.
            stops |= {faults[0]} if start < faults[0] < max(stops) else set()
        if any_length:
            stops = set(range(start + 2, min(max(stops), start + _LONGEST_ITEM))) - stops
        for column in sorted(column for column in _columns(lines, start, style) if 0 <= column != indent):
            yield from (Move(start, stop, column - indent) for stop in sorted(stops))
    odd = [number for number, line in enumerate(lines) if outline.has_odd_space(line)]
    if odd and not any_length:
        yield from (Move(odd[0], odd[-1] + 1, 0, width) for width in _TAB_WIDTHS)


def _suspects(lines: list[str], faults: list[int]) -> list[int]:
    """Lists the lines that may have caused the faults.

    A parser trips on the misplaced line, on one near it, or on the next sibling of a block that opened too deep.
    """
    suspects: dict[int, None] = {}
    for fault in faults:
        before = list(islice(outline.content_before(lines, fault), 2))
        after = list(islice(outline.content_after(lines, fault), 1))
        comments = range(before[0] + 1 if before else 0, fault)
        parents = outline.lineage(lines, fault)
        first_children = [next(outline.content_after(lines, parent), parent) for parent in parents]
        suspects.update(dict.fromkeys([fault, *before, *after, *parents, *first_children, *comments[:12]]))
    return [number for number in suspects if lines[number].strip(outline.WHITE) and lines[number][:3] != "---"]


def _columns(lines: list[str], number: int, style: Style) -> set[int]:
    """Returns where the line could stand: beside an open block, or as the first child of the line before."""
    row = Row.of(lines[number])
    above = [Row.of(lines[index]) for index in outline.lineage(lines, number)]
    below = [Row.of(lines[index]) for index in islice(outline.content_after(lines, number), 30)]
    if not outline.is_content(lines[number]):
        return {other.indent for other in above[:1] + below[:1]}
    columns = {other.indent for other in above if other.dash == row.dash or row.dash}
    columns |= {other.inner for other in above if not row.dash or other.opens}
    if not above:
        leftmost = min((other.indent for other in below), default=0)
        return {0, leftmost, *(other.indent - style.key_step for other in below[:1])}
    if above[0].opens:
        parent = above[0].inner
        guesses = {parent + style.step(row.dash), *(other.indent for other in below if other.indent <= row.indent + 4)}
        guesses |= {other.indent - step for other in below[:1] for step in (row.inner - row.indent, style.key_step)}
        columns |= {column for column in guesses if column > parent}
    return columns
