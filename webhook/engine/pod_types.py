"""Says why a pod cannot be decoded."""

from collections.abc import Iterator

import msgspec

from webhook.api import grammar
from webhook.api.findings import Finding
from webhook.api.input_rules import POD_FIELD_TYPE
from webhook.fields import Json, value_at
from webhook.kube.decoding import TEXT, DecodeError
from webhook.text import quote
from webhook.yamlkit.scalars import key_text


def undecodable(failure: DecodeError) -> Iterator[Finding]:
    for path, expected, given in failure.wrong_types:
        name = quote(path[-1]) if isinstance(path[-1], str) else f"an item of {quote(path[-2])}"
        opening = next(iter(given), "") if isinstance(given, dict) else given
        help = grammar.syntax_help(opening[:80]) if isinstance(opening, str) else None
        yield POD_FIELD_TYPE.at(path, f"{name} must be {expected}", help)


def without(template: Json, failure: DecodeError) -> tuple[Json, bool]:
    """Returns a copy with numbers and booleans as text and other wrong types removed, and whether none was removed."""
    fixed: Json = msgspec.to_builtins(template)  # unlike a deep copy, it parts what aliases joined
    is_whole, changed = True, False
    for path, expected, _ in reversed(failure.wrong_types):  # so that removing an item moves none that is still to come
        holder, value = value_at(fixed, path[:-1]), value_at(fixed, path)
        if value is None:
            continue
        changed = True
        if isinstance(value, int | float) and expected == TEXT:
            holder[path[-1]] = key_text(value)
        else:
            del holder[path[-1]]
            is_whole = False
    return fixed if changed and isinstance(fixed.get("spec"), dict) else template, is_whole
