"""Explains a pod that its node refused, evicted or lost."""

from collections.abc import Iterator

from webhook.fields import Json, dig, text_at
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Pod
from webhook.kube.status import condition_of, has_ended, is_down
from webhook.model import amounts
from webhook.model.nodes import counted
from webhook.text import quote
from webhook.why import holders
from webhook.why.answer import Cause, Stage, Stuck
from webhook.why.reads import Reads
from webhook.why.wording import lasting, pod_name, quotation, some

_STOPPED = ("Evicted", "Terminated", "NodeShutdown", "Shutdown", "Preempting", "NodeLost")
_REFUSED = "pod-refused-by-kubelet"


def of(reads: Reads, pod: Json) -> Stuck | None:
    reason, node = text_at(pod, "status", "reason"), text_at(pod, "spec", "nodeName")
    disruption = condition_of(pod, "DisruptionTarget")
    if reason in _STOPPED or (has_ended(pod) and not reason and disruption.get("status") == "True"):
        said = text_at(pod, "status", "message") or text_at(disruption, "message") or reason
        message = f"{pod_name(pod)} was evicted or stopped on {quote(node)}: {quotation(said)}"
        step = "create it again; if it used too much of something, request that much"
        return Stuck.at(Stage.NODE, [Cause("pod-evicted", message, step), *_node_down(reads, pod, node)])
    if has_ended(pod):
        is_refused = reason not in ("", "DeadlineExceeded")
        return Stuck.at(Stage.NODE, _refused(reads, pod, node, reason)) if is_refused else None
    causes = list(_node_down(reads, pod, node))
    return Stuck.at(Stage.NODE, causes) if causes else None


def _refused(reads: Reads, pod: Json, node: str, reason: str) -> Iterator[Cause]:
    said = text_at(pod, "status", "message").removeprefix("Pod was rejected: ")
    message = f"the kubelet of {quote(node)} refused {pod_name(pod)} for good, with {quote(reason)}: {quotation(said)}"
    again = "its controller makes another" if holders.owner_of(pod)[1] else "create the pod again"
    facts, is_well_now = _resources_now(reads, pod, said)
    if fault := next((fault for fault in reads.faults_of(pod) if fault.check != _REFUSED), None):
        yield Cause(fault.check, f"{message}; {fault.cause}", fault.next)
    elif reason.startswith("OutOf") or reason in ("NodeAffinity", "NodePorts") or "devices unavailable" in said:
        yield Cause(
            _REFUSED,
            message + facts,
            f"take out its `nodeName` if it has one, so that the scheduler finds it a node; {again}",
        )
    elif "maximum request size for shared resources is 1" in said:
        yield Cause(_REFUSED, message, "ask for 1, since more replicas of a shared GPU give no more of it")
    elif is_well_now and ("no healthy devices" in said or "unregistered device" in said):
        yield Cause(_REFUSED, message + facts, f"the device plugin was not up then, as just after a reboot; {again}")
    else:
        yield Cause(_REFUSED, message + facts, f"mend what the kubelet names; {again}")
    yield from map(Cause.of, reads.faults_of_node(node))


def _resources_now(reads: Reads, pod: Json, said: str) -> tuple[str, bool]:
    """Says what the node has of the resources that the kubelet names and who holds them, and whether it has enough."""
    node = reads.node(text_at(pod, "spec", "nodeName"))
    text, is_enough = "", node is not None
    for name, asked in amounts.of_pod(Pod.of(pod, ""), UNLIMITED, {}, {}).items() if node else ():
        if name in said:
            capacity, usable = (dig(node, "status", side, name) or 0 for side in ("capacity", "allocatable"))
            beside = (raw for raw in reads.all("Pod") or () if dig(raw, "spec", "nodeName") == pod["spec"]["nodeName"])
            held = some([one.told(name, reads.now) for one in holders.among(beside, name)])
            text += f"; the node now has {capacity} of {quote(name)} in capacity and {usable} allocatable"
            text += f", held by {held}" if held else ""
            is_enough &= (counted(name, usable) or 0) >= asked
    return text, is_enough


def _node_down(reads: Reads, pod: Json, name: str) -> Iterator[Cause]:
    step = (
        f"bring the node back, or delete the pod so that it is created on another; see `kubectl describe node {name}`"
    )
    if node := reads.node(name):
        if is_down(node):
            yield Cause("node-not-ready", f"{pod_name(pod)} is on {quote(name)}, {not_ready(reads, node)}", step)
    elif reads.is_gone(name):
        message = f"{pod_name(pod)} is bound to {quote(name)}, and there is no such Node"
        yield Cause("node-not-ready", message, "delete the pod, and correct `nodeName` if it has one")
    elif _last_of(reads.evidence.events_of(pod), "NodeNotReady", "Started", "BackOff", "Unhealthy") == "NodeNotReady":
        yield Cause("node-not-ready", f"{pod_name(pod)} is on {quote(name)}, which its events call not Ready", step)


def _last_of(events: list[Json], *reasons: str) -> str:
    return next((event["reason"] for event in reversed(events) if event.get("reason") in reasons), "")


def not_ready(reads: Reads, node: Json) -> str:
    ready = condition_of(node, "Ready")
    said = f": {quotation(text_at(ready, 'message'))}" if ready.get("message") else ""
    return f"which has not been Ready{lasting(text_at(ready, 'lastTransitionTime'), reads.now)}{said}"
