"""Leads from a line that Helm wrote to the line that a person would edit."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from webhook.api.findings import Finding
from webhook.fields import FieldPath, mapping_at, value_at
from webhook.sets import items
from webhook.sets.helm.packages import VALUES
from webhook.sets.helm.tracing import Setting, Tracer
from webhook.sources.documents import Document, Origin
from webhook.sources.reading import FileReader
from webhook.text import quote
from webhook.yamlkit.faults import Position

_SOURCE = re.compile(r"(?:---\s*\n)?# Source: (\S.*)")
_CONTEXT_LINES = 12

Placed = tuple[Document, Finding]


def source_of(text: str) -> str | None:
    """Returns the template that Helm names above each document."""
    match = _SOURCE.match(text)
    return match[1].strip() if match else None


def in_chart(in_output: Origin, template_path: str, chart: str, reader: FileReader, finding: Finding) -> Placed | None:
    """Places a finding about piped output, for which we know only the chart's own values."""
    return placed(in_output, [template_path], Tracer([os.path.join(chart, VALUES)], reader), reader, finding)


def placed(
    in_output: Origin, templates: Sequence[str], values: Tracer, reader: FileReader, finding: Finding
) -> Placed | None:
    """Places a finding about Helm's output on the line of the template, or of the values, that wrote it.

    `templates` are the one that Helm names, and then the helpers that it may call.
    """
    found, template = in_output(finding), reader.text(templates[0])
    if found is None or template is None:
        return None
    output, finding = found
    value = value_at(output.value, finding.path)
    if value == "" and finding.position is None:  # a default that is there to be set
        return None
    line, column = output.position(finding.path, finding.position)
    rendered, written = output.lines_as_written, template.lines_as_written

    same_text = _best(line, rendered, written, _lines_with_text(written, rendered[line]))
    if same_text is not None:
        return _at_line(template, same_text, column - _indent(rendered[line]), finding)

    same_key = _best(line, rendered, written, _lines_with_key(written, rendered[line]))
    setting = None
    # A value that is wrong in itself is fixed where it is set. One that is only misused is fixed in the template.
    if _is_about_its_key(finding, value):
        setting = None if same_key is not None else _setting_of_key(values, output, finding.path)
    elif finding.position or finding.in_fragments or same_key is None:
        setting = values.of_value(output, finding.path, "" if same_key is None else written[same_key])
    if setting:
        return setting.document, replace(finding, path=setting.path, other_paths=())
    if same_key is not None:
        return _at_line(template, same_key, 0, finding)
    if "/" in _key(rendered[line]):  # a name that is rare enough to be told in another file
        for helper in filter(None, map(reader.text, templates[1:])):
            lines = helper.lines_as_written
            numbers = _lines_with_text(lines, rendered[line]) or _lines_with_key(lines, rendered[line])
            if (number := _best(line, rendered, lines, numbers)) is not None:
                return _at_line(helper, number, 0, finding)
    return _at_line(template, _nearest_above(rendered[:line], written), 0, finding)


def in_archive(
    in_output: Origin, chart_path: str, name: str, values: Tracer, reader: FileReader, finding: Finding
) -> Placed | None:
    """Places a finding about what a packaged dependency wrote: in our values, or else where the dependency is listed.

    Nobody can edit it there, so that is done only for an error.
    """
    found, chart = in_output(finding), reader.text(chart_path)
    if found is None or chart is None:
        return None
    output, finding = found
    value = value_at(output.value, finding.path)
    if value in ("", None) and finding.position is None:
        return None
    find = partial(_setting_of_key, values) if _is_about_its_key(finding, value) else values.of_value
    if setting := find(output, finding.path):
        return setting.document, replace(finding, path=setting.path, other_paths=())
    listed = (number for number, text in enumerate(chart.lines_as_written) if text.rstrip("\"' ").endswith(name))
    return _at_line(chart, next(listed, 0), 0, finding) if finding.is_error else None


def _is_about_its_key(finding: Finding, value: object) -> bool:
    """Tells a finding about a name from one about an amount, which has the same path."""
    quotes_key = bool(finding.path) and quote(finding.path[-1]) in finding.message
    return quotes_key and finding.position is None and quote(value) not in finding.message


def _setting_of_key(values: Tracer, output: Document, path: FieldPath) -> Setting | None:
    setting = values.of_key(output, path) or values.of_value(output, path)
    if setting is None or path[-1] not in (setting.path[-1], value_at(setting.document.value, setting.path)):
        return None
    # The values have it under a key that the output has beside it, so the template indents it too little.
    beside = mapping_at(value_at(output.value, path[:-1]))
    return None if len(setting.path) > 1 and beside.get(str(setting.path[-2]), "") is None else setting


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
