"""Ends a piece of work when its time is up, whatever rule it is in. Main thread only.

A timer ticks for as long as work keeps coming, and each tick charges the work that it finds running. So starting
and ending a piece of work takes no system call.
"""

import atexit
import math
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic, thread_time
from types import FrameType
from typing import Any, NamedTuple, TypeVar

Result = TypeVar("Result")

_LONGEST_TICK = 0.05
_MOST_IDLE_TICKS = 2


class OverLimit(Exception):
    """The work needs more than it may have. The text names the limit."""


class Busy(Exception):
    """We could not get to the work, or to its end, through no fault of its own. The text says why."""


class Allowance(NamedTuple):
    """Says what one task of a worker may take. Only its CPU time is the task's own doing."""

    cpu_seconds: float
    wall_seconds: float

    def spend_on(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return within(self.cpu_seconds, work, *arguments, wall_seconds=self.wall_seconds)


class _TimeIsUp(BaseException):
    """Interrupts the work, past any `except Exception` in it."""


@dataclass(slots=True)
class _Meter:
    tick_seconds: float = 0  # 0 while the timer is stopped
    idle_ticks: int = 0
    cpu_at_tick: float = 0
    # These are of the latest piece of work.
    began: float = 0
    cpu_left: float = 0
    wall_seconds: float = 0

    def tick_every(self, seconds: float) -> None:
        self.tick_seconds, self.cpu_at_tick = seconds, thread_time()
        signal.setitimer(signal.ITIMER_REAL, seconds, seconds)

    def tick(self, _signal: int, frame: FrameType | None) -> None:
        earlier, self.cpu_at_tick = self.cpu_at_tick, thread_time()
        if not _is_working(frame):
            self.idle_ticks += 1
            if self.idle_ticks > _MOST_IDLE_TICKS:
                self.tick_every(0)
            return
        elapsed = monotonic() - self.began
        self.cpu_left -= min(self.cpu_at_tick - earlier, elapsed)  # the rest went to what ran before it
        if self.cpu_left <= 0 or elapsed >= self.wall_seconds:
            raise _TimeIsUp


_meter = _Meter()


def install() -> None:
    signal.signal(signal.SIGALRM, _meter.tick)
    atexit.register(_meter.tick_every, 0)  # Python removes the handler as it exits, and a tick would then kill it
    report = sys.unraisablehook
    # Raised inside a finaliser it is lost, and the next tick raises it again.
    sys.unraisablehook = lambda lost: None if lost.exc_type is _TimeIsUp else report(lost)


def within(cpu_seconds: float, work: Callable[..., Result], *arguments: Any, wall_seconds: float = math.inf) -> Result:
    """Runs `work`. Raises OverLimit once it has used `cpu_seconds`, or Busy if `wall_seconds` pass first.

    It may overrun by one tick, which is at most as long again. Ticks are costly, so they come no more often.
    `work` must have no side effects. A call into C is not interrupted, so the caller bounds those.
    """
    meter = _meter
    meter.idle_ticks = 0  # first, so that the timer cannot stop after it is found ticking
    meter.began, meter.cpu_left, meter.wall_seconds = monotonic(), cpu_seconds, wall_seconds
    tick = min(cpu_seconds, _LONGEST_TICK)
    if meter.tick_seconds != tick:
        meter.tick_every(tick)
    try:
        return _interruptible(work, arguments)
    except _TimeIsUp:
        if meter.cpu_left > 0:
            raise Busy("its time ran out while it was being judged") from None
        raise OverLimit(time_limit(cpu_seconds)) from None


def time_limit(seconds: float) -> str:
    return f"the time limit of {seconds:.1f} s of CPU"


def _interruptible(work: Callable[..., Result], arguments: tuple[Any, ...]) -> Result:
    return work(*arguments)


def _is_working(frame: FrameType | None) -> bool:
    """Asks the stack. A flag would not do, as a tick may come just after the work."""
    while frame and frame.f_code is not _interruptible.__code__:
        frame = frame.f_back
    return frame is not None
