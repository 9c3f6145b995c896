"""Reads a command's files where its output has no place for skips, and tells those on standard error."""

from webhook.cli import console
from webhook.engine.objects import KubeObject
from webhook.lint import background as context_files
from webhook.sources import disk
from webhook.sources.documents import Source
from webhook.sources.tree import Skip


def read(paths: list[str]) -> list[Source]:
    tree = disk.tree(paths)
    for skip in tree.skipped:
        _tell(skip)
    return list(tree.given.values())


def background(paths: list[str] | None) -> list[KubeObject]:
    return context_files.read(paths, _tell)


def _tell(skip: Skip) -> None:
    console.note(f"skipped {skip.file}: {skip.why}")
