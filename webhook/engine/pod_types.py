"""Says why a pod cannot be decoded."""

from collections.abc import Iterator, Mapping
from typing import Any

import orjson
from pydantic import ValidationError

from webhook.api import grammar
from webhook.api.findings import Finding
from webhook.api.input_rules import POD_FIELD_TYPE
from webhook.fields import FieldPath, Json, value_at
from webhook.text import quote
from webhook.yamlkit.scalars import key_text

_EXPECTED = {"string_type": "text", "tuple_type": "a list"}


def _path(problem: Mapping[str, Any]) -> FieldPath:
    """A quantity may be of several types, and each that fails is named after the field."""
    path: FieldPath = problem["loc"]
    return path[:-1] if len(path) > 2 and path[-3] in ("limits", "requests") else path


def undecodable(failure: ValidationError) -> Iterator[Finding]:
    seen: set[FieldPath] = set()
    for problem in failure.errors(include_url=False):
        path = _path(problem)
        is_amount = path != problem["loc"]
        if path not in seen:
            seen.add(path)
            expected = "a quantity" if is_amount else _EXPECTED.get(problem["type"], "a mapping")
            name = quote(path[-1]) if isinstance(path[-1], str) else f"an item of {quote(path[-2])}"
            given = problem["input"]
            opening = next(iter(given), "") if isinstance(given, dict) else given
            help = grammar.syntax_help(opening[:80]) if isinstance(opening, str) else None
            yield POD_FIELD_TYPE.at(path, f"{name} must be {expected}", help)


def without(template: Json, failure: ValidationError) -> tuple[Json, bool]:
    """A copy with numbers and booleans as text and other slips removed, and whether nothing had to be removed."""
    mended: Json = orjson.loads(orjson.dumps(template))  # unlike a deep copy, it parts what aliases joined
    is_whole, changed = True, False
    slips = list({_path(each): each["type"] == "string_type" for each in failure.errors()}.items())
    for path, is_text in reversed(slips):  # so that removing an item moves none that is still to come
        holder, value = value_at(mended, path[:-1]), value_at(mended, path)
        if value is None:
            continue
        changed = True
        if isinstance(value, int | float) and is_text:
            holder[path[-1]] = key_text(value)
        else:
            del holder[path[-1]]
            is_whole = False
    return mended if changed and isinstance(mended.get("spec"), dict) else template, is_whole
