"""Passes on what an autoscaler said of a pod, and what such autoscalers are known not to foresee."""

from collections.abc import Iterator

from webhook.fields import Json, text_at
from webhook.hardware.nvidia import names
from webhook.model.autoscalers import of_node_pool
from webhook.text import listing, quote
from webhook.why.answer import Cause
from webhook.why.pending import Pending, is_karpenters
from webhook.why.wording import quotation

_COMING = ("TriggeredScaleUp", "Nominated")
_NOT_COMING = ("NotTriggerScaleUp", "FailedScaleUp")


def last_event(pending: Pending) -> Json:
    events = reversed(pending.reads.evidence.events_of(pending.raw))
    return next((one for one in events if is_karpenters(one) or one.get("reason") in (*_COMING, *_NOT_COMING)), {})


def is_node_coming(pending: Pending) -> bool:
    return last_event(pending).get("reason") in _COMING


def causes(pending: Pending) -> Iterator[Cause]:
    event = last_event(pending)
    if event:
        name = "Karpenter" if is_karpenters(event) else "cluster-autoscaler"
        message = f"{name} says of {pending.name}: {quotation(text_at(event, 'message'))}"
        step = (
            "wait for the node, and then for its driver"
            if is_node_coming(pending)
            else "see its node pools and their limits"
        )
        yield Cause("autoscaler", message, step)
    if is_node_coming(pending):
        return
    pools = pending.reads.all("NodePool") if pending.reads.nodes is not None else None
    if pools or is_karpenters(event):
        yield from _gaps_of_karpenter(pending, pools or [])
    elif event and (unseen := [*_made_resources(pending), *_discovered_labels(pending)]):
        message = (
            f"cluster-autoscaler knows an empty node group only by its template, "
            f"which lacks {listing(unseen)} unless it is declared"
        )
        yield Cause(
            "autoscaler-gap", message, "declare it in the group's `k8s.io/cluster-autoscaler/node-template/` tags"
        )


def _made_resources(pending: Pending) -> list[str]:
    """Lists those that only MIG or sharing makes, and no instance type has."""
    return [name for name in pending.request.amounts if names.is_gpu(name) and name != names.GPU]


def _discovered_labels(pending: Pending) -> list[str]:
    """Lists the labels that the pod needs, and that a node gets only once it is up."""
    needed = (one.key for one in pending.request.requirements if one.operator not in ("NotIn", "DoesNotExist"))
    return [key for key in dict.fromkeys(needed) if key.startswith((names.DOMAIN, "feature.node.kubernetes.io/"))]


def _gaps_of_karpenter(pending: Pending, pools: list[Json]) -> Iterator[Cause]:
    if resources := _made_resources(pending):
        message = f"Karpenter counts an instance type's physical GPUs, so it brings no node for {listing(resources)}"
        yield Cause("autoscaler-gap", message, "declare that resource in a NodeOverlay, or keep such nodes running")
    declared = {key for pool in map(of_node_pool, pools) for key in (*pool.labels_under(""), *dict(pool.choices))}
    if labels := [key for key in _discovered_labels(pending) if key not in declared]:
        message = f"Karpenter brings no node for the label {quote(labels[0])}, unless a NodePool declares it"
        yield Cause(
            "autoscaler-gap",
            message,
            "put it in a NodePool, or select one such as `karpenter.k8s.aws/instance-gpu-name`",
        )
    if pending.claims:
        yield Cause(
            "autoscaler-gap", "by default Karpenter ignores pods with ResourceClaims", "keep such nodes running"
        )
