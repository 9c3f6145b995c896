"""Carries each finding out through every level of embedding to its line in a file, and reports it there once."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from webhook.api.findings import Finding, Replacement, Severity
from webhook.api.settings import CoreSettings
from webhook.engine import modes
from webhook.fix import fixes
from webhook.sources.documents import Document
from webhook.sources.located import Edit, Located
from webhook.sources.reading import File, decoded
from webhook.sources.tree import Skip
from webhook.yamlkit.faults import Position

_IGNORE = re.compile(r"# *hwadmit: *ignore\[([^\]]*)\]")
_LOUDEST_FIRST = list(Severity)


@dataclass(slots=True)
class UnplacedFinding:
    finding: Finding  # with its path in the document that holds it now
    label: str | None
    path: str  # as the report shows it
    namespace: str
    waived: Collection[str]
    is_fragment: bool = False
    is_unknown: bool = False  # it is about a value that is yet to be filled in

    @property
    def is_mention(self) -> bool:
        """Returns whether it only marks a place that was not judged, with the reason as its message."""
        return not self.finding.rule


class Placer:
    def __init__(self, settings_for: Callable[[str], CoreSettings]) -> None:
        self._settings_for = settings_for
        self._pending: dict[Document, list[UnplacedFinding]] = defaultdict(list)
        self.skipped: list[Skip] = []
        self.unjudged: dict[tuple[str, str], set[int]] = defaultdict(set)  # lines from 0, by file and reason

    def add(self, document: Document, entry: UnplacedFinding) -> None:
        self._pending[document].append(entry)

    def finish(self, files: dict[str, File], is_reported: Callable[[str], bool]) -> None:
        while inner := [document for document in self._pending if document.outer]:
            deepest = max(document.depth for document in inner)
            for document in inner:
                if document.depth == deepest:
                    self._lift(document, _distinct(self._pending.pop(document)))
        by_file: dict[str, list[tuple[UnplacedFinding, Located]]] = defaultdict(list)
        for document, entries in self._pending.items():
            if is_reported(document.file):
                by_file[document.file] += self._located(document, _distinct(entries), files[document.file])
        for path, found in by_file.items():
            files[path].findings = _once_each(found, files[path])

    def _lift(self, document: Document, entries: list[UnplacedFinding]) -> None:
        for entry, finding in zip(entries, _in_text(document, entries), strict=True):
            if placed := document.outer and document.outer(finding):
                self.add(placed[0], replace(entry, finding=placed[1]))

    def _located(
        self, document: Document, entries: list[UnplacedFinding], file: File
    ) -> Iterator[tuple[UnplacedFinding, Located]]:
        for place in _in_text(document, [entry for entry in entries if entry.is_mention]):
            assert place.position is not None
            self.unjudged[document.file, place.message].add(place.position.line)
        settings = self._settings_for(document.file)
        kept = [
            replace(entry, finding=finding)
            for entry in entries
            if not entry.is_mention
            for finding in modes.apply([entry.finding], settings, entry.namespace, entry.waived)
        ]
        findings = _in_text(document, kept)
        is_fixed = any(finding.edits for finding in findings)
        for entry, finding in zip(kept, findings, strict=True):
            assert finding.position is not None
            line, column, source = finding.position
            if entry.is_unknown:
                if not document.is_template:
                    self.skipped.append(Skip(file.source.name, f"a value to be filled in, on line {line + 1}"))
                continue
            start = file.source.name, line + 1, column + 1
            located = Located(
                finding.rule, finding.severity, finding.message, finding.help, *start, entry.label, entry.path
            )
            located.end_in(source)
            located.edits = list(map(_as_edit, finding.edits))
            located.fixable = is_fixed and bool(entry.finding.edits)
            yield entry, located


def _as_edit(replacement: Replacement) -> Edit:
    line, column, old, new = replacement
    return Edit(line + 1, column + 1, line + 1, column + len(old) + 1, new)


def _in_text(document: Document, entries: list[UnplacedFinding]) -> list[Finding]:
    """Returns each finding with a position and edits in the text that the document is part of, and no path."""
    found = [(entry.finding.path, entry.finding) for entry in entries]
    result = []
    for (path, finding), edits in zip(found, fixes.edits(document, found), strict=True):
        line, column = document.position(path, finding.position)
        written = document.lines_as_written[line] if line < len(document.lines_as_written) else ""
        if document.original is not None and path:
            column = max(0, column + len(written) - len(document.locator.lines.lines[line]))
        position = Position(document.first_line + line, column, written)
        result.append(replace(finding, path=(), other_paths=(), position=position, edits=edits))
    return result


def _distinct(entries: list[UnplacedFinding]) -> list[UnplacedFinding]:
    """Keeps the loudest of equal findings.

    A base is judged with each of its overlays, and values both as written and as what they become.
    """
    best: dict[object, UnplacedFinding] = {}
    for entry in entries:
        finding = entry.finding
        key = finding.rule, finding.message, finding.path, finding.position
        if key not in best or _rank(entry) < _rank(best[key]):
            best[key] = entry
    return list(best.values())


def _rank(entry: UnplacedFinding) -> tuple[int, bool]:
    return _LOUDEST_FIRST.index(entry.finding.severity), entry.is_fragment


def _once_each(found: list[tuple[UnplacedFinding, Located]], file: File) -> list[Located]:
    """Sorts a file's findings, without repeats and without those that a comment ignores.

    Of one rule's findings on one line, it keeps those from the weightiest view.
    """
    by_line: dict[tuple[int | None, str], list[tuple[UnplacedFinding, Located]]] = defaultdict(list)
    for entry, located in found:
        by_line[located.line, located.rule].append((entry, located))
    kept: dict[tuple[int | None, int | None, str, str], Located] = {}
    for group in by_line.values():
        group.sort(key=lambda pair: _rank(pair[0]))
        best_entry, best = group[0]
        for entry, located in group:
            known = best
            if not _is_another_view(entry, best_entry):
                known = kept.setdefault((located.line, located.column, located.rule, located.message), located)
            if located.edits and not known.edits:
                known.edits, known.fixable = located.edits, True
    lines = decoded(file.source).split("\n") if b"hwadmit:" in file.source.data else []
    reported = (finding for finding in kept.values() if not _is_ignored(finding, lines))
    return sorted(reported, key=lambda finding: (finding.line or 0, finding.column or 0))


def _is_another_view(entry: UnplacedFinding, best: UnplacedFinding) -> bool:
    """Returns whether a finding only repeats the best one on its line, as values do beside what they render to."""
    is_same_view = (entry.label, entry.is_fragment) == (best.label, best.is_fragment)
    return not is_same_view and (entry.is_fragment or entry.label is None)


def _is_ignored(finding: Located, lines: list[str]) -> bool:
    """Returns whether a comment waives it, on its line or among the comment lines just above."""
    if not lines or not finding.line:
        return False
    nearby = lines[finding.line - 1 : finding.line]
    for line in reversed(lines[: finding.line - 1]):
        if not line.lstrip().startswith("#"):
            break
        nearby.append(line)
    return any(
        finding.rule in match[1].replace(",", " ").split() for line in nearby for match in _IGNORE.finditer(line)
    )
