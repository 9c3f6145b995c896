"""Resolves unquoted scalars as go-yaml v2 does. kubectl, mig-parted and the device plugin all read YAML with it."""

import math
import re

Value = str | int | float | bool | None


def _spellings(*words: str) -> list[str]:
    return [spell(word) for word in words for spell in (str.lower, str.title, str.upper)]


_WORDS: dict[str, Value] = {
    **dict.fromkeys(_spellings("y", "yes", "on", "true"), True),
    **dict.fromkeys(_spellings("n", "no", "off", "false"), False),
    **dict.fromkeys(_spellings("", "~", "null"), None),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
    **dict.fromkeys(_spellings(".inf", "+.inf"), math.inf),
    **dict.fromkeys(_spellings("-.inf"), -math.inf),
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(
    r"([-+]?)(?:(0[xX][0-9a-fA-F]{1,64}|0[bB][01]{1,64}|0[oO][0-7]{1,64}|[1-9][0-9]{0,19})|(0[0-7]{0,64}))"
)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
INT64 = range(-(2**63), 2**63)


def go_integer(text: str) -> int | None:
    """Reads an integer literal in any of Go's bases."""
    match = _INTEGER.fullmatch(text.replace("_", ""))
    if not match:
        return None
    return int(match[1] + match[2], 0) if match[2] else int(match[1] + match[3], 8)


def resolve(text: str) -> Value:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS:
        return text
    if (integer := go_integer(text)) is not None:
        return integer if integer in INT64 else float(integer)
    digits = text.replace("_", "")
    if not _FLOAT.fullmatch(digits) or math.isinf(number := float(digits)):
        return text
    # Upstream goes through JSON, which writes 2.0 as 2.
    return int(number) if number.is_integer() and int(number) in INT64 else number


def key_text(value: Value) -> str:
    """Returns a mapping key after its trip through JSON: `on` becomes `true`, and `010` becomes `8`."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "null" if value is None else str(value)
