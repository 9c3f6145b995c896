"""Finds the containers that the rules on pitfalls are about."""

from typing import NamedTuple

from webhook.fields import FieldPath
from webhook.hardware.accelerators.vendors import AMD_GPU, AMD_PARTITIONS
from webhook.hardware.nvidia.names import DOMAIN, GPUS
from webhook.kube.pods import Container, Pod

_AMD = frozenset((AMD_GPU, *AMD_PARTITIONS))


class GpuContainer(NamedTuple):
    path: FieldPath
    container: Container
    gpus: dict[str, int]  # NVIDIA's and AMD's, by resource

    def place_of(self, resource: str) -> FieldPath:
        return *self.path, "resources", "limits", resource

    @property
    def nvidia_resources(self) -> list[str]:
        return [name for name in self.gpus if name.startswith(DOMAIN)]


def of(pod: Pod) -> list[GpuContainer]:
    return pod.derived(_find)


def _find(pod: Pod) -> list[GpuContainer]:
    found = []
    for path, container in pod.all_containers():
        amounts = container.amounts((DOMAIN, "amd.com/"))
        if gpus := {name: amount for name, amount in amounts.items() if name in GPUS or name in _AMD}:
            found.append(GpuContainer(path, container, gpus))
    return found
