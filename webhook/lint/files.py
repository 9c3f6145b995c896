"""Judges files: sorts them into sets, and places each finding on the user's line."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from webhook.api.context import Context
from webhook.api.findings import Severity
from webhook.api.settings import CoreSettings
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.lint import unjudged
from webhook.lint.judging import Judge
from webhook.lint.placing import Placer
from webhook.sets import implied, items, plain_sets
from webhook.sets.embedded import Texts
from webhook.sets.helm import charts, origins, piped
from webhook.sets.items import Item, ObjectSet
from webhook.sets.kustomize import sets as kustomize
from webhook.sets.rendering import RenderJob, run_all
from webhook.sources import mentions, reading, relevance
from webhook.sources.documents import Document, Source
from webhook.sources.located import Located
from webhook.sources.reading import File, FileReader, Parses
from webhook.sources.tree import FileTree, Skip, is_under

Progress = Callable[[Sequence[Any], str], Iterable[Any]]


def _quietly(work: Sequence[Any], _description: str) -> Iterable[Any]:
    return work


@dataclass
class Outcome:
    files: list[File]
    skipped: list[Skip] = field(default_factory=list)
    recognised: Counter[str] = field(default_factory=Counter)
    context: Context | None = None  # of the last set that holds an object of the files in focus

    @property
    def findings(self) -> list[Located]:
        return [finding for file in self.files for finding in file.findings]

    @property
    def has_unreadable_document(self) -> bool:
        return any(document.findings and document.value is None for file in self.files for document in file.documents)

    @property
    def allowed(self) -> bool:
        return all(finding.severity is not Severity.ERROR for finding in self.findings)


def objects_of(files: Iterable[File]) -> list[KubeObject]:
    return [subject for file in files for document in file.documents for _, subject in document.objects]


def check_as_given(sources: Sequence[Source], base: Context, background: Iterable[KubeObject] = ()) -> Outcome:
    """Judges files as one set that is ready to apply, with no file passed over."""
    reader = FileReader(FileTree.of(sources))
    reader.files = {path: reading.as_given(source, path) for path, source in reader.tree.given.items()}
    run = _Run(reader, base, list(background), lambda _: base.settings, _quietly)
    run.judge_plain(list(reader.files))
    return run.outcome()


def check(
    tree: FileTree,
    base: Context,
    background: Iterable[KubeObject] = (),
    render: bool = False,
    settings_for: Callable[[str], CoreSettings] | None = None,
    progress: Progress = _quietly,
    parses: Parses | None = None,
) -> Outcome:
    """Judges a tree. `background` adds to every set's Context without being judged."""
    reader = FileReader(tree, parses)
    run = _Run(reader, base, list(background), settings_for or (lambda _: base.settings), progress)
    run.templates = piped.split(tree)
    jobs, owned = kustomize.render_jobs(reader, render, run.wants_every_pod)
    of_charts, templates = charts.render_jobs(reader, render, run.wants_every_pod)
    plain = [path for path in tree.given if path not in owned and path not in templates]
    for path in progress(plain, "reading"):
        reader.file(path)
    run.judge_plain(plain)
    run.judge_rendered([*jobs, *of_charts])
    return run.outcome()


