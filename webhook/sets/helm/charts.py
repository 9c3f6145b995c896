"""Makes sets of each chart that no other holds: as rendered with its own values, and with each other values file."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from webhook.sets import items, rendering
from webhook.sets.helm import complaints, layers, origins, packages, values_files
from webhook.sets.helm.packages import EXTRA, VALUES, Package
from webhook.sets.helm.repeats import Repeats
from webhook.sets.helm.tracing import Tracer
from webhook.sets.helm.values_files import ValuesFile
from webhook.sets.items import Item, ObjectSet
from webhook.sets.rendering import OFF, Invocation, NotRendered, RenderJob
from webhook.sources import documents, relevance
from webhook.sources.documents import Origin
from webhook.sources.reading import FileReader
from webhook.sources.set_files import CHART
from webhook.sources.tree import FileTree, is_under
from webhook.yamlkit import writing

RELEASE = "release"  # the name and the namespace that a chart is rendered with
_MOST_VALUES_FILES = 24
_SECONDS_AGAIN = 15  # for each rendering of a chart but the first


def render_jobs(
    reader: FileReader, render: bool, plain_pods: bool, every: bool = False
) -> tuple[list[RenderJob], set[str]]:
    """Returns the jobs of each chart that mentions hardware, or one for `every` chart, and the given templates."""
    tree = reader.tree
    folders = {os.path.dirname(path) for path in (*tree.given, *tree.around) if os.path.basename(path) == CHART}
    templates = {path for path in tree.given if is_template(path, folders)} if folders else set()
    for path in templates:
        reader.template(path)
    asked_for = tree.given if tree.focus is None else tree.focus

    def is_of_interest(text: str) -> bool:
        return relevance.mentions_hardware(text) or (plain_pods and relevance.has_pod(text))

    repeats = Repeats()
    result: list[RenderJob] = []
    for folder in sorted(folders):
        if _is_subchart(folder, folders):
            continue
        if any(is_under(path, folder) for path in asked_for) or (not every and reaches_out(folder, tree)):
            chart = _Chart(packages.load(folder, tree), reader, render, repeats)
            if every:
                result.append(chart.job())
            elif any(map(tree.is_asked_for, chart.paths)):
                result += chart.jobs(is_of_interest)
    return result, templates


def reaches_out(folder: str, tree: FileTree) -> bool:
    """Returns whether a chart may depend on one in another folder."""
    source = tree.source(os.path.join(folder, CHART))
    return source is not None and packages.LOCAL.encode() in source.data


def _is_subchart(folder: str, charts: set[str]) -> bool:
    grandparent, parent_name = os.path.split(os.path.dirname(folder))
    return parent_name == "charts" and grandparent in charts


def is_template(path: str, charts: set[str]) -> bool:
    parts = path.split(os.sep)
    return any(part == "templates" and os.sep.join(parts[:index]) in charts for index, part in enumerate(parts))


class _Chart:
    def __init__(self, package: Package, reader: FileReader, render: bool, repeats: Repeats) -> None:
        self._package, self._reader, self._render, self._repeats = package, reader, render, repeats
        self._unpacked = {place: member for place, member in package.walk() if not member.is_archive}
        self._templates = [member.path(name) for member in self._unpacked.values() for name in member.templates]
        folders = {member.folder for member in self._unpacked.values()}
        self.paths = {path for folder in folders for path in reader.tree.files_under(folder)}

    def jobs(self, is_of_interest: Callable[[str], bool]) -> list[RenderJob]:
        package, tree = self._package, self._reader.tree
        own = (member.text(name) for _, member in package.walk() for name in (VALUES, *member.templates))
        names = values_files.candidates(package, tree)
        has_hardware = any(map(is_of_interest, own))
        if not has_hardware and not any(relevance.mentions_hardware(package.text(name)) for name in names):
            return []
        files = [file for file in values_files.among(names, package) if has_hardware or file.mentions_hardware]
        if not has_hardware and not files:
            return []
        first = self.job()
        if isinstance(first.invocation, NotRendered) or not files:
            return [first]
        first.failure = "not rendered with its own values alone"
        too_many = NotRendered(f"only {_MOST_VALUES_FILES} of a chart's values files are tried")
        more = [self._job_with(file, self._invocation(file)) for file in files[:_MOST_VALUES_FILES]]
        more += (self._job_with(file, too_many) for file in files[_MOST_VALUES_FILES:])
        asked_for = set(filter(tree.is_asked_for, self.paths))
        is_for_some = asked_for <= {file.path for file in files}
        return [first, *(job for job in more if job.root in asked_for or not is_for_some)]

    def job(self) -> RenderJob:
        note = self._package.note

        def fragments() -> list[Item]:
            """Reads the templates, also of a chart that renders, since its default values often leave the GPUs off."""
            read = filter(None, map(self._reader.template, self._templates))
            return [item for file in read for document in file.documents for item in items.of(document)]

        def rendered(output: str, plain_pods: bool) -> ObjectSet:
            found = [*self._objects(output, None, plain_pods), *fragments()]
            return ObjectSet(found, is_open=bool(note), is_rendered=True)

        root, invocation = self._package.path(CHART), self._invocation(None)
        return RenderJob(
            "chart",
            root,
            self.paths,
            invocation,
            rendered,
            lambda _: ObjectSet(fragments()),
            note and f"rendered {note}",
        )

    def _job_with(self, file: ValuesFile, invocation: Invocation | NotRendered) -> RenderJob:
        def rendered(output: str, plain_pods: bool) -> ObjectSet:
            return ObjectSet(list(self._objects(output, file, plain_pods)), is_open=True, is_rendered=True)

        job = RenderJob("values file", file.path, self.paths, invocation, rendered, lambda _: ObjectSet([]))
        job.failure = "its chart is not rendered with it"
        return job

    @cached_property
    def _copy(self) -> dict[str, bytes]:
        return self._package.copy()

    def _invocation(self, file: ValuesFile | None) -> Invocation | NotRendered:
        if not self._render:
            return OFF
        if not self._package.raw:
            return NotRendered("it is no YAML mapping")
        if self._package.is_library:
            return NotRendered("it is a library")
        if (program := shutil.which("helm")) is None:
            return NotRendered("helm is not on the PATH")
        command = [program, "template", RELEASE, "./chart", "--namespace", RELEASE]
        explained = partial(complaints.cause, self._package)
        if file is None:
            return Invocation(command, self._copy, explained)
        # Under a name of ours, since Helm would split the user's at commas, and might take it for a URL.
        files = self._copy | {EXTRA: self._package.files[file.name]}
        return Invocation([*command, "--values", EXTRA], files, explained, _SECONDS_AGAIN)

    def _tracer(self, file: ValuesFile | None) -> Tracer:
        copies = {EXTRA: file.path} if file else {}
        copies |= {f"{place}/{VALUES}": member.path(VALUES) for place, member in self._unpacked.items()}

        def rerender(changed: Mapping[str, Any]) -> str | None:
            usual = self._invocation(file)
            assert isinstance(usual, Invocation)
            files = {name: writing.dump(changed[path]).encode() for name, path in copies.items() if path in changed}
            output = rendering.attempt(replace(usual, files={**usual.files, **files}, seconds=_SECONDS_AGAIN))
            return output if isinstance(output, str) else None

        return Tracer(list(dict.fromkeys(copies.values())), self._reader, rerender)

    def _objects(self, output: str, file: ValuesFile | None, plain_pods: bool) -> Iterator[Item]:
        values, source = self._tracer(file), ""
        helpers = [path for path in self._templates if os.path.basename(path).startswith("_")]
        for document in documents.of_text(output, concerns_us=relevance.sieve(plain_pods)):
            source = origins.source_of(document.text) or source
            holder, name = self._package.holder_of(source)
            is_written = not holder.is_archive and name in holder.files
            path = holder.path(name if is_written else CHART)
            for item in items.of(document):
                origin: Origin = partial(origins.placed, item.origin, [path, *helpers], values, self._reader)
                if not is_written:
                    origin = partial(origins.in_archive, item.origin, path, holder.name, values, self._reader)
                if file:
                    origin = partial(layers.weighed, file, item.origin, origin)
                origin = partial(self._repeats.once, origin, values)
                yield replace(
                    item, origin=origin, file=path, written=None, is_fragment=bool(file and not file.is_whole)
                )
