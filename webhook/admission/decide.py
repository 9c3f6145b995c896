"""Decides which writes are judged, and how."""

from enum import Enum, StrEnum, auto
from typing import NamedTuple

from webhook.admission import review as reviews
from webhook.admission import warned
from webhook.admission.review import Review
from webhook.admission.warned import Warned
from webhook.api.builtin import POD
from webhook.api.context import Context
from webhook.api.findings import Cause, Severity, has_error
from webhook.api.grammar import LIMIT
from webhook.api.update_checks import Replaced, RunningPods, Update
from webhook.api.watches import Watch
from webhook.engine import exemptions, judge, modes, updates
from webhook.engine.attribution import Batch
from webhook.engine.judge import Verdict
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import Json, mapping_at

_RUNS_TO_SPECIALISE = 8  # after which the interpreter has made a function's bytecode faster


class Route(StrEnum):
    MUTATE = "/mutate"
    VALIDATE = "/validate"
    BOTH = "/mutating-pods"


class LateWrite(Enum):
    """Stands for a write that kubectl sent just before this one, and that our watch may not have brought yet."""

    COULD_CHANGE_PATCH = auto()  # such as an object that a pod refers to
    COULD_LIFT_DENIAL = auto()  # such as the config that a node's label names


class PodsOn(NamedTuple):
    """Stands for the pods that run on these nodes, which a config's update may disturb."""

    nodes: tuple[str, ...]
    replaced: Replaced


class Answer(NamedTuple):
    """Holds the response, and what may be logged, counted and recorded of it."""

    body: bytes
    outcome: str
    findings: tuple[tuple[str, Severity], ...] = ()
    subject: str = ""
    waits_for: LateWrite | PodsOn | None = None  # with this, judging again may give a better answer
    events: Warned | None = None


def is_unjudged(review: Review, context: Context) -> bool:
    """Returns whether a write passes whatever its object holds."""
    if review.operation not in ("CREATE", "UPDATE") or exemptions.is_exempt_namespace(review.namespace, context):
        return True
    return not review.subresource and exemptions.is_exempt_writer(review.user, context)


def is_config(review: Review, context: Context) -> bool:
    """Returns whether it writes a kind that we judge, and that has no pod in it."""
    return review.kind in context.registry.config_kinds


def is_trusted_config(review: Review, context: Context) -> bool:
    """Returns whether it writes a config that only admins can write, and that other objects are judged by."""
    kind = context.registry.config_kinds.get(review.kind)
    if kind is None or not kind.namespaced:
        return kind is not None
    watches = (watch for watch in REGISTRY.enabled_of(Watch, context.settings) if watch.kind is kind)
    return any(scope.names(review.namespace, review.name) for watch in watches for scope in watch.scopes(context))


def changes_nothing(review: Review) -> bool:
    """Recognises an update such as a finalizer's removal, which cannot introduce a finding."""

    def judged(raw: Json) -> list[object]:
        content = {name: value for name, value in raw.items() if name not in ("metadata", "status")}
        return [content, *(mapping_at(raw, "metadata", name) for name in ("labels", "annotations"))]

    return bool(review.object and review.old_object and judged(review.object) == judged(review.old_object))


def allow(review: Review) -> Answer:
    return Answer(reviews.respond(review, [], []), "allowed")


def answer(route: Route, review: Review, context: Context, running_pods: RunningPods | None = None) -> Answer:
    if review.object is None:
        return allow(review)
    subject = KubeObject(review.object, review.namespace)
    old = KubeObject(review.old_object, review.namespace) if review.old_object else None
    verdict = _verdict(route, review, subject, old, context)
    update = None
    if old and not has_error(verdict.findings) and _takes_update_checks(route, review, context):
        update = updates.of(subject, old, context)
    if update and running_pods is not None:
        verdict.findings += updates.findings(update, subject, running_pods)
    waits_for = _awaited(review, verdict, update, context) if running_pods is None else None
    result = _answer(route, review, verdict, (subject.label or "") if verdict.findings else "", waits_for)
    if verdict.findings and context.settings.server.events:
        return result._replace(events=warned.of(review, verdict.findings))
    return result


