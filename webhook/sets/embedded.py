"""Reads YAML that is written as text inside an object, such as Helm values in an Argo CD Application."""

from collections.abc import Iterator
from dataclasses import replace

from webhook.api.builtin import CONFIG_MAP
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, mapping_at, value_at
from webhook.sets import items
from webhook.sets.items import Item
from webhook.sources import block_scalar_repair, documents, markers, relevance, templates
from webhook.sources.documents import Document
from webhook.text import with_newlines

_DEEPEST = 4


class Texts:
    """Parses each text once, and remembers those that are known to be values, whose faults are then findings."""

    def __init__(self) -> None:
        self.faulty: list[tuple[Document, Item]] = []
        self._taken: set[tuple[Item, FieldPath]] = set()
        self._read: set[tuple[Item, FieldPath]] = set()

    def was_read(self, item: Item, path: FieldPath) -> bool:
        """Returns whether all of a text became items of its own."""
        return (item, path) in self._read

    def _parsed(self, item: Item, path: FieldPath) -> list[Document]:
        found = parsed(item, path)
        with_content = [document for document in found if document.findings or document.value is not None]
        if with_content and all(document.objects and not document.is_template for document in with_content):
            self._read.add((item, path))
        return found

    def as_values(self, item: Item, path: FieldPath) -> Document | None:
        self._taken.add((item, path))
        found = self._parsed(item, path)
        if not found:
            return None
        if found[0].findings and relevance.is_values_or_config(found[0].text) and not markers.has_marker(found[0].text):
            self.faulty.append((found[0], item))
        return found[0]

    def others(self, item: Item) -> Iterator[Item]:
        """Yields what the texts that no release took hold: more values, or patches and other pieces of objects."""
        for path in _worth_parsing(item):
            if (item, path) in self._taken:
                continue
            for document in self._parsed(item, path):
                if document.findings and (document.value is not None or str(path[-1]).endswith("values.yaml")):
                    self.as_values(item, path)
                for inner in items.of(document):
                    is_fragment = item.is_fragment or bool(inner.subject.written_kind)
                    label = item.label or item.subject.label
                    yield replace(
                        inner,
                        file=item.file,
                        is_fragment=is_fragment,
                        is_template=item.is_template or inner.is_template,
                        label=label,
                        written=None,
                    )


def _worth_parsing(item: Item) -> Iterator[FieldPath]:
    if item.depth >= _DEEPEST:
        return
    subject = item.subject
    holders = [(("data",), mapping_at(subject.raw, "data"))] if subject.kind is CONFIG_MAP else subject.mappings
    configs = {config_map.path_of(key) for config_map in subject.config_maps for key in REGISTRY.formats.of(config_map)}
    for path, holder in holders:
        for key, text in holder.items():
            is_block = isinstance(text, str) and "\n" in text
            if is_block and (*path, key) not in configs and relevance.mentions_hardware(text):
                yield (*path, key)


def parsed(item: Item, path: FieldPath, yaml_1_2: bool = False) -> list[Document]:
    text = value_at(item.subject.raw, path)
    if not isinstance(text, str):
        return []
    text = with_newlines(text)
    found = list(documents.of_text(text, yaml_1_2))
    if any(document.findings for document in found) and markers.has_directive(text):
        found = templates.read(text)
    found = [block_scalar_repair.fixed(document) for document in found if not document.is_bare]
    for document in found:
        document.outer, document.depth = items.at(item.origin, path), item.depth + 1
    return found
