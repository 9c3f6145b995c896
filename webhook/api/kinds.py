"""Kinds of objects, and Kubernetes' own among them."""

from dataclasses import dataclass
from functools import cached_property

from webhook.api.findings import Cause

ObjectId = tuple[str, str, str]  # the kind's id, the namespace and the name


@dataclass(frozen=True, eq=False, kw_only=True)
class Kind:
    name: str
    group: str
    namespaced: bool
    # What a write may be refused for, besides its own mistakes, while other objects may still be on their way.
    refused_for: tuple[Cause, ...] = ()

    @cached_property
    def id(self) -> str:
        return f"{self.group}/{self.name}"

    def identify(self, name: str, namespace: str = "") -> ObjectId:
        return self.id, namespace if self.namespaced else "", name


CONFIG_MAP = Kind(name="ConfigMap", group="", namespaced=True, refused_for=(Cause.UNUSABLE,))
# A node's label acts at once, and can always be written last.
NODE = Kind(name="Node", group="", namespaced=False, refused_for=(Cause.UNUSABLE, Cause.DISAGREEMENT))
CLUSTER_POLICY = Kind(name="ClusterPolicy", group="nvidia.com", namespaced=False)
