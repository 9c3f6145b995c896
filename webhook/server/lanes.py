"""A queue before one worker, shared fairly: the tenant that has lately had the least of its time goes next."""

import asyncio
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from webhook import limits
from webhook.api.context import Context
from webhook.server import budget
from webhook.server.budget import OverLimit
from webhook.server.workers import Worker

Result = TypeVar("Result")

ROOM = 2 * limits.MAX_BYTES  # for the bodies that wait
_LIGHTEST = ROOM // 256  # which bounds their number too
_HALF_LIFE_SECONDS = 10
_FORGOTTEN_SECONDS = 0.001


class Busy(OverLimit):
    """The queue is full, or the turn did not come in time."""


class Claim(NamedTuple):
    tenant: str
    size: int
    patience: float  # the answer is due this many seconds after `began`
    began: float  # by the event loop's clock


@dataclass(eq=False)
class _Ticket:
    claim: Claim
    turn: asyncio.Future[None]


class Lane:
    def __init__(self, context: Callable[[], Context], share: float, niceness: int) -> None:
        """One task may run for `share` of its patience, so that the next still has time once its turn comes."""
        self.worker = Worker(niceness)
        self._context, self._share = context, share
        self._waiting: list[_Ticket] = []
        self._used: dict[str, float] = {}
        self._taken = False
        self._running_for: str | None = None

    def has_work_of(self, tenant: str) -> bool:
        return self._taken and (tenant == self._running_for or any(e.claim.tenant == tenant for e in self._waiting))

    async def run(self, claim: Claim, task: Callable[..., Result], *arguments: Any) -> Result:
        loop = asyncio.get_running_loop()
        due = claim.began + claim.patience
        await self._await_turn(claim, due)
        began, self._running_for = loop.time(), claim.tenant
        seconds = min(self._share * claim.patience, due - began)
        running = asyncio.ensure_future(self.worker.run(task, self._context(), seconds, *arguments))
        # The worker stays taken until it is really done, even if the answer cannot wait for that.
        running.add_done_callback(lambda _: self._finish(running, claim.tenant, loop.time() - began))
        await asyncio.wait([running], timeout=due - began + claim.patience / 16)
        if not running.done():
            raise OverLimit(budget.time_limit(seconds))
        return running.result()

    async def _await_turn(self, claim: Claim, due: float) -> None:
        if not self._taken:
            self._taken = True
            return
        loop = asyncio.get_running_loop()
        ticket = _Ticket(claim, loop.create_future())
        self._waiting.append(ticket)
        self._make_room()
        late = loop.call_at(due, self._turn_away, ticket, f"the {claim.patience:.1f} s that it may wait for its turn")
        try:
            await asyncio.shield(ticket.turn)  # only shutdown cancels us, and then no turn matters any more
        finally:
            late.cancel()

    def _make_room(self) -> None:
        """Whoever takes up the most of a full queue loses its newest place."""
        held: Counter[str] = Counter()
        for ticket in self._waiting:
            held[ticket.claim.tenant] += _weight(ticket)
        while held.total() > ROOM:
            greediest = max(held, key=held.__getitem__)
            newest = next(each for each in reversed(self._waiting) if each.claim.tenant == greediest)
            held[greediest] -= _weight(newest)
            self._turn_away(newest, "the room for writes that wait to be judged")

    def _turn_away(self, ticket: _Ticket, limit: str) -> None:
        if not ticket.turn.done():
            self._waiting.remove(ticket)
            ticket.turn.set_exception(Busy(limit))

    def _finish(self, running: asyncio.Future[Any], tenant: str, seconds: float) -> None:
        if not running.cancelled():
            running.exception()  # else asyncio logs one that came too late for anybody
        fading = 0.5 ** (seconds / _HALF_LIFE_SECONDS)
        self._used = {name: used * fading for name, used in self._used.items() if used > _FORGOTTEN_SECONDS}
        self._used[tenant] = self._used.get(tenant, 0) + seconds
        self._taken = bool(self._waiting)
        if self._waiting:
            ticket = min(self._waiting, key=lambda each: self._used.get(each.claim.tenant, 0))
            self._waiting.remove(ticket)
            ticket.turn.set_result(None)


def _weight(ticket: _Ticket) -> int:
    return max(ticket.claim.size, _LIGHTEST)
