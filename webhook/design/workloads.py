"""Says how many pods a workload wants, and what each asks for."""

from typing import NamedTuple

from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at, value_at
from webhook.hardware.nvidia.names import DOMAIN, PRODUCT_LABEL, is_gpu
from webhook.kube import quantity
from webhook.kube.pods import Container, Pod
from webhook.kube.status import has_ended
from webhook.model.requests import is_stored
from webhook.text import quote


class WorkloadDemand(NamedTuple):
    """Holds what each of some alike pods asks for."""

    owner: str
    resources: dict[str, int]
    pods: int
    pod: Pod
    is_on_each_node: bool = False

    @property
    def has_several_devices(self) -> bool:
        return sum(self.resources.values()) > 1

    @property
    def node(self) -> str:
        """Names the node that they are bound to, if any."""
        return text_at(self.pod.raw, "spec", "nodeName")

    @property
    def is_running(self) -> bool:
        """Tells a pod that holds devices on its node from a template that names the node."""
        return bool(self.node) and is_stored(self.pod)


def gpus_of(container: Container) -> dict[str, int]:
    written = {**container.resources.requests, **container.resources.limits}
    amounts = {
        name: quantity.whole(amount) for name, amount in written.items() if name.startswith(DOMAIN) and is_gpu(name)
    }
    if None in amounts.values():
        raise ValueError("an amount is no whole number")
    return {name: amount for name, amount in amounts.items() if amount}


def request(owner: str, template: Json, holder: KubeObject, pods: int) -> WorkloadDemand:
    try:
        pod = Pod.of(template, holder.namespace, holder.raw)
        resources = dict(pod.totals(gpus_of))
    except ValueError:  # a DecodeError is one too
        raise UserError(f"cannot tell what {quote(owner)} asks for; `hwadmit check` says what is wrong") from None
    return WorkloadDemand(owner, resources, pods, pod)


def unread_constraints(spec: Json, reads_selectors: bool) -> list[str]:
    """Names what may keep a pod from a node that has its devices, and that a design does not read."""
    claims = any("persistentVolumeClaim" in one or "ephemeral" in one for one in mappings_at(spec, "volumes"))
    ports = (port for container in mappings_at(spec, "containers") for port in mappings_at(container, "ports"))
    pods_near, pods_apart, nodes = (
        dig(spec, "affinity", name, "requiredDuringSchedulingIgnoredDuringExecution")
        for name in ("podAffinity", "podAntiAffinity", "nodeAffinity")
    )
    spread = mappings_at(spec, "topologySpreadConstraints")
    selects = nodes or spec.get("nodeName") or mapping_at(spec, "nodeSelector").keys() - {PRODUCT_LABEL}
    found = {
        "volumes": claims,
        "host ports": any(port.get("hostPort") or spec.get("hostNetwork") for port in ports),
        "pod affinity": pods_near or pods_apart,
        "spread constraints": any(one.get("whenUnsatisfiable") != "ScheduleAnyway" for one in spread),
        "choice of nodes": selects and not reads_selectors,
    }
    return [name for name, is_there in found.items() if is_there]


def is_over(raw: Json) -> bool:
    """Returns whether a pod or Job has ended."""
    ends = (
        condition
        for condition in mappings_at(raw, "status", "conditions")
        if condition.get("type") in ("Complete", "Failed")
    )
    return has_ended(raw) or any(e.get("status") == "True" for e in ends)


def replicas(owner: str, raw: Json, template_path: FieldPath) -> int:
    """Returns the product of the counts around a template: a JobSet has both `replicas` and `parallelism`."""
    pods = 1
    for depth in range(1, len(template_path)):
        holder = value_at(raw, template_path[:depth])
        if dig(holder, "suspend") is True:
            return 0
        amount = next((written for key in ("replicas", "parallelism") if (written := dig(holder, key)) is not None), 1)
        if type(amount) is not int or amount < 0:
            raise UserError(f"cannot tell how many pods {quote(owner)} has: {quote(amount)} is no count")
        completions, succeeded = dig(holder, "completions"), dig(raw, "status", "succeeded")
        if type(completions) is int:
            amount = min(amount, max(0, completions - (succeeded if type(succeeded) is int else 0)))
        pods *= amount
    return pods
