"""Repairs indent errors that cross the edge of a block scalar, and so damage the manifest around the config."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

from webhook.api import grammar
from webhook.api.builtin import CONFIG_MAP
from webhook.api.findings import Finding, Severity
from webhook.api.formats import ConfigFormat
from webhook.api.grammar import Grammar, Reading
from webhook.api.indent_errors import findings_of
from webhook.api.input_rules import CONFIG_MAP_SHAPE
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json, dig, mapping_at, text_at
from webhook.sources import documents
from webhook.sources.documents import Document
from webhook.text import quote
from webhook.yamlkit.faults import Damage, Position
from webhook.yamlkit.indent import search
from webhook.yamlkit.yamltree import YamlScalar

_CONFIG_MAP_FIELDS = ("apiVersion", "kind", "metadata", "data", "binaryData", "immutable")
_FORMATS = REGISTRY.formats
_FOLDED_HEADER = re.compile(r"(?m): +>[-+0-9]* *(?:#.*)?$")
_BLOCK_KEY = re.compile(r"(?m)^( *)([\w.-]+): +[|>][-+0-9]* *$")


def fixed(document: Document) -> Document:
    """Returns the document as it would be without such errors, which become its findings."""
    format = None if document.is_bare else _FORMATS.of_broken_manifest(document.text)
    if format is None:
        return document
    text, folds = _unfolded(document)
    if not folds:
        return _reindented(document, format)
    result = _reindented(documents.parse(text, document.first_line), format)
    result.original = document.text.split("\n")
    result.findings += folds
    return result


def _reindented(document: Document, format: ConfigFormat) -> Document:
    document.findings += _repeated_keys(document)
    strays = list(_strays(document))
    broken = any(finding.damage for finding in document.findings)
    if not (broken or strays or _swallowed_a_key(document)):
        return document
    repair = search.repair(document.text, _reading(document), _probe, search.Budget())
    if not repair.indent_errors:
        document.findings += strays
        return document
    result = documents.parse("\n".join(repair.lines), document.first_line)
    result.original = repair.original
    result.findings += [*findings_of(repair, format.grammar.indent), *_repeated_keys(result), *_strays(result)]
    return result


def _unfolded(document: Document) -> tuple[str, list[Finding]]:
    """Returns the text with `|` wherever `>` joins a config's lines and breaks it, and a finding for each."""
    if not _FOLDED_HEADER.search(document.text):
        return document.text, []
    text, findings = document.text, []
    for path, key, _, its_grammar in _configs(document):
        node = document.locator.node(path)
        if not (isinstance(node, YamlScalar) and node.style == ">" and _is_broken(its_grammar, node.text)):
            continue
        literal = text[: node.start] + text[node.start :].replace(">", "|", 1)
        unfolded = documents.parse(literal).locator.node(path)
        if isinstance(unfolded, YamlScalar) and unfolded.text.count("\n") > node.text.count("\n"):
            text = literal
            message = f"`>` folds the lines of {quote(key)} together, which breaks the config"
            findings.append(CONFIG_MAP_SHAPE.at(path, message, "write `|` in place of `>`", damage=Damage.SYNTAX))
    return text, findings


def _configs(document: Document) -> Iterator[tuple[FieldPath, str, str, Grammar[Any]]]:
    """Yields the path, key, text and grammar of each config in a document."""
    for prefix, subject in document.objects:
        for config_map in subject.config_maps:
            for key, format in _FORMATS.of(config_map).items():
                yield prefix + config_map.path_of(key), key, config_map.data[key], format.grammar


def _is_broken(config: Grammar[Any], text: str) -> bool:
    return any(finding.damage for finding in grammar.read(config, text).findings)


def _repeated_keys(document: Document) -> Iterator[Finding]:
    """Finds a pasted config that kept its key, and so replaces the first before it reaches the cluster."""
    if text_at(document.value, "kind") == "ConfigMap":
        written = Counter(_BLOCK_KEY.findall(document.text))
        for (_, key), count in written.items():
            if count > 1 and key in mapping_at(document.value, "data"):
                yield grammar.DUPLICATE_KEY.at(
                    ("data", key), f"{quote(key)} is repeated in `data`, and only the last one counts"
                )


