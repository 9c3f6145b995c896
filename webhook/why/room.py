"""Explains too little of a resource: who holds it, where it is free, or why a node offers none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia import names
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, SHARING_LABEL, gpu_labels_of
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import labels_of
from webhook.model import amounts
from webhook.model.amounts import shown
from webhook.model.nodes import NodeInfo
from webhook.model.usage import namespace_of
from webhook.text import closest, listing, plural, quote
from webhook.why.answer import Cause
from webhook.why.nearest import Lack, Near
from webhook.why.pending import Pending
from webhook.why.reads import Reads
from webhook.why.wording import lasting, node_names, pod_name, some, started

_MOST_NODES = 3  # whose holders or faults are told


class Holder(NamedTuple):
    amount: int
    pod: Json

    def told(self, resource: str, reads: Reads) -> str:
        if leaving := text_at(self.pod, "metadata", "deletionTimestamp"):
            since = f" terminating{lasting(leaving, reads.now)}"
        elif not text_at(self.pod, "spec", "nodeName"):
            since = " nominated to it"
        else:
            since = lasting(started(self.pod), reads.now)
        return f"{pod_name(self.pod)} ({shown(resource, self.amount)}{',' * bool(since)}{since})"


class _Room(NamedTuple):
    node: NodeInfo
    free: int
    holders: list[Holder]  # the largest first
    to_stop: list[Holder]  # the fewest whose end would make room; none if no such pods can be stopped


def explain(pending: Pending, near: Near, resource: str, lack: Lack) -> Iterator[Cause]:
    if lack is Lack.TAKEN:
        yield from _taken(pending, near, resource)
    elif lack is Lack.TOO_SMALL or "/" not in resource:
        yield from _too_small(pending, near, resource)
    else:
        yield from _absent(pending, near, resource)


def asking(pending: Pending, resource: str) -> str:
    """Says what the pod asks for, and of which parts that is made where several add to it."""
    pod, total = pending.request.pod, pending.request.amounts.get(resource, 1)
    parts = []
    for path, container in pod.all_containers():
        sort = "container" if path[1] == "containers" else "sidecar" if container.restart_policy else "init container"
        if amount := amounts.requests_of(container, UNLIMITED).get(resource):
            parts.append((amount, f"{shown(resource, amount)} for the {sort} {quote(container.name)}"))
    if overhead := amounts.all_counted(mapping_at(pending.raw, "spec", "overhead")).get(resource):
        parts.append(
            (overhead, f"{shown(resource, overhead)} as the overhead of the RuntimeClass {quote(pod.runtime_class)}")
        )
    told = [text for _, text in sorted(parts, reverse=True)]
    is_plain = len(told) < 2 and not any("init" in text.partition("`")[0] for text in told)
    return f"{pending.name} asks for {shown(resource, total)}" + f" ({some(told)})" * (not is_plain)


def _room(pending: Pending, node: NodeInfo, resource: str) -> _Room:
    others = pending.usage.beside(pending.request, node)
    holding = (Holder(1 if resource == "pods" else one.amounts.get(resource, 0), one.pod.raw) for one in others)
    holders = sorted((one for one in holding if one.amount), key=lambda one: (-one.amount, started(one.pod)))
    free = max(0, (node.allocatable(resource) or 0) - sum(one.amount for one in holders))
    missing = (
        pending.request.amounts.get(resource, 1)
        + sum(one.amount for one in holders)
        - (node.allocatable(resource) or 0)
    )
    return _Room(node, free, holders, _fewest([one for one in holders if not _is_tied(one.pod)], missing))


def _is_tied(pod: Json) -> bool:
    """Says whether it would only come back to the same node."""
    return any(one.get("kind") in ("DaemonSet", "Node") for one in mappings_at(pod, "metadata", "ownerReferences"))


def _fewest(holders: Sequence[Holder], missing: int) -> list[Holder]:
    """Takes the largest until one more will do, and then the smallest that does."""
    for index, holder in enumerate(holders):
        if holder.amount >= missing:
            return [
                *holders[:index],
                min((one for one in holders[index:] if one.amount >= missing), key=lambda one: one.amount),
            ]
        missing -= holder.amount
    return []


def _taken(pending: Pending, near: Near, resource: str) -> Iterator[Cause]:
    reads, asked = pending.reads, pending.request.amounts.get(resource, 1)
    rooms = sorted(
        (_room(pending, node, resource) for node in near.nodes),
        key=lambda room: (not room.to_stop, len(room.to_stop), sum(one.amount for one in room.to_stop)),
    )
    told = [
        f"{quote(room.node.name)} has {shown(resource, room.free)} of its "
        f"{shown(resource, room.node.allocatable(resource) or 0)} "
        f"free, and the rest is held by "
        f"{some([one.told(resource, reads) for one in room.holders], 6 // min(len(rooms), 2))}"
        for room in rooms[:_MOST_NODES]
    ]
    details = "; ".join(told) + f"; {plural(len(rooms) - len(told), 'more node')} alike" * (len(rooms) > len(told))
    most, best = max(room.free for room in rooms), rooms[0]
    steps = [f"ask for at most {shown(resource, most)}"] if most and resource != "pods" else []
    if best.to_stop:
        stopped = some([pod_name(one.pod) for one in best.to_stop])
        steps.insert(
            len(steps) * ("/" not in resource), f"wait for {stopped} on {quote(best.node.name)} to end, or stop that"
        )
    step, wish = "; or ".join(steps) or "add a node", f"{asking(pending, resource)} of {quote(resource)}"
    if old := next((one for room in rooms for one in room.holders if _is_predecessor(one.pod, pending.raw)), None):
        message = (
            f"{pending.name} waits for {quote(resource)} that {pod_name(old.pod)} holds, "
            f"which is its Deployment's old pod and stays until the new one runs"
        )
        yield Cause(
            "rollout-waits-for-device",
            message,
            "set the Deployment's `maxSurge` to 0 and `maxUnavailable` to 1, or use `Recreate`",
        )
    if "/" not in resource:
        yield Cause("resource-taken", f"{_devices_free(pending, near)}{wish}: {details}", step)
    elif (total := sum(room.free for room in rooms)) >= asked:
        message = (
            f"{wish} on one node, and the {total} that are free are scattered over "
            f"{plural(sum(bool(room.free) for room in rooms), 'node')}: {details}"
        )
        yield Cause("devices-scattered", message, step)
    else:
        yield Cause("devices-held", f"{wish}: {details}", step)
    yield from _unhealthy(pending, near, resource)


def _devices_free(pending: Pending, near: Near) -> str:
    short = {obstacle.subject for obstacle in near.obstacles}
    devices = [name for name in pending.request.amounts if "/" in name]
    return f"enough of {listing(devices)} is free, but " if devices and short.isdisjoint(devices) else ""


def _is_predecessor(holder: Json, pod: Json) -> bool:
    def deployment(raw: Json) -> tuple[str, str]:
        owner = next(iter(mappings_at(raw, "metadata", "ownerReferences")), {})
        return namespace_of(raw), text_at(owner, "name").rpartition("-")[0]

    hashes = [labels_of(raw).get("pod-template-hash") for raw in (holder, pod)]
    is_staying = not dig(holder, "metadata", "deletionTimestamp")
    return all(hashes) and hashes[0] != hashes[1] and deployment(holder) == deployment(pod) and is_staying


def _too_small(pending: Pending, near: Near, resource: str) -> Iterator[Cause]:
    largest = max(near.nodes, key=lambda node: node.allocatable(resource) or 0)
    most = shown(resource, largest.allocatable(resource) or 0)
    message = (
        f"{asking(pending, resource)} of {quote(resource)} on one node, "
        f"and {quote(largest.name)} has only {most} allocatable"
    )
    message += f"; none of {plural(len(near.nodes) - 1, 'alike node')} has more" * (len(near.nodes) > 1)
    free = shown(resource, _room(pending, largest, resource).free)
    step = f"ask for at most {most}" + f", or for {free} to run now" * (free not in (most, "0"))
    yield Cause(
        "request-too-large",
        message + _config_behind(largest, resource),
        step + "; or add a larger node" if most != "0" else "add a node that has it",
    )
    yield from _unhealthy(pending, near, resource)


def _unhealthy(pending: Pending, near: Near, resource: str) -> Iterator[Cause]:
    """Goes on into the doctor's diagnosis of the nodes that have more devices than they offer."""
    known = pending.reads.nodes or {}

    def is_short(node: NodeInfo) -> bool:
        capacity, usable = (dig(known[node.name][1], "status", side, resource) for side in ("capacity", "allocatable"))
        return bool(capacity != usable)

    for node in [node for node in near.nodes if "/" in resource and is_short(node)][:_MOST_NODES]:
        yield from map(Cause.of, pending.reads.faults_of_node(node.name))


