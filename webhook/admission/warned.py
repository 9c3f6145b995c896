"""Picks the warnings of a review that are to be Events too, and the object that they go on."""

from typing import NamedTuple

from webhook.admission.review import Review, warning_line
from webhook.api.findings import Finding, Severity, has_error
from webhook.fields import text_at
from webhook.kube.metadata import controller_of

_MOST_OF_A_WRITE = 10
_LONGEST_NAME = 253


class Reference(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str  # empty while a new object is being mutated


class Warned(NamedTuple):
    about: Reference
    lines: tuple[str, ...]


def of(review: Review, findings: list[Finding]) -> Warned | None:
    """Gives None where no object will be stored, or none can be named."""
    warnings = [finding for finding in findings if finding.severity is Severity.WARNING]
    if not warnings or review.dry_run or has_error(findings):
        return None
    raw = review.object or {}
    about = Reference(
        text_at(raw, "apiVersion"), review.kind, review.namespace, review.name, text_at(raw, "metadata", "uid")
    )
    if not about.name:  # a `generateName` is resolved only after mutation
        owner = controller_of(raw)
        if not owner:
            return None
        api_version, kind, name, uid = (text_at(owner, field) for field in ("apiVersion", "kind", "name", "uid"))
        about = Reference(api_version, kind, review.namespace, name, uid)
    if max(map(len, about)) > _LONGEST_NAME:  # the review is not an API server's
        return None
    return Warned(about, tuple(map(warning_line, warnings[:_MOST_OF_A_WRITE])))
