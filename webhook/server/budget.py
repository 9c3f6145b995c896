"""Ends a piece of work when its time is up, whatever rule it is in. Main thread only."""

import math
import signal
import sys
from collections.abc import Callable
from time import monotonic, thread_time
from types import FrameType
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")

_LONGEST_TICK = 0.05
_is_spent: Callable[[], bool] = bool


class OverLimit(Exception):
    """The work needs more than it may have. The text names the limit."""


class Busy(Exception):
    """We could not get to the work, or to its end, through no fault of its own. The text says why."""


class Allowance(NamedTuple):
    """Says what one task of a worker may take. Only its CPU time is the task's own doing."""

    cpu_seconds: float
    wall_seconds: float

    def spend_on(self, work: Callable[..., Result], *arguments: Any) -> Result:
        cpu_began, due = thread_time(), monotonic() + self.wall_seconds

        def spent() -> float:
            return thread_time() - cpu_began

        try:
            return within(self.cpu_seconds, lambda: spent() if monotonic() < due else math.inf, work, *arguments)
        except OverLimit:
            if spent() < self.cpu_seconds:
                raise Busy("its time ran out while it was being judged") from None
            raise


class _TimeIsUp(BaseException):
    """Interrupts the work, past any `except Exception` in it."""


def install() -> None:
    signal.signal(signal.SIGALRM, _tick)
    report = sys.unraisablehook
    # Raised inside a finaliser it is lost, and the next tick raises it again.
    sys.unraisablehook = lambda lost: None if lost.exc_type is _TimeIsUp else report(lost)


def within(seconds: float, clock: Callable[[], float], work: Callable[..., Result], *arguments: Any) -> Result:
    """Runs `work`, or raises OverLimit once `clock` has advanced by `seconds`.

    `work` must have no side effects. A call into C is not interrupted, so the caller bounds those.
    """
    global _is_spent  # noqa: PLW0603
    end = clock() + seconds
    _is_spent = lambda: clock() >= end  # noqa: E731
    tick = min(max(seconds, 0.001) / 2, _LONGEST_TICK)
    signal.setitimer(signal.ITIMER_REAL, 2 * tick, tick)
    try:
        return _interruptible(work, arguments)
    except _TimeIsUp:
        raise OverLimit(time_limit(seconds)) from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def time_limit(seconds: float) -> str:
    return f"the time limit of {seconds:.1f} s of CPU"


def _interruptible(work: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return work(*arguments)


def _tick(_signal: int, frame: FrameType | None) -> None:
    """Interrupts the work if its time is up.

    The stack tells whether the work is running. A flag would not do, as a tick may come just after the work.
    """
    while frame and frame.f_code is not _interruptible.__code__:
        frame = frame.f_back
    if frame and _is_spent():
        raise _TimeIsUp
