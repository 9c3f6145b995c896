"""Which lines of a document `--fix` may move. It mends a document whole or not at all."""

from itertools import pairwise

from webhook.api.builtin import CONFIG_MAP
from webhook.api.findings import Finding
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, mapping_at
from webhook.load import documents
from webhook.load.documents import Document
from webhook.yamlkit.indent import outline


def indents(document: Document, found: list[tuple[FieldPath, Finding]]) -> dict[int, int]:
    """The right indentation by line of the document. `found` has each finding with its path in the document."""
    mended = {path for path, finding in found if finding.reindent}
    if not mended or any(finding.damage and finding.path for finding in document.findings):
        return {}
    # A fault that is left in one text may be a line of another. Within a mended text, the search has weighed that.
    if any(finding.damage and path not in mended for path, finding in found) or _may_hold_a_lost_line(document):
        return {}
    moves: dict[int, int] = {}
    for path, finding in found:
        if finding.reindent:
            if (block := document.locator.block(path) if path else (0, 0)) is None:  # a quoted config
                return {}
            moves |= {block[0] + number: block[1] + indent for number, indent in finding.reindent.items()}
    return {} if any(mended) and _breaks_the_manifest(document, moves) else moves


def _may_hold_a_lost_line(document: Document) -> bool:
    """Whether a key of `data` is legal, but could as well be the end of the config before it."""
    for _, subject in document.objects:
        data = mapping_at(subject.raw, "data") if subject.kind is CONFIG_MAP else {}
        for before, key in pairwise(data):
            one_line = not isinstance(data[key], str) or "\n" not in data[key]
            after_open_end = before.startswith(REGISTRY.formats.open_ended_prefixes)
            if one_line and (data[key] is None or key == "version" or after_open_end):
                return True
    return False


def _breaks_the_manifest(document: Document, moves: dict[int, int]) -> bool:
    """A block's first line sets its margin, so moving that one can push others out of the block."""
    lines = document.text.split("\n")
    for number, indent in moves.items():
        lines[number] = outline.reindented(lines[number], indent)
    return bool(documents.parse("\n".join(lines)).findings)
