"""Takes the features together, for the engine and the chart."""

from collections.abc import Iterator, Sequence
from typing import Any

from webhook.api.catalog import Catalog, Part
from webhook.api.checks import Check, Mutator
from webhook.api.feature import Feature
from webhook.api.findings import Rule
from webhook.api.formats import ConfigFormat
from webhook.api.kinds import Kind
from webhook.api.names import OWN_PREFIX, Families, ResourceFamily, shortest
from webhook.api.settings import CoreSettings
from webhook.api.update_checks import UpdateCheck
from webhook.api.watches import Watch


class Registry(Catalog):
    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        self.kinds = {(kind.group, kind.name): kind for feature in features for kind in _kinds_of(feature)}
        checked = {check.on for feature in features for check in feature.all_of(Check)}
        mutating = (feature for feature in features if feature.all_of(Mutator))
        super().__init__(
            [part for feature in features for part in (*feature.parts, *_reported_by(feature))],
            [kind for kind in self.kinds.values() if kind in checked or kind.template is not None],
            Families(family for feature in mutating for family in feature.match.resources),
            self._resources_added_by,
        )
        self.summaries = [summary for feature in features for summary in feature.summaries]
        self.annotation_starts = shortest({OWN_PREFIX, *(start for one in self.annotations for start in one.starts)})
        self.pod_words = without_longer({OWN_PREFIX, *(word for feature in features for word in feature.match.words)})

    def enabled(self, settings: CoreSettings) -> list[Feature]:
        return [feature for feature in self.features if feature.is_enabled(settings)]

    def enabled_of(self, sort: type[Part], settings: CoreSettings) -> list[Part]:
        return [part for feature in self.enabled(settings) for part in feature.all_of(sort)]

    def _resources_added_by(self, settings: CoreSettings) -> Iterator[ResourceFamily]:
        return (family for feature in self.features for family in feature.match.added_resources(settings))


def without_longer(words: set[str]) -> list[str]:
    """Leaves out those that contain another, as a search would find that one anyway."""
    return sorted(word for word in words if not any(other in word for other in words - {word}))


def rules_of(feature: Feature) -> list[Rule]:
    return [*feature.rules, *_reported_by(feature)]


def _reported_by(feature: Feature) -> Iterator[Rule]:
    for part in feature.parts:
        if isinstance(part, Check | UpdateCheck | Mutator):
            yield from part.rules
        elif isinstance(part, ConfigFormat):
            yield from part.all_rules


def _kinds_of(feature: Feature) -> Iterator[Kind[Any]]:
    yield from feature.all_of(Kind)
    yield from (watch.kind for watch in feature.all_of(Watch))
    yield from (check.on for check in feature.all_of(Check) if isinstance(check.on, Kind))
