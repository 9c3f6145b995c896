"""Reads what a template spells out, which can still be judged as a fragment."""

import re
from collections.abc import Callable, Iterator

from webhook.engine.registry import REGISTRY
from webhook.sources import documents, markers, mentions
from webhook.sources.documents import Document

_NAME = re.compile(
    r"(?i)(?:[.-](?:j2|jinja2?|tftpl|tpl|tmpl|gotmpl|template|erb|mustache|envsubst)"
    r"|\.(?:ya?ml|json)[._-](?:template|in|dist|example|sample))$"
)
_MOST_EXCERPTS = 100  # of one document


def is_named_as_one(name: str) -> bool:
    return bool(_NAME.search(name[-20:]))


def read(text: str, concerns_us: Callable[[str], bool] | None = None) -> list[Document]:
    found: list[Document] = []
    for document in documents.of_text(markers.neutralised(text), concerns_us=concerns_us):
        found += _excerpts(document) if document.findings else [document]
    for document in found:
        document.is_template = True
    return found


def _excerpts(broken: Document) -> Iterator[Document]:
    """Reads each line that names a resource with only the keys above it, where the branches do not parse together."""
    lines = broken.text.split("\n")
    for number in mentions.lines_in(broken.text, REGISTRY.resources)[:_MOST_EXCERPTS]:
        kept = _with_parents(lines, number)
        first = min(kept)
        text = "\n".join(lines[index] if index in kept else "" for index in range(first, number + 1))
        excerpt = documents.parse(text, broken.first_line + first, excerpt=True)
        if not excerpt.findings:
            yield excerpt


def _with_parents(lines: list[str], number: int) -> set[int]:
    kept, depth = {number}, _depth(lines[number])
    for index in reversed(range(number)):
        content = lines[index].strip()
        if content and not content.startswith(("#", "---")) and _depth(lines[index]) < depth:
            kept.add(index)
            depth = _depth(lines[index])
    return kept


def _depth(line: str) -> int:
    """Counts a list's item as deeper than a key in the same column."""
    content = line.lstrip(" ")
    return 2 * (len(line) - len(content)) + content.startswith("- ")
