"""ConfigMaps and their kin, and the configs read from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Generic

from webhook.api.findings import Finding, Help, Rule, Severity, has_error
from webhook.api.grammar import Grammar, Model, read
from webhook.fields import FieldPath
from webhook.text import Lines, with_newlines
from webhook.yamlkit.faults import Spot
from webhook.yamlkit.indent import search


class Config(Generic[Model]):
    """One config, read as if its indentation slips were mended, so that one slip hides and causes no other finding."""

    def __init__(self, grammar: Grammar[Model], text: str, path: FieldPath, budget: search.Budget) -> None:
        self.path = path
        self._text = self._original = with_newlines(text.removeprefix("\ufeff"))
        reading = read(grammar, self._text)
        self.refused = has_error(reading.findings)  # by upstream, as it stands
        slips: list[Finding] = []
        if any(finding.damage for finding in reading.findings):
            repair = search.repair(self._text, reading, partial(read, grammar), budget)
            reading, slips, self._text = repair.reading, repair.findings(grammar.indent), "\n".join(repair.lines)
        # What upstream ignores today cannot make it fail today.
        self._only_warn = bool(slips) and not self.refused
        self.model = reading.model
        self.findings = [slip.under(path) for slip in slips] + [self._placed(each) for each in reading.findings]
        self.sound = not has_error(reading.findings)  # the model is complete enough to judge other objects by

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self._text)

    @cached_property
    def _original_lines(self) -> list[str]:
        return self._original.split("\n")

    def at(self, rule: Rule, start: int, message: str, help: Help = None, severity: Severity | None = None) -> Finding:
        line, column = self._lines.position(start)
        return self._placed(rule.at((), message, help, severity, Spot(line, column, self._lines.lines[line])))

    def _placed(self, finding: Finding) -> Finding:
        spot = finding.spot
        if spot and self._text is not self._original:
            source = self._original_lines[spot.line]
            spot = Spot(spot.line, max(0, spot.column + len(source) - len(spot.source)), source)
        placed = replace(finding, path=self.path, spot=spot)
        return placed.as_warning() if self._only_warn else placed


@dataclass(eq=False)
class ConfigMap:
    """Texts by key. One without a name is a bare config file, or a mapping inside Helm values."""

    data: Mapping[str, str]
    name: str = ""
    namespace: str = ""
    path: FieldPath | None = ("data",)  # None: the text is the whole file
    _configs: dict[tuple[str, Any], Config[Any]] = field(default_factory=dict, init=False, repr=False)
    _budget: search.Budget = field(default_factory=search.Budget, init=False, repr=False)

    @property
    def identity(self) -> tuple[str, str]:
        return "ConfigMap", f"{self.namespace}/{self.name}"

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
