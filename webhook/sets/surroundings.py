"""Finds which few files of a repository bear on one of them, so that an editor can judge it at every keystroke."""

import os
from typing import NamedTuple

from webhook.engine.objects import KubeObject
from webhook.fields import dig
from webhook.sets import implied, items
from webhook.sets.embedded import Texts
from webhook.sets.helm.charts import is_template, reaches_out
from webhook.sets.items import ObjectSet
from webhook.sets.kustomize import graph
from webhook.sets.plain_sets import STORED, is_gathered
from webhook.sources.reading import File, FileReader, Parses
from webhook.sources.set_files import CHART
from webhook.sources.tree import FileTree, is_under


class Surroundings(NamedTuple):
    sets: list[str]  # the kustomizations and Chart.yaml files that it belongs to
    plain: list[str]  # if it is in no such set: the other files in none, that it may be judged by


def of(path: str, repository: FileTree, parses: Parses) -> Surroundings:
    reader = FileReader(repository, parses)
    kustomizations = graph.read_all(list(filter(graph.is_kustomization, repository.given)), reader)
    charts = {os.path.dirname(other) for other in repository.given if os.path.basename(other) == CHART}
    owners = {kustomization for kustomization in kustomizations if path in kustomization.own_files}
    sets = [root.path for root in kustomizations if owners and not owners.isdisjoint(root.closure())]
    if around := {folder for folder in charts if is_under(path, folder)}:
        around |= {folder for folder in charts if reaches_out(folder, repository)}
        sets += [os.path.join(folder, CHART) for folder in sorted(around)]
    if owners or is_template(path, charts):
        return Surroundings(sets, [])
    owned = {other for kustomization in kustomizations for other in kustomization.own_files}
    plain = (other for other in repository.given if other not in owned and not is_template(other, charts))
    return Surroundings(sets, _bearing_on_others(list(plain), reader))


def _bearing_on_others(paths: list[str], reader: FileReader) -> list[str]:
    files = {path: file for path in paths if (file := reader.file(path))}
    written = [item for file in files.values() for document in file.documents for item in items.of(document)]
    bearing = {item.file for item in implied.expanded(written, Texts(), reader) if _is_context(item.subject)}
    return [path for path, file in files.items() if path in bearing or _may_hide_an_object(file)]


def _is_context(subject: KubeObject) -> bool:
    """Returns whether others are judged by it, or it judges another file's text, as Flux's values."""
    is_stored = subject.kind in STORED and subject.template_path is None
    return is_stored or is_gathered(subject.raw) or bool(subject.config_maps or dig(subject.raw, "spec", "valuesFrom"))


def _may_hide_an_object(file: File) -> bool:
    doubt = ObjectSet([])
    doubt.allow_for([file])
    return doubt.is_open or bool(doubt.unseen)
