"""Reads a whole cluster's `kubectl get -o yaml` or `-o json`, which is past the limits of any other file."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from webhook import limits
from webhook.engine import objects
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.fields import dig
from webhook.sources import documents
from webhook.sources.documents import Source
from webhook.text import with_newlines
from webhook.yamlkit import yamltree
from webhook.yamlkit.yamltree import LimitError, YamlError

SNAPSHOT_VERSION = "snapshot.hwadmit.io/v1"  # of the first item of what `hwadmit snapshot` writes
_SNAPSHOT = re.compile(rb"""apiVersion["']? ?: *["']?snapshot\.hwadmit\.io\\?/""")
_HEAD_BYTES = 4096  # kubectl and the API server write `items` within a few lines


def is_snapshot(source: Source) -> bool:
    return b"snapshot.hwadmit.io" in source.data and bool(_SNAPSHOT.search(source.data))


def is_header(subject: KubeObject) -> bool:
    return subject.group == SNAPSHOT_VERSION.partition("/")[0]


def objects_of_snapshot(source: Source) -> list[KubeObject]:
    try:
        # Unless it was converted, it is JSON, which this reads many times as fast.
        found = [KubeObject(raw) for _, raw in objects.objects_in(msgspec.json.decode(source.data))]
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        found = list(objects_in(source))
    if not (found and is_header(found[0])):
        raise UserError(f"cannot use {source.name} as context: the snapshot is damaged, or was cut short")
    return found


def namespaces_if_partial(given: Sequence[KubeObject]) -> set[str] | None:
    """Gives the pods' one namespace, or none, if the objects were saved from a cluster without all of its pods.

    Every cluster that runs a workload has pods of its own in another namespace, and kubectl saves one or all.
    """
    pods = [subject for subject in given if (subject.group, subject.written_kind) == ("", "Pod")]
    nodes = (subject for subject in given if (subject.group, subject.written_kind) == ("", "Node"))
    is_saved = any(dig(subject.raw, "metadata", "resourceVersion") for subject in (*nodes, *pods))
    namespaces = {pod.namespace for pod in pods}
    return namespaces if is_saved and len(namespaces) < 2 else None


def is_dump(source: Source) -> bool:
    data = source.data
    is_long_list = len(data) > limits.MAX_NODES and b"items" in data[:_HEAD_BYTES]
    return (is_long_list or len(data) > limits.MAX_BYTES) and b"apiVersion" in data


def objects_in(source: Source) -> Iterator[KubeObject]:
    def refusal(why: str) -> UserError:
        return UserError(f"cannot use {source.name} as context: {why}")

    if len(source.data) > limits.MAX_CONTEXT_BYTES:
        raise refusal(f"it is past {limits.CONTEXT_LIMIT}")
    try:
        text = with_newlines(source.data.decode("utf-8-sig"))
    except UnicodeDecodeError as failure:
        raise refusal(f"the file is not UTF-8: {failure.reason}") from None
    for first_line, part in documents.split(text):
        try:
            value = _value(part)
        except YamlError as failure:
            line = first_line + part.count("\n", 0, failure.offset) + 1
            problem = "the document is past" if isinstance(failure, LimitError) else "invalid YAML:"
            raise refusal(f"{problem} {failure.problem}, on line {line}") from None
        yield from (KubeObject(raw) for _, raw in objects.objects_in(value))


def _value(text: str) -> Any:
    items: list[Any] = []
    texts: dict[str, str] = {}
    tree = yamltree.compose(text, take_item=lambda node: items.append(_sharing(yamltree.plain(node), texts)))
    value = yamltree.plain(documents.whole(tree).root)
    return value | {"items": items} if items else value


def _sharing(value: Any, texts: dict[str, str]) -> Any:
    """Keeps one copy of each text, since a cluster's objects repeat nearly all of theirs."""
    if isinstance(value, dict):
        return {texts.setdefault(key, key): _sharing(inner, texts) for key, inner in value.items()}
    if isinstance(value, list):
        return [_sharing(inner, texts) for inner in value]
    return texts.setdefault(value, value) if isinstance(value, str) else value
