"""The server's state, and its answers to reviews and dry runs."""

import logging
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import NamedTuple

import orjson

from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.admission.decide import Answer, Route
from webhook.admission.review import BadReview
from webhook.core import limits
from webhook.core.context import Snapshots
from webhook.core.errors import UserError
from webhook.report import render
from webhook.report.model import Format
from webhook.server import worker_tasks
from webhook.server.metrics import Metrics
from webhook.server.workers import Busy, OverLimit, Worker

DRY_RUN = "/v1/dry-run"

log = logging.getLogger(__name__)
LARGE_BODY = 128 * 1024


class Reply(NamedTuple):
    status: int
    body: bytes
    outcome: str
    media_type: str = "application/json"


def refusal(status: int, message: str) -> Reply:
    outcome = "unavailable" if status == 503 else "error" if status == 500 else "invalid"
    return Reply(status, orjson.dumps({"error": message}), outcome)


class Service:
    def __init__(self, snapshots: Snapshots, metrics: Metrics, obstacle: Callable[[], str | None]) -> None:
        """`obstacle` says why no verdict can be given yet."""
        self.snapshots, self.metrics, self.obstacle = snapshots, metrics, obstacle
        self.draining = False
        # Apart, so that neither a huge config nor an exposed dry run keeps an ordinary write waiting.
        self.workers = self._small, self._large, self._dry_runs = Worker(), Worker(), Worker()

    async def warm_up(self) -> None:
        await self._small.run(worker_tasks.warm_up)

    async def review(self, route: Route, body: bytes) -> Reply:
        return await self._counted(route.value, self._review(route, body))

    def review_at_once(self, route: Route, body: bytes) -> bytes | None:
        """The answer to a pod's or workload's review. None for anything else, which `review` then sees to."""
        began = perf_counter()
        try:
            answer = None if self.obstacle() else self._answer_here(route, body)
        except Exception:  # judging has no side effects, so `review` meets this again, and reports it
            return None
        if answer is None:
            return None
        self._note(route, answer)
        self.metrics.count(route, answer.outcome, perf_counter() - began)
        return answer.body

    async def dry_run(self, body: bytes, content_type: str, format: Format, strict: bool) -> Reply:
        return await self._counted(DRY_RUN, self._dry_run(body, content_type, format, strict))

    async def _counted(self, route: str, work: Awaitable[Reply]) -> Reply:
        began = perf_counter()
        try:
            reply = await work
        except (BadReview, UserError) as failure:
            reply = refusal(400, str(failure))
        except RecursionError:
            reply = refusal(400, f"the body is past {limits.DEPTH_LIMIT}")
        except OverLimit as failure:
            reply = refusal(413, f"judging this is past {failure}")
        except Busy:
            reply = refusal(503, "too many requests are waiting")
        except Exception:  # never `allowed: false`: the failure policy is to decide
            log.exception("internal error", extra={"route": route})
            reply = refusal(500, "internal error; see the server's log")
        self.metrics.count(route, reply.outcome, perf_counter() - began)
        return reply

    async def _review(self, route: Route, body: bytes) -> Reply:
        if obstacle := self.obstacle():
            return refusal(503, obstacle)
        small = len(body) <= LARGE_BODY
        answer = self._answer_here(route, body) if small else None
        if answer is None:
            worker = self._small if small else self._large
            answer = await worker.run(worker_tasks.review, route, body, worker_tasks.pack(self.snapshots.current))
        self._note(route, answer)
        return Reply(200, answer.body, answer.outcome)

    def _answer_here(self, route: Route, body: bytes) -> Answer | None:
        """None for the kinds whose configs must be parsed, which is a worker's job."""
        review = reviews.parse(body)
        return None if review.kind in decide.CONFIG_KINDS else decide.answer(route, review, self.snapshots.current)

    def _note(self, route: Route, answer: Answer) -> None:
        if answer.findings:
            for rule, severity in answer.findings:
                self.metrics.findings.labels(rule, severity.value).inc()
            fields = {
                "route": route,
                "outcome": answer.outcome,
                "object": answer.subject[:400],
                "rules": dict(answer.findings),
            }
            log.info("findings", extra=fields)

    async def _dry_run(self, body: bytes, content_type: str, format: Format, strict: bool) -> Reply:
        settings = self.snapshots.current.settings
        allowed, text = await self._dry_runs.run(worker_tasks.dry_run, body, content_type, format, strict, settings)
        return Reply(200 if allowed else 422, text, "allowed" if allowed else "denied", render.MEDIA_TYPES[format])
