"""Judges unsaved texts by the files around them. One thread at a time."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from webhook.api.context import Context
from webhook.api.settings import CoreSettings
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.lint import files
from webhook.lint.files import Outcome
from webhook.sets import surroundings
from webhook.sets.surroundings import Surroundings
from webhook.sources import config, disk, project
from webhook.sources.boundary import Boundary, repository_of
from webhook.sources.documents import Source
from webhook.sources.reading import Parses
from webhook.sources.tree import FileTree


@dataclass(frozen=True)
class Project:
    """Holds what the command line would use for a file."""

    base: Context
    background: Sequence[KubeObject]
    settings_for: Callable[[str], CoreSettings]
    read_repository: Callable[[], FileTree]
    disk: Callable[[], FileTree]  # with nothing read yet

    @classmethod
    def around(
        cls,
        path: str,
        opened: str | None = None,
        config_file: Path | None = None,
        background: Callable[[], Sequence[KubeObject]] = tuple,
    ) -> "Project":
        """Finds a file's settings and repository. Outside git, the editor's `opened` folder stands for the latter."""
        config_file = project.settings_file(config_file, [path])
        settings = config.load(config_file)
        excluded = project.excluded(settings, config_file, None)
        root = repository_of([path]) or opened
        boundary = Boundary.around([root or path])
        return cls(
            contexts.for_files(settings),
            background(),
            project.settings_by_path(settings, config_file),
            partial(disk.repository, root, path, boundary, excluded),
            partial(disk.empty, boundary, excluded, is_relative=False),
        )


class _Survey(NamedTuple):
    project: Project
    folders: Sequence[str]
    around: Surroundings


class Workspace:
    def __init__(self, project_of: Callable[[str], Project]) -> None:
        self._project_of = project_of
        self._surveys: dict[str, _Survey] = {}
        self._parses: Parses = {}

    def forget(self) -> None:
        """Forgets the surveys, since files that have changed may now belong to other sets."""
        self._surveys.clear()

    def judge(self, path: str, unsaved: Mapping[str, bytes], render: bool) -> Outcome:
        """Judges one file. `unsaved` has the texts of all open files, this one included."""
        if path not in self._surveys:
            project = self._project_of(path)
            repository = _with_texts(project.read_repository(), unsaved, [path])
            self._surveys[path] = _Survey(project, repository.folders, surroundings.of(path, repository, self._parses))
        project, folders, around = self._surveys[path]
        tree = project.disk()
        if tree.is_excluded(path):
            return Outcome([], context=project.base)
        tree = _with_texts(tree, unsaved, [*around.plain, path])
        tree = replace(tree, folders=folders, around=around.sets, focus={path})
        tree.walked = set(tree.given) if folders else set()
        return files.check(tree, project.base, project.background, render, project.settings_for, parses=self._parses)


def _with_texts(tree: FileTree, unsaved: Mapping[str, bytes], added: Sequence[str]) -> FileTree:
    def fetch(path: str) -> Source | None:
        return Source(path, unsaved[path]) if path in unsaved else tree.source(path)

    def list_folder(folder: str) -> list[str]:
        new = (path for path in unsaved if path.startswith(os.path.join(folder, "")))
        return list(dict.fromkeys((*tree.files_under(folder), *new)))

    given = {path: source for path in (*tree.given, *added) if (source := fetch(path))}
    return replace(tree, given=given, fetch=fetch, list_folder=list_folder)