def _absent(pending: Pending, near: Near, resource: str) -> Iterator[Cause]:
    domain = resource.partition("/")[0] + "/"
    sorts: dict[tuple[tuple[str, int], ...], list[NodeInfo]] = {}
    for node in near.nodes:
        sorts.setdefault(
            tuple(pair for pair in node.offers or () if pair[1] and pair[0].startswith(domain)), []
        ).append(node)
    idle = sorts.pop((), [])
    faults = [fault for node in idle[:_MOST_NODES] for fault in pending.reads.faults_of_node(node.name)]
    yield from map(Cause.of, faults)
    everywhere = Counter(name for node in pending.usage.nodes.values() for name, amount in node.offers or () if amount)
    told = [
        f"{node_names([node.name for node in nodes])} {'has' if len(nodes) == 1 else 'each have'} "
        f"{some([f'{amount} of {quote(name)}' for name, amount in offers])}{_config_behind(nodes[0], resource)}"
        for offers, nodes in list(sorts.items())[:_MOST_NODES]
    ]
    if resource in everywhere:
        lack = f"which is not offered by {node_names([node.name for node in near.nodes])}"
    else:
        lack = "which no node offers" + f", not {node_names([node.name for node in idle])} either" * bool(faults)
    message = f"{asking(pending, resource)} of {quote(resource)}, {lack}" + f": {'; '.join(told)}" * bool(told)
    offered = list({name: None for offers in sorts for name, _ in offers})
    yield Cause(
        "pod-resource-not-offered",
        message,
        faults[0].next if faults and not offered else _to_get(resource, offered, list(everywhere)),
    )


