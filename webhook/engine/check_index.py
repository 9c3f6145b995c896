"""Sorts the functions of some features by what they run on."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from webhook.api.checks import Check, Mutator, Patcher
from webhook.api.context import Context
from webhook.api.cross_object import CrossObjectFinding
from webhook.api.feature import Feature
from webhook.api.findings import Finding
from webhook.api.kinds import CheckTarget, View
from webhook.engine.registry import REGISTRY
from webhook.fields import Json


class CheckIndex:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.mutators = [mutator for feature in features for mutator in feature.all_of(Mutator)]
        self._checks: dict[CheckTarget[Any], list[Check[Any]]] = defaultdict(list)
        self._patchers: dict[CheckTarget[Any], list[Patcher[Any]]] = defaultdict(list)
        for feature in features:
            for check in feature.all_of(Check):
                self._checks[check.on].append(check)
            for patcher in feature.all_of(Patcher):
                self._patchers[patcher.on].append(patcher)

    def has_checks(self, target: CheckTarget[Any]) -> bool:
        return target in self._checks

    def has_patchers(self, target: CheckTarget[Any]) -> bool:
        return target in self._patchers

    def check(self, target: CheckTarget[View], view: View, context: Context) -> list[Finding | CrossObjectFinding]:
        results: list[Finding | CrossObjectFinding] = []
        for check in self._checks.get(target, ()):
            results += check.run(view, context)
        return results

    def patch(self, target: CheckTarget[View], view: View, context: Context) -> list[Json]:
        return [operation for patcher in self._patchers.get(target, ()) for operation in patcher.run(view, context)]


@lru_cache(maxsize=256)
def of(features: tuple[Feature, ...]) -> CheckIndex:
    return CheckIndex(features)


def enabled(context: Context) -> CheckIndex:
    return of(tuple(REGISTRY.enabled(context.settings)))
