"""Works out what an object becomes when a manifest is applied to it, and which fields that changes."""

from collections.abc import Iterator
from typing import Any

import msgspec

from webhook.fields import FieldPath, Json, mapping_at, mappings_at, text_at
from webhook.kube.metadata import LAST_APPLIED
from webhook.yamlkit.scalars import key_text


def merged(base: Any, patch: Any) -> Any:
    """Applies a JSON merge patch, in which null removes a field and a list replaces a list."""
    if not isinstance(patch, dict):
        return patch
    result = dict(base) if isinstance(base, dict) else {}
    for key, value in patch.items():
        result[key] = merged(result.get(key), value)
    return {key: value for key, value in result.items() if value is not None}


def written_over(stored: Json, manifest: Json, by_kubectl: bool) -> Json:
    """Applies a manifest to a stored object. A field that it omits stays, unless the last manifest had it."""
    last = _last_applied(stored) if by_kubectl else _applied_on_the_server(stored) or _last_applied(stored)
    if not (last or by_kubectl):  # Helm 3 keeps its last manifest elsewhere, so any field may have been in it
        last = {key: value for key, value in stored.items() if key not in ("metadata", "status")}
    result: Json = merged(_without_dropped(stored, last, manifest), manifest)
    return result


def differences(old: Any, new: Any, path: FieldPath = ()) -> Iterator[FieldPath]:
    """Yields the fields that differ. A list is one field, and an empty value is the same as none."""
    if old is not new and all(isinstance(side, dict) or side is None for side in (old, new)):
        old, new = old or {}, new or {}
        for key in {**old, **new}:
            yield from differences(old.get(key), new.get(key), (*path, key))
    elif old != new and _plain(old) != _plain(new):
        yield path


def _plain(value: Any) -> Any:
    """Spells a value in one way, since a chart quotes what its values may hold as a number."""
    if isinstance(value, dict):
        return {key: plain for key, inner in value.items() if (plain := _plain(inner))} or None
    if isinstance(value, list):
        return list(map(_plain, value)) or None
    return None if value in (None, "") else key_text(value)


def _without_dropped(stored: Json, last: Json, manifest: Json) -> Json:
    kept: Json = {}
    for key, value in stored.items():
        if isinstance(value, dict) and mapping_at(last, key):
            inner = _without_dropped(value, last[key], mapping_at(manifest, key))
            kept |= {key: inner} if inner or key in manifest else {}
        elif key in manifest or key not in last:
            kept[key] = value
    return kept


def _last_applied(stored: Json) -> Json:
    try:
        last = mapping_at(msgspec.json.decode(text_at(stored, "metadata", "annotations", LAST_APPLIED) or "{}"))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}
    # kubectl notes empty annotations for a manifest that had none.
    metadata = {key: value for key, value in mapping_at(last, "metadata").items() if value != {}}
    return last and last | {"metadata": metadata}


def _applied_on_the_server(stored: Json) -> Json:
    """Rebuilds the shape of the last manifests from the fields that server-side apply has noted."""

    def shape(fields: Json) -> Json:
        return {key[2:]: shape(mapping_at(inner)) for key, inner in fields.items() if str(key).startswith("f:")}

    result: Json = {}
    for entry in mappings_at(stored, "metadata", "managedFields"):
        if entry.get("operation") == "Apply":
            result = merged(result, shape(mapping_at(entry, "fieldsV1")))
    return result
