"""Finds keys that are written twice in Helm values, of which Helm keeps the last without a word."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from webhook.api.findings import Finding
from webhook.api.grammar import DUPLICATE_KEY
from webhook.api.implied import Release
from webhook.api.names import Families
from webhook.fields import FieldPath
from webhook.sets.items import Item
from webhook.sources import markers, mentions
from webhook.sources.documents import Document
from webhook.text import quote
from webhook.yamlkit import yamltree
from webhook.yamlkit.yamltree import YamlMapping, YamlNode, YamlScalar, YamlSequence


class _Repeat(NamedTuple):
    path: FieldPath
    dropped: tuple[YamlScalar, YamlNode]
    kept: tuple[YamlScalar, YamlNode]


class RepeatedKeys:
    def __init__(self, resources: Families) -> None:
        self._resources = resources
        self._in_document = cache(self._find)  # a List is the document of many items

    def of(self, item: Item) -> Iterator[tuple[Document, Finding]]:
        """Reports any in the values of a chart that we know. Elsewhere it must drop a hardware resource."""
        subject = item.subject
        if subject.kind:
            return
        is_known = subject.target is not None and isinstance(subject.view, Release)
        for document, root in _written_at(item, list(subject.view.values) if is_known else list(subject.raw)[:1]):
            for finding in self._in_document(document, is_known):
                if finding.path[: len(root)] == root[: len(finding.path)]:
                    yield document, finding

    def _find(self, document: Document, is_known: bool) -> list[Finding]:
        if not (is_known or mentions.lines_in(document.text, self._resources)):
            return []
        found = []
        for repeat in _repeats(document.locator.node(()), ()):
            lost = _lost_resource(repeat, self._resources)
            if (lost or is_known) and not _are_branches(repeat, document):
                message = f"{quote(repeat.path[-1])} is repeated, and only the last one counts"
                drops = f", so what the earlier says of {quote(lost)} is dropped" if lost else ""
                found.append(DUPLICATE_KEY.at(repeat.path, message + drops, "merge the two into one"))
        return found


def _written_at(item: Item, keys: list[str]) -> list[tuple[Document, FieldPath]]:
    """Finds the mappings that these keys of the item are in. A release may take its values from several."""
    placed = filter(None, (item.origin(DUPLICATE_KEY.at((key,), "")) for key in keys))
    return list({(document, finding.path[:-1]): None for document, finding in placed if document.value is not None})


def _repeats(node: YamlNode | None, path: FieldPath) -> Iterator[_Repeat]:
    if isinstance(node, YamlSequence):
        for index, item in enumerate(node.items):
            yield from _repeats(item, (*path, index))
    elif isinstance(node, YamlMapping):
        written: dict[str, tuple[YamlScalar, YamlNode]] = {}
        for key, value in ((key, value) for key, value, is_merged in node.pairs() if not is_merged):
            name = yamltree.key_of(key)
            if name in written:
                yield _Repeat((*path, name), written[name], (key, value))
            written[name] = key, value
        for name, (_, value) in written.items():
            yield from _repeats(value, (*path, name))


def _are_branches(repeat: _Repeat, document: Document) -> bool:
    between = document.text[repeat.dropped[0].start : repeat.kept[0].start + len(repeat.kept[0].text)]
    return document.is_template and markers.had_directive_line(between)


def _lost_resource(repeat: _Repeat, resources: Families) -> str | None:
    dropped, kept = (yamltree.plain(value) for _, value in (repeat.dropped, repeat.kept))
    found = dropped != kept and resources.written.search(f"{repeat.path[-1]} {dropped}")
    return found[0] if found else None
