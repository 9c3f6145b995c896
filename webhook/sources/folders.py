"""Walks folders as git would."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from webhook.errors import UserError
from webhook.sources.boundary import OUTSIDE, Boundary, repository_of
from webhook.sources.set_files import KUSTOMIZATIONS, SET_FILES
from webhook.sources.tree import OtherFile, is_under

_SUFFIXES = (".yaml", ".yml", ".json")
SETTINGS_FILE = ".hwadmit.yaml"
_NEVER_READ = (".git", ".hg", ".jj", ".svn", SETTINGS_FILE)
_PACKAGES = "node_modules"
INSTALLED = "other projects' code, which is not searched for hardware resources"
LINKED_FOLDER = "a link to a folder elsewhere, which is judged only if it is named"


class NoManifests(UserError):
    """A folder holds nothing to check, which must not count as a pass."""


class Patterns:
    """Matches `.gitignore` patterns against the paths under one folder."""

    def __init__(self, folder: str, lines: Iterable[str]) -> None:
        from pathspec import GitIgnoreSpec  # a check of one file seldom needs it

        self._folder = os.path.abspath(folder)
        try:
            self._spec = GitIgnoreSpec.from_lines(lines, backend="simple")
        except (ValueError, re.error) as failure:
            raise UserError(f"bad pattern for {folder}: {failure}") from None

    def decide(self, path: str) -> bool | None:
        """Returns whether a path is ignored, or None if no pattern speaks of it. A folder's path ends in a slash."""
        if not is_under(path, self._folder):
            return None
        return self._spec.check_file(path[len(self._folder) :].lstrip(os.sep)).include

    def match(self, path: str) -> bool:
        return bool(self.decide(path))


_Found = tuple[os.DirEntry[str], str, list[Patterns]]


def manifests(
    folder: str, excluded: Iterable[Patterns], boundary: Boundary, takes: Callable[[OtherFile], bool]
) -> Iterator[tuple[str, str, str | None]]:
    """Yields the name and absolute path of each YAML or JSON file, and what keeps us from reading it, if anything.

    Any other regular file is offered to `takes`, and yielded too if that says so.
    """

    def is_left_out(path: str, ignores: list[Patterns]) -> bool:
        return _is_ignored(path, ignores) or any(patterns.match(path) for patterns in excluded)

    found, walked = False, os.path.realpath(folder)
    for entry, path, ignores in _walk(folder, with_hidden=True):
        if entry.name.startswith("."):
            for other, absolute, own in _hidden_files(entry, path, ignores):
                takes(OtherFile(other.path, absolute, partial(is_left_out, absolute, own), is_hidden=True))
            continue
        if entry.name == _PACKAGES:
            if not is_left_out(path + os.sep, ignores):
                yield os.path.normpath(entry.path), path, INSTALLED
            continue
        leaves = entry.is_symlink() and not boundary.holds(path)
        is_folder = entry.is_symlink() and os.path.isdir(path)
        if is_manifest(entry.name) or (is_folder and not is_under(os.path.realpath(path) + os.sep, walked)):
            found = found or is_manifest(entry.name)
            if not any(patterns.match(path) for patterns in excluded):
                obstacle = LINKED_FOLDER if is_folder else None if _is_file(entry) else "no regular file"
                yield os.path.normpath(entry.path), path, OUTSIDE if leaves else obstacle
        elif entry.is_file(follow_symlinks=False) and takes(
            OtherFile(entry.path, path, partial(is_left_out, path, ignores))
        ):
            found = True
            yield os.path.normpath(entry.path), path, None
    if not found:
        raise NoManifests(f"{folder} holds no .yaml, .yml or .json file that git does not ignore")


def _hidden_files(entry: os.DirEntry[str], path: str, ignores: list[Patterns]) -> Iterator[_Found]:
    """Yields the regular files at or under an entry. A hidden folder is mostly another program's, and may be locked."""
    with suppress(OSError):
        if entry.is_file(follow_symlinks=False):
            yield entry, path, ignores
        elif entry.is_dir(follow_symlinks=False) and not _is_ignored(path + os.sep, ignores):
            for inner in _walk(entry.path, with_hidden=True, above=ignores):
                yield from _hidden_files(*inner)


