"""An object to judge, and where its pod templates and configs are."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from webhook.api.configs import ConfigMap
from webhook.api.kinds import CLUSTER_POLICY, CONFIG_MAP, NODE, Kind, ObjectId
from webhook.engine import dialects
from webhook.fields import FieldPath, Json, dig, mapping_at, text_at

_TEMPLATE: FieldPath = ("spec", "template")
TEMPLATE_PATHS: dict[tuple[str, str], FieldPath] = {
    ("", "Pod"): (),
    ("apps", "Deployment"): _TEMPLATE,
    ("apps", "StatefulSet"): _TEMPLATE,
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "ReplicaSet"): _TEMPLATE,
    ("batch", "Job"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
}
_OTHER_KINDS = {
    ("", "ConfigMap"),
    ("", "Node"),
    ("", "Namespace"),
    ("", "LimitRange"),
    ("node.k8s.io", "RuntimeClass"),
    ("nvidia.com", "ClusterPolicy"),
}
# These describe pods or configs by patterns and schemas, and are not pods or configs themselves.
_POLICY_GROUPS = ("kyverno.io", "gatekeeper.sh", "apiextensions.k8s.io", "admissionregistration.k8s.io")


class KubeObject:
    def __init__(self, raw: Json, namespace: str = "") -> None:
        self.raw = raw
        self.name = text_at(raw, "metadata", "name")
        self.namespace = namespace or text_at(raw, "metadata", "namespace")
        self._group = text_at(raw, "apiVersion").rpartition("/")[0]
        self._written_kind = text_at(raw, "kind")
        key = self._group, self._written_kind
        self.template_path = TEMPLATE_PATHS.get(key)
        # Kyverno also has a ClusterPolicy, and Volcano a Job; only the kinds that we know count as such.
        self.kind = self._written_kind if self.template_path is not None or key in _OTHER_KINDS else ""

    @classmethod
    def bare(cls, text: str) -> "KubeObject":
        subject = cls({})
        subject.config_maps = [ConfigMap({"": text}, path=None)]
        return subject

    @property
    def known_kind(self) -> Kind | None:
        return {"Node": NODE, "ConfigMap": CONFIG_MAP, "ClusterPolicy": CLUSTER_POLICY}.get(self.kind)

    @property
    def identity(self) -> ObjectId:
        return self.known_kind.identify(self.name, self.namespace) if self.known_kind else ("", "", "")

    @property
    def label(self) -> str | None:
        name = self.name or text_at(self.raw, "metadata", "generateName")
        return "/".join(filter(None, (self._written_kind, self.namespace, name))) if self._written_kind else None

    def templates(self) -> Iterator[tuple[FieldPath, Json]]:
        if self.template_path is not None:
            template = dig(self.raw, *map(str, self.template_path)) if self.template_path else self.raw
            if isinstance(dig(template, "spec"), dict):
                yield self.template_path, template
        elif self._written_kind:
            for path, holder in self.mappings():
                if isinstance(dig(holder, "spec", "containers"), list):
                    yield path, holder

    @cached_property
    def config_maps(self) -> list[ConfigMap]:
        if self.kind == "ConfigMap":
            return [config_map_of(self.raw, self.namespace)]
        found = []
        for path, holder in self.mappings():
            texts = {key: text for key, text in holder.items() if isinstance(text, str) and "\n" in text}
            if texts and dialects.assign(config_map := ConfigMap(texts, path=path)):
                found.append(config_map)
        return found

    def mappings(self) -> Iterator[tuple[FieldPath, Json]]:
        """Every mapping inside Helm values, or inside a kind that we do not know."""
        if self.kind or self._group.endswith(_POLICY_GROUPS):
            return
        pending: list[tuple[FieldPath, Any]] = [((), self.raw)]
        for path, value in pending:
            if isinstance(value, dict):
                yield path, value
            children = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*path, key), child) for key, child in children if child and isinstance(child, dict | list)]


def config_map_of(raw: Json, namespace: str) -> ConfigMap:
    data = {key: text or "" for key, text in mapping_at(raw, "data").items() if isinstance(text, str | None)}
    return ConfigMap(data, text_at(raw, "metadata", "name"), namespace)


def objects_in(value: Any, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Json]]:
    """The document itself, or the items of a `List` or a JSON array."""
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
