"""Reads a release's values as the version of its chart does."""

from collections.abc import Iterator
from typing import Any

from webhook.api.implied import Release
from webhook.features.nvidia.values.keys import Key, Table, Use, Version
from webhook.fields import FieldPath, Json, value_at
from webhook.text import near_miss
from webhook.yamlkit import yamltree
from webhook.yamlkit.yamltree import YamlError

BROKEN = object()  # what is left of a value that breaks the YAML around it
_ABSENT = object()
_FOR_ANY_CHART = ("enabled", "global")  # a chart that depends on this one uses them


class Values:
    def __init__(self, release: Release, table: Table) -> None:
        self.release, self.table = release, table
        self.version = table.version(release.version)
        oldest, newest = table.span
        self.is_older = self.version is not None and self.version < oldest
        # A patch release is taken to read what its predecessor read.
        self.is_newer = self.version is not None and _minor(self.version) > _minor(newest)

    @property
    def are_the_charts(self) -> bool:
        """Returns whether the table is about these values. Another program's may have a few of the same sections."""
        if self.release.is_lookalike or self.is_older:
            return False
        known = [*self.table.root.children, *_FOR_ANY_CHART]
        foreign = sum(not near_miss(name, known) for name in self.release.values)
        return self.release.is_whole or bool(self.version) or 2 * foreign < len(self.release.values)

    def is_ahead(self, key: Key) -> bool:
        """Returns whether only later versions of the chart read a key."""
        return bool(self.version and key.since and self.version < key.since)

    def is_read(self, key: Key) -> bool:
        """Returns whether the chart surely reads a key. An unknown version is taken to be a recent one."""
        is_gone = key.until and not (self.version and self.version < key.until)
        return not (is_gone or self.is_ahead(key) or key.type == "unread")

    def walk(self) -> Iterator[tuple[FieldPath, Any, Key | None, Key]]:
        """Yields each value with its key, if we know one, and its parent's. It enters only what the chart reads."""
        pending: list[tuple[FieldPath, Any, Key]] = [((), self.release.values, self.table.root)]
        for path, holder, parent in pending:
            for name, value, key in parent.members(holder):
                if path or name not in _FOR_ANY_CHART:
                    yield (*path, name), value, key, parent
                if key and self.is_read(key):
                    pending.append(((*path, name), value, key))

    def holds(self, condition: str) -> bool:
        """Tests `key`, `!key` or `key=text` as the templates would, or several of them parted by `|`."""
        return any(map(self._holds, condition.split("|")))

    def is_settled(self, condition: str) -> bool:
        """Returns whether no file that we lack could give the condition's keys their values."""
        return self.release.is_whole or all(self._written(path) is not _ABSENT for path in paths_in(condition))

    def _holds(self, term: str) -> bool:
        [path], (_, is_compared, text) = paths_in(term), term.partition("=")
        key, value = self.table.key(path), self._written(path)
        if value is _ABSENT or self.is_ahead(key):
            value = key.default
        return bool(value == text if is_compared else value) != term.startswith("!")

    def _written(self, path: FieldPath) -> Any:
        holder = value_at(self.release.values, path[:-1])
        return holder.get(path[-1], _ABSENT) if isinstance(holder, dict) else _ABSENT

    def passed_on(self) -> Json:
        """Returns the values without those that the chart is too old for, and with `"false"` as it is pasted."""

        def of(value: Any, key: Key | None) -> Any:
            if key and key.children and isinstance(value, dict):
                members = key.members(value)
                return {name: of(inner, own) for name, inner, own in members if not (own and self.is_ahead(own))}
            is_switch = key and (key.use, key.type) == (Use.PASTED, "bool") and isinstance(value, str)
            return switch if is_switch and isinstance(switch := pasted(value), bool) else value

        result: Json = self.release.values if self.is_older else of(self.release.values, self.table.root)
        return result


def paths_in(condition: str) -> list[FieldPath]:
    return [tuple(term.removeprefix("!").partition("=")[0].split(".")) for term in condition.split("|")]


def pasted(text: str) -> Any:
    """Returns what a text becomes when a template prints it after a key, without quotes."""
    try:
        read = yamltree.plain(yamltree.compose(f"outer:\n  key: {text}\n  next: 0").root)
    except YamlError:
        return BROKEN
    value = value_at(read, ("outer", "key"))
    return value if read == {"outer": {"key": value, "next": 0}} else BROKEN


def _minor(version: Version) -> Version:
    return version._replace(numbers=version.numbers[:2])
