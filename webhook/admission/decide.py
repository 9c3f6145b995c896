"""Which writes are judged, and how."""

from enum import StrEnum
from typing import NamedTuple

from webhook.admission import review as reviews
from webhook.admission.review import Review
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, Severity, has_error
from webhook.api.grammar import LIMIT
from webhook.engine import judge, modes
from webhook.engine.attribution import Batch
from webhook.engine.judge import Verdict
from webhook.engine.objects import KubeObject
from webhook.features.nvidia.operator import names
from webhook.features.recovery import marks
from webhook.fields import Json, mapping_at

# The chart's matchConditions name the same accounts.
_OPERATOR_ACCOUNTS = ("gpu-operator", "nvidia-", "node-feature-discovery")
CONFIG_KINDS = ("ConfigMap", "Node", "ClusterPolicy")


class Route(StrEnum):
    MUTATE = "/mutate"
    VALIDATE = "/validate"
    BOTH = "/mutating-pods"


class Answer(NamedTuple):
    """The response, and what may be logged and counted of it."""

    body: bytes
    outcome: str
    findings: tuple[tuple[str, Severity], ...] = ()
    subject: str = ""
    hangs_on_others: bool = False  # it is a refusal that a write to another object could lift


def is_unjudged(review: Review, context: Context) -> bool:
    """Whether a write passes whatever its object holds."""
    if review.operation not in ("CREATE", "UPDATE") or review.namespace in context.settings.exempt_namespaces:
        return True
    return not review.subresource and _is_infrastructure(review.user, context)


def is_trusted_config(review: Review, context: Context) -> bool:
    """Only admins can write these, and other objects are judged by them."""
    if review.kind != "ConfigMap":
        return review.kind in CONFIG_KINDS
    is_pools = f"{review.namespace}/{review.name}" == context.settings.cpu.pool_config_map
    return is_pools or context.is_operator_namespace(review.namespace)


def changes_nothing(review: Review) -> bool:
    """An update such as a finalizer's removal, which cannot introduce a finding."""

    def judged(raw: Json) -> list[object]:
        content = {name: value for name, value in raw.items() if name not in ("metadata", "status")}
        return [content, *(mapping_at(raw, "metadata", name) for name in ("labels", "annotations"))]

    return bool(review.object and review.old_object and judged(review.object) == judged(review.old_object))


def allow(review: Review) -> Answer:
    return Answer(reviews.respond(review, [], []), "allowed")


def answer(route: Route, review: Review, context: Context) -> Answer:
    if review.object is None:
        return allow(review)
    subject = KubeObject(review.object, review.namespace)
    verdict = _verdict(route, review, subject, context)
    return _answer(route, review, verdict, (subject.label or "") if verdict.findings else "")


def out_of_budget(route: Route, review: Review, context: Context, limit: str) -> Answer | None:
    """A refusal, since an HTTP error would pass wherever we fail open.

    None where the admin has turned refusals off, but a pod would go unmutated: then the failure policy is to decide.
    """
    if review.subresource == "status":  # the kubelet's write
        return None
    finding = LIMIT.at((), f"judging it is past {limit}", "split or simplify it; if many were sent at once, try again")
    findings = modes.apply([finding], context.settings, review.namespace, ())
    if route is not Route.VALIDATE and not has_error(findings):
        return None
    return _answer(route, review, Verdict(findings), f"{review.kind}/{review.namespace}/{review.name}")


def warm_up(context: Context) -> None:
    """Import and build what the first pod with a finding needs, which would not fit in its budget."""
    container = {"name": "app", "resources": {"limits": {f"{names.GPU}s": "1", names.GPU: "1"}}}
    pod = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [container]}}
    for finding in judge.judge(KubeObject(pod), Context(context.settings), Batch()).findings:
        _ = finding.help


def _answer(route: Route, review: Review, verdict: Verdict, subject: str) -> Answer:
    body = reviews.respond(review, verdict.findings, verdict.patch, _voice(route, review))
    outcome = "patched" if verdict.patch else "allowed"
    if not verdict.findings:
        return Answer(body, outcome)
    found = tuple(dict.fromkeys((finding.rule, finding.severity) for finding in verdict.findings))
    causes = {finding.cause for finding in verdict.findings if finding.severity is Severity.ERROR}
    return Answer(body, "denied" if causes else outcome, found, subject, bool(causes - {Cause.OWN}))


def _voice(route: Route, review: Review) -> reviews.Voice:
    if review.kind != "Pod" or route is Route.BOTH:
        return reviews.ALONE
    return reviews.POD_MUTATOR if route is Route.MUTATE else reviews.POD_VALIDATOR


def _verdict(route: Route, review: Review, subject: KubeObject, context: Context) -> Verdict:
    if review.subresource == "ephemeralcontainers" and subject.kind == "Pod":
        verdict = judge.judge_ephemeral(subject, review.old_object or {}, context)
        return Verdict(
            [] if route is Route.MUTATE else verdict.findings, [] if route is Route.VALIDATE else verdict.patch
        )
    if review.subresource:
        marking = route is Route.MUTATE and review.subresource == "status" and context.settings.recovery.enabled
        return Verdict(patch=marks.mark(subject.raw) if marking and subject.kind == "Pod" else [])
    if not subject.kind or is_unjudged(review, context):
        return Verdict()
    creating = review.operation == "CREATE"
    verdict = judge.mutate_new(subject, context) if creating and route is not Route.VALIDATE else Verdict()
    if route is not Route.MUTATE:
        verdict.findings = _validate(review, subject, context)  # these include the mutation's own
    return verdict


def _validate(review: Review, subject: KubeObject, context: Context) -> list[Finding]:
    old = (
        KubeObject(review.old_object, review.namespace) if review.operation == "UPDATE" and review.old_object else None
    )
    batch = Batch([subject.identity], dry_run=review.dry_run)
    if old is None:
        return judge.judge(subject, context, batch).findings
    return judge.judge_update(subject, old, context, batch)


def _is_infrastructure(user: str, context: Context) -> bool:
    if user.startswith("system:serviceaccount:"):
        namespace, _, account = user.removeprefix("system:serviceaccount:").partition(":")
        return account.startswith(_OPERATOR_ACCOUNTS) and context.is_operator_namespace(namespace)
    return user.startswith("system:node:")
