"""Compares a manifest with an object of a snapshot, in which some values are left out."""

import re
from typing import Any

from webhook.cluster.recorded import LEFT_OUT
from webhook.fields import FieldPath
from webhook.kube.merging import differences

# The snapshot puts a space between the mark and what it keeps, and a number after that of a volume's handle.
_MARK = re.compile(rf"^{re.escape(LEFT_OUT)} [0-9]+$| ?{re.escape(LEFT_OUT)} ?")


def may_be(stored: Any, given: Any) -> bool:
    """Says whether a stored value may have been the given one, before parts of it were left out."""
    if isinstance(stored, str) and LEFT_OUT in stored:
        return given not in (None, "", [], {}) and _has_in_order(str(given), _MARK.split(stored))
    if isinstance(stored, dict) and isinstance(given, dict):
        return all(may_be(stored.get(key), given.get(key)) for key in stored | given)
    if isinstance(stored, list) and isinstance(given, list):
        return len(stored) == len(given) and all(map(may_be, stored, given))
    return not any(True for _ in differences(stored, given))


def _has_in_order(text: str, parts: list[str]) -> bool:
    start = 0
    for part in parts:
        if (found := text.find(part, start)) < 0:
            return False
        start = found + len(part)
    return True


def with_value(raw: Any, path: FieldPath, value: Any) -> Any:
    return raw | {path[0]: with_value(raw.get(path[0]), path[1:], value)} if path else value
