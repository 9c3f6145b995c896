"""Says which files a run may read and write. A repository may be a stranger's, whose links and `..` lead anywhere."""

import os
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from webhook.errors import UserError
from webhook.sources.set_files import SET_FILES
from webhook.sources.tree import is_under

OUTSIDE = "it leads outside the repository"


class Boundary:
    """Holds what really lies in these folders or files, except git's own folder, where CI keeps its token."""

    def __init__(self, roots: Iterable[str]) -> None:
        self._roots = {os.path.realpath(root) for root in roots}

    @classmethod
    def around(cls, paths: Iterable[str]) -> "Boundary":
        """Takes the repository of each absolute path. A path in none is its user's choice, wherever it leads."""
        repository_at, stand_in = cache(lambda folder: repository_of([folder])), cache(_without_git)
        roots: set[str] = set()
        for path in paths:
            folder = path if os.path.isdir(path) else os.path.dirname(path)
            roots |= {repository} if (repository := repository_at(folder)) else {path, stand_in(folder)}
        return cls(roots)

    def holds(self, path: str) -> bool:
        real = os.path.realpath(path)
        while real not in self._roots:
            real, name = os.path.split(real)
            if name.lower() in ("", ".git"):
                return False
        return True

    def demand(self, name: str) -> None:
        """Refuses even a path that was asked for by name, since a glob or `git diff --name-only` may have named it."""
        if not self.holds(name):
            raise UserError(f"cannot read {name}: {OUTSIDE}; if you trust it, name the path that it leads to")


def repository_of(paths: Sequence[str]) -> str | None:
    """Finds the git repository that holds these absolute paths. A link to another repository does not start one."""
    if not paths:
        return None
    common = Path(os.path.commonpath(paths))
    found = None
    for folder in map(str, (*reversed(common.parents), common)):
        if os.path.exists(os.path.join(folder, ".git")) and (found is None or Boundary([found]).holds(folder)):
            found = folder
    return found


def _without_git(folder: str) -> str:
    """Takes the working directory for the repository, unless the home folder is in it; or else the outermost set."""
    here = os.getcwd()
    if is_under(f"{folder}/", here) and not is_under(os.path.expanduser("~/"), here):
        return here
    above = reversed(Path(folder).parents)
    return next((str(top) for top in above if any(os.path.isfile(top / name) for name in SET_FILES)), folder)
