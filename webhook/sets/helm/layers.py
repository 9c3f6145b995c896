"""Weighs what shows only when a chart is rendered with one more values file, which may be one layer of several."""

import re
from dataclasses import replace

from webhook.api.findings import Finding
from webhook.fields import value_at
from webhook.sets.helm.origins import Placed
from webhook.sets.helm.values_files import ValuesFile
from webhook.sources import markers
from webhook.sources.documents import Origin
from webhook.text import quote

# What a template leaves of a value that is not set: no text at all, the start of a name, or one of Go's words for it.
_UNSET = re.compile(r"""<nil>|<no value>|%!|[-/]["']?: |: *(?:""|''|null)? *$""")


def weighed(file: ValuesFile, in_output: Origin, in_chart: Origin, finding: Finding) -> Placed | None:
    """Keeps an error only if no other layer could mend it, and nothing that rests on a value that is not set."""
    rendered, placed = in_output(finding), in_chart(finding)
    if rendered is None or placed is None:
        return None
    output, in_object = rendered
    is_structure = isinstance(value_at(output.value, in_object.path), dict | list)
    line, _ = output.position(in_object.path, in_object.position)
    document, moved = placed
    if document.file != file.path:
        if not is_structure and _UNSET.search(output.lines_as_written[line]):
            return None
        moved = replace(moved, advice=lambda: f"{finding.help} (it shows with the values of {quote(file.name)})")

    def may_be_mended(place: Placed | None) -> bool:
        if place is None or place[0].file == file.path:
            return False
        path, position = place[1].path, place[1].position
        if path:  # in the chart's own values
            return any(path in other.settings for other in file.siblings)
        return not is_structure and position is not None and markers.has_directive(position.source)

    also = (in_chart(replace(finding, path=path, other_paths=())) for path in finding.other_paths)
    is_certain = file.is_surely_values and finding.in_fragments and not any(map(may_be_mended, (placed, *also)))
    return document, moved if is_certain else moved.as_warning()
