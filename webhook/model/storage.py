"""The claims, volumes and storage classes that tie pods to nodes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.model.requests import PodRequest
from webhook.model.usage import namespace_of

KINDS = ("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode")


class ClaimUse(NamedTuple):
    """One of a pod's volumes that comes of a PersistentVolumeClaim."""

    path: FieldPath
    name: str
    claim: Json | None  # None if it is not known
    volume: Json | None  # None unless it is bound to a known one
    is_ephemeral: bool  # the claim is made with the pod


class Storage:
    def __init__(self, objects: Iterable[Json]) -> None:
        self._objects = {
            (kind, namespace_of(raw), name_of(raw)): raw for raw in objects if (kind := raw.get("kind")) in KINDS
        }

    def uses(self, request: PodRequest) -> Iterator[ClaimUse]:
        for index, raw in enumerate(request.pod.spec.volumes):
            is_ephemeral = bool(raw.get("ephemeral"))
            if is_ephemeral:
                name = f"{name_of(request.pod.raw)}-{text_at(raw, 'name')}"
            elif not (name := text_at(raw, "persistentVolumeClaim", "claimName")):
                continue
            claim = self._objects.get(("PersistentVolumeClaim", request.namespace, name))
            volume = self._find("PersistentVolume", text_at(claim, "spec", "volumeName"))
            yield ClaimUse(("spec", "volumes", index, "name"), name, claim, volume, is_ephemeral)

    def class_of(self, claim: Json) -> Json | None:
        return self._find("StorageClass", text_at(claim, "spec", "storageClassName"))

    def most_volumes(self, node: str, driver: str) -> int | None:
        drivers = mappings_at(mapping_at(self._find("CSINode", node), "spec"), "drivers")
        count = next((dig(raw, "allocatable", "count") for raw in drivers if raw.get("name") == driver), None)
        return count if type(count) is int else None

    def _find(self, kind: str, name: str) -> Json | None:
        return self._objects.get((kind, namespace_of({}), name))
