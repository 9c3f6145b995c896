"""Finds the keys that a chart passes over in silence: misspelt, misplaced, or of another version."""

from collections.abc import Iterator
from typing import Any

from webhook.api.findings import Finding, warning
from webhook.features.nvidia.values.keys import Key
from webhook.features.nvidia.values.reading import Values
from webhook.fields import FieldPath, dig, path_text, value_at
from webhook.text import near_miss, quote

UNKNOWN_KEY = warning(
    id="values-unknown-key",
    summary="A key in the values of an NVIDIA chart is misspelt or misplaced",
    why="These charts have no schema, so Helm installs them with the default in its place. A key that resembles none "
    "that we know is left alone, as a later version may have it.",
    fix="correct or move the key",
    in_fragments=True,
)
UNREAD = warning(
    id="values-key-unread",
    summary="A key does nothing in this version of an NVIDIA chart",
    why="Guides and older values keep keys that the chart or its operator has dropped, and a pinned chart does not "
    "know the keys of later ones. Helm says nothing of either.",
    fix="remove the key",
    in_fragments=True,
)
RULES = (UNKNOWN_KEY, UNREAD)

_SHORT_WORD = 3  # `gds`, `gfd`, `nfd` and the next such name are a letter or two apart
_MOST_HOMES = 2  # a name that more sections have, such as `env`, is likely to come to others


def findings(values: Values) -> Iterator[Finding]:
    for path, value, key, parent in values.walk():
        if key is None and "open" not in parent.flags:
            if help := _spelling(str(path[-1]), parent) or _place(path, value, parent, values):
                yield UNKNOWN_KEY.at(path, f"the chart does not read {quote(path_text(path))}", help)
        elif key and not values.is_read(key) and _is_lost(value, key, values) and (when := _when_unread(key, values)):
            help = key.instead and f"set {quote(key.instead)} in its place"
            help = "upgrade the chart, or remove the key" if values.is_ahead(key) else help
            yield UNREAD.at(path, f"{quote(path_text(path))} does nothing {when}", help)


def _when_unread(key: Key, values: Values) -> str:
    if values.is_ahead(key):
        return f"before version {key.since} of the chart, and this is {values.version}"
    if key.type == "unread":
        return "" if values.is_newer else "in this chart"
    # Without a version, only where an upgrade loses the setting.
    return f"from version {key.until} of the chart" if values.version or key.instead else ""


def _is_lost(value: Any, key: Key, values: Values) -> bool:
    is_repeated = dig(values.release.values, *key.instead.split(".")) == value
    return not is_repeated and _says_something(value, key)


def _says_something(value: Any, key: Key | None) -> bool:
    """Returns whether a value is neither empty nor the default, as most are in a copy of the chart's own values."""
    if key and key.children and isinstance(value, dict):
        is_off = value.get("enabled") is False and not key.children.get("enabled", Key()).default
        return not is_off and any(_says_something(inner, own) for _, inner, own in key.members(value))
    default = key and key.default
    return value is not None and str(value) != str(default) and bool(value or default)


def _spelling(name: str, parent: Key) -> str:
    if name.partition(".")[0] in parent.children:
        return "write it as nested keys; only `--set` parts a name at its dots"
    candidates = [
        known
        for known, key in parent.children.items()
        if key.type != "unread" and (max(len(known), len(name)) > _SHORT_WORD or sorted(known) == sorted(name.lower()))
    ]
    meant = near_miss(name, candidates)
    return f"did you mean {quote(meant)}?" if meant else ""


def _place(path: FieldPath, value: Any, parent: Key, values: Values) -> str:
    section, name, table = path[:-1], str(path[-1]), values.table
    if parent.is_copied or value in (None, "", [], {}):
        return ""
    if isinstance(value, dict) and name in (table.chart, "values") and not section:
        return "" if values.is_newer else "move its keys to the top of the values"
    homes = [home for home in table.homes.get(name, ()) if _could_be(value, table.key((*home, name)))]
    if any(value_at(values.release.values, (*home, name)) == value for home in homes):  # it may only hold an anchor
        return ""
    by_indentation = [home for home in homes if home == section[: len(home)] or home[:-1] == section]
    # Only a version that we have read shows that a key has not come to one more section.
    most_elsewhere = 0 if values.is_newer else _MOST_HOMES if values.version else 1
    likely = by_indentation or (homes if len(homes) <= most_elsewhere else [])
    if not 0 < len(likely) <= _MOST_HOMES:
        return ""
    return "it reads " + " and ".join(quote(path_text((*home, name))) for home in likely)


def _could_be(value: Any, key: Key) -> bool:
    return key.type == "any" or isinstance(value, dict) == (key.type == "mapping")
