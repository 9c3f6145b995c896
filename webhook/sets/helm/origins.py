"""Leads from a line that Helm wrote to the line that a person would edit."""

import os
import re
from dataclasses import replace
from itertools import takewhile
from operator import eq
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
    """Returns the template that Helm names above each document."""
    match = _SOURCE.match(text)
    return match[1].strip() if match else None


def in_chart(in_output: Origin, template_path: str, chart: str, reader: FileReader, finding: Finding) -> Placed | None:
    """Places a finding about Helm's output on the line of the template, or of the values, that wrote it."""
    placed, template = in_output(finding), reader.text(template_path)
    if placed is None or template is None:
        return None
    output, finding = placed
    value = value_at(output.value, finding.path)
    if value == "" and finding.position is None:  # a default that is there to be set
        return None
    line, column = output.position(finding.path, finding.position)
    rendered, written = output.lines_as_written, template.lines_as_written

    same_text = _best(line, rendered, written, _lines_with_text(written, rendered[line]))
    if same_text is not None:
        return _at_line(template, same_text, column - _indent(rendered[line]), finding)

    same_key = _best(line, rendered, written, _lines_with_key(written, rendered[line]))
    values = _values_of(chart, reader)
    # A value that is wrong in itself is fixed where it is set. One that is only misused is fixed in the template.
    if values and (finding.position or finding.in_fragments or same_key is None):
        template_line = "" if same_key is None else written[same_key]
        if path := _path_in_values(values, template_line, finding.path, value):
            return values, replace(finding, path=path, other_paths=())
    if same_key is None:  # a helper or a file wrote it
        return _at_line(template, _nearest_above(rendered[:line], written), 0, finding)
    return _at_line(template, same_key, 0, finding)


def _lines_with_text(written: list[str], rendered_line: str) -> list[int]:
    return [number for number, text in enumerate(written) if text.strip() == rendered_line.strip()]


def _lines_with_key(written: list[str], rendered_line: str) -> list[int]:
    key = _key(rendered_line)
    return [number for number, text in enumerate(written) if _key(text) == key] if key else []


def _nearest_above(rendered_above: list[str], written: list[str]) -> int:
    """Finds the template's line for the last rendered line whose key the template has."""
    for rendered_line in reversed(rendered_above):
        if numbers := _lines_with_key(written, rendered_line):
            return numbers[0]
    return 0


def _path_in_values(values: Document, template_line: str, path: FieldPath, value: Any) -> FieldPath | None:
    """Finds where the values set what was rendered at `path`, trying first what the template's line names."""
    named: list[FieldPath] = [tuple(match[1].split(".")[1:]) for match in _VALUE.finditer(template_line)]
    for candidate in (*named, *_by_tail(values, path, value)):
        if _is_same(value_at(values.value, candidate), value):
            return candidate
    return None


def _values_of(chart: str, reader: FileReader) -> Document | None:
    file = reader.file(os.path.join(chart, "values.yaml"), whole=True)
    return file.first_mapping if file else None


def _by_tail(values: Document, path: FieldPath, value: Any) -> list[FieldPath]:
    """Lists the paths in the values that end as `path` does, the longest match first."""

    def shared_tail(other: FieldPath) -> int:
        return sum(takewhile(bool, map(eq, reversed(path), reversed(other))))

    paths = [(*parent, key) for parent, mapping in KubeObject(values.value).mappings for key in mapping]
    is_config = isinstance(value, str) and "\n" in value  # which may be under any key
    return sorted(paths if is_config else filter(shared_tail, paths), key=shared_tail, reverse=True)


def _is_same(written: Any, rendered: Any) -> bool:
    return written is not None and str(written).rstrip() == str(rendered).rstrip()


def _best(line: int, rendered: list[str], written: list[str], candidates: list[int]) -> int | None:
    """Picks, of alike lines in a template, the one whose neighbours are most like the rendered line's."""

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
