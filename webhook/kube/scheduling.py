"""Reads where a pod has been scheduled, and which devices it holds there."""

from typing import NamedTuple

from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube import quantity
from webhook.kube.metadata import name_of
from webhook.kube.status import has_ended


class DevicePod(NamedTuple):
    name: str  # with its namespace
    node: str
    resources: tuple[str, ...]  # the extended ones

    @classmethod
    def of(cls, pod: Json) -> "DevicePod | None":
        node = text_at(pod, "spec", "nodeName")
        if not node or has_ended(pod):
            return None
        containers = [*mappings_at(pod, "spec", "containers"), *mappings_at(pod, "spec", "initContainers")]
        limits = (limit for container in containers for limit in mapping_at(container, "resources", "limits").items())
        held = tuple({name: None for name, amount in limits if "/" in name and quantity.whole(amount)})
        return cls(f"{text_at(pod, 'metadata', 'namespace') or 'default'}/{name_of(pod)}", node, held) if held else None


def has_been_scheduled(pod: Json) -> bool:
    """Returns whether a pod has been scheduled. Then its `nodeName` is the scheduler's, and not its author's."""
    return bool(mappings_at(pod, "status", "conditions"))
