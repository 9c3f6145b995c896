"""Writes the formats that programs read."""

import os
from collections import Counter, defaultdict
from hashlib import sha256
from itertools import filterfalse
from typing import Any
from urllib.parse import quote as percent_encode

import msgspec

from webhook import __version__
from webhook.api.findings import Severity
from webhook.engine.registry import RULES
from webhook.fields import Json
from webhook.report import terminal
from webhook.report.model import DryRunReport, Format, JsonReport, Report
from webhook.sources.located import Edit, Located
from webhook.sources.tree import Skip
from webhook.text import printable, with_bytes_escaped

MEDIA_TYPES = {
    Format.TEXT: "text/plain; charset=utf-8",
    Format.JSON: "application/json",
    Format.SARIF: "application/sarif+json",
    Format.JUNIT: "application/xml",
    Format.GITHUB: "text/plain; charset=utf-8",
    Format.GITLAB: "application/x-code-quality+json",  # plain JSON from the dry run is always our own report
}
_SARIF_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.AUDIT: "note"}
_GITHUB_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.AUDIT: "notice"}
_GITLAB_LEVELS = {Severity.ERROR: "critical", Severity.WARNING: "minor", Severity.AUDIT: "info"}


def render(report: Report, format: Format, colour: bool = False, objects: list[Any] | None = None) -> str:
    if format is Format.JSON:
        verdict = report.allowed, report.findings, report.skipped, report.recognised or {}
        return as_json(JsonReport(*verdict) if objects is None else DryRunReport(*verdict, objects))
    if format is Format.TEXT:
        return terminal.render(report, colour)
    return {Format.SARIF: _sarif, Format.JUNIT: _junit, Format.GITHUB: _github, Format.GITLAB: _gitlab}[format](report)


def as_json(value: object) -> str:
    try:
        compact = msgspec.json.encode(value)
    except UnicodeEncodeError:
        compact = msgspec.json.encode(_escaped(msgspec.to_builtins(value)))
    text = msgspec.json.format(compact, indent=2).decode()
    return text.replace("##[", "##\\u005b") + "\n"  # the same JSON, but no command in a GitHub log


