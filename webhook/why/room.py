"""Explains too little of a resource on nodes that have it: who holds it, and where it is free."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.fields import dig, mapping_at, text_at
from webhook.kube import quantity
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import name_of
from webhook.model import amounts
from webhook.model.amounts import shown
from webhook.model.nodes import NodeInfo
from webhook.text import listing, plural, quote
from webhook.why import holders, offers
from webhook.why.answer import Cause
from webhook.why.holders import Holder
from webhook.why.nearest import Lack, Near
from webhook.why.pending import Pending
from webhook.why.wording import some

_MOST_NODES = 3  # whose holders or faults are told
_LIMIT_RANGER = "kubernetes.io/limit-ranger"


class _Room(NamedTuple):
    node: NodeInfo
    free: int
    holders: list[Holder]
    to_stop: list[Holder]  # the fewest whose end would make room; none if no such pods can be stopped


def explain(pending: Pending, near: Near, resource: str, lack: Lack) -> Iterator[Cause]:
    if lack is Lack.ABSENT and "/" in resource:
        yield from offers.absent(pending, near, resource, asking(pending, resource))
        return
    unhealthy = _unhealthy(pending, near, resource) if "/" in resource else []
    asked = pending.request.amounts.get(resource, 1)
    faults = [
        Cause.of(fault) for node, _ in unhealthy[:_MOST_NODES] for fault in pending.reads.faults_of_node(node.name)
    ]
    if lack is Lack.TAKEN:
        yield from _taken(pending, near, resource)
    elif found := next(((node, has) for node, has in unhealthy if has >= asked), None):
        node, capacity = found
        message = (
            f"{asking(pending, resource)}, and {quote(node.name)} has {capacity} in capacity but only "
            f"{node.allocatable(resource)} allocatable, as its device plugin reports the rest unhealthy"
        )
        yield Cause("devices-unhealthy", message, faults[0].next if faults else "see the device plugin's log there")
        return
    else:
        yield _too_small(pending, near, resource)
    yield from faults


def asking(pending: Pending, resource: str) -> str:
    """Says what the pod asks for, and where that comes from if its author may not know."""
    if resource == "pods":
        return f"{pending.name} needs a place among a node's `pods`"
    pod, parts = pending.request.pod, []
    for path, container in pod.all_containers():
        sort = "container" if path[1] == "containers" else "sidecar" if container.restart_policy else "init container"
        if amount := amounts.requests_of(container, UNLIMITED).get(resource):
            parts.append((amount, sort, f"{shown(resource, amount)} for the {sort} {quote(container.name)}"))
    if overhead := amounts.all_counted(mapping_at(pending.raw, "spec", "overhead")).get(resource):
        parts.append(
            (
                overhead,
                "",
                f"{shown(resource, overhead)} as the overhead of the RuntimeClass {quote(pod.runtime_class)}",
            )
        )
    total = pending.request.amounts.get(resource, 0)
    peak = [text for amount, sort, text in parts if sort == "init container" and amount == total]
    summed = [text for _, sort, text in sorted(parts, reverse=True) if sort != "init container"]
    told = [*(peak or (summed if len(summed) > 1 else ())), *_origin(pending, resource)]
    return f"{pending.name} asks for {shown(resource, total)} of {quote(resource)}" + (
        f" ({some(told)})" if told else ""
    )


def _origin(pending: Pending, resource: str) -> list[str]:
    defaulted = text_at(pending.raw, "metadata", "annotations", _LIMIT_RANGER)
    if re.search(rf"(?:: |, |; ){re.escape(resource)}(?:, \S+)* request for", defaulted):
        ranges = [name_of(raw) for raw in pending.reads.all("LimitRange", pending.namespace) or ()]
        return [f"a default of the LimitRange {listing(ranges)}" if ranges else "a LimitRange's default"]
    containers = [container.resources for _, container in pending.request.pod.all_containers()]
    stated = [(one.requests[resource], one.limits.get(resource)) for one in containers if resource in one.requests]
    is_limit = "/" not in resource and bool(stated) and all(request == limit for request, limit in stated)
    return ["as much as its limit, which stands in for a request that is left out"] if is_limit else []


def _room(pending: Pending, node: NodeInfo, resource: str) -> _Room:
    others = pending.usage.beside(pending.request, node)
    holding = holders.ranked(
        Holder(1 if resource == "pods" else one.amounts.get(resource, 0), one.pod.raw) for one in others
    )
    free = (node.allocatable(resource) or 0) - sum(one.amount for one in holding)
    missing = pending.request.amounts.get(resource, 1) - free
    return _Room(node, max(0, free), holding, holders.fewest_to_stop(holding, missing, pending.raw))


def _taken(pending: Pending, near: Near, resource: str) -> Iterator[Cause]:
    rooms = sorted(
        (_room(pending, node, resource) for node in near.nodes),
        key=lambda room: (not room.to_stop, len(room.to_stop), sum(one.amount for one in room.to_stop)),
    )
    told = [_told(pending, room, resource, 6 // min(len(rooms), 2)) for room in rooms[:_MOST_NODES]]
    details = "; ".join(told) + (
        f"; and so on for {plural(len(rooms) - len(told), 'more node')}" if len(rooms) > len(told) else ""
    )
    everyone, wish = [one for room in rooms for one in room.holders], asking(pending, resource)
    step = "; or ".join(_steps(pending, rooms, resource, everyone)) or "add a node"
    if rollout := holders.stuck_rollout(pending.namespace, holders.owner_of(pending.raw)[2], everyone, quote(resource)):
        yield rollout._replace(message=f"{rollout.message}: {details}")
    elif "/" not in resource:
        yield Cause("resource-taken", f"{_devices_free(pending, near)}{wish}: {details}", step)
    elif (total := sum(room.free for room in rooms)) >= pending.request.amounts[resource]:
        nodes = plural(sum(bool(room.free) for room in rooms), "node")
        message = f"{wish} on one node, and the {total} that are free are scattered over {nodes}: {details}"
        yield Cause("devices-scattered", message, step)
    else:
        yield Cause("devices-held", f"{wish}: {details}", step)


def _told(pending: Pending, room: _Room, resource: str, most: int) -> str:
    has = shown(resource, room.node.allocatable(resource) or 0)
    held = some([one.told(resource, pending.reads.now) for one in room.holders], most)
    if not room.free:
        return f"all {has} of {quote(room.node.name)} {'is' if has == '1' else 'are'} held by {held}"
    return f"{quote(room.node.name)} has {shown(resource, room.free)} of its {has} free, and the rest is held by {held}"


def _steps(pending: Pending, rooms: Sequence[_Room], resource: str, everyone: Sequence[Holder]) -> list[str]:
    most, to_stop = max(room.free for room in rooms), rooms[0].to_stop
    less = [f"ask for at most {shown(resource, most)}"] if most and resource != "pods" else []
    waiting = [holders.waiting_for(to_stop)] if to_stop else []
    steps = [*waiting, *less] if "/" in resource else [*less, *waiting]
    if own := sum(holders.is_sibling(one.pod, pending.raw) for one in everyone):
        steps.append(f"run no more than the {plural(own, 'pod')} that it has there, or add a node")
    priority = dig(pending.raw, "spec", "priority") or 0
    is_outranking = to_stop and all((dig(one.pod, "spec", "priority") or 0) < priority for one in to_stop)
    if is_outranking and text_at(pending.raw, "spec", "preemptionPolicy") == "Never":
        steps.append("use a PriorityClass without `preemptionPolicy: Never`, since the pod outranks them")
    return steps


def _devices_free(pending: Pending, near: Near) -> str:
    short = {obstacle.subject for obstacle in near.obstacles}
    devices = [name for name in pending.request.amounts if "/" in name]
    return f"enough of {listing(devices)} is free, but " if devices and short.isdisjoint(devices) else ""


def _too_small(pending: Pending, near: Near, resource: str) -> Cause:
    largest = max(near.nodes, key=lambda node: node.allocatable(resource) or 0)
    most, free = (
        shown(resource, one) for one in (largest.allocatable(resource) or 0, _room(pending, largest, resource).free)
    )
    which = f", the largest of {len(near.nodes)} such nodes," if len(near.nodes) > 1 else ""
    message = f"{asking(pending, resource)} on one node, and {quote(largest.name)}{which} has only {most} allocatable"
    step = f"ask for at most {most} in all" + (f", or for {free} to run now" if free not in (most, "0") else "")
    step = f"{step}; or add a larger node" if most != "0" else "add a node that has it"
    return Cause("request-too-large", message + offers.config_behind(largest, resource), step)


def _unhealthy(pending: Pending, near: Near, resource: str) -> list[tuple[NodeInfo, int]]:
    """Finds the nodes that have more devices than they offer, each with its capacity."""
    known = pending.reads.nodes or {}
    capacities = (
        (node, quantity.whole(dig(known[node.name][1], "status", "capacity", resource))) for node in near.nodes
    )
    return [
        (node, capacity) for node, capacity in capacities if capacity and capacity > (node.allocatable(resource) or 0)
    ]
