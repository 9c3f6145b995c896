"""Reads fields of raw JSON objects. One of the wrong type is absent."""

import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
FieldPath = tuple[str | int, ...]

_FIELD_NAME = re.compile(r"[A-Za-z]\w*")
_FREE_FORM_MAPS = frozenset({"data", "labels", "annotations", "limits", "requests"})


def dig(value: Any, *path: str) -> Any:
    for step in path:
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value


def value_at(value: Any, path: FieldPath) -> Any:
    """Returns the value at a path, which may go through lists too."""
    for step in path:
        if isinstance(value, list):
            value = value[step] if isinstance(step, int) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *path: str) -> str:
    for step in path:  # `dig`, written out here and below: every review calls these a dozen times
        value = value.get(step) if type(value) is dict else None
    return value if type(value) is str else ""


def mapping_at(value: Any, *path: str) -> Json:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def mappings_at(value: Any, *path: str) -> list[Json]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def walk(value: Any) -> Iterator[tuple[FieldPath, Any]]:
    """Yields all that is inside a mapping or a list, each with its path, the outermost first."""
    pending: list[tuple[FieldPath, Any]] = [((), value)]
    for path, parent in pending:
        for key, child in parent.items() if isinstance(parent, dict) else enumerate(parent):
            yield (*path, key), child
            if isinstance(child, dict | list):
                pending.append(((*path, key), child))


def path_text(path: FieldPath) -> str:
    text = ""
    for parent, step in zip((None, *path), path, strict=False):
        is_field = isinstance(step, str) and parent not in _FREE_FORM_MAPS and _FIELD_NAME.fullmatch(step)
        text += f".{step}" if is_field else f"[{step}]"
    return text.removeprefix(".")
