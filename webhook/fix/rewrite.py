"""Rewrites judged files, with their edits made or their pods mutated."""

import codecs
import copy
from collections.abc import Iterator
from typing import Any

import jsonpatch
import msgspec

from webhook.engine.objects import objects_in
from webhook.sources.documents import Document
from webhook.sources.reading import File
from webhook.yamlkit import yamltree
from webhook.yamlkit.writing import dump


def fixed(file: File) -> bytes:
    """Returns a file's bytes with its findings' edits made. Line ends and a byte order mark stay."""
    body = file.source.data.removeprefix(codecs.BOM_UTF8)
    lines = body.splitlines(keepends=True)
    for edit in file.edits:
        line = lines[edit.line - 1].decode()
        lines[edit.line - 1] = (line[: edit.column - 1] + edit.text + line[edit.end_column - 1 :]).encode()
    return file.source.data[: len(file.source.data) - len(body)] + b"".join(lines)


def mutated(document: Document) -> Any:
    if document.is_bare:
        try:
            return yamltree.plain(yamltree.compose(document.text).root)
        except yamltree.YamlError:
            return None
    value = copy.deepcopy(document.value) if document.patches else document.value
    for path, patch in document.patches.items():
        target = value
        for step in path:
            target = target[step]
        jsonpatch.apply_patch(target, msgspec.to_builtins(patch), in_place=True)
    return value


def objects(files: list[File]) -> list[Any]:
    """Returns the mutated objects. A document that does not parse as written is left out."""
    documents = (document for file in files for document in file.documents)
    readable = (document for document in documents if document.original is None and not document.is_template)
    return [raw for document in readable for _, raw in objects_in(mutated(document))]


def as_yaml(file: File) -> Iterator[str]:
    """Yields the mutated documents. A YAML document that we do not change keeps its comments."""
    for document in file.documents:
        text = document.text.removeprefix("---\n")
        if document.value is not None and (document.patches or text.lstrip().startswith(("{", "[", "%", "---"))):
            yield dump(mutated(document))
        elif document.value is not None or document.is_bare:
            yield text if text.endswith("\n") else text + "\n"
