"""Loads the table of a chart's keys: which of its versions read each, and how. The notation is in the docs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from importlib import resources
from typing import Any, NamedTuple

from webhook.fields import FieldPath, Json
from webhook.yamlkit import scalars, yamltree

_RELEASED = re.compile(r"v?(\d+)\.(\d+)\.(\d+)")  # a release candidate's chart is not its release's
_OWN, _ITEMS, _ENTRIES = ".", "[]", "*"


class Use(StrEnum):
    """Says what the templates do with a value."""

    PLAIN = "plain"  # its type must be right
    PASTED = "pasted"  # it is printed without quotes, and read as YAML again
    QUOTED = "quoted"
    TESTED = "tested"  # by `if`, for which any text is true
    TYPED = "typed"  # by `typeIs`, so that another type is passed over


class Version(NamedTuple):
    is_renumbered: bool  # a chart may start counting again
    numbers: tuple[int, ...]

    def __str__(self) -> str:
        return ".".join(map(str, self.numbers))


@dataclass(frozen=True)
class Key:
    """Describes one key. It takes its versions and conditions over from its parent."""

    type: str = "any"
    use: Use = Use.PLAIN
    choices: tuple[str, ...] = ()
    least: int | None = None
    default: Any = None  # only where a check needs it
    instead: str = ""
    flags: frozenset[str] = frozenset()
    is_copied: bool = False  # the chart passes it on whole, by itself or inside another
    since: Version | None = None
    until: Version | None = None  # the first version in which it does nothing
    fatal: Version | None = None  # before this version, a wrong type does not stop the install
    conditions: tuple[str, ...] = ()  # unless these hold, it is not rendered
    children: Mapping[str, "Key"] = field(default_factory=dict)
    inner: "Key | None" = None  # of a list's items, or the entries of a free-form mapping

    def members(self, value: Any) -> Iterator[tuple[str | int, Any, "Key | None"]]:
        """Yields what a list or mapping holds, each with its key if we know it."""
        if self.type == "list" and isinstance(value, list):
            yield from ((index, item, self.inner) for index, item in enumerate(value))
        elif self.type == "mapping" and isinstance(value, dict):
            yield from ((name, item, self.inner or self.children.get(name)) for name, item in value.items())


class Table:
    """Holds one chart's keys. Its file is read when they are first asked for, as most runs meet no such values."""

    def __init__(self, chart: str) -> None:
        self.chart = chart

    @cached_property
    def _written(self) -> Json:
        folder = resources.files(__package__) / "tables"
        text = "".join((folder / f"{name}.keys").read_text() for name in ("shapes", self.chart))
        written: Json = yamltree.plain(yamltree.compose(text).root)
        return written

    @cached_property
    def root(self) -> Key:
        return self._key(self._written["keys"], Key())

    @cached_property
    def span(self) -> tuple[Version, Version]:
        """Returns the oldest and the newest version that the table was made from."""
        oldest, newest = (self.version(self._written[end]) for end in ("oldest", "newest"))
        assert oldest and newest
        return oldest, newest

    def version(self, text: str) -> Version | None:
        if not (numbers := _numbers(text)):
            return None
        oldest, newest = (_numbers(self._written[end]) for end in ("oldest", "newest"))
        return Version(newest < oldest and numbers < oldest, numbers)

    def has_version(self, text: str) -> bool:
        version, (oldest, newest) = self.version(text), self.span
        return version is not None and oldest <= version <= newest

    def key(self, path: FieldPath) -> Key:
        key = self.root
        for name in path:
            key = key.children.get(str(name), Key())
        return key

    @cached_property
    def homes(self) -> Mapping[str, list[FieldPath]]:
        """Lists, for each name, the sections in which the chart reads it."""
        homes: dict[str, list[FieldPath]] = {}
        sections: list[tuple[FieldPath, Key]] = [((), self.root)]
        for path, section in sections:
            for name, key in section.children.items():
                if not (section.is_copied or key.until or key.type == "unread"):
                    homes.setdefault(name, []).append(path)
                    sections.append(((*path, name), key))
        return homes

    def _key(self, written: str | Json, parent: Key) -> Key:
        parts = written if isinstance(written, dict) else {_OWN: written}
        key = Key(
            type="list" if _ITEMS in parts else "mapping",
            is_copied=parent.is_copied,
            since=parent.since,
            until=parent.until,
            fatal=parent.fatal,
            conditions=parent.conditions,
        )
        for word in parts.get(_OWN, "").split():
            key = replace(key, **self._traits(word, key))
        if inner := parts.get(_ITEMS) or parts.get(_ENTRIES):
            return replace(key, inner=self._key(inner, replace(key, is_copied=True)))
        return replace(key, children={name: self._key(child, key) for name, child in parts.items() if name != _OWN})

    def _traits(self, word: str, key: Key) -> Json:
        name, _, value = word.partition("=")
        match name:
            case "since" | "until" | "fatal":
                return {name: self.version(value)}
            case "default" | "least" | "instead":
                return {name: scalars.resolve(value)}
            case "if":
                return {"conditions": (*key.conditions, value)}
            case "copied":
                return {"is_copied": True}
            case "needed" | "open" | "required":
                return {"flags": key.flags | {name}}
            case _ if name in list(Use):
                return {"use": Use(name)}
        return {"type": "text", "choices": tuple(name.split("|"))} if "|" in name else {"type": name}


def _numbers(version: str) -> tuple[int, ...]:
    released = _RELEASED.fullmatch(version)
    return tuple(map(int, released.groups())) if released else ()
