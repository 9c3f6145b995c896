"""Defines what every format is rendered from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from webhook.api.findings import Severity
from webhook.lint.files import Outcome
from webhook.sources.located import Located
from webhook.sources.tree import Skip


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"
    JUNIT = "junit"
    GITHUB = "github"
    GITLAB = "gitlab"


@dataclass
class JsonReport:
    allowed: bool
    findings: list[Located]
    skipped: list[Skip] = field(default_factory=list)
    recognised: dict[str, int] = field(default_factory=dict)


@dataclass
class DryRunReport(JsonReport):
    objects: list[Any] = field(default_factory=list)  # the documents after mutation


@dataclass
class Report:
    findings: list[Located]
    sources: Mapping[str, bytes] = field(default_factory=dict)  # every file judged, by name
    strict: bool = False
    scope: str | None = None  # what was judged, when it was not files
    skipped: list[Skip] = field(default_factory=list)
    recognised: dict[str, int] | None = None  # counts, by noun

    @classmethod
    def of(cls, outcome: Outcome) -> "Report":
        sources = dict(file.source for file in outcome.files)
        return cls(
            outcome.findings, sources, skipped=outcome.skipped, recognised=dict(sorted(outcome.recognised.items()))
        )

    def fails(self, finding: Located) -> bool:
        return finding.severity is Severity.ERROR or (self.strict and finding.severity is Severity.WARNING)

    @property
    def allowed(self) -> bool:
        return not any(map(self.fails, self.findings))
