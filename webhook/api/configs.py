"""Defines configMaps and their kin, and the configs read from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Generic

from webhook.api.findings import Cause, Finding, Help, Rule, Severity, has_error
from webhook.api.grammar import Grammar, Model, read
from webhook.api.indent_errors import findings_of
from webhook.fields import FieldPath, Json, mapping_at, text_at
from webhook.kube.memo import Memo
from webhook.text import Lines, with_newlines
from webhook.yamlkit.faults import Position
from webhook.yamlkit.indent import search


class Config(Generic[Model]):
    """Holds one config, read as if its indent errors were fixed, so that none hides or causes another finding."""

    def __init__(self, grammar: Grammar[Model], text: str, path: FieldPath, budget: search.Budget) -> None:
        self.path = path
        self._text = self._original = with_newlines(text.removeprefix("\ufeff"))
        reading = read(grammar, self._text)
        self.refused = has_error(reading.findings)  # by upstream, as it stands
        indent_errors: list[Finding] = []
        if any(finding.damage for finding in reading.findings):
            repair = search.repair(self._text, reading, partial(read, grammar), budget)
            reading, indent_errors, self._text = (
                repair.reading,
                findings_of(repair, grammar.indent),
                "\n".join(repair.lines),
            )
        # What upstream ignores today cannot make it fail today.
        self.only_warns = bool(indent_errors) and not self.refused
        self.model = reading.model
        self.findings = [replace(indent_error, in_fragments=True).under(path) for indent_error in indent_errors]
        self.findings += map(self._placed, reading.findings)
        self.sound = not has_error(reading.findings)  # the model is complete enough to judge other objects by

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self._text)

    @cached_property
    def _original_lines(self) -> list[str]:
        return self._original.split("\n")

    def at(
        self,
        rule: Rule,
        start: int,
        message: str,
        help: Help = None,
        severity: Severity | None = None,
        cause: Cause = Cause.OWN,
    ) -> Finding:
        return self._placed(rule.at((), message, help, severity, self._position(start), cause=cause))

    def position_at(self, start: int) -> Position:
        return self._as_written(self._position(start))

    def _position(self, start: int) -> Position:
        line, column = self._lines.position(start)
        return Position(line, column, self._lines.lines[line])

    def _as_written(self, position: Position) -> Position:
        if self._text is self._original:
            return position
        source = self._original_lines[position.line]
        return Position(position.line, max(0, position.column + len(source) - len(position.source)), source)

    def _placed(self, finding: Finding) -> Finding:
        position = finding.position and self._as_written(finding.position)
        # A patch replaces a text whole, so what is wrong within one stays wrong.
        placed = replace(finding, path=self.path, position=position, in_fragments=finding.cause is Cause.OWN)
        return placed.as_warning() if self.only_warns else placed


@dataclass(eq=False)
class ConfigMap(Memo):
    """Holds texts by key. One without a name is a bare config file, or a mapping inside Helm values."""

    data: Mapping[str, str]
    name: str = ""
    namespace: str = ""
    path: FieldPath | None = ("data",)  # None: the text is the whole file
    _configs: dict[tuple[str, Any], Config[Any]] = field(default_factory=dict, init=False, repr=False)
    _budget: search.Budget = field(default_factory=search.Budget, init=False, repr=False)

    @classmethod
    def of(cls, raw: Json, namespace: str = "") -> "ConfigMap":
        data = {key: text or "" for key, text in mapping_at(raw, "data").items() if isinstance(text, str | None)}
        return cls(data, text_at(raw, "metadata", "name"), namespace or text_at(raw, "metadata", "namespace"))

    @classmethod
    def bare(cls, text: str) -> "ConfigMap":
        return cls({"": text}, path=None)

    def path_of(self, key: str) -> FieldPath:
        return () if self.path is None else (*self.path, key)

    def read(self, key: str, grammar: Grammar[Model]) -> Config[Model]:
        if (key, grammar.read) not in self._configs:
            self._configs[key, grammar.read] = Config(grammar, self.data[key], self.path_of(key), self._budget)
        return self._configs[key, grammar.read]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConfigMap) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash((self.namespace, self.name))

    def __reduce__(self) -> tuple[Any, ...]:
        return ConfigMap, (self.data, self.name, self.namespace, self.path)
