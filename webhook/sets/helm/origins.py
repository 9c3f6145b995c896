"""From a line that Helm wrote to the line that a person would edit."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from webhook.api.findings import Finding
from webhook.engine.objects import KubeObject
from webhook.fields import FieldPath, value_at
from webhook.sets import items
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader
from webhook.yamlkit.faults import Position

_SOURCE = re.compile(r"(?:---\s*\n)?# Source: (\S.*)")
_VALUE = re.compile(r"\.Values((?:\.\w+)+)")
_CONTEXT_LINES = 12

Placed = tuple[Document, Finding]


def source_of(text: str) -> str | None:
    """The template that Helm names above each document."""
    match = _SOURCE.match(text)
    return match[1].strip() if match else None


def in_chart(in_output: Origin, template_path: str, chart: str, reader: FileReader, finding: Finding) -> Placed | None:
    placed, template = in_output(finding), reader.text(template_path)
    if placed is None or template is None:
        return None
    output, finding = placed
    value = value_at(output.value, finding.path)
    if value == "" and finding.position is None:  # a default that is there to be set
        return None
    line, column = output.position(finding.path, finding.position)
    rendered, written = output.lines_as_written, template.lines_as_written
    literal = _best(
        line, rendered, written, [n for n, text in enumerate(written) if text.strip() == rendered[line].strip()]
    )
    if literal is not None:
        return _at_line(template, literal, column - _indent(rendered[line]), finding)

    key = _key(rendered[line])
    keyed = _best(line, rendered, written, [n for n, text in enumerate(written) if key and _key(text) == key])
    values = _values_of(chart, reader)
    # A value that is wrong in itself is mended where it is set. One that is only misused is mended in the template.
    if values and (finding.position or finding.in_fragments or keyed is None):
        named = (
            [tuple(match[1].split(".")[1:]) for match in _VALUE.finditer(written[keyed])] if keyed is not None else []
        )
        candidates = (*named, *_by_tail(values, finding.path, value))
        if path := next((each for each in candidates if _is_same(value_at(values.value, each), value)), None):
            return values, replace(finding, path=path, other_paths=())
    if keyed is None:  # a helper or a file wrote it, so the nearest line above that the template has
        above = (
            n
            for earlier in reversed(rendered[:line])
            for n, text in enumerate(written)
            if _key(earlier) and _key(text) == _key(earlier)
        )
        keyed = next(above, 0)
    return _at_line(template, keyed, 0, finding)


def _values_of(chart: str, reader: FileReader) -> Document | None:
    file = reader.file(os.path.join(chart, "values.yaml"), whole=True)
    return next((each for each in file.documents if isinstance(each.value, dict)), None) if file else None


def _by_tail(values: Document, path: FieldPath, value: Any) -> Iterator[FieldPath]:
    """Paths in the values that end as `path` does, the longest match first. A whole config may be under any key."""

    def shared_tail(other: FieldPath) -> int:
        return next(
            (n for n, (a, b) in enumerate(zip(path[::-1], other[::-1], strict=False)) if a != b),
            min(len(path), len(other)),
        )

    found = [(*at, key) for at, holder in KubeObject(values.value).mappings for key in holder]
    is_text = isinstance(value, str) and "\n" in value
    return iter(sorted((each for each in found if is_text or shared_tail(each)), key=shared_tail, reverse=True))


def _is_same(written: Any, rendered: Any) -> bool:
    return written is not None and str(written).rstrip() == str(rendered).rstrip()


def _best(line: int, rendered: list[str], written: list[str], candidates: list[int]) -> int | None:
    """Of alike lines in a template, the one whose neighbours are most like the rendered line's."""

    def neighbours(lines: list[str], number: int) -> list[str]:
        return [text.strip() for text in reversed(lines[max(0, number - _CONTEXT_LINES) : number])]

    wanted = neighbours(rendered, line)

    def likeness(number: int) -> float:
        near = neighbours(written, number)
        return sum(1 / (1 + abs(place - near.index(text))) for place, text in enumerate(wanted) if text in near)

    return max(candidates, key=likeness, default=None)


def _at_line(template: Document, line: int, offset: int, finding: Finding) -> Placed:
    source = template.lines_as_written[line]
    return template, replace(
        items.without_text(finding, ()), position=Position(line, _indent(source) + max(0, offset), source)
    )


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _key(line: str) -> str:
    key, colon, _ = line.strip().removeprefix("- ").partition(":")
    return key.strip("\"'") if colon else ""
