"""Tries each move against the grammar, and keeps the one that fixes the fault in the file's own style."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, TypeVar

from webhook.yamlkit.faults import Damage, Fault, ParsedText
from webhook.yamlkit.indent import moves, outline
from webhook.yamlkit.indent.moves import Move

Read = TypeVar("Read", bound=ParsedText)
# Reads a whole text, or (second argument) an excerpt of it.
Probe = Callable[[str, bool], Read]

_NEARBY = 2
_SAME_MISTAKE = 12  # faults this many lines apart may share one cause
_FAR = 4 * _SAME_MISTAKE
_PROBE_OVERHEAD = 300


@dataclass
class Budget:
    """Counts the characters that a search may parse.

    Work is counted, not timed, so that every run gives the same answer.
    """

    left: int = 1_200_000


@dataclass(slots=True)
class IndentError:
    move: Move
    indents: dict[int, int]
    fixed: list[Fault]
    ambiguous: bool


@dataclass
class Repair(Generic[Read]):
    """Holds the text with its indentation fixed, and the reading of that."""

    original: list[str]
    lines: list[str]
    reading: Read
    indent_errors: list[IndentError] = field(default_factory=list)
    cut_short: bool = False  # the budget went on rereading a large text, so the next run will go on from here

    def is_proven(self) -> bool:
        """Returns whether the moves are certain.

        Each move was chosen for one fault, so only a text with no structural fault left proves them.
        """
        if any(error.ambiguous for error in self.indent_errors):
            return False
        reached = max((error.move.stop for error in self.indent_errors), default=0) + _FAR
        return all(self.cut_short and _line(fault) > reached for fault in _damaged(self.reading))


def repair(text: str, reading: Read, probe: Probe[Read], budget: Budget) -> Repair[Read]:
    original = text.split("\n")
    result = Repair(original, list(original), reading)
    tried: set[int] = set()
    while budget.left > 0:
        faults = [fault for fault in _damaged(result.reading) if _line(fault) not in tried]
        if not faults:
            break
        target = next((fault for fault in faults if fault.damage is Damage.SYNTAX), faults[0])
        error = _Attempt(result.lines, target, probe, budget).best()
        tried.add(_line(target))
        if error and not any(earlier.move.start == error.move.start for earlier in result.indent_errors):
            _apply(result, error, probe, budget)
    return result


def _apply(result: Repair[Read], error: IndentError, probe: Probe[Read], budget: Budget) -> None:
    lines = list(result.lines)
    for number, indent in error.indents.items():
        lines[number] = outline.reindented(lines[number], indent)
    text = "\n".join(lines)
    budget.left -= len(text) // 2  # so that a full ConfigMap is reread three times at most
    reading = probe(text, False)
    remaining = set(map(_identity, reading.findings))
    error.fixed = [finding for finding in result.reading.findings if _identity(finding) not in remaining]
    if error.fixed:
        result.lines, result.reading = lines, reading
        result.indent_errors.append(error)
        result.cut_short = budget.left <= 0


class _TriedMove(NamedTuple):
    harm: tuple[int, int, int]  # lines not reached, structural faults, other faults
    move: Move
    lines: list[str]
    reading: ParsedText


class _Attempt:
    """Searches for one fault's cause, on an excerpt, so that its cost does not grow with the config."""

    def __init__(self, lines: list[str], target: Fault, probe: Probe[ParsedText], budget: Budget) -> None:
        self.all_lines = lines
        self.numbers = outline.excerpt(lines, _line(target))
        self.lines = [lines[number] for number in self.numbers]
        self.fault = self.numbers.index(_line(target))
        self.broken = target.damage is Damage.SYNTAX
        self.probe = probe
        self.budget = budget
        budget.left -= len(lines)
        reading = self._read(self.lines)
        self.before = _damaged(reading)
        self.known = set(map(_identity, reading.findings))

    def best(self) -> IndentError | None:
        style = moves.Style(self.lines)
        related = [] if self.broken else [_line(fault) for fault in self.before]
        faults = [self.fault, *[line for line in related if 0 < abs(line - self.fault) <= _SAME_MISTAKE][:3]]
        outcomes: list[_TriedMove] = []
        for any_length in (False, True):  # a misplaced line can blur where its own block ends
            for move in moves.near(self.lines, faults, style, any_length):
                if self.budget.left <= 0:
                    return None  # an unseen rival could mean something else
                if outcome := self._try(move):
                    outcomes.append(outcome)
            if any(not outcome.harm[0] for outcome in outcomes):
                break
        if not outcomes:
            return None
        least = min(outcome.harm for outcome in outcomes)
        rivals = [outcome for outcome in outcomes if outcome.harm == least]
        chosen = min(rivals, key=lambda rival: (style.departures(rival.lines), *_effort(rival.move)))
        ambiguous = len({rival.reading.meaning() for rival in rivals}) > 1
        move = self._in_whole_text(chosen.move)
        return IndentError(move, move.indents(self.all_lines, range(move.start, move.stop)), [], ambiguous)

    def _in_whole_text(self, move: Move) -> Move:
        start, stop = self.numbers[move.start], self.numbers[move.stop - 1] + 1
        if move.stop > move.start + 1 and move.delta:  # a block may go on past the excerpt
            for siblings in (True, False):
                if move.stop == outline.block_end(self.lines, move.start, siblings):
                    stop = outline.block_end(self.all_lines, start, siblings)
        return Move(start, stop, move.delta, move.tab)

    def _read(self, lines: list[str]) -> ParsedText:
        text = "\n".join(lines)
        self.budget.left -= len(text) + _PROBE_OVERHEAD
        return self.probe(text, True)

    def _try(self, move: Move) -> _TriedMove | None:
        lines = list(self.lines)
        for number, indent in move.indents(lines, range(move.start, move.stop)).items():
            lines[number] = outline.reindented(lines[number], indent)
        first, last = min(move.start, self.fault), max(move.stop - 1, self.fault)
        reading, unreached = self._read(lines), 0
        if (later := _syntax_error(reading)) is not None:
            if not self.broken or later <= last + _NEARBY:
                return None
            # Perhaps a second indent error: judge this move on the text before it.
            reading, unreached = self._read(lines[:later]), len(lines) - later
        faults = _damaged(reading)
        if reading.model is None or any(self._blames(fault, lines, move, first, last) for fault in faults):
            return None
        if not self.broken and not set(map(_identity, faults)) < set(map(_identity, self.before)):
            return None
        # A syntax error hides what else is wrong with a key, so that may surface; a bare word has no such excuse.
        excused = self.broken and ":" in lines[move.start]
        if not excused and any(move.start <= _line(fault) < move.stop for fault in self._new(reading)):
            return None  # it trades one mistake for another
        return _TriedMove((unreached, len(faults), len(reading.findings) - len(faults)), move, lines, reading)

    def _new(self, reading: ParsedText) -> list[Fault]:
        return [finding for finding in reading.findings if _identity(finding) not in self.known]

    def _blames(self, fault: Fault, lines: list[str], move: Move, first: int, last: int) -> bool:
        """Returns whether a remaining fault shows that the move only hid the mistake, or pushed it along."""
        line = _line(fault)
        if fault.damage is Damage.SYNTAX or line == self.fault or move.start <= line < move.stop:
            return True
        if fault.damage is Damage.MISPLACED and line < move.start < outline.block_end(lines, line):
            return True
        return self.broken and first - _NEARBY <= line <= last + _NEARBY


def _effort(move: Move) -> tuple[int, int, int]:
    return move.stop - move.start, abs(move.delta), -move.start


def _damaged(reading: ParsedText) -> list[Fault]:
    return [finding for finding in reading.findings if finding.damage]


def _syntax_error(reading: ParsedText) -> int | None:
    return next((_line(fault) for fault in reading.findings if fault.damage is Damage.SYNTAX), None)


def _line(finding: Fault) -> int:
    return finding.position.line if finding.position else 0


def _identity(finding: Fault) -> tuple[str, int, str]:
    return finding.rule, _line(finding), finding.message
