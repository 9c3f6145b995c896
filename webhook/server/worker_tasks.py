"""Defines what runs in the worker processes."""

from typing import Any

from python_multipart.multipart import Field, File, FormParser, parse_options_header

from webhook import limits
from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.admission.decide import Answer, Route
from webhook.api.context import Context
from webhook.api.update_checks import RunningPods
from webhook.errors import UserError
from webhook.fix import rewrite
from webhook.lint import files
from webhook.report import render
from webhook.report.model import Format, Report
from webhook.server.budget import Allowance, OverLimit
from webhook.sources.documents import Source
from webhook.sources.tree import BODY, FileTree


def review(
    context: Context, allowance: Allowance, route: Route, body: bytes, running_pods: RunningPods | None = None
) -> Answer:
    parsed = reviews.parse(body)
    try:
        return allowance.spend_on(decide.answer, route, parsed, context, running_pods)
    except OverLimit:
        if decide.changes_nothing(parsed):
            return decide.allow(parsed)
        raise


def dry_run(context: Context, allowance: Allowance, *request: Any) -> tuple[bool, bytes]:
    return allowance.spend_on(_dry_run, context, *request)


def _dry_run(
    context: Context, body: bytes, content_type: str, format: Format, strict: bool, repository: bool
) -> tuple[bool, bytes]:
    sources = _sources(body, content_type)
    if not sources:
        raise UserError("the body holds no manifests")
    outcome = files.check(FileTree.of(sources, repository), context)
    report = Report.of(outcome)
    report.strict = strict
    objects = rewrite.objects(outcome.files) if format is Format.JSON else None
    return report.allowed, render.render(report, format, objects=objects).encode()


def _sources(body: bytes, content_type: str) -> list[Source]:
    media_type, options = parse_options_header(content_type)
    if media_type != b"multipart/form-data":
        return [Source(BODY, body)] if body.strip() else []
    sources: dict[str, Source] = {}
    finished = []

    def add(name: bytes | None, data: bytes | None) -> None:
        shown = (name or b"").decode(errors="replace") or BODY
        unique = f"{shown} ({len(sources) + 1})" if shown in sources else shown
        sources[unique] = Source(unique, data or b"")

    def add_field(field: Field) -> None:
        add(field.field_name, field.value)

    def add_file(file: File) -> None:
        file.file_object.seek(0)
        add(file.file_name, file.file_object.read())

    try:
        parser = FormParser(
            "multipart/form-data",
            add_field,
            add_file,
            lambda: finished.append(True),
            options.get(b"boundary"),
            config={"MAX_MEMORY_FILE_SIZE": limits.MAX_BYTES},
        )
        parser.write(body)
    except ValueError:
        finished.clear()
    if not finished:
        raise UserError("the body is not well-formed multipart/form-data")
    return list(sources.values())
