"""The functions of some features, by what they run on."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from webhook.api.checks import Check, Patcher
from webhook.api.context import Context
from webhook.api.feature import Feature
from webhook.api.findings import Finding
from webhook.api.kinds import Topic, View
from webhook.api.mistakes import Mistake
from webhook.fields import Json


class Steps:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.mutators = [mutator for feature in features for mutator in feature.mutators]
        self._checks: dict[Topic[Any], list[Check[Any]]] = defaultdict(list)
        self._patchers: dict[Topic[Any], list[Patcher[Any]]] = defaultdict(list)
        for feature in features:
            for check in feature.checks:
                self._checks[check.on].append(check)
            for patcher in feature.patchers:
                self._patchers[patcher.on].append(patcher)

    def has_checks(self, topic: Topic[Any]) -> bool:
        return topic in self._checks

    def has_patchers(self, topic: Topic[Any]) -> bool:
        return topic in self._patchers

    def check(self, topic: Topic[View], view: View, context: Context) -> list[Finding | Mistake]:
        return [stated for check in self._checks.get(topic, ()) for stated in check.run(view, context)]

    def patch(self, topic: Topic[View], view: View, context: Context) -> list[Json]:
        return [operation for patcher in self._patchers.get(topic, ()) for operation in patcher.run(view, context)]


def for_plain_pods(context: Context) -> Steps | None:
    features = context.registry.enabled(context.settings)
    wanting = [each for each in features if each.plain_pods and each.plain_pods.are_wanted(context)]
    return Steps(wanting) if wanting else None


def enabled(context: Context) -> Steps:
    return Steps(context.registry.enabled(context.settings))
