"""What every format is rendered from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from webhook.api.findings import Severity
from webhook.load.located import Located


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    JUNIT = "junit"
    GITHUB = "github"


@dataclass
class JsonReport:
    allowed: bool
    findings: list[Located]


@dataclass
class DryRunReport(JsonReport):
    objects: list[Any]  # the documents after mutation


@dataclass
class Report:
    findings: list[Located]
    sources: Mapping[str, bytes] = field(default_factory=dict)  # every file judged, by name
    strict: bool = False
    scope: str | None = None  # what was judged, when it was not files

    def fails(self, finding: Located) -> bool:
        return finding.severity is Severity.ERROR or (self.strict and finding.severity is Severity.WARNING)

    @property
    def allowed(self) -> bool:
        return not any(map(self.fails, self.findings))
