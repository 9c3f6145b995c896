"""Prints findings as a compiler would: the source lines, a caret, the help."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from webhook.api.findings import Severity
from webhook.api.input_rules import ENCODING
from webhook.report.model import Report
from webhook.sources.located import Located
from webhook.text import plural, printable, with_newlines

_COLOURS = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.AUDIT: "1;36"}
_BOLD, _GUTTER = "1", "1;34"
_WIDTH = 140
_LINES_ABOVE = 2
_MOST_CAUSES = 12

Paint = Callable[[str, str], str]


def place(finding: Located) -> str:
    return f"{finding.file}:{finding.line}:{finding.column}" if finding.line else finding.file


def render(report: Report, colour: bool) -> str:
    def paint(code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    @cache
    def lines_of(file: str) -> list[str]:
        return with_newlines(report.sources.get(file, b"").decode("utf-8-sig", "replace")).split("\n")

    blocks = ["\n".join(_block(finding, lines_of(finding.file), paint)) + "\n\n" for finding in report.findings]
    return "".join(blocks) + "".join(f"{line}\n" for line in summary(report))


def _block(finding: Located, lines: list[str], paint: Paint) -> Iterator[str]:
    colour = _COLOURS[finding.severity]
    margin = " " * len(str(finding.line or ""))
    yield paint(colour, f"{finding.severity}[{finding.rule}]") + paint(_BOLD, f": {printable(finding.message)}")
    owner = " ".join(filter(None, (finding.object, finding.path)))
    yield f"{margin}{paint(_GUTTER, '-->')} {printable(place(finding) + (f' ({owner})' if owner else ''))}"
    if finding.line and finding.line <= len(lines) and finding.rule != ENCODING.id:
        column = (finding.column or 1) - 1
        start = column - _WIDTH // 2 if column > _WIDTH - 20 else 0
        for number in range(max(1, finding.line - (0 if start else _LINES_ABOVE)), finding.line + 1):
            line = lines[number - 1]
            shown = _shown(line[start : start + _WIDTH]) + ("..." if len(line) > start + _WIDTH else "")
            yield f"{paint(_GUTTER, f'{number:>{len(margin)}} |')} {shown}".rstrip()
        end = min((finding.end_column or 0) - 1, start + _WIDTH)
        carets = "^" * max(1, _width(_shown(line[column:end])) if end > column else 1)
        yield f"{margin} {paint(_GUTTER, '|')} {' ' * _width(_shown(line[start:column]))}{paint(colour, carets)}"
    yield f"{margin} {paint(_GUTTER, '=')} {paint(_BOLD, 'help')}: {printable(finding.help)}"


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    "))


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def summary(report: Report) -> Iterator[str]:
    if report.recognised or (report.recognised is not None and not report.findings):
        counted = [_counted(count, noun) for noun, count in report.recognised.items()]
        yield "recognised: " + (", ".join(counted) or "nothing about hardware")
    by_cause: dict[str, list[str]] = defaultdict(list)
    for skip in report.skipped:
        by_cause[skip.why.partition(", on line")[0]].append(skip.file)
    for why, files in list(by_cause.items())[:_MOST_CAUSES]:
        more = f" and {len(set(files)) - 1:,} more" if len(set(files)) > 1 else ""
        yield printable(f"skipped {files[0]}{more}: {why}")
    if len(by_cause) > _MOST_CAUSES:
        yield "skipped more; `--format json` lists all"
    yield _totals(report)


def _counted(count: int, noun: str) -> str:
    head, of, rest = noun.partition(" of ")
    stem = re.sub("y$", "ie", head) + "e" * head.endswith("s")  # ClusterPolicies, DeviceClasses
    return plural(count, head if count == 1 else stem) + of + rest


def _totals(report: Report) -> str:
    counts = Counter(finding.severity for finding in report.findings)
    nouns = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.AUDIT: "audited finding"}
    totals = [plural(counts[severity], noun) for severity, noun in nouns.items() if counts[severity]]
    text = ", ".join(totals) or "no findings"
    text += f" in {report.scope or plural(len(report.sources), 'file')}"
    if fixable := sum(finding.fixable for finding in report.findings):
        text += f"; `hwadmit check --fix` mends {fixable}"
    return text
