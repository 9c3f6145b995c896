"""Defines rules, and the findings that they report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import NamedTuple

from webhook.fields import FieldPath
from webhook.yamlkit.faults import Damage, Position

# Help that takes a search is a function, so that only findings that are shown pay for it. None: the rule's own fix.
Help = str | Callable[[], str | None] | None


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    AUDIT = "audit"


class Cause(Enum):
    """Says where a mistake lies. In a cluster objects arrive one at a time, so this decides what may be refused."""

    OWN = auto()  # in the object itself
    DISAGREEMENT = auto()  # between objects, so the next write may settle it
    UNUSABLE = auto()  # a config that is in use cannot be read, or does not fit the hardware


class Replacement(NamedTuple):
    """Replaces part of one line of the text that the finding's position is in, counted from 0."""

    line: int
    column: int
    old: str
    new: str


@dataclass(slots=True)
class Finding:
    rule: str
    severity: Severity
    message: str  # free of line numbers, so that an update's findings can be compared with the old object's
    advice: Help
    usual_fix: str
    path: FieldPath = ()
    position: Position | None = None
    damage: Damage | None = None
    cause: Cause = Cause.OWN
    in_fragments: bool = False  # it rests on what is written, so no other half of a merge can undo it
    missing: str = ""  # the name of an object whose absence it rests on
    other_paths: Sequence[FieldPath] = ()  # more fields that it is about
    edits: Sequence[Replacement] = ()  # only those that are sure to keep what was meant

    @property
    def help(self) -> str:
        return (self.advice() if callable(self.advice) else self.advice) or self.usual_fix

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def under(self, prefix: FieldPath) -> "Finding":
        return self.moved(lambda path: prefix + path) if prefix else self

    def moved(self, to: Callable[[FieldPath], FieldPath]) -> "Finding":
        return replace(self, path=to(self.path), other_paths=list(map(to, self.other_paths)))

    def as_warning(self) -> "Finding":
        return replace(self, severity=Severity.WARNING) if self.severity is Severity.ERROR else self


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    severity: Severity
    summary: str
    why: str
    fix: str
    explains: tuple["Rule", ...] = ()  # these say nothing about a field for which this rule gives the reason
    in_fragments: bool = False  # its findings rest on what is written, never on what is left out
    is_about_whole_pod: bool = False  # so a rule that `explains` it does that from any field
    is_about_name: bool = False  # of a resource, so it holds whatever the amount is

    def at(
        self,
        path: FieldPath,
        message: str,
        help: Help = None,
        severity: Severity | None = None,
        position: Position | None = None,
        damage: Damage | None = None,
        cause: Cause = Cause.OWN,
    ) -> Finding:
        return Finding(
            self.id,
            severity or self.severity,
            message,
            help,
            self.fix,
            path,
            position,
            damage,
            cause,
            self.in_fragments,
        )


def error(
    *, id: str, summary: str, why: str, fix: str, explains: tuple[Rule, ...] = (), in_fragments: bool = False
) -> Rule:
    return Rule(id, Severity.ERROR, summary, why, fix, explains, in_fragments)


def warning(
    *, id: str, summary: str, why: str, fix: str, explains: tuple[Rule, ...] = (), in_fragments: bool = False
) -> Rule:
    return Rule(id, Severity.WARNING, summary, why, fix, explains, in_fragments)


def about_name(rule: Rule) -> Rule:
    return replace(rule, is_about_name=True)


def error_if(certain: bool) -> Severity:
    return Severity.ERROR if certain else Severity.WARNING


def has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.is_error for finding in findings)
