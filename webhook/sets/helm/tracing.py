"""Finds where in the values something that Helm wrote is set."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import Any, NamedTuple

from webhook.fields import FieldPath, value_at, walk
from webhook.sources import documents
from webhook.sources.documents import Document
from webhook.sources.reading import FileReader

_NAMED = re.compile(r"\.Values((?:\.\w+)+)")
_FIRST_MARK, _MOST_TRIALS = 7301, 8  # a mark is rare as an amount, and still small as the count of a loop

Rerender = Callable[[Mapping[str, Any]], str | None]  # with other values in the files of these paths


class Setting(NamedTuple):
    document: Document
    path: FieldPath


class Tracer:
    def __init__(self, paths: Sequence[str], reader: FileReader, rerender: Rerender | None = None) -> None:
        """`paths` are the values files, the strongest first."""
        self._paths, self._reader, self._rerender = paths, reader, rerender
        self._trials: dict[str, dict[int, str]] = {}  # by the value: the marked output's documents, by first line

    def of_value(self, output: Document, path: FieldPath, template_line: str = "") -> Setting | None:
        value = value_at(output.value, path)
        alike = self._holding(value)
        named = {tuple(match[1].split(".")[1:]) for match in _NAMED.finditer(template_line)}

        def likelihood(setting: Setting) -> tuple[bool, int, bool]:
            shared_tail = sum(takewhile(bool, map(eq, reversed(path), reversed(setting.path))))
            return setting.path in named, shared_tail, isinstance(value, str) and "\n" in value  # under any key

        likely = max((setting for setting in alike if any(likelihood(setting))), key=likelihood, default=None)
        marked = None if likely and len(alike) == 1 else value_at(self._marked(output, value, alike), path)
        return likely if marked is None else _by_mark(str(marked), alike)

    def of_key(self, output: Document, path: FieldPath) -> Setting | None:
        """Finds the value that a template made a key of."""
        alike = self._holding(path[-1])
        if (marked := self._marked(output, path[-1], alike)) is None:
            return alike[0] if len(alike) == 1 else None
        keys = value_at(marked, path[:-1])
        return _by_mark(str(list(keys)), alike) if isinstance(keys, dict) else None

    @cached_property
    def _settings(self) -> list[tuple[Setting, Any]]:
        files = filter(None, (self._reader.file(path, whole=True) for path in self._paths))
        layers = filter(None, (file.first_mapping for file in files))
        return [(Setting(layer, path), value) for layer in layers for path, value in walk(layer.value)]

    def _holding(self, rendered: Any) -> list[Setting]:
        if isinstance(rendered, dict | list):
            return [setting for setting, value in self._settings if value == rendered]
        scalars = ((setting, value) for setting, value in self._settings if not isinstance(value, dict | list | None))
        return [setting for setting, value in scalars if str(value).rstrip() == str(rendered).rstrip()]

    def _marked(self, output: Document, value: Any, alike: list[Setting]) -> Any:
        """Renders again with a number of its own in each of these settings, and returns what that makes of `output`.

        That sees through variables, loops and helpers, which no reading of the template would.
        """
        if not self._rerender or not alike or type(value) not in (int, float, str) or "\n" in str(value):
            return None
        if str(value) not in self._trials and len(self._trials) < _MOST_TRIALS:
            layers = {document.file: copy.deepcopy(document.value) for document in {each.document for each in alike}}
            for mark, (document, path) in enumerate(alike, _FIRST_MARK):
                parent = value_at(layers[document.file], path[:-1])
                parent[path[-1]] = str(mark) if isinstance(parent[path[-1]], str) else mark
            self._trials[str(value)] = dict(documents.split(self._rerender(layers) or ""))
        return documents.parse(self._trials.get(str(value), {}).get(output.first_line, "")).value


def _by_mark(text: str, alike: list[Setting]) -> Setting | None:
    return next((setting for mark, setting in enumerate(alike, _FIRST_MARK) if str(mark) in text), None)
