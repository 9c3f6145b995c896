"""Judges a set of files as one, and places each finding on the user's line."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from webhook.api.context import Context
from webhook.api.findings import Finding, Severity
from webhook.engine import exemptions, judge, modes
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.fields import FieldPath, Json, path_text
from webhook.load import block_scalar_repair, contexts, documents, fixes
from webhook.load.documents import Document, Source
from webhook.load.located import Edit, Located

Progress = Callable[[Sequence[Any], str], Iterable[Any]]


@dataclass
class JudgedDocument:
    document: Document
    patches: list[tuple[FieldPath, list[Json]]] = field(default_factory=list)


@dataclass
class JudgedFile:
    source: Source
    documents: list[JudgedDocument]
    findings: list[Located] = field(default_factory=list)

    @property
    def edits(self) -> list[Edit]:
        return [edit for finding in self.findings for edit in finding.edits]


@dataclass
class Outcome:
    files: list[JudgedFile]

    @property
    def findings(self) -> list[Located]:
        return [finding for file in self.files for finding in file.findings]

    @property
    def allowed(self) -> bool:
        return all(finding.severity is not Severity.ERROR for finding in self.findings)


def load(source: Source) -> JudgedFile:
    return JudgedFile(
        source, [JudgedDocument(block_scalar_repair.mended(document)) for document in documents.read(source)]
    )


def objects_of(files: Iterable[JudgedFile]) -> list[KubeObject]:
    return [subject for file in files for each in file.documents for _, subject in each.document.objects]


def check(
    sources: Sequence[Source],
    base: Context,
    background: Iterable[KubeObject] = (),
    progress: Progress = lambda items, _: items,
) -> Outcome:
    """`background` adds to the Context without being judged."""
    files = [load(source) for source in progress(sources, "reading")]
    objects = objects_of(files)
    context = contexts.laid_over(base, [*background, *objects])
    batch = Batch({each.identity for each in objects}, complete=True)
    work = [(file, each) for file in files for each in file.documents]
    for file, each in progress(work, "judging"):
        _judge(file, each, context, batch)
    for file in files:
        file.findings.sort(key=lambda finding: (finding.line or 0, finding.column or 0))
    return Outcome(files)


def _judge(file: JudgedFile, judged: JudgedDocument, context: Context, batch: Batch) -> None:
    document = judged.document
    owner = document.objects[0][1] if len(document.objects) == 1 else None
    namespace = owner.namespace if owner else ""
    found: list[tuple[Finding, FieldPath, KubeObject | None]] = []
    if document.findings and not exemptions.is_exempt_namespace(namespace, context):
        found += ((each, (), owner) for each in modes.apply(document.findings, context.settings, namespace, ()))
    for prefix, subject in document.objects:
        verdict = judge.judge(subject, context, batch)
        if patch := verdict.preview + verdict.patch:
            judged.patches.append((prefix, patch))
        found += ((each, prefix, subject) for each in verdict.findings)
    if found:
        edits = fixes.edits(document, [(prefix + each.path, each) for each, prefix, _ in found])
        is_mended = any(edits)
        for (finding, prefix, about), own in zip(found, edits, strict=True):
            located = _locate(finding, file.source.name, document, prefix, about)
            located.edits, located.fixable = own, bool(finding.edits) and is_mended
            file.findings.append(located)


def _locate(finding: Finding, file: str, document: Document, prefix: FieldPath, subject: KubeObject | None) -> Located:
    path = prefix + finding.path
    line, column = document.position(path, finding.spot)
    written = document.lines_as_written[line] if line < len(document.lines_as_written) else ""
    if document.original is not None and path:
        column = max(0, column + len(written) - len(document.locator.lines.lines[line]))
    place = file, document.first_line + line + 1, column + 1
    label = subject.label if subject else None
    located = Located(
        finding.rule, finding.severity, finding.message, finding.help, *place, label, path_text(finding.path)
    )
    located.end_in(written)
    return located
