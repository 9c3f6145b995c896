"""Says why a pod cannot be decoded."""

from collections.abc import Iterator

from pydantic import ValidationError

from webhook.api import grammar
from webhook.api.findings import Finding
from webhook.api.input_rules import POD_FIELD_TYPE
from webhook.fields import FieldPath
from webhook.text import quote

_EXPECTED = {"string_type": "text", "tuple_type": "a list"}


def undecodable(failure: ValidationError) -> Iterator[Finding]:
    seen: set[FieldPath] = set()
    for problem in failure.errors(include_url=False):
        # A quantity may be of several types, and each that fails is named after the field.
        is_amount = len(problem["loc"]) > 2 and problem["loc"][-3] in ("limits", "requests")
        path = problem["loc"][:-1] if is_amount else problem["loc"]
        if path not in seen:
            seen.add(path)
            expected = "a quantity" if is_amount else _EXPECTED.get(problem["type"], "a mapping")
            name = quote(path[-1]) if isinstance(path[-1], str) else f"an item of {quote(path[-2])}"
            given = problem["input"]
            opening = next(iter(given), "") if isinstance(given, dict) else given
            help = grammar.syntax_help(opening[:80]) if isinstance(opening, str) else None
            yield POD_FIELD_TYPE.at(path, f"{name} must be {expected}", help)
