"""Reads the `nokia.k8s.io/cpus` annotation, decoded as Go does it: keys in any letter case, null as absent."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

from msgspec import Struct

from webhook import limits
from webhook.api import grammar
from webhook.api.findings import Cause, Finding, Help, Rule, error, warning
from webhook.fields import FieldPath
from webhook.hardware.cpu.pooler.names import CPUS_ANNOTATION
from webhook.text import Lines, closest, quote, shorten, suggest, with_newlines
from webhook.yamlkit import yamltree
from webhook.yamlkit.faults import Position
from webhook.yamlkit.positions import Locator
from webhook.yamlkit.scalars import INT64

SYNTAX = error(
    id="cpu-annotation-syntax",
    summary="The `nokia.k8s.io/cpus` annotation is not JSON",
    why="It is strict JSON even inside a YAML file: double quotes, no comments, no trailing commas.",
    fix="look for a missing or extra comma, quote or bracket here",
    in_fragments=True,
)
SHAPE = error(
    id="cpu-annotation-shape",
    summary="The `nokia.k8s.io/cpus` annotation has the wrong shape",
    why="It is an array of entries, each with `container` and `processes`. A process has `process`, `pool`, a "
    "positive integer `cpus`, and optionally `args`, an array of strings.",
    fix='write it like `[{"container": "app", "processes": [{"process": "/app", "pool": "exclusive", "cpus": 1}]}]`',
    in_fragments=True,
)
IGNORED_KEY = warning(
    id="cpu-annotation-ignored-key",
    summary="A key in the `nokia.k8s.io/cpus` annotation is ignored",
    why="Unknown keys are passed over, and of a repeated key only the last counts.",
    fix="correct or remove the key",
    in_fragments=True,
)

PATH: FieldPath = ("metadata", "annotations", CPUS_ANNOTATION)
_ENTRY_KEYS = ("container", "processes")
_PROCESS_KEYS = ("process", "pool", "cpus", "args")
_EMPTY: tuple[object, ...] = (None, "", [])
_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*+"|(NaN|-?Infinity)')
_SURROGATE = re.compile("[\ud800-\udfff]")


class Process(Struct, frozen=True):
    argv: tuple[str, ...]
    pool: str
    cpus: int
    path: FieldPath


@dataclass(slots=True)
class ContainerEntry:
    container: str
    path: FieldPath
    processes: list[Process] = field(default_factory=list)


class _Object(list[tuple[str, Any]]):
    """Holds a JSON object with its repeated keys kept."""


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


_DECODER = json.JSONDecoder(object_pairs_hook=_Object, parse_constant=_refuse_constant)


class Annotation:
    def __init__(self, text: str) -> None:
        self.findings: list[Finding] = []
        self.entries: list[ContainerEntry] = []
        self.usable = True
        self._text = with_newlines(text)
        try:
            decoded = _DECODER.decode(self._text)
        except RecursionError:
            self._report_at(grammar.LIMIT, 0, f"the annotation is past {limits.DEPTH_LIMIT}")
        except json.JSONDecodeError as failure:
            self._report_at(
                SYNTAX, failure.pos, f"the annotation is not JSON: {failure.msg.lower().removesuffix(' at')}"
            )
        except ValueError:
            offset = next((match.start() for match in _CONSTANT.finditer(self._text) if match[1]), 0)
            self._report_at(SYNTAX, offset, "the annotation holds a number that JSON does not allow")
        else:
            for index, item in enumerate(self._array(decoded, (), "the annotation")):
                if entry := self._entry(item, (index,)):
                    self.entries.append(entry)

    def at(self, rule: Rule, path: FieldPath, message: str, help: Help = None, cause: Cause = Cause.OWN) -> Finding:
        line, column = self._locator.position(path)
        return rule.at(
            PATH, message, help, position=Position(line, column, self._locator.lines.lines[line]), cause=cause
        )

    def first_entries(self) -> dict[str, ContainerEntry]:
        """Maps each container to its first entry, which is the one that runs."""
        return {entry.container: entry for entry in reversed(self.entries)} if self.usable else {}

    @cached_property
    def _locator(self) -> Locator:
        # Only a finding needs positions, and libyaml has them for nearly all JSON.
        try:
            return Locator(self._text, yamltree.compose(self._text.replace("\t", " ")).root, fold_case=True)
        except yamltree.YamlError:
            return Locator(self._text, None)

    def _report_at(self, rule: Rule, offset: int, message: str) -> None:
        lines = Lines(self._text.rstrip())
        line, column = lines.position(offset)
        self.findings.append(rule.at(PATH, message, position=Position(line, column, lines.lines[line])))
        self.usable = False

    def _wrong(self, path: FieldPath, message: str, help: Help = None) -> None:
        self.findings.append(self.at(SHAPE, path, message, help))
        self.usable = False

    def _array(self, value: Any, path: FieldPath, what: str) -> list[Any]:
        if type(value) is list:
            return value
        if value is not None:
            self._wrong(path, f"{what} must be an array, but is {_describe(value)}", "put it in `[ ]`")
        return []

    def _fields(
        self, value: Any, path: FieldPath, what: str, known: tuple[str, ...], required: int
    ) -> dict[str, Any] | None:
        if type(value) is not _Object:
            self._wrong(path, f"{what} must be an object, but is {_describe(value)}")
            return None
        fields: dict[str, Any] = {}
        unknown = []
        for key, item in value:
            name = key.lower()
            if name not in known:
                unknown.append(_clean(key))
            elif name in fields:
                self.findings.append(self.at(IGNORED_KEY, (*path, name), f"`{name}` is repeated in {what}"))
            if item is not None:
                fields[name] = item
        absent = [name for name in known[:required] if fields.get(name) in _EMPTY]
        for key in unknown:
            if meant := closest(key, absent):
                absent.remove(meant)
                self._wrong(
                    (*path, key.lower()), f"{what} has {quote(key)} but no `{meant}`", f"did you mean `{meant}`?"
                )
            else:
                message = f"the unknown key {quote(key)} in {what} is ignored"
                self.findings.append(self.at(IGNORED_KEY, (*path, key.lower()), message, suggest(key, known)))
        for name in absent:
            self._wrong((*path, name), f"{what} has no `{name}`", f"add a non-empty `{name}`")
        return fields

    def _string(self, value: Any, path: FieldPath, what: str) -> str:
        if type(value) is not str:
            if value is not None:
                self._wrong(path, f"{what} must be a string, but is {_describe(value)}", "put it in double quotes")
            return ""
        if "\0" in value:
            self._wrong(path, f"{what} holds a NUL character, which no program can be given", "remove it")
        return value if value.isascii() else _clean(value)

    def _entry(self, value: Any, path: FieldPath) -> ContainerEntry | None:
        fields = self._fields(value, path, "an entry", _ENTRY_KEYS, required=2)
        if fields is None:
            return None
        entry = ContainerEntry(self._string(fields.get("container"), (*path, "container"), "`container`"), path)
        what = f"a process of container {quote(entry.container)}"
        for index, item in enumerate(self._array(fields.get("processes"), (*path, "processes"), "`processes`")):
            if process := self._process(item, (*path, "processes", index), what):
                entry.processes.append(process)
        return entry

    def _process(self, value: Any, path: FieldPath, what: str) -> Process | None:
        fields = self._fields(value, path, what, _PROCESS_KEYS, required=3)
        if fields is None:
            return None
        cpus = fields.get("cpus", 1)
        if type(cpus) is not int or cpus <= 0 or cpus not in INT64:
            help = "count whole CPUs for an exclusive pool and thousandths for a shared one, with no quotes or point"
            self._wrong((*path, "cpus"), f"`cpus` of {what} must be a positive integer, but is {_describe(cpus)}", help)
            return None
        argv = [self._string(fields.get("process"), (*path, "process"), "`process`")]
        for index, argument in enumerate(self._array(fields.get("args"), (*path, "args"), "`args`")):
            argv.append(self._string(argument, (*path, "args", index), "an item of `args`"))
        return Process(tuple(argv), self._string(fields.get("pool"), (*path, "pool"), "`pool`"), cpus, path)


def _clean(text: str) -> str:
    """Replaces half of a surrogate pair, as Go does."""
    return _SURROGATE.sub("\ufffd", text)


def _describe(value: Any) -> str:
    if isinstance(value, list):
        return "an object" if type(value) is _Object else "an array"
    return f"`{shorten(json.dumps(value), 40)}`"
