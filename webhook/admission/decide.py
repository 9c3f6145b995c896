"""Which writes are judged, and how."""

from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from webhook.admission import review as reviews
from webhook.admission.review import Review
from webhook.core.context import Context
from webhook.core.findings import Finding, Severity
from webhook.engine import judge
from webhook.engine.judge import Verdict
from webhook.engine.subjects import Subject
from webhook.recovery import marks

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


def answer(route: Route, review: Review, context: Context) -> Answer:
    if review.object is None:
        return Answer(reviews.respond(review, [], []), "allowed")
    subject = Subject(review.object, review.namespace)
    verdict = _verdict(route, review, subject, context)
    body = reviews.respond(review, verdict.findings, verdict.patch, _voice(route, review))
    outcome = "patched" if verdict.patch else "allowed"
    if not verdict.findings:
        return Answer(body, outcome)
    found = tuple(dict.fromkeys((finding.rule, finding.severity) for finding in verdict.findings))
    denied = any(severity is Severity.ERROR for _, severity in found)
    return Answer(body, "denied" if denied else outcome, found, subject.label or "")


def _voice(route: Route, review: Review) -> reviews.Voice:
    if review.kind != "Pod" or route is Route.BOTH:
        return reviews.ALONE
    return reviews.POD_MUTATOR if route is Route.MUTATE else reviews.POD_VALIDATOR


def _verdict(route: Route, review: Review, subject: Subject, context: Context) -> Verdict:
    if review.subresource == "ephemeralcontainers" and subject.kind == "Pod":
        verdict = judge.judge_ephemeral(subject, review.old_object or {}, context)
        return Verdict(
            [] if route is Route.MUTATE else verdict.findings, [] if route is Route.VALIDATE else verdict.patch
        )
    if review.subresource:
        marking = route is Route.MUTATE and review.subresource == "status" and context.settings.recovery.enabled
        return Verdict(patch=marks.mark(subject.raw) if marking and subject.kind == "Pod" else [])
    if not subject.kind or review.operation not in ("CREATE", "UPDATE") or _is_infrastructure(review.user, context):
        return Verdict()
    creating = review.operation == "CREATE"
    verdict = judge.mutate_new(subject, context) if creating and route is not Route.VALIDATE else Verdict()
    if route is not Route.MUTATE:
        verdict.findings = _validate(review, subject, context)  # these include the mutation's own
    return verdict


def _validate(review: Review, subject: Subject, context: Context) -> list[Finding]:
    old = Subject(review.old_object, review.namespace) if review.operation == "UPDATE" and review.old_object else None
    if subject.kind in CONFIG_KINDS:
        context = replace(context, judged=frozenset({subject.identity}), dry_run=review.dry_run)
    if old is None:
        return judge.judge(subject, context).findings
    return judge.judge_update(subject, old, context)


def _is_infrastructure(user: str, context: Context) -> bool:
    if user.startswith("system:serviceaccount:"):
        namespace, _, account = user.removeprefix("system:serviceaccount:").partition(":")
        return account.startswith(_OPERATOR_ACCOUNTS) and context.is_operator_namespace(namespace)
    return user.startswith("system:node:")
