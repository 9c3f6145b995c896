"""A finding's place in a user's file."""

from dataclasses import dataclass

from webhook.api.findings import Severity


@dataclass(slots=True)
class Located:
    """A finding in a user's file: one item of the JSON report. Lines and columns start at 1."""

    rule: str
    severity: Severity
    message: str
    help: str
    file: str
    line: int | None
    column: int | None
    object: str | None
    path: str
    fixable: bool = False