def _escaped(value: Any) -> Any:
    """Writes the bytes of a file name that is not UTF-8 as `\\xe9`, since JSON cannot hold them."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(item) for item in value]
    return with_bytes_escaped(value) if isinstance(value, str) else value


def _sarif(report: Report) -> str:
    rules = [
        {
            "id": rule.id,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.why},
            "help": {"text": rule.fix},
            "defaultConfiguration": {"level": _SARIF_LEVELS[rule.severity]},
        }
        for rule in RULES.values()
    ]
    run = {
        "tool": {"driver": {"name": "hwadmit", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": list(map(_sarif_result, report.findings)),
    }
    if notes := list(map(_sarif_note, report.skipped)):
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": notes}]
    return as_json({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _sarif_artifact(file: str) -> Json:
    uri = percent_encode(os.fsencode(file.replace("\\", "/")))
    return {"artifactLocation": {"uri": f"file://{uri}" if uri.startswith("/") else uri}}


def _sarif_note(skip: Skip) -> Json:
    location = {"physicalLocation": _sarif_artifact(skip.file)}
    return {"level": "note", "message": {"text": printable(skip.why)}, "locations": [location]}


def _sarif_result(finding: Located) -> Json:
    artifact = _sarif_artifact(finding.file)
    location: Json = {"physicalLocation": artifact | ({"region": _sarif_region(finding)} if finding.line else {})}
    if finding.object:
        location["logicalLocations"] = [{"fullyQualifiedName": finding.object, "kind": "resource"}]
    result: Json = {
        "ruleId": finding.rule,
        "level": _SARIF_LEVELS[finding.severity],
        "message": {"text": printable(f"{finding.message}; {finding.help}")},
        "locations": [location],
    }
    if finding.edits:
        changes = [
            {"deletedRegion": _sarif_region(edit), "insertedContent": {"text": edit.text}} for edit in finding.edits
        ]
        description = {"text": printable(finding.help)}
        result["fixes"] = [{"description": description, "artifactChanges": [artifact | {"replacements": changes}]}]
    return result


def _sarif_region(span: Located | Edit) -> Json:
    region = {
        "startLine": span.line,
        "startColumn": span.column,
        "endLine": span.end_line,
        "endColumn": span.end_column,
    }
    return {name: value for name, value in region.items() if value}


def _junit(report: Report) -> str:
    """Writes one test case for each file.

    GitLab drops `system-out`, so each warning is also a skipped case of its own, as each skip is.
    """
    from xml.etree import ElementTree  # only this format pays for the import

    by_file: dict[str, list[Located]] = defaultdict(list, {name: [] for name in report.sources})
    for finding in report.findings:
        by_file[finding.file].append(finding)
    failed = sum(any(map(report.fails, findings)) for findings in by_file.values())
    skipped = [(_one_line(finding), finding.message) for finding in filterfalse(report.fails, report.findings)]
    skipped += [(printable(f"skipped {skip.file}: {skip.why}"), skip.why) for skip in report.skipped]
    counts = {"name": "hwadmit", "tests": str(len(by_file) + len(skipped)), "failures": str(failed), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, skipped=str(len(skipped)))
    for name, findings in by_file.items():
        case = ElementTree.SubElement(suite, "testcase", classname="hwadmit", name=printable(name))
        if failing := [finding for finding in findings if report.fails(finding)]:
            failure = ElementTree.SubElement(
                case, "failure", message=printable(failing[0].message), type=failing[0].rule
            )
            failure.text = "\n".join(map(_one_line, failing))
        if others := [finding for finding in findings if not report.fails(finding)]:
            ElementTree.SubElement(case, "system-out").text = "\n".join(map(_one_line, others))
    for name, message in skipped:
        case = ElementTree.SubElement(suite, "testcase", classname="hwadmit", name=name)
        ElementTree.SubElement(case, "skipped", message=printable(message))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _one_line(finding: Located) -> str:
    return printable(f"{finding.severity}[{finding.rule}] {terminal.place(finding)}: {finding.message}; {finding.help}")


def _github(report: Report) -> str:
    lines = []
    for finding in report.findings:
        properties = {"file": finding.file, "line": finding.line, "col": finding.column, "title": finding.rule}
        text = ",".join(
            f"{name}={_github_text(str(value)).replace(':', '%3A').replace(',', '%2C')}"
            for name, value in properties.items()
            if value
        )
        level = "error" if report.fails(finding) else _GITHUB_LEVELS[finding.severity]
        # GitHub annotates only the first ten of a step, and its log shows the message alone.
        message = f"{terminal.place(finding)}: {finding.message} [{finding.rule}]"
        lines.append(f"::{level} {text}::{_github_text(message)}%0A{_github_text(finding.help)}\n")
    return "".join(lines) + "".join(f"hwadmit: {line}\n" for line in terminal.summary(report))


def _github_text(text: str) -> str:
    return printable(text).replace("%", "%25")


def _gitlab(report: Report) -> str:
    """Writes a Code Quality report.

    GitLab shows one finding for each fingerprint, and compares them between branches, so none holds a line number.
    """
    seen: Counter[tuple[str | None, ...]] = Counter()
    issues = []
    for finding in report.findings:
        path = os.path.relpath(finding.file).replace(os.sep, "/")  # GitLab knows neither `./` nor an absolute path
        identity = finding.rule, path, finding.object, finding.path, finding.message
        seen[identity] += 1
        issues.append(
            {
                "check_name": finding.rule,
                "description": printable(f"{finding.message}; {finding.help} [{finding.rule}]"),
                "severity": _GITLAB_LEVELS[Severity.ERROR if report.fails(finding) else finding.severity],
                "fingerprint": sha256(ascii((identity, seen[identity])).encode()).hexdigest(),
                "location": {"path": path, "lines": {"begin": finding.line or 1}},
            }
        )
    return as_json(issues)
