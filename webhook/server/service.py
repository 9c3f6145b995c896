"""The server's state, and its answers to reviews and dry runs.

A small pod or workload is judged on the event loop, within a short slice. Whatever needs more, and every config,
goes to one of four lanes, so that neither kind of work nor tenant holds up another.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import perf_counter, thread_time
from typing import NamedTuple

import msgspec

from webhook import limits
from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.admission.decide import Answer, Route
from webhook.admission.review import BadReview, Review
from webhook.api.context import Context
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.report import render
from webhook.report.model import Format
from webhook.server import budget, worker_tasks
from webhook.server.budget import Busy, OverLimit
from webhook.server.context_source import ContextSource
from webhook.server.fair_queue import FairQueue, QueuedReview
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
_WATCH_LAG_SECONDS, _POLL_SECONDS = 1, 0.02
_POD_LAG_SECONDS = 0.25  # shorter, as each pod of a workload whose object is really missing waits this long


HangUp = Callable[[], Awaitable[object]]


class Reply(NamedTuple):
    status: int
    body: bytes
    outcome: str
    media_type: str = "application/json"


def refusal(status: int, message: str) -> Reply:
    outcome = "unavailable" if status == 503 else "error" if status == 500 else "invalid"
    return Reply(status, msgspec.json.encode({"error": message}), outcome)


def _end_of_waiting(claim: QueuedReview, lag_seconds: float) -> float:
    """For a watch to catch up."""
    return claim.began + min(lag_seconds, claim.timeout / 5)


class Service:
    def __init__(self, source: ContextSource, certificate: LiveCertificate, metrics: Metrics) -> None:
        self.metrics, self._source, self._certificate = metrics, source, certificate
        self.draining = False
        self._warm = False
        # A dry run judges only what was posted, so that its answer reveals nothing of the cluster.
        nothing_known = contexts.for_files(self._context().settings)
        self._pods = FairQueue(self._context, cpu_share=0.2, niceness=10)
        # What it gives up on is refused, and that must reach the API server while it still waits.
        self._trusted_configs = FairQueue(self._context, cpu_share=0.6, niceness=2, timeout=0.8)
        self._tenants_configs = FairQueue(self._context, cpu_share=0.4, niceness=10)
        self._dry_runs = FairQueue(lambda: nothing_known, cpu_share=0.5, niceness=10)
        self.lanes = self._pods, self._trusted_configs, self._tenants_configs, self._dry_runs
        budget.install()
        decide.warm_up(self._context())

    def _context(self) -> Context:
        return self._source.snapshots.current

    def _obstacle(self) -> str | None:
        if self._source.cache and not self._source.cache.synced:
            return "waiting for the first sync with the cluster"
        return None if self._certificate.expires else "waiting for a certificate"

    def unreadiness(self) -> str | None:
        if self.draining:
            return "shutting down"
        return self._obstacle() or (None if self._warm else "starting the workers")

    async def warm_up(self) -> None:
        """Starting a worker would otherwise come out of some review's time."""
        claim = QueuedReview("", 0, 10 * LONGEST_TIMEOUT, asyncio.get_running_loop().time())
        for_reviews = self._pods, self._trusted_configs, self._tenants_configs
        await asyncio.gather(*(lane.run(claim, worker_tasks.warm_up) for lane in for_reviews))
        self._warm = True

    async def review(self, route: Route, body: bytes, timeout: float, began: float, hung_up: HangUp) -> Reply:
        return await self._counted(route.value, self._review(route, body, timeout, began, hung_up))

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
        small = len(body) <= _MOST_INLINE_BYTES and body.count(b",") <= _MOST_INLINE_VALUES
        review = reviews.parse(body) if small else reviews.peek(body)
        cache = self._source.cache
        if cache and review.kind == "Pod" and route is not Route.VALIDATE and cache.in_doubt:
            await asyncio.to_thread(cache.settle, 0.4 * timeout)
        claim, judged_by = QueuedReview(review.namespace, len(body), timeout, began, hung_up), self._context()
        answer = await self._answer(route, review, body, claim, small)
        # kubectl sends a pod right after the object that it refers to, which our watch may not have brought yet.
        now = asyncio.get_running_loop().time
        while answer.needs_fresher_cache and cache and now() < _end_of_waiting(claim, _POD_LAG_SECONDS):
            await asyncio.sleep(_POLL_SECONDS)
            if self._context() is not judged_by:
                judged_by = self._context()
                with suppress(Busy):
                    answer = await self._answer(route, review, body, claim, small)
        if answer.findings:
            self._note(route, answer)
        return Reply(200, answer.body, answer.outcome)

    async def _answer(self, route: Route, review: Review, body: bytes, claim: QueuedReview, small: bool) -> Answer:
        context = self._context()
        if small and not decide.is_config(review, context):
            seconds = _SHORT_SLICE_SECONDS if self._pods.has_work_of(claim.tenant) else _SLICE_SECONDS
            with suppress(OverLimit):
                return budget.within(seconds, thread_time, decide.answer, route, review, context)
        return await self._in_lane(route, review, body, claim)

    async def _in_lane(self, route: Route, review: Review, body: bytes, claim: QueuedReview) -> Answer:
        context = self._context()
        if decide.is_unjudged(review, context):
            return decide.allow(review)
        is_trusted = decide.is_trusted_config(review, context)
        try:
            if is_trusted:
                return await self._with_pods(await self._once_caught_up(route, body, claim), route, body, claim)
            lane = self._tenants_configs if decide.is_config(review, context) else self._pods
            return await lane.run(claim, worker_tasks.review, route, body)
        except OverLimit as limit:
            if refused := decide.out_of_budget(route, review, context, str(limit)):
                return refused
            raise
        except Busy as cause:
            if is_trusted and (postponed := decide.postponed(review, context, str(cause))):
                return postponed
            raise

    async def _once_caught_up(self, route: Route, body: bytes, claim: QueuedReview) -> Answer:
        """kubectl sends a node's label right after its config, which our watch may not have brought yet."""
        loop = asyncio.get_running_loop()
        end = _end_of_waiting(claim, _WATCH_LAG_SECONDS)
        while True:
            judged_by = self._context()
            answer = await self._trusted_configs.run(claim, worker_tasks.review, route, body)
            if not (answer.depends_on_other_objects and self._source.cache):
                return answer
            while self._context() is judged_by and loop.time() < end:
                await asyncio.sleep(_POLL_SECONDS)
            if self._context() is judged_by or loop.time() >= end + _WATCH_LAG_SECONDS:
                return answer

    async def _with_pods(self, answer: Answer, route: Route, body: bytes, claim: QueuedReview) -> Answer:
        """The write has been judged already, so running out of time here does not refuse it."""
        if not answer.nodes_to_see:
            return answer
        left = self._trusted_configs.due(claim) - asyncio.get_running_loop().time()
        running_pods = await self._source.running_pods(answer.nodes_to_see, left / 2)
        with suppress(OverLimit, Busy):
            answer = await self._trusted_configs.run(claim, worker_tasks.review, route, body, running_pods)
        return answer

    def _note(self, route: Route, answer: Answer) -> None:
        for rule, severity in answer.findings:
            self.metrics.findings.labels(rule, severity.value).inc()
        fields = {"route": route, "outcome": answer.outcome, "object": answer.subject[:400]}
        log.info("findings", extra=fields | {"rules": dict(answer.findings)})

    async def _dry_run(self, body: bytes, content_type: str, format: Format, strict: bool, repository: bool) -> Reply:
        claim = QueuedReview("", len(body), _DRY_RUN_SECONDS, asyncio.get_running_loop().time())
        allowed, text = await self._dry_runs.run(
            claim, worker_tasks.dry_run, body, content_type, format, strict, repository
        )
        return Reply(200 if allowed else 422, text, "allowed" if allowed else "denied", render.MEDIA_TYPES[format])