def _swallowed_a_key(document: Document) -> bool:
    config_maps = (config_map for _, subject in document.objects for config_map in subject.config_maps)
    texts = (text for config_map in config_maps for text in config_map.data.values())
    return any("|" in text and _BLOCK_KEY.search(text) for text in texts)


def _probe(text: str, excerpt: bool) -> Reading[object]:
    return _reading(documents.parse(text, excerpt=excerpt))


def _reading(document: Document) -> Reading[object]:
    """Gathers the manifest's and its configs' faults together, all placed in the document's own lines."""
    findings = [*document.findings, *_strays(document)]
    readings: list[tuple[FieldPath, Reading[Any]]] = []
    for path, _, text, its_grammar in _configs(document):
        reading = grammar.read(its_grammar, text, document.excerpt)
        readings.append((path, reading))
        findings += (replace(finding, path=path) for finding in reading.findings)
    placed = [
        replace(finding, position=Position(*document.position(finding.path, finding.position), ""))
        for finding in findings
    ]

    def meaning() -> object:
        return repr(_without_texts(document.value)), tuple((path, reading.meaning()) for path, reading in readings)

    # A move that leaves no config to read has only hidden the mistake.
    return Reading(readings or None, placed, meaning)


def _without_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_texts(item) for key, item in value.items()}
    if isinstance(value, str) and "\n" in value:
        return value.split()
    return list(map(_without_texts, value)) if isinstance(value, list) else value


def _strays(document: Document) -> Iterator[Finding]:
    for prefix, subject in document.objects:
        lost_kind = "kind" not in subject.raw and dig(subject.raw, "data", "kind") == "ConfigMap"
        found = _in_config_map(subject) if subject.kind is CONFIG_MAP or lost_kind else _beside_configs(subject)
        yield from (finding.under(prefix) for finding in found)


def _stray(path: FieldPath, message: str, severity: Severity | None = None) -> Finding:
    return CONFIG_MAP_SHAPE.at(path, message, severity=severity, damage=Damage.MISPLACED)


def _in_config_map(subject: KubeObject) -> Iterator[Finding]:
    raw = subject.raw
    for name in raw:
        if name not in _CONFIG_MAP_FIELDS:
            yield _stray((name,), f"{quote(name)} is no field of a ConfigMap")
    if not isinstance(raw.get("data"), dict | None):
        yield _stray(("data",), "`data` must be a mapping of keys to text")
    data = mapping_at(raw, "data")
    for key, value in data.items():
        if not isinstance(value, str) and (value is not None or key in _FORMATS.main_keys):
            yield _stray(("data", key), f"the value of {quote(key)} is not text")
    if "kind" not in raw and "kind" in data:
        yield _stray(("data", "kind"), "`kind` is under `data`, so the object has none")
    yield from _lost_version(data, ("data",))


def _beside_configs(subject: KubeObject) -> Iterator[Finding]:
    """Finds keys that have fallen out of a config in Helm values.

    Helm values may hold any key, so only one that would continue the text before it is a stray.
    """
    for path, holder in subject.mappings:
        for before, key in pairwise(holder):
            text = holder[before]
            if key in _FORMATS.main_keys and isinstance(text, str) and grammar.first_key(text) in _FORMATS.opening_keys:
                yield _stray((*path, key), f"{quote(key)} is beside the config, not in it")
        yield from _lost_version(holder, path)


def _lost_version(data: Json, path: FieldPath) -> Iterator[Finding]:
    keys = list(data)
    before = data[keys[keys.index("version") - 1]] if data.get("version") == "v1" else None
    if isinstance(before, str) and "\n" in before and "version" not in before and _FORMATS.is_bare_config(before):
        yield _stray((*path, "version"), "`version: v1` is beside the config, not in it", Severity.WARNING)
