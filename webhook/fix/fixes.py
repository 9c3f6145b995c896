"""Turns the edits of findings into edits of the document that they are in. It fixes a document whole or not at all."""

from itertools import pairwise, takewhile
from operator import eq

from webhook.api.builtin import CONFIG_MAP
from webhook.api.findings import Finding, Replacement
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, mapping_at
from webhook.sources import documents
from webhook.sources.documents import Document


def edits(document: Document, found: list[tuple[FieldPath, Finding]]) -> list[list[Replacement]]:
    """Returns the edits of each finding, which comes with its path in the document. No two touch one line.

    Lines count from the start of the file, or of the text that the document is part of.
    """
    result: list[list[Replacement]] = [[] for _ in found]
    if not _is_safe(document, found) or (fixed := _fixed(document, found)) is None:
        return result
    lines, owners = fixed
    # A block's first line sets its margin, so moving that one can push others out of the block.
    if any(path and finding.edits for path, finding in found) and documents.parse("\n".join(lines)).findings:
        return result
    for number, owner in owners.items():
        if lines[number] != document.lines_as_written[number]:
            result[owner].append(_edit(document.first_line + number, document.lines_as_written[number], lines[number]))
    return result


def _is_safe(document: Document, found: list[tuple[FieldPath, Finding]]) -> bool:
    fixed = {path for path, finding in found if finding.edits}
    if not fixed or any(finding.damage and finding.path for finding in document.findings):
        return False
    # A fault that is left in one text may be a line of another. Within a fixed text, the search has weighed that.
    if any(finding.damage and path not in fixed for path, finding in found):
        return False
    return not _may_hold_a_lost_line(document)


def _fixed(document: Document, found: list[tuple[FieldPath, Finding]]) -> tuple[list[str], dict[int, int]] | None:
    """Returns the document's lines with all edits made, and by line the first finding that touches it."""
    lines = document.text.split("\n")
    owners: dict[int, int] = {}
    pending: set[Replacement] = set()
    for index, (path, finding) in enumerate(found):
        if not finding.edits:
            continue
        if (block := document.locator.block(path) if path else (0, 0)) is None:  # a quoted config
            return None
        for edit in finding.edits:
            owners.setdefault(block[0] + edit.line, index)
            if path or document.original is None:  # the manifest's own indent errors are fixed in its text already
                pending.add(edit._replace(line=block[0] + edit.line, column=block[1] + edit.column))
    for number, column, old, new in sorted(pending, reverse=True):
        if not lines[number].startswith(old, column):
            return None
        lines[number] = lines[number][:column] + new + lines[number][column + len(old) :]
    return lines, owners


def _edit(number: int, before: str, after: str) -> Replacement:
    """Makes an edit of only the part of a line that differs."""
    kept_end = _alike(before[::-1], after[::-1])
    old, new = before[: len(before) - kept_end], after[: len(after) - kept_end]
    start = _alike(old, new)
    return Replacement(number, start, old[start:], new[start:])


def _alike(first: str, second: str) -> int:
    """Counts how many characters they start with in common."""
    return sum(takewhile(bool, map(eq, first, second)))


def _may_hold_a_lost_line(document: Document) -> bool:
    """Returns whether a key of `data` is legal, but could as well be the end of the config before it."""
    for _, subject in document.objects:
        data = mapping_at(subject.raw, "data") if subject.kind is CONFIG_MAP else {}
        for before, key in pairwise(data):
            one_line = not isinstance(data[key], str) or "\n" not in data[key]
            after_open_end = before.startswith(REGISTRY.formats.open_ended_prefixes)
            if one_line and (data[key] is None or key == "version" or after_open_end):
                return True
    return False
