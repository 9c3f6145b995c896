"""Reads the objects of `--context`, which others are judged by but which are not judged themselves."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from webhook import limits
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.lint import files
from webhook.sources import disk, dumps, reading
from webhook.sources.tree import Skip
from webhook.text import listing


class Background(NamedTuple):
    snapshot: list[KubeObject]  # its first item, and then its objects; empty if no file is one
    others: list[KubeObject]


def read(paths: list[str] | None, on_skip: Callable[[Skip], None]) -> Background:
    if not paths:
        return Background([], [])
    tree = disk.tree(paths, most=limits.MAX_CONTEXT_BYTES)
    for skip in tree.skipped:
        on_skip(skip)
    reader = reading.FileReader(tree)
    snapshots = {path: source for path, source in tree.given.items() if dumps.is_snapshot(source)}
    if len(snapshots) > 1:
        raise UserError(f"--context takes one snapshot, not {listing([source.name for source in snapshots.values()])}")
    return Background(
        [subject for source in snapshots.values() for subject in dumps.objects_of_snapshot(source)],
        [subject for path in tree.given if path not in snapshots for subject in _objects_in(path, reader)],
    )


def _objects_in(path: str, reader: reading.FileReader) -> Iterable[KubeObject]:
    source = reader.tree.given[path]
    if dumps.is_dump(source):
        return dumps.objects_in(source)
    file = reader.file(path)
    assert file is not None
    broken = next((document for document in file.documents if document.findings and document.value is None), None)
    if broken or (file.skipped and path not in reader.tree.walked):
        why = broken.findings[0].message if broken else f"it is {file.skipped}"
        raise UserError(f"cannot use {source.name} as context: {why}")
    return [] if file.skipped == reading.TEMPLATE else files.objects_of([file])
