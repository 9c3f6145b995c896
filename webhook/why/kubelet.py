"""Explains a pod that its node refused, evicted or lost."""

from collections.abc import Iterator

from webhook.fields import Json, dig, text_at
from webhook.kube import quantity
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import is_extended_resource
from webhook.kube.pods import Pod
from webhook.kube.status import condition_of, has_ended, is_ready
from webhook.model import amounts
from webhook.text import quote
from webhook.why.answer import Cause, Stage, Stuck
from webhook.why.reads import Reads
from webhook.why.wording import lasting, pod_name, quotation

_STOPPED = ("Evicted", "Terminated", "NodeShutdown", "Shutdown", "Preempting", "NodeLost")
_REFUSED = "pod-refused-by-kubelet"


def of(reads: Reads, pod: Json) -> Stuck | None:
    reason, node = text_at(pod, "status", "reason"), text_at(pod, "spec", "nodeName")
    disruption = condition_of(pod, "DisruptionTarget")
    if reason in _STOPPED or (has_ended(pod) and not reason and disruption.get("status") == "True"):
        said = text_at(pod, "status", "message") or text_at(disruption, "message") or reason
        message = f"{pod_name(pod)} was stopped on {quote(node)}: {quotation(said)}"
        step = "create it again; if it used too much of something, request that much"
        return Stuck.at(Stage.NODE, [Cause("pod-evicted", message, step), *_node_down(reads, pod, node)])
    if has_ended(pod):
        is_refused = reason not in ("", "DeadlineExceeded")
        return Stuck.at(Stage.NODE, _refused(reads, pod, node, reason)) if is_refused else None
    causes = list(_node_down(reads, pod, node))
    return Stuck.at(Stage.NODE, causes) if causes else None


def _refused(reads: Reads, pod: Json, node: str, reason: str) -> Iterator[Cause]:
    own = [fault for fault in reads.faults_of(pod) if fault.check != _REFUSED]
    yield from map(Cause.of, own)
    said = text_at(pod, "status", "message").removeprefix("Pod was rejected: ")
    message = f"the kubelet of {quote(node)} refused {pod_name(pod)} for good, with {quote(reason)}: {quotation(said)}"
    devices, is_well_now = _devices_now(reads.node(node), pod)
    if own:
        step = own[0].next
    elif reason.startswith("OutOf") or reason in ("NodeAffinity", "NodePorts"):
        step = "create it again, and without `nodeName` if it has one, so that the scheduler finds it a node"
    elif is_well_now and ("no healthy devices" in said or "unregistered device" in said):
        step = "create it again; the device plugin was not up then, as just after a reboot"
    else:
        step = "mend what the kubelet names, and create the pod again"
    yield Cause(_REFUSED, message + devices, step)
    yield from map(Cause.of, reads.faults_of_node(node))


def _devices_now(node: Json | None, pod: Json) -> tuple[str, bool]:
    """Says what the node has of the pod's devices, and whether that would now do."""
    text, is_enough = "", node is not None
    for name, asked in amounts.of_pod(Pod.of(pod, ""), UNLIMITED, {}, {}).items() if node else ():
        if is_extended_resource(name):
            capacity, usable = (dig(node, "status", side, name) or 0 for side in ("capacity", "allocatable"))
            text += f"; the node now has {capacity} of {quote(name)} in capacity and {usable} allocatable"
            is_enough &= (quantity.whole(usable) or 0) >= asked
    return text, is_enough


def _node_down(reads: Reads, pod: Json, name: str) -> Iterator[Cause]:
    step = (
        f"bring the node back, or delete the pod so that it is created on another; see `kubectl describe node {name}`"
    )
    if node := reads.node(name):
        if condition_of(node, "Ready") and not is_ready(node):
            yield Cause("node-not-ready", f"{pod_name(pod)} is on {quote(name)}, {not_ready(reads, node)}", step)
    elif reads.is_gone(name):
        message = f"{pod_name(pod)} is bound to {quote(name)}, and there is no such Node"
        yield Cause("node-not-ready", message, "delete the pod, and correct `nodeName` if it has one")
    elif (events := reads.evidence.events_of(pod)) and events[-1].get("reason") == "NodeNotReady":
        yield Cause(
            "node-not-ready", f"{pod_name(pod)} is on {quote(name)}, which its last event calls not Ready", step
        )


def not_ready(reads: Reads, node: Json) -> str:
    ready = condition_of(node, "Ready")
    said = f": {quotation(text_at(ready, 'message'))}" * bool(ready.get("message"))
    return f"which has not been Ready{lasting(text_at(ready, 'lastTransitionTime'), reads.now)}{said}"