class _Run:
    def __init__(
        self,
        reader: FileReader,
        base: Context,
        background: list[KubeObject],
        settings_for: Callable[[str], CoreSettings],
        progress: Progress,
    ) -> None:
        self._reader, self._tree, self._progress = reader, reader.tree, progress
        self._placer, self._texts = Placer(settings_for), Texts()
        self._judge = Judge(base, background, self._placer, self._texts)
        self._resources = base.resources
        self.wants_every_pod = self._judge.wants_plain_pods()  # by what is known besides the files
        self._skipped: list[Skip] = []
        self._rendered: Counter[str] = Counter()
        self.templates: dict[str, tuple[str, str]] = {}  # that piped output came from
        self._context_in_focus: Context | None = None
        self._drawn_in: set[str] = set()  # files outside the named folders that their kustomizations use

    def judge_plain(self, paths: list[str]) -> None:
        documents = (document for document in self._documents(paths) if not document.is_unread)
        if self._judge.wants_plain_pods(item for document in documents for item in items.of(document)):
            for path in paths:
                self._reader.again_for(path, self._may_matter)
        for objects in self._plain_sets(paths):
            self._judge_set(objects)

    def _may_matter(self, text: str) -> bool:
        has_added = self._resources.words != REGISTRY.resources.words  # the sieve knows only the features' own
        return relevance.has_pod(text) or (has_added and bool(mentions.lines_in(text, self._resources)))

    def _plain_sets(self, paths: list[str]) -> Iterator[ObjectSet]:
        tree, files = self._tree, self._reader.files
        together: list[str] = []
        for path in paths:
            if not files[path].skipped and all(document.is_unread for document in files[path].documents):
                continue
            roots = [folder for folder in tree.folders if path in tree.walked and is_under(path, folder)]
            if roots and plain_sets.is_apart(path, max(roots, key=len)):
                if tree.is_asked_for(path):
                    yield ObjectSet(self._items([path]))
            else:
                together.append(path)
        found = self._items(together)
        doubtful = [files[path] for path in together if files[path].skipped or not files[path].is_sound]
        for objects in plain_sets.split(found) if tree.folders else [ObjectSet(found)]:
            objects.allow_for(doubtful)
            yield objects

    def _documents(self, paths: Iterable[str]) -> Iterator[Document]:
        return (document for path in paths for document in self._reader.files[path].documents)

    def _items(self, paths: list[str]) -> list[Item]:
        found = [item for document in self._documents(paths) for item in items.of(document)]
        for item in found:
            if item.file in self.templates:
                template, chart = self.templates[item.file]
                item.origin = partial(origins.in_chart, item.origin, template, chart, self._reader)
                self._drawn_in |= {template, os.path.join(chart, "values.yaml")}
        return implied.expanded(found, self._texts, self._reader)

    def judge_rendered(self, jobs: list[RenderJob]) -> None:
        for job, read, obstacle in run_all(jobs, self._progress):
            objects = read(self.wants_every_pod)
            if not self.wants_every_pod and self._judge.wants_plain_pods(objects.items):
                objects = read(True)
            if obstacle and (self._tree.is_asked_for(job.root) or self._tree.focus is None):
                self._skipped.append(Skip(self._name(job.root), obstacle))
            self._rendered[f"rendered {job.noun}"] += objects.is_rendered
            if self._tree.is_in_a_named_folder(job.root):
                self._drawn_in |= job.files
            objects.items = implied.expanded(objects.items, self._texts, self._reader)
            self._judge_set(objects)

    def _judge_set(self, objects: ObjectSet) -> None:
        wanted, focus = objects.items, self._tree.focus
        if focus is not None:
            wanted = [item for item in wanted if item.may_be_told_in(focus)]
            if not wanted:
                return
        context, batch = self._judge.prepare(objects)
        if focus and any(item.file in focus for item in wanted):
            self._context_in_focus = context
        for item in self._progress(wanted, "judging"):
            self._judge.item(item, objects, context, batch)

    def _name(self, path: str) -> str:
        source = self._tree.source(path)
        return source.name if source else path

    def _is_reported(self, path: str) -> bool:
        return self._tree.is_asked_for(path) or (path in self._drawn_in and not self._tree.is_excluded(path))

    def _unjudged(self, reported: dict[str, File]) -> Iterator[Skip]:
        """Names each place with a hardware resource that no rule looked at, unless its whole file is a skip."""
        places, with_hardware = self._placer.unjudged, self._judge.files_with_hardware()
        for document in self._documents(reported):
            if lines := set(unjudged.in_document(document, self._resources)):
                places[document.file, mentions.NOT_JUDGED] |= lines
        for (path, why), lines in places.items():
            is_told = reported[path].skipped not in (None, reading.ENCRYPTED)
            if not is_told and not (why == unjudged.AS_A_LABEL and path in with_hardware):
                yield mentions.skip(reported[path].source.name, why, lines)
        yield from mentions.in_other_files(self._tree, self._resources, self._reader.files)

    def outcome(self) -> Outcome:
        files = self._reader.files
        for document in self._documents(files):
            if document.findings:
                self._judge.document(document)
        for document, holder in self._texts.faulty:
            self._judge.document(document, holder)
        self._placer.finish(files, self._is_reported)
        reported = {
            path: files[path]
            for path in (*self._tree.given, *sorted(files))
            if path in files and self._is_reported(path)
        }
        skipped = [Skip(file.source.name, file.skipped) for file in reported.values() if file.skipped]
        skipped += [*self._tree.skipped, *self._skipped, *self._placer.skipped, *self._unjudged(reported)]
        recognised = self._judge.recognised(reported) + self._rendered
        return Outcome(list(reported.values()), sorted(set(skipped)), recognised, self._context_in_focus)
