"""What a container asks of the pools."""

from typing import NamedTuple

from webhook.core import names
from webhook.core.pods import Container, Pod
from webhook.cpu.annotation import Annotation

STARTER_FOLDER = "/hwadmit"
OWN_STARTER = f"{STARTER_FOLDER}/starter"


class Demand(NamedTuple):
    exclusive: dict[str, int]  # CPUs, by pool name
    shared: dict[str, int]  # thousandths of a CPU

    @classmethod
    def of(cls, container: Container) -> "Demand | None":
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
        """The value of `CPU_POOLS`."""
        return "exclusive&shared" if self.exclusive and self.shared else "exclusive" if self.exclusive else "shared"


def annotation_of(pod: Pod) -> Annotation | None:
    text = pod.annotations.get(names.CPUS_ANNOTATION)
    return None if text is None else Annotation(text)


def is_wrapped(container: Container) -> bool:
    """By our starter, or by CPU-Pooler's at any path: a command that is one mounted file, beside its variables."""
    if not container.command:
        return False
    program = container.command[0]
    if program == OWN_STARTER:
        return any(mount.path == STARTER_FOLDER for mount in container.mounts)
    mounted = len(container.command) == 1 and any(mount.path == program for mount in container.mounts)
    return mounted and bool(container.variable("CONTAINER_NAME") and container.variable("CPU_POOLS"))
