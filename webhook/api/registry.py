"""The features, taken together."""

from collections.abc import Iterator, Sequence
from typing import Any

from webhook.api.feature import Feature
from webhook.api.findings import Rule
from webhook.api.formats import Formats
from webhook.api.kinds import Kind
from webhook.api.match import OWN_PREFIX, AnnotationUse, Families, first_word, shortest
from webhook.api.settings import CoreSettings
from webhook.api.watches import Watch


class Registry:
    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        self.rules = _by_id([rule for feature in features for rule in rules_of(feature)])
        self.formats = Formats(each for feature in features for each in feature.formats)
        self.workload_crds = [each for feature in features for each in feature.workload_crds]
        self.assistants = [each for feature in features for each in feature.assistants]
        self.charts = [each for feature in features for each in feature.charts]
        self.derivers = [each for feature in features for each in feature.derivers]
        self.supplies = [each for feature in features for each in feature.supplies]
        self.unlisted_offers = [each for feature in features for each in feature.unlisted_offers]
        self.operators = [each for feature in features for each in feature.operators]
        self.summaries = [each for feature in features for each in feature.summaries]
        self.summaries += [each.most for each in self.supplies] + [each.names for each in self.unlisted_offers]
        self.injected_env = [each for feature in features for each in feature.injected_env]

        self.kinds = {(kind.group, kind.name): kind for feature in features for kind in _kinds_of(feature)}
        checked = {check.on for feature in features for check in feature.checks}
        self.judged_kinds = [kind for kind in self.kinds.values() if kind in checked or kind.template is not None]
        self.config_kinds = {kind.name: kind for kind in self.judged_kinds if kind.template is None}

        self.resources = Families(each for feature in features for each in feature.resources)
        self.mutated_resources = Families(
            each for feature in features if feature.mutators for each in feature.resources
        )
        self.annotations = [each for feature in features for each in feature.annotations]
        self.switches = [each.name for each in self.annotations if each.is_switch]
        self.authors_annotations = [each.name for each in self.annotations if each.use is not AnnotationUse.NOTE]
        self.foreign_annotations = [each.name for each in self.annotations if not each.name.startswith(OWN_PREFIX)]
        self.annotation_starts = shortest({OWN_PREFIX, *map(first_word, self.foreign_annotations)})
        more_words = (word.lower() for feature in features for word in feature.pod_words)
        self.pod_words = {*self.resources.words, *self.annotation_starts, *more_words}

    def resources_with(self, settings: CoreSettings) -> Families:
        added = (each for feature in self.features for each in feature.added_resources(settings))
        return Families([*self.resources.all, *added])

    def enabled(self, settings: CoreSettings) -> list[Feature]:
        return [feature for feature in self.features if feature.is_enabled(settings)]

    def watches(self, settings: CoreSettings) -> list[Watch]:
        return [watch for feature in self.enabled(settings) for watch in feature.watches]


def rules_of(feature: Feature) -> Iterator[Rule]:
    yield from feature.rules
    yield from (rule for check in feature.checks for rule in check.rules)
    yield from (rule for lookout in feature.lookouts for rule in lookout.rules)
    yield from (rule for mutator in feature.mutators for rule in mutator.rules)
    yield from (rule for format in feature.formats for rule in format.all_rules)


def _by_id(rules: list[Rule]) -> dict[str, Rule]:
    found: dict[str, Rule] = {}
    for rule in sorted(rules, key=lambda each: each.id):
        if found.setdefault(rule.id, rule) is not rule:
            raise ValueError(f"two rules are named {rule.id}")
    return found


def _kinds_of(feature: Feature) -> Iterator[Kind[Any]]:
    yield from feature.kinds
    yield from (watch.kind for watch in feature.watches)
    yield from (check.on for check in feature.checks if isinstance(check.on, Kind))
