"""Describes a mistake that lies between several objects. A check reports it once, and the engine picks whom to tell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from webhook.api.findings import Cause, Finding, Help, Rule, Severity
from webhook.api.kinds import Kind, ObjectId
from webhook.fields import FieldPath
from webhook.yamlkit.faults import Position


class ObjectField(NamedTuple):
    """Names a field of one object, whose change would fix the mistake."""

    kind: Kind[Any]
    namespace: str
    name: str
    path: FieldPath
    position: Position | None = None
    may_refuse: bool = True


class AlikeObjectsField(NamedTuple):
    """Names the same field of several alike objects without a namespace, each of which has the mistake."""

    kind: Kind[Any]
    names: Sequence[str]
    path: FieldPath


@dataclass(frozen=True, kw_only=True)
class CrossObjectFinding:
    rule: Rule
    places: Sequence[ObjectField | AlikeObjectsField]  # the best place to fix it comes first
    message: str | Callable[[Sequence[str]], str]  # a function is given the names of the group that are told here
    help: Help = None
    certain: bool = True
    cause: Cause = Cause.DISAGREEMENT
    # It only repeats what these objects are told about themselves. If one is, `hidden` is told in its place.
    repeats: Sequence[ObjectId] = ()
    hidden: Sequence["CrossObjectFinding"] = ()

    def told_at(self, place: ObjectField | AlikeObjectsField, names: Sequence[str] = ()) -> Finding:
        message = self.message(names) if callable(self.message) else self.message
        position, may_refuse = (place.position, place.may_refuse) if isinstance(place, ObjectField) else (None, True)
        severity = self.rule.severity if self.certain and may_refuse else Severity.WARNING
        return self.rule.at(place.path, message, self.help, severity, position, cause=self.cause)
