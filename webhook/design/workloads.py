"""Says how many pods a workload wants, and what each asks for."""

from typing import NamedTuple

from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.fields import FieldPath, Json, dig, mappings_at, text_at, value_at
from webhook.hardware.nvidia.names import DOMAIN, is_gpu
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
