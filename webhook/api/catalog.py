"""Holds what all features have declared, as far as a check may know it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from webhook.api.findings import Rule
from webhook.api.formats import ConfigFormat, Formats
from webhook.api.kinds import Kind
from webhook.api.names import OWN_PREFIX, AnnotationUse, Families, PodAnnotation, ResourceFamily
from webhook.api.settings import CoreSettings

Part = TypeVar("Part")


class Catalog:
    """Gives access to what the features have declared.

    It knows the parts that take a Context only through `all_of`, so that the Context can hold it.
    """

    def __init__(
        self,
        parts: Sequence[object],
        judged_kinds: Sequence[Kind[Any]],
        mutated_resources: Families,
        added_resources: Callable[[CoreSettings], Iterable[ResourceFamily]],
    ) -> None:
        self._parts, self._added_resources = parts, added_resources
        self._by_sort: dict[type[Any], list[Any]] = {}
        self.rules = _by_id(self.all_of(Rule))
        self.formats = Formats(self.all_of(ConfigFormat))
        self.judged_kinds = judged_kinds
        self.config_kinds = {kind.name: kind for kind in judged_kinds if kind.template is None}
        self.resources = Families(self.all_of(ResourceFamily))
        self.mutated_resources = mutated_resources
        self.annotations = annotations = self.all_of(PodAnnotation)
        self.annotation_names = {annotation.name for annotation in annotations}
        self.switches = [annotation.name for annotation in annotations if annotation.is_switch]
        self.authors_annotations = [one.name for one in annotations if one.use is not AnnotationUse.NOTE]
        self.foreign_annotations = [one for one in annotations if not one.name.startswith(OWN_PREFIX)]

    def all_of(self, sort: type[Part]) -> list[Part]:
        if sort not in self._by_sort:
            self._by_sort[sort] = [part for part in self._parts if isinstance(part, sort)]
        return self._by_sort[sort]

    def resources_with(self, settings: CoreSettings) -> Families:
        return Families([*self.resources.all, *self._added_resources(settings)])


def _by_id(rules: list[Rule]) -> dict[str, Rule]:
    found: dict[str, Rule] = {}
    for rule in sorted(rules, key=lambda rule: rule.id):
        if found.setdefault(rule.id, rule) is not rule:
            raise ValueError(f"two rules are named {rule.id}")
    return found
