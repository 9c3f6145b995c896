"""Reads a command's files where its output has no place for skips, and tells those on standard error."""

from typing import TYPE_CHECKING

from webhook.cli import console
from webhook.engine.objects import KubeObject
from webhook.lint import background as context_files
from webhook.sources import disk
from webhook.sources.documents import Source
from webhook.sources.tree import Skip

if TYPE_CHECKING:
    from webhook.snapshot.stored import Snapshot


def read(paths: list[str]) -> list[Source]:
    tree = disk.tree(paths)
    for skip in tree.skipped:
        tell(skip)
    return list(tree.given.values())


def background(paths: list[str] | None) -> list[KubeObject]:
    """Reads objects, and takes a snapshot for no more than its objects."""
    snapshot, others = with_snapshot(paths)
    return [*map(KubeObject, snapshot.objects()), *others] if snapshot else others


def with_snapshot(paths: list[str] | None) -> tuple["Snapshot | None", list[KubeObject]]:
    """Reads the snapshot among the files, if there is one, and the objects of the others."""
    items, others = context_files.read(paths, tell)
    if not items:
        return None, others
    from webhook.snapshot import file, stored

    header = file.header_of(items[0].raw, len(items) - 1)
    return stored.Snapshot(header, (subject.raw for subject in items[1:])), others


def tell(skip: Skip) -> None:
    console.note(f"skipped {skip.file}: {skip.why}")
