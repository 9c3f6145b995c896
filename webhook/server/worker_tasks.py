"""What runs in the worker processes. It imports nothing of the HTTP server, so that they start fast and stay small."""

import pickle
from functools import lru_cache

from python_multipart.multipart import Field, File, FormParser, parse_options_header

from webhook.admission import decide
from webhook.admission import review as reviews
from webhook.admission.decide import Answer, Route
from webhook.core import limits
from webhook.core.context import Context
from webhook.core.errors import UserError
from webhook.core.settings import Settings
from webhook.engine import files, rewrite
from webhook.engine.documents import Source
from webhook.report import render
from webhook.report.model import Format, Report

BODY = "<body>"


@lru_cache(maxsize=1)
def pack(context: Context) -> bytes:
    return pickle.dumps(context)


@lru_cache(maxsize=1)
def _unpack(packed: bytes) -> Context:
    context: Context = pickle.loads(packed)  # from our own parent process
    return context


def warm_up() -> None:
    """Running this imports all that a job needs."""


def review(route: Route, body: bytes, packed_context: bytes) -> Answer:
    return decide.answer(route, reviews.parse(body), _unpack(packed_context))


def dry_run(body: bytes, content_type: str, format: Format, strict: bool, settings: Settings) -> tuple[bool, bytes]:
    """Judges only what was posted, so that the answer reveals nothing of the cluster."""
    sources = _sources(body, content_type)
    if not sources:
        raise UserError("the body holds no manifests")
    outcome = files.check(sources, Context(settings))
    report = Report(outcome.findings, dict(sources), strict)
    objects = rewrite.objects(outcome) if format is Format.JSON else None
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
