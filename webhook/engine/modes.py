"""Turns what rules found into what the admin asked for: deny, warn, audit or off."""

from collections.abc import Collection
from dataclasses import replace

from webhook.api.findings import Finding, Severity
from webhook.api.settings import CoreSettings, Mode

_SOFTEST_FIRST: tuple[Mode, ...] = ("off", "audit", "warn", "deny")


def apply(findings: list[Finding], settings: CoreSettings, namespace: str, waived: Collection[str]) -> list[Finding]:
    kept = []
    for finding in findings:
        severity = _severity(
            finding, settings.rules.get(finding.rule), settings.namespaces.get(namespace), settings.mode
        )
        is_waived = finding.rule in waived and finding.severity is Severity.WARNING and severity is not Severity.ERROR
        if severity and not is_waived:
            kept.append(finding if severity is finding.severity else replace(finding, severity=severity))
    return kept


def _severity(finding: Finding, of_rule: Mode | None, of_namespace: Mode | None, overall: Mode) -> Severity | None:
    chosen = [mode for mode in (of_rule, of_namespace) if mode]
    mode = min(chosen, key=_SOFTEST_FIRST.index, default=overall)
    if mode == "deny":
        return Severity.ERROR if of_rule else finding.severity
    return {"warn": Severity.WARNING, "audit": Severity.AUDIT}.get(mode)
