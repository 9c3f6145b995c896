"""Makes one set of each chart that no other holds: as rendered with its own values, and as its templates read."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from webhook.fields import mapping_at, mappings_at, text_at
from webhook.sets import items
from webhook.sets.helm import origins
from webhook.sets.items import Item, ObjectSet
from webhook.sets.rendering import OFF, Invocation, NotRendered, RenderJob
from webhook.sources import documents, relevance
from webhook.sources.documents import Source
from webhook.sources.reading import FileReader, decoded
from webhook.sources.set_files import CHART
from webhook.sources.tree import is_under
from webhook.text import listing
from webhook.yamlkit import writing

RELEASE = "release"  # the name and the namespace that a chart is rendered with
_LEFT_OUT = ("values.schema.json", "requirements.yaml", ".tgz", ".lock")
_LARGEST_FILE = 5 * 2**20  # Helm refuses larger ones


def render_jobs(
    reader: FileReader, render: bool, plain_pods: bool, every: bool = False
) -> tuple[list[RenderJob], set[str]]:
    """Returns a job for each chart that mentions hardware, or for `every` one, and the given templates."""
    tree = reader.tree
    folders = {os.path.dirname(path) for path in (*tree.given, *tree.around) if os.path.basename(path) == CHART}
    templates = {path for path in tree.given if is_template(path, folders)} if folders else set()
    for path in templates:
        reader.template(path)
    asked_for = tree.given if tree.focus is None else tree.focus
    result = []
    for folder in sorted(folders):
        if _is_subchart(folder, folders) or not any(is_under(path, folder) for path in asked_for):
            continue
        files = {path: source for path in tree.files_under(folder) if (source := tree.source(path))}
        own_templates = [path for path in files if is_template(path, folders)]
        inputs = [*own_templates, *(path for path in files if os.path.basename(path) == "values.yaml")]
        texts = (decoded(files[path]) for path in inputs)
        if every or any(
            relevance.mentions_hardware(text) or (plain_pods and relevance.has_pod(text)) for text in texts
        ):
            result.append(_render_job(folder, files, own_templates, reader, render))
    return result, templates


def _is_subchart(folder: str, charts: set[str]) -> bool:
    grandparent, parent_name = os.path.split(os.path.dirname(folder))
    return parent_name == "charts" and grandparent in charts


def is_template(path: str, charts: set[str]) -> bool:
    parts = path.split(os.sep)
    return any(part == "templates" and os.sep.join(parts[:index]) in charts for index, part in enumerate(parts))


def _render_job(
    folder: str, files: dict[str, Source], templates: list[str], reader: FileReader, render: bool
) -> RenderJob:
    def fragments() -> list[Item]:
        """Reads the templates, also of a chart that renders, since its default values often leave the GPUs off."""
        read = filter(None, map(reader.template, templates))
        return [item for file in read for document in file.documents for item in items.of(document)]

    def rendered(output: str, plain_pods: bool) -> ObjectSet:
        found = [*_objects(output, folder, reader, plain_pods), *fragments()]
        return ObjectSet(found, is_open=bool(missing), is_rendered=True)

    copied, missing = _copy(folder, files)
    invocation: Invocation | NotRendered = NotRendered("helm is not on the PATH")
    if not render:
        invocation = OFF
    elif text_at(documents.parse(decoded(files[os.path.join(folder, CHART)])).value, "type") == "library":
        invocation = NotRendered("it is a library")
    elif program := shutil.which("helm"):
        invocation = Invocation(
            [program, "template", RELEASE, "./chart", "--namespace", RELEASE], copied, "helm failed: {}".format
        )
    note = f"rendered without {listing(missing, 3)}, since nothing is fetched" if missing else ""
    return RenderJob(
        "chart", os.path.join(folder, CHART), set(files), invocation, rendered, lambda _: ObjectSet(fragments()), note
    )


def _copy(folder: str, files: dict[str, Source]) -> tuple[dict[str, bytes], list[str]]:
    """Returns the files that Helm gets, and the names of the missing dependencies.

    It leaves out dependencies that are not there as folders, and schemas, whose `$ref` Helm would fetch.
    """
    charts = {
        path: mapping_at(documents.parse(decoded(source)).value)
        for path, source in files.items()
        if os.path.basename(path) == CHART
    }
    copied: dict[str, bytes] = {}
    missing: list[str] = []
    for path, source in files.items():
        data = source.data
        if path in charts:
            own = os.path.join(os.path.dirname(path), "charts")
            present = {text_at(raw, "name") for other, raw in charts.items() if is_under(other, own)}
            kept = []
            for dependency in mappings_at(charts[path], "dependencies"):
                if (name := text_at(dependency, "name")) in present:
                    kept.append(dependency)
                else:
                    missing.append(name)
            data = writing.dump(charts[path] | {"dependencies": kept, "kubeVersion": ""}).encode()
        if not path.endswith(_LEFT_OUT) and len(data) <= _LARGEST_FILE:
            copied[os.path.join("chart", os.path.relpath(path, folder))] = data
    return copied, missing


def _objects(output: str, folder: str, reader: FileReader, plain_pods: bool) -> Iterator[Item]:
    name = CHART
    for document in documents.of_text(output, concerns_us=relevance.sieve(plain_pods)):
        name = (origins.source_of(document.text) or f"/{name}").partition("/")[2]
        path = os.path.join(folder, name)
        path = path if reader.tree.source(path) else os.path.join(folder, CHART)
        for item in items.of(document):
            origin = partial(origins.in_chart, item.origin, path, folder, reader)
            yield replace(item, origin=origin, file=path, written=None)
