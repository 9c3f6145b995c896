"""Finds running pods that hold a resource which their node no longer offers."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.names import Families
from webhook.fields import Json, dig, text_at
from webhook.kube.metadata import label_of, name_of
from webhook.kube.pods import Pod
from webhook.kube.status import is_live
from webhook.model.nodes import NodeInfo
from webhook.text import listing, quote

_ID = "pod-resource-gone"


@diagnoser(
    {
        _ID: "A Running pod holds a resource that its node no longer offers. A MIG change destroys an idle instance "
        "under its pod, and after a sharing change other pods can get the same GPU."
    },
    is_symptom=True,
    about="Pod",
)
def holders(evidence: Evidence) -> Iterator[Diagnosis]:
    hardware = evidence.registry.resources_with(evidence.settings)
    holding = [(raw, held) for raw in evidence.pods if (held := _held_by(raw, hardware))]
    nodes = {name_of(raw): NodeInfo.of(raw) for raw in evidence.nodes} if holding else {}
    for raw, held in holding:
        node = nodes.get(text_at(raw, "spec", "nodeName"))
        if node and (gone := next((name for name in held if node.allocatable(name) == 0), None)):
            yield _fault(raw, gone, node)


def _held_by(raw: Json, hardware: Families) -> list[str]:
    is_running = text_at(raw, "status", "phase") == "Running" and is_live(raw)
    if not is_running or dig(raw, "status", "extendedResourceClaimStatus"):  # a DRA driver serves those
        return []
    asked = (name for container in Pod.of(raw, "").spec.containers for name in container.amounts(hardware.starts))
    return [name for name in asked if name in hardware and hardware.family_of(name).is_on_nodes]


def _fault(raw: Json, resource: str, node: NodeInfo) -> Diagnosis:
    domain = resource.partition("/")[0] + "/"
    cause = f"it holds {quote(resource)}, which {quote(node.name)} no longer offers"
    if others := [name for name, amount in node.offers or () if amount and name.startswith(domain)]:
        cause += ", so its device may be gone, or be given to another pod too"
        step = f"create the pod anew, on another node or with what this one offers now: {listing(others)}"
    else:
        cause += "; it may keep its device, but could not start there again"
        step = "bring the node's device plugin back"
    return Diagnosis(_ID, label_of(raw), cause, step, needs=Devices(domain, node.name), origin=resource)
