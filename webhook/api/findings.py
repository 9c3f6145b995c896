"""Rules, and the findings that they report."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

Json = dict[str, Any]
Path = tuple[str | int, ...]
# Help that takes a search is a function, so that only findings that are shown pay for it. None: the rule's own fix.
Help = str | Callable[[], str | None] | None

_FIELD_NAME = re.compile(r"[A-Za-z]\w*")
_FREE_FORM_MAPS = frozenset({"data", "labels", "annotations", "limits", "requests"})


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    AUDIT = "audit"


class Damage(Enum):
    """How a finding might follow from bad indentation, which is what steers the search for the slipped line."""

    SYNTAX = auto()
    MISPLACED = auto()  # the line and everything under it is not where the grammar expects it
    INCOMPLETE = auto()


class Spot(NamedTuple):
    """A place in an embedded text, counted from 0."""

    line: int
    column: int
    source: str


@dataclass(slots=True)
class Finding:
    rule: str
    severity: Severity
    message: str  # free of line numbers, so that an update's findings can be compared with the old object's
    advice: Help
    path: Path = ()
    spot: Spot | None = None
    damage: Damage | None = None
    reindent: Mapping[int, int] = field(default_factory=dict)  # embedded line to its right indentation

    @property
    def help(self) -> str:
        return (self.advice() if callable(self.advice) else self.advice) or REGISTRY[self.rule].fix

    def under(self, prefix: Path) -> "Finding":
        return replace(self, path=prefix + self.path) if prefix else self

    def as_warning(self) -> "Finding":
        return replace(self, severity=Severity.WARNING) if self.severity is Severity.ERROR else self


@dataclass(slots=True)
class Located:
    """A finding in a user's file: one item of the JSON report. Lines and columns start at 1."""

    rule: str
    severity: Severity
    message: str
    help: str
    file: str
    line: int | None
    column: int | None
    object: str | None
    path: str
    fixable: bool = False


REGISTRY: dict[str, "Rule"] = {}


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    severity: Severity
    summary: str
    explanation: str
    fix: str

    def __post_init__(self) -> None:
        if REGISTRY.setdefault(self.id, self) is not self:
            raise ValueError(f"two rules are named {self.id}")

    def at(
        self,
        path: Path,
        message: str,
        help: Help = None,
        severity: Severity | None = None,
        spot: Spot | None = None,
        damage: Damage | None = None,
    ) -> Finding:
        return Finding(self.id, severity or self.severity, message, help, path, spot, damage)


def error(id: str, summary: str, explanation: str, fix: str) -> Rule:
    return Rule(id, Severity.ERROR, summary, explanation, fix)


def warning(id: str, summary: str, explanation: str, fix: str) -> Rule:
    return Rule(id, Severity.WARNING, summary, explanation, fix)


def error_if(certain: bool) -> Severity:
    return Severity.ERROR if certain else Severity.WARNING


def has_error(findings: Iterable[Finding | Located]) -> bool:
    return any(finding.severity is Severity.ERROR for finding in findings)


def path_text(path: Path) -> str:
    text = ""
    for parent, step in zip((None, *path), path, strict=False):
        is_field = isinstance(step, str) and parent not in _FREE_FORM_MAPS and _FIELD_NAME.fullmatch(step)
        text += f".{step}" if is_field else f"[{step}]"
    return text.removeprefix(".")
