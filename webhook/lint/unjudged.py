"""Finds where an object names a hardware resource that no rule looked at."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import msgspec

from webhook.api.builtin import CONFIG_MAP
from webhook.api.context import Context
from webhook.api.findings import Finding, Severity
from webhook.api.names import Families
from webhook.engine import exemptions, loose_resources
from webhook.engine.objects import KubeObject
from webhook.fields import FieldPath, Json
from webhook.hardware.dra.cel import library
from webhook.hardware.dra.claims import CLAIM, DEVICE_CLASS, TEMPLATE, Claim, DeviceClass
from webhook.hardware.dra.matching import Matcher
from webhook.sources import mentions, relevance
from webhook.sources.documents import Document
from webhook.yamlkit.faults import Position

LEFT_ALONE = "it names a hardware resource in a namespace that is left alone"
AS_A_LABEL = "it names a hardware resource only as a label or a taint"
_UNREAD_SELECTOR = "it has a device selector that hwadmit cannot evaluate"
_NO_LIBRARY = "it has a device selector, but the package cel-expr-python is not installed"


def in_object(
    subject: KubeObject, judged: Collection[FieldPath], was_read: Callable[[FieldPath], bool], context: Context
) -> Iterator[Finding]:
    """Yields the place of each, with the reason as its message. `was_read` tells a text that was parsed as YAML."""
    registry, is_exempt = context.registry, exemptions.is_exempt_namespace(subject.namespace, context)
    if subject.kind in (CLAIM, TEMPLATE, DEVICE_CLASS) and not is_exempt:
        yield from _unread_selectors(subject.view)
    if subject.kind and subject.kind is not CONFIG_MAP and subject.kind.name in registry.config_kinds and not is_exempt:
        judged = [()]
    if () in judged and not _may_have_blocks(subject):
        return
    is_left_alone = is_exempt or (subject.kind and subject.namespace in exemptions.spared_namespaces(context))
    configs = {config_map.path_of(key) for config_map in subject.config_maps for key in registry.formats.of(config_map)}
    for path, text in _texts(subject.raw):
        lines = mentions.lines_in(text, context.resources)
        if not lines or was_read(path) or (path in configs and not is_exempt):
            continue
        if "\n" in text.rstrip():  # such as a script
            written = text.split("\n")
            for line in lines:
                yield _place(path, LEFT_ALONE if is_exempt else mentions.NOT_JUDGED, Position(line, 0, written[line]))
        elif any(path[:depth] in judged for depth in range(len(path) + 1)):
            continue
        elif loose_resources.is_label(path, subject):
            yield _place(path, AS_A_LABEL)
        else:
            yield _place(path, LEFT_ALONE if is_left_alone else mentions.NOT_JUDGED)


def _unread_selectors(view: Claim | DeviceClass) -> Iterator[Finding]:
    matcher = Matcher()
    for holder in view.options if isinstance(view, Claim) else [view]:
        for path, text in holder.selectors:
            if matcher.compiled(text) is None:
                yield _place(path, _UNREAD_SELECTOR if library.environments() else _NO_LIBRARY)


def in_document(document: Document, resources: Families) -> Iterator[int]:
    """Yields such lines of a file, from 0, in a document that holds no object to judge."""
    if relevance.is_crd(document.text) if document.is_unread else not (document.findings or document.objects):
        yield from (document.first_line + line for line in mentions.lines_in(document.text, resources))


def _may_have_blocks(subject: KubeObject) -> bool:
    """Spares most pods the walk."""
    try:
        return b"\\n" in msgspec.json.encode(subject.raw)
    except UnicodeError:  # a lone surrogate
        return True


def _texts(raw: Json) -> Iterator[tuple[FieldPath, str]]:
    """Yields the keys and values that may hold a resource's name, which has a slash."""
    pending: list[tuple[FieldPath, Any]] = [((), raw)]
    for path, holder in pending:
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if type(key) is str and "/" in key:
                yield (*path, key), key
            if type(value) is str and "/" in value:
                yield (*path, key), value
            elif isinstance(value, dict | list):
                pending.append(((*path, key), value))


def _place(path: FieldPath, why: str, position: Position | None = None) -> Finding:
    return Finding("", Severity.WARNING, why, None, "", path, position)
