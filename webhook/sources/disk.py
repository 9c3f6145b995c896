"""Reads the files that a command names."""

import io
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import BinaryIO

from webhook import limits
from webhook.errors import UserError
from webhook.sources import folders, relevance, templates
from webhook.sources.boundary import OUTSIDE, Boundary, repository_of
from webhook.sources.documents import Source
from webhook.sources.folders import Patterns
from webhook.sources.tree import STDIN, FileTree, OtherFile, Skip

_PIECE_BYTES = 2**16


def empty(boundary: Boundary, excluded: Iterable[Patterns], is_relative: bool) -> FileTree:
    """Makes a tree with no file given, and a way to read any within the boundary."""
    skipped: list[Skip] = []

    @cache
    def fetch(path: str) -> Source | None:
        if not os.path.isfile(path):
            return None
        if not boundary.holds(path):
            skipped.extend([] if is_excluded(path) else [Skip(_name(path, is_relative), OUTSIDE)])
            return None
        try:
            return Source(_name(path, is_relative), _read(path)[0])
        except OSError:
            return None

    def is_excluded(path: str) -> bool:
        return any(patterns.match(path) for patterns in excluded)

    return FileTree(
        {}, skipped=skipped, is_on_disk=True, fetch=fetch, list_folder=folders.all_files, is_excluded=is_excluded
    )


def _name(path: str, is_relative: bool) -> str:
    return os.path.relpath(path) if is_relative else path


def repository(root: str | None, path: str, boundary: Boundary, excluded: Iterable[Patterns]) -> FileTree:
    """Reads the files under `root`, which may be none yet. Without it, the kustomizations and charts around `path`."""
    result = empty(boundary, excluded, is_relative=False)
    result.takes_templates = True
    with suppress(folders.NoManifests), _naming_the_file():
        _add(result, [root] if root else list(filter(boundary.holds, folders.sets_around([path]))), boundary, excluded)
    return result


def tree(
    paths: list[str],
    excluded: Iterable[Patterns] = (),
    changed: bool = False,
    most: int = limits.MAX_BYTES,
    takes_templates: bool = False,
) -> FileTree:
    """Reads the paths. With `changed`, it reads the whole repository around them, and only they are reported on.

    Of a file with more than `most` bytes, only enough is read to show that.
    """
    is_relative = not any(map(os.path.isabs, paths))
    named = [os.path.abspath(os.curdir if path == "-" else path) for path in paths]
    whole = (repository_of(named) or os.getcwd()) if changed else None
    boundary = Boundary.around([whole] if whole else named)
    result = empty(boundary, excluded, is_relative)
    result.takes_templates = takes_templates
    with _naming_the_file():
        if whole:
            for path in named:
                os.lstat(path)
            _add(result, [_name(whole, is_relative)], boundary, excluded)
            result.focus = {path for path in named if not result.is_excluded(path)}
        else:
            _add(result, paths, boundary, excluded, most)
            result.around = folders.sets_around([os.path.abspath(path) for path in paths if path != "-"])
    return result


@contextmanager
def _naming_the_file() -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        raise UserError(f"cannot read {failure.filename}: {failure.strerror}") from None


def _add(
    result: FileTree, paths: list[str], boundary: Boundary, excluded: Iterable[Patterns], most: int = limits.MAX_BYTES
) -> None:
    """Reads paths into a tree. A file that is named twice, or by two names, is read once."""
    seen: set[tuple[int, int]] = set()

    def add(name: str, path: str, is_walked: bool) -> None:
        data, status = _read(name, most)
        if (status.st_dev, status.st_ino) not in seen:
            seen.add((status.st_dev, status.st_ino))
            result.given[path] = Source(name, data)
            result.walked.update([path] if is_walked else ())

    def takes(other: OtherFile) -> bool:
        is_taken = result.takes_templates and not other.is_hidden and _is_template_of_ours(other)
        result.others += () if is_taken else (other,)
        return is_taken

    for path in dict.fromkeys(paths):
        if path == "-":
            result.given[f"/{STDIN}"] = _standard_input(most)
            result.piped.add(f"/{STDIN}")
        elif os.path.isdir(path):
            boundary.demand(path)
            result.folders = [*result.folders, os.path.abspath(path)]
            for name, absolute, obstacle in folders.manifests(path, excluded, boundary, takes):
                if obstacle:
                    result.skipped.append(Skip(name, obstacle))
                else:
                    add(name, absolute, is_walked=True)
        elif not result.is_excluded(os.path.abspath(path)):
            boundary.demand(path)
            add(path, os.path.abspath(path), is_walked=False)


def _is_template_of_ours(other: OtherFile) -> bool:
    """Returns whether it is worth reading. Most templates are those of other programs' configs."""
    if not templates.is_named_as_one(other.name) or other.is_left_out():
        return False
    with suppress(OSError):
        return relevance.mentions_hardware(_read(other.path)[0].decode(errors="replace"))
    return False


def _read(name: str, most: int = limits.MAX_BYTES) -> tuple[bytes, os.stat_result]:
    with open(name, "rb") as stream:
        return _up_to(most + 1, stream), os.fstat(stream.fileno())


def _up_to(size: int, stream: BinaryIO) -> bytes:
    """Reads in pieces, since `read(size)` would first reserve that much memory."""
    data = io.BytesIO()
    while piece := stream.read(min(size - data.tell(), _PIECE_BYTES)):
        data.write(piece)
    return data.getvalue()


def _standard_input(most: int) -> Source:
    data = _up_to(most + 1, sys.stdin.buffer)
    if not data or data.isspace():
        raise UserError("standard input is empty; did the command before the pipe fail?")
    return Source(STDIN, data)
