"""Finds the settings that a repository keeps for itself in `.hwadmit.yaml`, and those that go by path."""

import os
from collections.abc import Callable
from pathlib import Path

from webhook.api.settings import CoreSettings
from webhook.sources.boundary import Boundary
from webhook.sources.folders import SETTINGS_FILE, Patterns


def settings_file(given: Path | None, paths: list[str]) -> Path | None:
    """Returns the given file, or the nearest above the paths within their repository."""
    if given:
        return given
    start = Path(os.path.commonpath([os.path.abspath(os.curdir if path == "-" else path) for path in paths or ["-"]]))
    for folder in (start, *start.parents):
        if os.path.isfile(folder / SETTINGS_FILE):
            Boundary.around([str(folder)]).demand(str(folder / SETTINGS_FILE))
            return folder / SETTINGS_FILE
        if (folder / ".git").exists():
            break
    return None


def _folder(file: Path | None) -> str:
    return str(file.parent) if file and file.name == SETTINGS_FILE else os.curdir


def excluded(settings: CoreSettings, file: Path | None, flags: list[str] | None) -> list[Patterns]:
    sources = (_folder(file), settings.exclude), (os.curdir, flags)
    return [Patterns(folder, lines) for folder, lines in sources if lines]


def settings_by_path(settings: CoreSettings, file: Path | None) -> Callable[[str], CoreSettings]:
    """Makes a function that gives a file's own settings. A later pattern wins."""
    scoped = [(Patterns(_folder(file), [pattern]), rules) for pattern, rules in settings.paths.items()]

    def settings_for(path: str) -> CoreSettings:
        own = {rule: mode for patterns, rules in scoped if patterns.match(path) for rule, mode in rules.items()}
        return settings.model_copy(update={"rules": settings.rules | own}) if own else settings

    return settings_for
