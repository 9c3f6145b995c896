"""Reads and builds AdmissionReviews, as no other module does."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import msgspec

from webhook import limits
from webhook.api.findings import Finding, Severity
from webhook.fields import Json, path_text, text_at
from webhook.text import plural, printable, shorten

Version = Literal["admission.k8s.io/v1", "admission.k8s.io/v1beta1"]
VERSIONS: tuple[str, ...] = get_args(Version)
_MOST_IN_DENIAL = 50
LONGEST_HEAD = 256 * 1024  # a user may be in thousands of groups
_LONGEST_WARNING = 600


class WarningBudget(NamedTuple):
    """Gives a hook its share of the warnings, since a pod meets two and the API server pools what they say."""

    audit_key: str  # of two values for one key, the later is dropped
    warning_room: int  # past 4,096 characters in total, each warning is cut to 256 and the rest are lost
    overflow: str  # equal warnings merge, so each hook has its own words


ALONE = WarningBudget("findings", 3900, "more warning")
POD_VALIDATOR = WarningBudget("findings", 2400, "more warning")
POD_MUTATOR = WarningBudget("mutation-findings", 700, "more mutation warning")  # it may be called twice


class BadReview(Exception):
    """The request is no AdmissionReview, so there is no uid to answer to."""


@dataclass(slots=True)
class Review:
    version: str
    uid: str
    operation: str
    kind: str
    name: str
    namespace: str
    subresource: str
    user: str
    dry_run: bool
    object: Json | None
    old_object: Json | None


def peek(body: bytes) -> Review:
    return head_of(body) or parse(body)


def head_of(body: bytes) -> Review | None:
    """Reads who writes what, without the cost of the objects: the API server sends those last."""
    head, found, _ = body[:LONGEST_HEAD].partition(b',"object":')
    with suppress(BadReview):
        if found and (review := parse(head + b"}}")).kind:
            return review
    return None


def parse(body: bytes) -> Review:
    # Millions of empty lists fit in a body, but not in memory.
    if len(body) > 2 * limits.MAX_NODES and body.count(b"[") + body.count(b"{") > limits.MAX_NODES:
        raise BadReview(f"the body is past {limits.NODE_LIMIT}")
    try:
        review = msgspec.json.decode(body)
    except RecursionError:
        raise BadReview(f"the body is past {limits.DEPTH_LIMIT}") from None
    except (msgspec.DecodeError, UnicodeError) as failure:
        raise BadReview(f"the body is not JSON: {failure}") from None
    if not isinstance(review, dict) or review.get("kind", "AdmissionReview") != "AdmissionReview":
        raise BadReview("the body is not an AdmissionReview")
    version, request = review.get("apiVersion"), review.get("request")
    if version not in VERSIONS:
        raise BadReview(f"`apiVersion` must be {VERSIONS[0]} or {VERSIONS[1]}")
    if not isinstance(request, dict) or not isinstance(uid := request.get("uid"), str):
        raise BadReview("the AdmissionReview has no `request` with a `uid`")
    new, old = request.get("object"), request.get("oldObject")
    if not (new is None or type(new) is dict) or not (old is None or type(old) is dict):
        raise BadReview("`request.object` and `request.oldObject` must be objects or null")
    kind = text_at(request, "kind", "kind")
    if new is not None and "kind" not in new:  # hand-made reviews often state the kind only once
        group = text_at(request, "kind", "group")
        for raw in filter(None, (new, old)):
            raw.update(kind=kind, apiVersion=f"{group}/v1" if group else "v1")
    return Review(
        version,
        uid,
        text_at(request, "operation") or "CREATE",
        text_at(new, "kind") or kind,
        text_at(request, "name") or text_at(new, "metadata", "name"),
        text_at(request, "namespace"),
        text_at(request, "subResource"),
        text_at(request, "userInfo", "username"),
        request.get("dryRun") is True,
        new,
        old,
    )


def respond(review: Review, findings: list[Finding], patch: list[Json], warning_budget: WarningBudget = ALONE) -> bytes:
    response: Json = {"uid": review.uid, "allowed": True}
    if findings:
        errors, warnings, audited = (_of_severity(severity, findings) for severity in Severity)
        if errors:
            response |= {"allowed": False, "status": {"code": 400, "message": _denial(errors)}}
        if warnings:
            response["warnings"] = _warnings(warnings, warning_budget)
        if audited:  # only the rules: an audit log is no place for an object's contents
            rules = sorted({finding.rule for finding in audited})
            response["auditAnnotations"] = {warning_budget.audit_key: ",".join(rules)}
    if patch and response["allowed"]:
        response["patchType"] = "JSONPatch"
        response["patch"] = msgspec.json.encode(patch)  # bytes, which msgspec writes as base64
    return _enveloped(review, response)


def try_again(review: Review, message: str) -> bytes:
    """Builds a response that has the writer send the write again.

    The API server hands this on as its own 429 with `Retry-After`, on which client-go sends the write again.
    """
    status = {"code": 429, "reason": "TooManyRequests", "message": message, "details": {"retryAfterSeconds": 1}}
    return _enveloped(review, {"uid": review.uid, "allowed": False, "status": status})


def _enveloped(review: Review, response: Json) -> bytes:
    return msgspec.json.encode({"apiVersion": review.version, "kind": "AdmissionReview", "response": response})


def _of_severity(severity: Severity, findings: list[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is severity]


def _where(finding: Finding) -> str:
    return (path_text(finding.path) or "the object") + (
        f" line {finding.position.line + 1}" if finding.position else ""
    )


def _denial(errors: list[Finding]) -> str:
    """Words a denial.

    There is no file, so the embedded line is quoted. Only the first validator's denial is shown, so all are here.
    """
    lines = [plural(len(errors), "error")]
    for finding in errors[:_MOST_IN_DENIAL]:
        lines.append(f"{_where(finding)}: {finding.message} [{finding.rule}]")
        if position := finding.position:
            start = max(0, position.column - 100)
            lines.append(f"  {position.line + 1} | {shorten(position.source[start : start + 161], 160)}")
        lines.append(f"  help: {finding.help}")
    if len(errors) > _MOST_IN_DENIAL:
        lines.append(f"and {len(errors) - _MOST_IN_DENIAL} more; `hwadmit check` lists them all")
    return "\n".join(map(printable, lines))


def warning_line(finding: Finding) -> str:
    """Words a warning as one line, since the API server drops one that holds a newline."""
    line = shorten(printable(f"{_where(finding)}: {finding.message}; {finding.help}"), _LONGEST_WARNING)
    return f"{line} [{finding.rule}]"


def _warnings(findings: list[Finding], warning_budget: WarningBudget) -> list[str]:
    lines: list[str] = []
    left = warning_budget.warning_room
    for finding in findings:
        line = warning_line(finding)
        left -= len(line)
        if left < 0:
            return [
                *lines,
                f"and {plural(len(findings) - len(lines), warning_budget.overflow)}; `hwadmit check` lists them all",
            ]
        lines.append(line)
    return lines
