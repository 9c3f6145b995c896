"""Says what a container asks of the pools."""

import re

from msgspec import Struct

from webhook.features.cpu_pooler.annotation import Annotation, ContainerEntry
from webhook.fields import FieldPath
from webhook.hardware.cpu.pooler import names
from webhook.kube.pods import Container, Pod

STARTER_FOLDER = "/hwadmit"
OWN_STARTER = f"{STARTER_FOLDER}/starter"
STARTER_VOLUME = "hwadmit-starter"
_NODE_STARTER_VOLUME = re.compile(r"hostbin|hwadmit-hostbin(?:-x)*")


class PoolDemand(Struct, frozen=True):
    exclusive: dict[str, int]  # CPUs, by pool name
    shared: dict[str, int]  # thousandths of a CPU

    @classmethod
    def of(cls, container: Container) -> "PoolDemand | None":
        amounts = container.amounts(names.POOL_PREFIXES)
        if not amounts:
            return None
        demand = cls({}, {})
        for resource, amount in amounts.items():
            side = demand.shared if resource.startswith(names.SHARED_PREFIX) else demand.exclusive
            side[resource.removeprefix(names.POOL_DOMAIN)] = amount
        return demand

    @property
    def kinds(self) -> str:
        """Returns the value of `CPU_POOLS`."""
        return "exclusive&shared" if self.exclusive and self.shared else "exclusive" if self.exclusive else "shared"


class Asking(Struct, frozen=True):
    """Describes a regular container that requests a pool."""

    position: int
    container: Container
    demand: PoolDemand
    entry: ContainerEntry | None
    wrapped: bool  # already

    @property
    def path(self) -> FieldPath:
        return "spec", "containers", self.position

    @property
    def needs_starter(self) -> bool:
        return bool(self.entry or (self.demand.exclusive and self.container.command))


def asking(pod: Pod) -> list[Asking]:
    return pod.derived(_asking)


def _asking(pod: Pod) -> list[Asking]:
    found = []
    entries = None
    for index, container in enumerate(pod.spec.containers):
        if asked := PoolDemand.of(container):
            if entries is None:
                annotation = annotation_of(pod)
                entries = annotation.first_entries() if annotation else {}
            found.append(Asking(index, container, asked, entries.get(container.name), is_wrapped(container)))
    return found


def annotation_of(pod: Pod) -> Annotation | None:
    return pod.derived(_annotation)


def _annotation(pod: Pod) -> Annotation | None:
    text = pod.annotations.get(names.CPUS_ANNOTATION)
    return None if text is None else Annotation(text)


def starter_volume(container: Container) -> str | None:
    """Returns the volume that brings our starter, if the container mounts it."""
    for mount in container.mounts:
        if mount.path == STARTER_FOLDER and mount.name.rstrip("-x") == STARTER_VOLUME:
            return mount.name
    return None


def is_wrapped(container: Container) -> bool:
    """Returns whether a container is wrapped by our starter, or by CPU-Pooler's at any path.

    The mount tells, not the command: a later webhook may wrap that in turn, and `kubectl debug` replaces it.
    """
    if not container.command:
        return False
    if starter_volume(container):
        return True
    return bool(container.variable("CONTAINER_NAME") and container.variable("CPU_POOLS")) and any(
        _NODE_STARTER_VOLUME.fullmatch(mount.name) or (mount.path,) == container.command for mount in container.mounts
    )
