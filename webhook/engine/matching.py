"""Finds the features whose Match a pod meets."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from webhook.api.context import Context
from webhook.api.feature import Feature
from webhook.api.match import KEYS, LIMITS, REQUESTS, Match
from webhook.engine.field_tree import FieldTree, TextTest
from webhook.engine.registry import REGISTRY
from webhook.fields import Json
from webhook.kube.metadata import is_extended_resource

_ANNOTATIONS = ("metadata", "annotations", KEYS)


class Matched(NamedTuple):
    features: tuple[Feature, ...]
    is_hardware: bool  # if not, they look at every pod


class _Matcher:
    """Matches against the enabled features. A set of them is a number, with one bit for each."""

    def __init__(self, context: Context, to_check: bool) -> None:
        features = REGISTRY.enabled(context.settings)
        self._marks = {feature: 1 << index for index, feature in enumerate(features)}
        self._by_marks: dict[int, tuple[Feature, ...]] = {}
        self.fields = FieldTree()
        for feature, mark in self._marks.items():
            for path, test in _signs(feature.match, context) if to_check or feature.mutators else ():
                self.fields.add(path, test, mark)
        self.for_any_mention = self.marks_of(feature for feature in features if feature.match.any_mention)

    def marks_of(self, features: Iterable[Feature]) -> int:
        return sum(self._marks[feature] for feature in features)

    def features(self, marks: int) -> tuple[Feature, ...]:
        if marks not in self._by_marks:
            self._by_marks[marks] = tuple(feature for feature, mark in self._marks.items() if marks & mark)
        return self._by_marks[marks]


def of(template: Json, holder: Json, context: Context, to_check: bool = True) -> Matched:
    """Matches a pod or template, with the object around it. Without `to_check`, only features that mutate count."""
    matcher = context.derived(_for_checks if to_check else _for_mutation)
    marks = matcher.fields.marks(template)
    if holder is not template:
        marks = matcher.fields.marks({"metadata": holder.get("metadata")}, marks)
    is_hardware = bool(marks) or (to_check and _mentions_hardware(holder, context))
    if is_hardware:
        marks |= matcher.for_any_mention
    if to_check:
        marks |= context.derived(_for_every_pod)
    return Matched(matcher.features(marks), is_hardware)


def wanting_every_pod(context: Context) -> list[Feature]:
    features = REGISTRY.enabled(context.settings)
    return [feature for feature in features if feature.match.every_pod and feature.match.every_pod.when(context)]


def _for_every_pod(context: Context) -> int:
    return context.derived(_for_checks).marks_of(context.derived(wanting_every_pod))


def _for_checks(context: Context) -> _Matcher:
    return _Matcher(context, to_check=True)


def _for_mutation(context: Context) -> _Matcher:
    return _Matcher(context, to_check=False)


def _signs(match: Match, context: Context) -> Iterator[tuple[tuple[str, ...], TextTest | None]]:
    """Yields each place where a pod can match, with the test of what is written there."""
    families = (*match.resources, *match.added_resources(context.settings))
    for side in (LIMITS, REQUESTS):
        if words := {word for family in families for word in family.words}:
            yield side, _starting_with(words, re.IGNORECASE)
        if match.any_extended_resource:
            yield side, lambda name: is_extended_resource(name.lower())
    if starts := {start for annotation in match.annotations for start in annotation.starts}:
        yield _ANNOTATIONS, _starting_with(starts)
    for field in match.fields:
        yield field.path, field.pattern.match if field.pattern else None


def _starting_with(starts: Iterable[str], flags: int = 0) -> TextTest:
    return re.compile("|".join(map(re.escape, starts)), flags).match


def _mentions_hardware(value: Json, context: Context) -> bool:
    try:
        text = msgspec.json.encode(value).lower()
    except (RecursionError, UnicodeError):  # nested too deeply, or with a lone surrogate
        return True
    return any(map(text.__contains__, context.derived(_words)))


def _words(context: Context) -> list[bytes]:
    return [word.encode() for word in {*context.resources.words, *REGISTRY.pod_words}]