def _config_behind(node: NodeInfo, resource: str) -> str:
    if not names.is_gpu(resource):
        return ""
    labels, parts = gpu_labels_of(node), []
    if labels.mig_config not in ("", "all-disabled"):
        parts.append(f"the MIG config {quote(labels.mig_config)}")
    if labels.mig_strategy == "single" and "-MIG-" in labels.product:
        parts.append(f"the MIG strategy `single`, which offers each {quote(labels.product)} as `{names.GPU}`")
    if labels.sharing_strategy not in ("", "none") or labels.sharing_config:
        named = f" {quote(labels.sharing_config)}" * bool(labels.sharing_config)
        parts.append(f"the sharing config{named}" + f" ({labels.sharing_strategy})" * bool(labels.sharing_strategy))
    return f", by {' and '.join(parts)}" if parts else ""


def _to_get(resource: str, offered: list[str], everywhere: list[str]) -> str:
    if not offered:
        meant = closest(resource, everywhere, 0.8)
        return f"did you mean {quote(meant)}?" if meant else "add a node that has it, or install its device plugin"
    is_mig = any(name.startswith(names.MIG_PREFIX) for name in (resource, *offered))
    change = f"; or change a node's `{MIG_LABEL if is_mig else SHARING_LABEL}`, with `hwadmit plan` first"
    meant = closest(resource, offered, 0) or offered[0]
    return (
        f"ask for {listing([meant, *(name for name in offered if name != meant)], 3).replace('`, `', '` or `')}"
        + change * names.is_gpu(resource)
    )
