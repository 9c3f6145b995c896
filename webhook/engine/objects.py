"""Holds an object to judge, and where its pod templates and configs are."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from webhook.api.builtin import CONFIG_MAP
from webhook.api.configs import ConfigMap
from webhook.api.kinds import CheckTarget, ObjectId, View
from webhook.api.names import WAIVER, waived
from webhook.api.workload_crds import WorkloadCrd
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json, dig, text_at

# These describe pods or configs by patterns and schemas, and are not pods or configs themselves.
_POLICY_GROUPS = ("kyverno.io", "gatekeeper.sh", "apiextensions.k8s.io", "admissionregistration.k8s.io")


class KubeObject:
    def __init__(self, raw: Json, namespace: str = "") -> None:
        self.raw = raw
        self.name = text_at(raw, "metadata", "name")
        self.namespace = namespace or text_at(raw, "metadata", "namespace")
        self.group = text_at(raw, "apiVersion").rpartition("/")[0]
        self.written_kind = text_at(raw, "kind")
        # By group too: Kyverno also has a ClusterPolicy, and Volcano a Job.
        self.kind = REGISTRY.kinds.get((self.group, self.written_kind))
        self.target: CheckTarget[Any] | None = self.kind
        self.template_path = self.kind.template if self.kind else None
        if self.template_path is not None:
            self.config_maps = []  # known at once, for every pod

    @classmethod
    def bare(cls, text: str) -> "KubeObject":
        subject = cls({})
        subject.config_maps = [ConfigMap.bare(text)]
        return subject

    @classmethod
    def of_target(cls, target: CheckTarget[View], view: View, namespace: str) -> "KubeObject":
        """Wraps something that only the checks on its target look at."""
        subject = cls({}, namespace)
        subject.target, subject.view = target, view
        return subject

    def move_to(self, namespace: str) -> None:
        """Puts a ConfigMap in a namespace, as `kubectl apply -n` or Helm would."""
        if namespace != self.namespace:
            self.namespace, self.view = namespace, ConfigMap.of(self.raw, namespace)
            self.config_maps = [self.view]

    @cached_property
    def view(self) -> Any:
        """Returns what its kind's checks get, and what the Context holds of it."""
        if self.kind is CONFIG_MAP:
            return self.config_maps[0]
        return self.kind.view(self.raw) if self.kind else None

    @property
    def crds(self) -> list[WorkloadCrd]:
        return [crd for crd in REGISTRY.all_of(WorkloadCrd) if crd.carries(self.group, self.written_kind)]

    @property
    def identity(self) -> ObjectId | None:
        return self.kind.identify(self.name, self.namespace) if self.kind else None

    @property
    def label(self) -> str | None:
        name = self.name or text_at(self.raw, "metadata", "generateName")
        return "/".join(filter(None, (self.written_kind, self.namespace, name))) if self.written_kind else None

    @cached_property
    def waived(self) -> set[str]:
        holders = [self.raw, *(template for _, template in self.templates())]
        return {rule for holder in holders for rule in waived(text_at(holder, "metadata", "annotations", WAIVER))}

    def templates(self) -> Iterator[tuple[FieldPath, Json]]:
        if self.template_path is not None:
            template = dig(self.raw, *map(str, self.template_path)) if self.template_path else self.raw
            if isinstance(template, dict) and isinstance(template.get("spec"), dict):
                yield self.template_path, template
        elif self.written_kind:
            for path, holder in self.mappings:
                if isinstance(dig(holder, "spec", "containers"), list):
                    yield path, holder

    @cached_property
    def config_maps(self) -> list[ConfigMap]:
        if self.kind is CONFIG_MAP:
            return [ConfigMap.of(self.raw, self.namespace)]
        found = []
        for path, holder in self.mappings:
            texts = {key: text for key, text in holder.items() if isinstance(text, str) and "\n" in text}
            if texts and REGISTRY.formats.of(config_map := ConfigMap(texts, path=path)):
                found.append(config_map)
        return found

    @cached_property
    def mappings(self) -> list[tuple[FieldPath, Json]]:
        """Lists every mapping inside Helm values, or inside a kind that we do not know."""
        if self.kind or self.group.endswith(_POLICY_GROUPS):
            return []
        pending: list[tuple[FieldPath, Any]] = [((), self.raw)]
        for path, value in pending:
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*path, key), child) for key, child in children if child and isinstance(child, dict | list)]
        return [(path, value) for path, value in pending if isinstance(value, dict)]


def objects_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Json]]:
    """Yields the document itself, or the items of a `List` or a JSON array."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from objects_in(item, (*path, index))
    elif isinstance(value, dict):
        kind = text_at(value, "kind")
        if not (kind.endswith("List") and isinstance(value.get("items"), list)):
            yield path, value
            return
        for item_path, item in objects_in(value["items"], (*path, "items")):
            # The API's own lists, such as a PodList, leave the kind off their items.
            implied = {} if "kind" in item else {"apiVersion": value.get("apiVersion"), "kind": kind[:-4]}
            yield item_path, implied | item if implied else item