def _awaited(review: Review, verdict: Verdict, update: Update | None, context: Context) -> LateWrite | PodsOn | None:
    if verdict.needs_fresher_cache:
        return LateWrite.COULD_CHANGE_PATCH
    if update and (nodes := updates.nodes_to_see(update)):
        collection = update.kind.path(review.namespace if update.kind.namespaced else "")
        return PodsOn(nodes, Replaced(collection, update.name, Replaced.stamp_of(review.old_object or {})))
    for finding in verdict.findings:
        if finding.severity is Severity.ERROR and finding.cause is not Cause.OWN:
            return LateWrite.COULD_LIFT_DENIAL if is_trusted_config(review, context) else None
    return None


def _takes_update_checks(route: Route, review: Review, context: Context) -> bool:
    is_judged = route is not Route.MUTATE and not review.subresource and not is_unjudged(review, context)
    return is_judged and is_trusted_config(review, context)


def out_of_budget(route: Route, review: Review, context: Context, limit: str) -> Answer | None:
    """Refuses an object that is itself too costly, since an HTTP error would pass wherever we fail open.

    None where the admin has turned refusals off, but a pod would go unmutated: then the failure policy is to decide.
    """
    if review.subresource == "status":  # the kubelet's write
        return None
    finding = LIMIT.at((), f"judging it is past {limit}", "split or simplify it")
    findings = modes.apply([finding], context.settings, review.namespace, ())
    if route is not Route.VALIDATE and not has_error(findings):
        return None
    return _answer(route, review, Verdict(findings), f"{review.kind}/{review.namespace}/{review.name}")


def postponed(review: Review, context: Context, why: str) -> Answer | None:
    """Has the writer try again. Under an HTTP error, a tenant who slowed us down would get this write passed unjudged.

    None where the admin has turned refusals off.
    """
    if not has_error(modes.apply([LIMIT.at((), why)], context.settings, review.namespace, ())):
        return None
    return Answer(reviews.try_again(review, f"hwadmit is too busy for this: {why}; try again"), "unavailable")


def warm_up(context: Context) -> None:
    """Imports, builds and runs once what the first pods need, which would not fit in their budget."""
    _ = context.resources.written
    for endings in [("",)] * _RUNS_TO_SPECIALISE + [("", "s")]:  # the last has misspelt names
        limits = {name + ending: "1" for name in context.resources.starts for ending in endings}
        containers = [{"name": "app", "command": ["app"], "resources": {"limits": limits}}]
        pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": containers}}
        judge.mutate_new(KubeObject(pod), context)
        for finding in judge.judge(KubeObject(pod), context, Batch()).findings:
            _ = finding.help


def _answer(
    route: Route, review: Review, verdict: Verdict, subject: str, waits_for: LateWrite | PodsOn | None = None
) -> Answer:
    body = reviews.respond(review, verdict.findings, verdict.patch, _warning_budget(route, review))
    outcome = "patched" if verdict.patch else "allowed"
    if not verdict.findings:
        return Answer(body, outcome, waits_for=waits_for)
    found = tuple(dict.fromkeys((finding.rule, finding.severity) for finding in verdict.findings))
    return Answer(body, "denied" if has_error(verdict.findings) else outcome, found, subject, waits_for)


def _warning_budget(route: Route, review: Review) -> reviews.WarningBudget:
    if review.kind != "Pod" or route is Route.BOTH:
        return reviews.ALONE
    return reviews.POD_MUTATOR if route is Route.MUTATE else reviews.POD_VALIDATOR


def _verdict(route: Route, review: Review, subject: KubeObject, old: KubeObject | None, context: Context) -> Verdict:
    if review.subresource:
        return _of_subresource(route, review, subject, context) if subject.kind is POD else Verdict()
    if not (subject.kind or subject.crds) or is_unjudged(review, context):
        return Verdict()
    creating = review.operation == "CREATE"
    if route is Route.MUTATE:
        return judge.mutate_new(subject, context) if creating else Verdict()
    batch = Batch([subject.identity], dry_run=review.dry_run)
    if old and not creating:
        return Verdict(judge.judge_update(subject, old, context, batch))
    verdict = judge.judge(subject, context, batch)
    return verdict if creating and route is Route.BOTH else Verdict(verdict.findings)


def _of_subresource(route: Route, review: Review, pod: KubeObject, context: Context) -> Verdict:
    if review.subresource == "ephemeralcontainers":
        verdict = judge.judge_debugging(pod, review.old_object or {}, context)
        findings = [] if route is Route.MUTATE else verdict.findings
        return Verdict(findings, [] if route is Route.VALIDATE else verdict.patch)
    return judge.mutate_status(pod, context) if review.subresource == "status" and route is Route.MUTATE else Verdict()
