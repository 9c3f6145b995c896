"""Copies an object by an allow-list, and marks the place of each value that the list does not name."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from webhook.cluster.recorded import LEFT_OUT
from webhook.fields import Json

OTHERS = "*"  # in a rule for a mapping: each field that it does not name
DROPPED = object()  # a rule gives this for a field that goes without a mark


@dataclass
class Cut:
    """Holds what has been left out of one object, so that a message which repeats it can be found."""

    texts: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)  # their names


# A mapping names the rules of an object's fields, or of those of each item in a list.
Rule: TypeAlias = "Mapping[str, Rule] | Callable[[Any, Cut], Any]"
Fields: TypeAlias = dict[str, Rule]


def apply(rule: Rule, value: Any, cut: Cut) -> Any:
    if callable(rule):
        return rule(value, cut)
    if type(value) is list:
        return [apply(rule, item, cut) for item in value]
    if type(value) is not dict:
        return leave_out(value, cut)
    others, result = rule.get(OTHERS, keep_if_number), {}
    for key, inner in value.items():
        own = rule.get(key, others)
        if (trimmed := inner if own is keep else apply(own, inner, cut)) is not DROPPED:
            result[key] = trimmed
    return result


def keep(value: Any, _: Cut) -> Any:
    return value


def drop(_: Any, _cut: Cut) -> Any:
    return DROPPED


def leave_out(value: Any, cut: Cut) -> Any:
    if value is None or type(value) is bool or value in ("", [], {}):
        return value
    cut.texts.update(_texts_in(value))
    return LEFT_OUT


def keep_if_number(value: Any, cut: Cut) -> Any:
    """Keeps a count or a time-out, which is all that a number is in a kind that we know."""
    return value if type(value) in (int, float) else leave_out(value, cut)


def drop_unless_number(value: Any, _: Cut) -> Any:
    return value if type(value) in (int, float, bool) else DROPPED


def kept(names: str) -> Fields:
    """Builds the rule that keeps these fields whole."""
    return dict.fromkeys(names.split(), keep)


def anywhere(rules: Mapping[str, Rule]) -> Rule:
    """Builds the rule for a kind in which a field's name means the same at any depth."""

    def descend(value: Any, cut: Cut) -> Any:
        return apply(at_each_depth, value, cut) if type(value) in (dict, list) else keep_if_number(value, cut)

    at_each_depth: Json = {**rules, OTHERS: descend}
    return at_each_depth


def _texts_in(value: Any) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif type(value) in (dict, list):
        for inner in value.values() if type(value) is dict else value:
            yield from _texts_in(inner)
