"""Holds the files of one run: those that were asked for, and a way to read others that they refer to."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.sources.documents import Source

STDIN, BODY = "<stdin>", "<body>"


@dataclass(order=True, unsafe_hash=True)
class Skip:
    """Describes something that was not judged, or only in part. It is no finding."""

    file: str
    why: str


class OtherFile(NamedTuple):
    """Describes a file that was found in a folder, and is no manifest or is hidden."""

    name: str
    path: str
    is_left_out: Callable[[], bool]  # by git or the user. Few files need the answer, which is slow
    is_hidden: bool = False


@dataclass
class FileTree:
    """Holds the files by absolute path. Reports use each Source's name."""

    given: dict[str, Source]
    walked: set[str] = field(default_factory=set)  # those of `given` that were found in a folder
    folders: Sequence[str] = ()  # that were named
    around: Sequence[str] = ()  # kustomizations and Chart.yaml files of the repository around the given files
    focus: set[str] | None = None  # report on these files alone
    piped: set[str] = field(default_factory=set)  # taken to be ready to apply, so nothing in them is passed over
    skipped: list[Skip] = field(default_factory=list)
    others: list[OtherFile] = field(default_factory=list)
    takes_templates: bool = False  # in a folder, also files such as `job.yaml.j2`
    is_on_disk: bool = False
    fetch: Callable[[str], Source | None] = lambda _: None
    list_folder: Callable[[str], list[str]] | None = None
    is_excluded: Callable[[str], bool] = lambda _: False

    @classmethod
    def of(cls, sources: Iterable[Source], as_folder: bool = False) -> "FileTree":
        """Makes a tree of these sources and no others."""
        given: dict[str, Source] = {}
        for source in sources:
            path = os.path.normpath(f"/posted/{source.name}")
            given[path if path not in given else f"{path} {len(given)}"] = source
        piped = {path for path, source in given.items() if source.name in (STDIN, BODY)}
        walked = set(given) - piped if as_folder else set()
        return cls(
            given, walked, [os.path.commonpath(list(map(os.path.dirname, walked)))] if walked else (), piped=piped
        )

    def source(self, path: str) -> Source | None:
        return self.given.get(path) or self.fetch(path)

    def files_under(self, folder: str) -> list[str]:
        return self.list_folder(folder) if self.list_folder else [path for path in self.given if is_under(path, folder)]

    def is_asked_for(self, path: str) -> bool:
        return path in (self.given if self.focus is None else self.focus)

    def is_in_a_named_folder(self, path: str) -> bool:
        return self.focus is None and any(is_under(path, folder) for folder in self.folders)


def is_under(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)
