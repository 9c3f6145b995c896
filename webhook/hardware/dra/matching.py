"""Runs selectors on the known devices, within a fixed amount of work for each object."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from webhook.hardware.dra.cel import clauses, selectors
from webhook.hardware.dra.cel.selectors import Failure, Outcome, Refusal, Selector
from webhook.hardware.dra.claims import Expression
from webhook.hardware.dra.devices import Device

# The work is counted and not timed, so a verdict never depends on the machine. A unit is about 10 ns.
_BUDGET = 30_000_000
_PER_CHARACTER, _PER_COMPILATION, _PER_EVALUATION, _PER_FIELD = 1_000, 50_000, 10_000, 50


class Failing(NamedTuple):
    expression: Expression
    failure: Failure
    devices: list[Device]


class SelectorResult(NamedTuple):
    """Holds what a list of selectors makes of some devices."""

    passed: list[Device]  # surely
    doubtful: list[Device]  # we cannot tell
    failing: Failing | None = None  # the first selector that fails on some
    emptied: tuple[Expression, list[Device]] | None = None  # the selector that left none, and those that it saw

    @property
    def possible(self) -> list[Device]:
        return self.passed + self.doubtful


class Matcher:
    """Evaluates selectors on devices. Once its budget is spent, every answer is "unknown"."""

    def __init__(self) -> None:
        self._left = _BUDGET
        self._compiled: dict[str, Selector | Refusal | None] = {}
        self._outcomes: dict[object, Outcome] = {}

    def affords(self, work: int) -> bool:
        self._left -= work
        return self._left >= 0

    def compiled(self, text: str) -> Selector | Refusal | None:
        if text not in self._compiled:
            work = _PER_COMPILATION + _PER_CHARACTER * min(len(text), clauses.LONGEST)
            found = selectors.compiled(text) if self.affords(work) else None
            # Writing out `cel.bind` can make a tree far larger than its text, and checks walk that tree.
            is_dear = isinstance(found, Selector) and not self.affords(_PER_FIELD * found.root.weight)
            self._compiled[text] = None if is_dear else found
        return self._compiled[text]

    def outcome(self, text: str, device: Device) -> Outcome:
        selector = self.compiled(text)
        if not isinstance(selector, Selector) or not self.affords(_PER_FIELD * (1 + len(device.published))):
            return None
        read = {field: value for field, value in device.published if field in selector.fields}
        if selector.probed_domains:
            read |= {field._replace(name=""): b"q0" for field, _ in device.published}
        key = text, device.driver, frozenset(read.items())
        if key not in self._outcomes:
            is_affordable = self.affords(_PER_EVALUATION + selector.root.weight)
            self._outcomes[key] = selector.outcome(device.driver, read) if is_affordable else None
        return self._outcomes[key]

    def select(
        self, expressions: Iterable[Expression], devices: Sequence[Device], doubtful: Sequence[Device]
    ) -> SelectorResult:
        """Runs selectors over devices. Each sees only what those before it let through."""
        result = SelectorResult(list(devices), list(doubtful))
        for expression in expressions:
            if self._left < 0:
                return result._replace(passed=[], doubtful=result.possible)
            sure = {device: self.outcome(expression.text, device) for device in result.passed}
            unsure = [device for device in result.doubtful if self.outcome(expression.text, device) is not False]
            seen, failing = result.possible, result.failing or _failing(expression, sure)
            passed = _with(sure, lambda outcome: outcome is True)
            result = SelectorResult(
                passed, unsure + _with(sure, lambda outcome: outcome is None), failing, result.emptied
            )
            if seen and not result.possible:
                return result._replace(emptied=(expression, seen))
        return result


def _with(outcomes: dict[Device, Outcome], test: Callable[[Outcome], bool]) -> list[Device]:
    return [device for device, outcome in outcomes.items() if test(outcome)]


def _failing(expression: Expression, outcomes: dict[Device, Outcome]) -> Failing | None:
    failure = min((outcome for outcome in outcomes.values() if isinstance(outcome, Failure)), default=None)
    return failure and Failing(expression, failure, _with(outcomes, lambda outcome: outcome == failure))
