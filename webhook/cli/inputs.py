"""Reads the files that a command names, and writes mended ones back."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from webhook.core import limits
from webhook.core.errors import UserError
from webhook.engine import files
from webhook.engine.documents import Source
from webhook.engine.subjects import Subject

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


def background(paths: list[str] | None) -> list[Subject]:
    loaded = [files.load(source) for source in read(paths or [])]
    for file in loaded:
        for document in (each.document for each in file.documents):
            if document.findings and document.value is None:
                raise UserError(f"cannot use {file.source.name} as context: {document.findings[0].message}")
    return files.subjects_of(loaded)


def replace(source: Source, data: bytes) -> None:
    """Atomically, through any symbolic link, and keeping the file's mode and owner."""
    target = Path(source.name).resolve()
    try:
        if target.read_bytes() != source.data:
            raise UserError(f"{source.name} changed while it was being checked, so it is left alone")
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".hwadmit-") as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as stream:
                stream.write(data)
                os.fsync(stream.fileno())
            shutil.copymode(target, draft)
            if hasattr(os, "geteuid") and os.geteuid() == 0:
                os.chown(draft, target.stat().st_uid, target.stat().st_gid)
            draft.replace(target)
    except OSError as failure:
        raise UserError(f"cannot write {source.name}: {failure.strerror}") from None
