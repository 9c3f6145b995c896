"""Shares one worker fairly: the tenant that has lately kept others waiting the least goes next."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from webhook import limits
from webhook.api.context import Context
from webhook.server.budget import Busy
from webhook.server.workers import Worker

Result = TypeVar("Result")

ROOM = 4 * limits.MAX_BYTES  # for the bodies that wait
_MOST_WAITING = 4096  # by default an API server has 600 requests in flight, and a cluster has a few such servers
_HALF_LIFE_SECONDS = 10
_FORGOTTEN_SECONDS = 0.001


class QueuedReview(NamedTuple):
    tenant: str
    size: int
    timeout: float  # the caller waits this many seconds after `began`
    began: float  # by the event loop's clock
    hung_up: Callable[[], Awaitable[object]] = asyncio.Future  # this ends if the caller stops waiting sooner


@dataclass(eq=False)
class _Ticket:
    tenant: str
    weight: int
    turn: asyncio.Future[None]


class Debts:
    """Counts for how many seconds each tenant has kept others waiting. That fades, whether or not there is work."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}
        self._as_of = 0.0

    def of(self, tenant: str) -> float:
        return self._seconds.get(tenant, 0)

    def add(self, tenant: str, seconds: float, now: float) -> None:
        fading = 0.5 ** ((now - self._as_of) / _HALF_LIFE_SECONDS)
        self._seconds = {name: debt * fading for name, debt in self._seconds.items() if debt > _FORGOTTEN_SECONDS}
        self._seconds[tenant], self._as_of = self.of(tenant) + seconds, now


class FairQueue:
    def __init__(
        self, worker: Worker, context: Callable[[], Context], cpu_share: float, timeout_share: float = 1
    ) -> None:
        """Starts an empty queue.

        A task may use `cpu_share` of its caller's timeout as CPU time, and is given up after `timeout_share`.
        """
        self._worker = worker
        self._context, self._cpu_share, self._timeout_share = context, cpu_share, timeout_share
        self._waiting: dict[str, list[_Ticket]] = {}  # by tenant, oldest first
        self._held: Counter[str] = Counter()
        self._debts = Debts()
        self._running_for: str | None = None

    def has_work_of(self, tenant: str) -> bool:
        return tenant == self._running_for or tenant in self._waiting

    def due(self, queued: QueuedReview) -> float:
        return queued.began + self._timeout_share * queued.timeout

    async def run(self, queued: QueuedReview, task: Callable[..., Result], *arguments: Any) -> Result:
        """Runs a task in the worker when its turn comes.

        Raises OverLimit if the task itself is too costly, and Busy if we could not get to its end.
        """
        loop = asyncio.get_running_loop()
        await self._await_turn(queued)
        began, due = loop.time(), self.due(queued)
        work = self._worker.run(task, self._context(), self._cpu_share * queued.timeout, due, *arguments)
        running = asyncio.ensure_future(work)
        # The worker stays taken until it is really done, even if the answer cannot wait for that.
        running.add_done_callback(lambda _: self._finish(running, queued.tenant, began))
        await asyncio.wait([running], timeout=due - began)
        if not running.done():
            raise Busy("its time ran out while it was being judged")
        return running.result()

    async def _await_turn(self, queued: QueuedReview) -> None:
        if self._running_for is None:
            self._running_for = queued.tenant
            return
        loop = asyncio.get_running_loop()
        ticket = _Ticket(queued.tenant, max(queued.size, ROOM // _MOST_WAITING), loop.create_future())
        self._waiting.setdefault(queued.tenant, []).append(ticket)
        self._held[queued.tenant] += ticket.weight
        self._make_room()
        late = loop.call_at(self.due(queued), self._turn_away, ticket, "its turn did not come in time")
        hung_up = asyncio.ensure_future(queued.hung_up())
        hung_up.add_done_callback(lambda _: self._turn_away(ticket, "its caller has gone"))
        try:
            await asyncio.shield(ticket.turn)  # only shutdown cancels us, and then no turn matters any more
        finally:
            late.cancel()
            hung_up.cancel()

    def _make_room(self) -> None:
        """Takes the newest place from whoever takes up the most of a full queue."""
        while self._held.total() > ROOM:
            greediest = max(self._held, key=self._held.__getitem__)
            self._turn_away(self._waiting[greediest][-1], "there is no room for more writes that wait to be judged")

    def _turn_away(self, ticket: _Ticket, why: str) -> None:
        if not ticket.turn.done():
            self._leave(ticket)
            ticket.turn.set_exception(Busy(why))

    def _leave(self, ticket: _Ticket) -> None:
        self._waiting[ticket.tenant].remove(ticket)
        self._held[ticket.tenant] -= ticket.weight
        if not self._waiting[ticket.tenant]:
            del self._waiting[ticket.tenant], self._held[ticket.tenant]

    def _finish(self, running: asyncio.Future[Any], tenant: str, began: float) -> None:
        if not running.cancelled():
            running.exception()  # else asyncio logs one that came too late for anybody
        now = asyncio.get_running_loop().time()
        if self._waiting.keys() - {tenant}:  # time that nobody else wanted is free
            self._debts.add(tenant, now - began, now)
        self._running_for = min(self._waiting, key=self._debts.of, default=None)
        if self._running_for is not None:
            ticket = self._waiting[self._running_for][0]
            self._leave(ticket)
            ticket.turn.set_result(None)
