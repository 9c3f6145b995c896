"""Finds the files in a chart's folder that are more values for it."""

import os
import re
from dataclasses import dataclass
from functools import cached_property

from webhook.fields import FieldPath, Json, mapping_at, text_at, walk
from webhook.sets import plain_sets
from webhook.sets.helm.packages import VALUES, Package
from webhook.sources import documents, relevance
from webhook.sources.set_files import CHART
from webhook.sources.tree import FileTree

_NO_VALUES_THERE = ("templates/", "crds/", "files/")
_TOP_KEY = re.compile(r'\bValues(?:\)?\.| +")([\w-]+)')


@dataclass(eq=False)
class ValuesFile:
    name: str  # in the chart
    path: str
    values: Json
    mentions_hardware: bool
    is_surely_values: bool  # or else it may be for another chart, which has many of the same keys
    siblings: list["ValuesFile"]  # all of the chart's, any of which may be laid over or under it

    @cached_property
    def settings(self) -> dict[FieldPath, object]:
        return {path: value for path, value in walk(self.values) if not isinstance(value, dict | list)}

    @cached_property
    def _about_hardware(self) -> set[FieldPath]:
        return {path for path, value in self.settings.items() if relevance.mentions_hardware(f"{path} {value}")}

    @cached_property
    def is_whole(self) -> bool:
        """Returns whether the other files only say otherwise about hardware, and none says more."""
        return self.is_surely_values and all(other._about_hardware <= self.settings.keys() for other in self.siblings)


def candidates(chart: Package, tree: FileTree) -> list[str]:
    """Lists by their names alone the files that may be values."""
    other_charts = tuple(name.removesuffix(CHART) for name in chart.files if name.endswith(f"/{CHART}"))
    is_walked = chart.path(CHART) in tree.walked
    return [
        name
        for name in chart.files
        if name.endswith((".yaml", ".yml", ".json"))
        and name not in (CHART, VALUES)
        and not name.startswith((*_NO_VALUES_THERE, *other_charts))
        and not plain_sets.is_apart(chart.path(name), chart.folder)
        and not tree.is_excluded(chart.path(name))
        and (chart.path(name) in tree.given or not is_walked)  # git ignores it
    ]


def among(names: list[str], chart: Package) -> list[ValuesFile]:
    """Picks the files most of whose keys the chart knows, those that mention hardware first."""
    if not names:
        return []
    sharing = [chart, *(subchart for subchart in chart.subcharts if subchart.is_library)]
    templates = "\n".join(member.text(name) for member in sharing for name in member.templates)
    known = {"global", *chart.mapping(VALUES), *_TOP_KEY.findall(templates)}
    known |= {subchart.name for subchart in chart.subcharts}
    known |= {text_at(entry, "alias") or text_at(entry, "name") for entry in chart.dependencies}
    found: list[ValuesFile] = []
    for name in names:
        text = chart.text(name)
        values = {} if f'"{name}"' in templates else _values_in(text)  # a template may read a file itself
        unknown = len(values.keys() - known)
        is_named_so = "values" in name and os.path.dirname(name) in ("", "ci", "values")
        if unknown < len(values) and (is_named_so or 2 * unknown < len(values)):
            is_sure = not unknown or (is_named_so and 2 * unknown <= len(values))
            found.append(ValuesFile(name, chart.path(name), values, relevance.mentions_hardware(text), is_sure, found))
    return sorted(found, key=lambda file: not file.mentions_hardware)


def _values_in(text: str) -> Json:
    written = [document for document in documents.of_text(text) if document.value is not None or document.findings]
    values = mapping_at(written[0].value) if len(written) == 1 else {}
    return {} if "sops" in values or {"apiVersion", "kind"} <= values.keys() else values
