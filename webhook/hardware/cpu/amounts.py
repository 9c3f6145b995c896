"""Reads a pod's cpu and memory as the kubelet will see them, and which containers its static policy then pins."""

import math
from fractions import Fraction
from typing import NamedTuple

from webhook.api.builtin import limit_range
from webhook.api.context import Context
from webhook.api.findings import warning
from webhook.fields import FieldPath, mapping_at, text_at
from webhook.hardware.cpu.pooler.names import POOL_PREFIXES
from webhook.kube import sizing
from webhook.kube.limit_ranges import UNBOUNDED, UNLIMITED, LimitRange
from webhook.kube.pods import Container, Pod

NOT_EXCLUSIVE = warning(
    id="cpu-not-exclusive",
    summary="A pod that wants exclusive CPUs will not get them",
    why="The static CPU manager pins a container only if its cpu is a whole number, the pod has no `spec.resources`, "
    "and the pod is Guaranteed: every container, init containers too, has cpu and memory limits and equal requests. "
    "Any other pod runs on the shared CPUs, with no event or condition.",
    fix="give every container cpu and memory limits, and leave the requests out or make them equal",
)


_INJECTED = "hwadmit-"  # these keep the pod's class, and are never pinned


class Amount(NamedTuple):
    """Holds a request and a limit after defaults. The kubelet takes 0 for no amount, and so does this."""

    request: Fraction
    limit: Fraction

    @property
    def is_fixed(self) -> bool:
        return self.request == self.limit > 0


class Sized(NamedTuple):
    path: FieldPath
    container: Container
    cpu: Amount
    memory: Amount

    @property
    def whole_cpus(self) -> int:
        return int(self.cpu.limit) if self.cpu.is_fixed and self.cpu.limit.denominator == 1 else 0

    @property
    def lasts(self) -> bool:
        """Returns whether a container keeps its CPUs.

        An init container's CPUs go to later containers, but a sidecar's do not.
        """
        return self.path[1] == "containers" or self.container.restart_policy == "Always"

    @property
    def cpu_path(self) -> FieldPath:
        return (*self.path, "resources", "limits", "cpu") if "cpu" in self.container.resources.limits else self.path


def defaults_for(pod: Pod, context: Context) -> LimitRange | None:
    """Returns the defaults that a pod will get, or None if they are unknown.

    A pod that the API server has taken has them already.
    """
    return UNLIMITED if text_at(pod.raw, "status", "qosClass") else limit_range(context, pod.namespace)


def of(pod: Pod, defaults: LimitRange) -> list[Sized]:
    """Sizes a pod's containers, in the order that the kubelet gives out CPUs."""
    own = [(path, container) for path, container in pod.all_containers() if not container.name.startswith(_INJECTED)]
    own.sort(key=lambda placed: placed[0][1] == "containers")
    return [
        Sized(path, container, _amount(container, "cpu", defaults), _amount(container, "memory", defaults))
        for path, container in own
    ]


def _amount(container: Container, name: str, defaults: LimitRange) -> Amount:
    resources = container.resources
    pair = sizing.defaulted(
        resources.requests.get(name), resources.limits.get(name), defaults.container.get(name, UNBOUNDED)
    )
    return Amount(*map(_as_stored, pair))


def _as_stored(amount: Fraction | None) -> Fraction:
    """Rounds an amount up to thousandths, as the API server does."""
    if amount is None:
        return Fraction(0)
    return amount if 1000 % amount.denominator == 0 else Fraction(math.ceil(amount * 1000), 1000)


def pod_level(pod: Pod) -> list[str]:
    """Lists the resources that `spec.resources` names."""
    return [name for side in ("limits", "requests") for name in mapping_at(pod.raw, "spec", "resources", side)]


def pool_users(pod: Pod) -> list[tuple[FieldPath, Container]]:
    """Lists CPU-Pooler's containers, whose cpu request becomes 0."""
    return [(path, container) for path, container in pod.all_containers() if container.amounts(POOL_PREFIXES)]


def pinned(pod: Pod, containers: list[Sized]) -> list[Sized]:
    is_guaranteed = all(sized.cpu.is_fixed and sized.memory.is_fixed for sized in containers)
    if not is_guaranteed or pod_level(pod) or pool_users(pod):
        return []
    return [sized for sized in containers if sized.whole_cpus]
