"""Reads the files that a command names."""

import os
import sys
from collections.abc import Iterator

from webhook import limits
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.load import files
from webhook.load.documents import Source

STDIN = "<stdin>"
_SUFFIXES = (".yaml", ".yml", ".json")


def read(paths: list[str]) -> list[Source]:
    """A file that is named twice is read once."""
    sources: dict[object, Source] = {}
    try:
        for path in paths:
            if path == "-":
                sources.setdefault(STDIN, Source(STDIN, sys.stdin.buffer.read(limits.MAX_BYTES + 1)))
                continue
            for name in _in_folder(path) if os.path.isdir(path) else [path]:
                with open(name, "rb") as stream:
                    status = os.fstat(stream.fileno())
                    data = stream.read(min(status.st_size or limits.MAX_BYTES, limits.MAX_BYTES) + 1)
                sources.setdefault((status.st_dev, status.st_ino), Source(name, data))
    except OSError as failure:
        raise UserError(f"cannot read {failure.filename}: {failure.strerror}") from None
    return list(sources.values())


def _in_folder(folder: str) -> Iterator[str]:
    def fail(failure: OSError) -> None:
        raise failure

    found = False
    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                found = True
                yield os.path.normpath(os.path.join(parent, name))
    if not found:
        raise UserError(f"{folder} holds no .yaml, .yml or .json file")


def background(paths: list[str] | None) -> list[KubeObject]:
    loaded = [files.load(source) for source in read(paths or [])]
    for file in loaded:
        for document in (each.document for each in file.documents):
            if document.findings and document.value is None:
                raise UserError(f"cannot use {file.source.name} as context: {document.findings[0].message}")
    return files.objects_of(loaded)