def all_files(folder: str) -> list[str]:
    return [path for entry, path, _ in _walk(folder, by_gitignore=False) if _is_file(entry)]


def is_manifest(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) or name in KUSTOMIZATIONS


def _is_file(entry: os.DirEntry[str]) -> bool:
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()  # the latter fails on a looping link


def _walk(
    folder: str, by_gitignore: bool = True, with_hidden: bool = False, above: list[Patterns] | None = None
) -> Iterator[_Found]:
    """Yields all but folders, each with its absolute path and the patterns that may yet ignore it.

    Links to folders are not followed. Nor are hidden folders, which `with_hidden` yields, as it does hidden files.
    """

    def walk(name: str, absolute: str, ignores: list[Patterns]) -> Iterator[_Found]:
        with os.scandir(name) as listing:
            entries = sorted(listing, key=lambda entry: (entry.is_dir(follow_symlinks=False), entry.name))
        if by_gitignore and any(entry.name == ".gitignore" for entry in entries):
            ignores = [*_gitignore(absolute), *ignores]
        prefix = os.path.join(absolute, "")
        for entry in entries:
            path = prefix + entry.name
            if entry.name.startswith(".") or entry.name == _PACKAGES:
                yield from [(entry, path, ignores)] if with_hidden and entry.name not in _NEVER_READ else ()
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from () if _is_ignored(path + os.sep, ignores) else walk(entry.path, path, ignores)
            elif not (ignores and may_be_reported(entry) and _is_ignored(path, ignores)):
                yield entry, path, ignores

    def may_be_reported(entry: os.DirEntry[str]) -> bool:
        return entry.name.lower().endswith(_SUFFIXES) or entry.is_symlink()

    absolute = os.path.abspath(folder)
    if above is None:
        above = _gitignores_above(absolute) if by_gitignore else []
    # An ignored folder that is asked for by name, such as rendered output, is checked.
    return walk(folder, absolute, [] if _is_ignored(absolute + os.sep, above) else above)


def _gitignores_above(folder: str) -> list[Patterns]:
    """Reads the patterns of the folders above one in its repository, the nearest first."""
    root = repository_of([folder])
    parents = (str(parent) for parent in Path(folder).parents if root and is_under(f"{parent}/", root))
    return [patterns for parent in parents for patterns in _gitignore(parent)]


def _gitignore(folder: str) -> list[Patterns]:
    path = Path(folder, ".gitignore")
    if path.is_symlink() or not path.is_file():  # git follows no link here either
        return []
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [Patterns(folder, (line for line in lines if _is_pattern(line)))]


def _is_pattern(line: str) -> bool:
    """Returns whether a line is a pattern. git passes over one that is not, and pathspec would refuse the file."""
    with suppress(UserError):
        Patterns(os.sep, [line])
        return True
    return False


def _is_ignored(path: str, nearest_first: list[Patterns]) -> bool:
    return next((verdict for patterns in nearest_first if (verdict := patterns.decide(path)) is not None), False)


def sets_around(paths: Sequence[str]) -> list[str]:
    """Lists all of the repository's kustomizations and charts, if a path lies in one.

    Any of them may include it.
    """
    root = repository_of(paths)
    parents = {str(parent) for path in paths for parent in Path(path).parents}
    parents = {parent for parent in parents if root is None or is_under(f"{parent}/", root)}
    holding = [parent for parent in parents if any(os.path.isfile(os.path.join(parent, name)) for name in SET_FILES)]
    if not holding:
        return []
    outermost = os.path.commonpath(holding)
    root = root or (os.getcwd() if is_under(f"{outermost}/", os.getcwd()) and os.getcwd() != os.sep else None)
    tops = [root] if root else holding
    return list({path: None for top in tops for entry, path, _ in _walk(top) if entry.name in SET_FILES})
