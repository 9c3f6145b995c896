"""Holds the server's state, and answers reviews and dry runs.

A small pod or workload is judged on the event loop, within a short slice. Whatever needs more, and every config,
goes to one of four queues, so that neither kind of work nor tenant holds up another.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from time import perf_counter
from typing import NamedTuple

import msgspec

from webhook import limits
from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.admission.decide import Answer, LateWrite, PodsOn, Route
from webhook.admission.review import BadReview, Review
from webhook.api.context import Context
from webhook.api.update_checks import RunningPods
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.report import render
from webhook.report.model import Format
from webhook.server import budget, worker_tasks, workers
from webhook.server.budget import Busy, OverLimit
from webhook.server.context_source import ContextSource
from webhook.server.fair_queue import FairQueue, QueuedReview
from webhook.server.forking import Template
from webhook.server.metrics import Metrics
from webhook.tls.serving import LiveCertificate

DRY_RUN = "/v1/dry-run"
LONGEST_TIMEOUT = 30  # that an API server can have

log = logging.getLogger(__name__)
# Of the event loop's own CPU time. An ordinary pod takes a tenth of it, and up to half with the CPU's caches cold.
_SLICE_SECONDS = 0.003
_SHORT_SLICE_SECONDS = 0.001  # for a namespace that has a slow pod with the worker already
# Parsing is C code that no timer stops, so these keep it within about a slice too.
_MOST_INLINE_BYTES, _MOST_INLINE_VALUES = 512 * 1024, 3000
_DRY_RUN_SECONDS = 50  # `check --server` waits 60
_POLL_SECONDS = 0.02

HangUp = Callable[[], Awaitable[object]]


class _Lag(NamedTuple):
    """Says how long a watch may take to bring a late write."""

    seconds: float
    grace_seconds: float  # for so much longer, a change that came while the review was being judged still counts


_LAGS = {
    LateWrite.COULD_LIFT_DENIAL: _Lag(1, 1),
    # Shorter, as each pod of a workload whose object is really missing waits this long.
    LateWrite.COULD_CHANGE_PATCH: _Lag(0.25, 0),
}


class _ReceivedReview(NamedTuple):
    route: Route
    review: Review  # without its objects, unless it is small
    body: bytes
    is_small: bool
    queued: QueuedReview


class Reply(NamedTuple):
    status: int
    body: bytes
    outcome: str
    media_type: str = "application/json"


def refusal(status: int, message: str) -> Reply:
    outcome = "unavailable" if status == 503 else "error" if status == 500 else "invalid"
    return Reply(status, msgspec.json.encode({"error": message}), outcome)


def _is_small(body: bytes) -> bool:
    if len(body) <= 2 * _MOST_INLINE_VALUES:  # a value and its comma take two bytes
        return True
    return len(body) <= _MOST_INLINE_BYTES and body.count(b",") <= _MOST_INLINE_VALUES


def _stands_despite(failure: OverLimit | Busy, earlier: Answer) -> bool:
    """Returns whether an answer is still good when judging again has failed. A denial that may be stale is not."""
    if isinstance(earlier.waits_for, PodsOn):
        return True
    return earlier.waits_for is LateWrite.COULD_CHANGE_PATCH and isinstance(failure, Busy)


def _given_up(request: _ReceivedReview, context: Context, failure: OverLimit | Busy) -> Answer | None:
    """Answers a review that could not be judged. Returns None where the failure policy is to decide."""
    if isinstance(failure, OverLimit):
        return decide.out_of_budget(request.route, request.review, context, str(failure))
    if decide.is_trusted_config(request.review, context):
        return decide.postponed(request.review, context, str(failure))
    return None


class Service:
    def __init__(self, source: ContextSource, certificate: LiveCertificate, metrics: Metrics) -> None:
        self.metrics, self._source, self._certificate = metrics, source, certificate
        self.draining = False
        # A dry run judges only what was posted, so that its answer reveals nothing of the cluster.
        nothing_known = contexts.for_files(self._context().settings)
        decide.warm_up(self._context())  # first, so that the workers start warm too
        self.template = Template(workers.work)
        worker = partial(workers.Worker, self.template)
        self._pods = FairQueue(worker(niceness=10), self._context, cpu_share=0.2)
        # What it gives up on is refused, and that must reach the API server while it still waits.
        self._trusted_configs = FairQueue(worker(niceness=2), self._context, cpu_share=0.6, timeout_share=0.8)
        self._tenants_configs = FairQueue(worker(niceness=10), self._context, cpu_share=0.4)
        self._dry_runs = FairQueue(worker(niceness=10), lambda: nothing_known, cpu_share=0.5)
        budget.install()

    def _context(self) -> Context:
        return self._source.snapshots.current

    def _obstacle(self) -> str | None:
        if self._source.cache and not self._source.cache.synced:
            return "waiting for the first sync with the cluster"
        return None if self._certificate.expires else "waiting for a certificate"

    def unreadiness(self) -> str | None:
        return "shutting down" if self.draining else self._obstacle()

    def review(self, route: Route, body: bytes, timeout: float, began: float, hung_up: HangUp) -> Awaitable[Reply]:
        return self._counted(route, self._review(route, body, timeout, began, hung_up))

    def is_trusted_config(self, head: bytes) -> bool:
        """Tells by the first bytes of a review whether it writes what no tenant may crowd out."""
        review = reviews.head_of(head)
        return review is not None and decide.is_trusted_config(review, self._context())

    async def dry_run(self, body: bytes, content_type: str, format: Format, strict: bool, repository: bool) -> Reply:
        return await self._counted(DRY_RUN, self._dry_run(body, content_type, format, strict, repository))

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
        except Busy as failure:  # the API server tries again while it has time, and then the failure policy decides
            reply = refusal(503, f"hwadmit is too busy for this: {failure}")
        except Exception:  # never `allowed: false`: the failure policy is to decide
            log.exception("internal error", extra={"route": route})
            reply = refusal(500, "internal error; see the server's log")
        self.metrics.count(route, reply.outcome, perf_counter() - began)
        return reply

    async def _review(self, route: Route, body: bytes, timeout: float, began: float, hung_up: HangUp) -> Reply:
        if obstacle := self._obstacle():
            return refusal(503, obstacle)
        small = _is_small(body)
        review = reviews.parse(body) if small else reviews.peek(body)
        cache = self._source.cache
        if cache and review.kind == "Pod" and route is not Route.VALIDATE and cache.in_doubt:
            await asyncio.to_thread(cache.settle, 0.4 * timeout)
        queued = QueuedReview(review.namespace, len(body), timeout, began, hung_up)
        answer = await self._answer(_ReceivedReview(route, review, body, small, queued))
        if answer.findings:
            self._note(route, answer)
        if answer.events and self._source.events:
            self._source.events.offer(answer.events, began)
        return Reply(200, answer.body, answer.outcome)

    async def _answer(self, request: _ReceivedReview) -> Answer:
        """Judges a review, and again whenever what the answer waits for comes in time."""
        answer: Answer | None = None
        running_pods: RunningPods | None = None
        while True:
            judged_by = self._context()
            try:
                answer = await self._judge(request, judged_by, running_pods)
            except (OverLimit, Busy) as failure:
                if answer is None or not _stands_despite(failure, answer):
                    if last_resort := _given_up(request, judged_by, failure):
                        return last_resort
                    raise
            if answer.waits_for is None or running_pods is not None:
                return answer
            if isinstance(answer.waits_for, PodsOn):
                left = self._trusted_configs.due(request.queued) - asyncio.get_running_loop().time()
                running_pods = await self._source.running_pods(*answer.waits_for, left / 2)
            elif not await self._cache_changes(judged_by, request.queued, _LAGS[answer.waits_for]):
                return answer

    async def _judge(self, request: _ReceivedReview, context: Context, running_pods: RunningPods | None) -> Answer:
        """Judges once: on the event loop if a slice is enough, and else in a worker."""
        route, review, body, is_small, queued = request
        is_config = decide.is_config(review, context)
        if is_small and not is_config:
            seconds = _SHORT_SLICE_SECONDS if self._pods.has_work_of(queued.tenant) else _SLICE_SECONDS
            try:
                return budget.within(seconds, decide.answer, route, review, context)
            except OverLimit:
                log.debug("a review needs more than its slice", extra={"route": route})
        if decide.is_unjudged(review, context):
            return decide.allow(review)
        if decide.is_trusted_config(review, context):
            queue = self._trusted_configs
        else:
            queue = self._tenants_configs if is_config else self._pods
        return await queue.run(queued, worker_tasks.review, route, body, running_pods)

    async def _cache_changes(self, judged_by: Context, queued: QueuedReview, lag: _Lag) -> bool:
        """Waits for a watch to bring something, and returns whether it did so in time."""
        if not self._source.cache:
            return False
        now = asyncio.get_running_loop().time
        end = queued.began + min(lag.seconds, queued.timeout / 5)
        while now() < end:
            await asyncio.sleep(_POLL_SECONDS)
            if self._context() is not judged_by:
                return True
        return self._context() is not judged_by and now() < end + lag.grace_seconds

    def _note(self, route: Route, answer: Answer) -> None:
        for rule, severity in answer.findings:
            self.metrics.findings.labels(rule, severity.value).inc()
        fields = {"route": route, "outcome": answer.outcome, "object": answer.subject[:400]}
        log.info("findings", extra=fields | {"rules": dict(answer.findings)})

    async def _dry_run(self, body: bytes, content_type: str, format: Format, strict: bool, repository: bool) -> Reply:
        queued = QueuedReview("", len(body), _DRY_RUN_SECONDS, asyncio.get_running_loop().time())
        allowed, text = await self._dry_runs.run(
            queued, worker_tasks.dry_run, body, content_type, format, strict, repository
        )
        return Reply(200 if allowed else 422, text, "allowed" if allowed else "denied", render.MEDIA_TYPES[format])
