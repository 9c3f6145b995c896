"""Turns a cluster's workloads into needs, each with the nodes that the model lets it run on."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from webhook.api import placement
from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.design import demand as demands
from webhook.design import shortfall
from webhook.design.demand import Demand
from webhook.design.flows import Need
from webhook.design.hosts import Host
from webhook.design.requests import Note
from webhook.design.together import Bundle
from webhook.design.workloads import WorkloadDemand
from webhook.engine import pods
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import GPU, MIG_PREFIX
from webhook.model import fitting
from webhook.model.filters.resources import room
from webhook.model.nodes import NodeInfo
from webhook.model.requests import PodRequest
from webhook.text import listing, quote

Free = dict[str, Counter[str]]  # the devices that no pod holds, on each node that cannot change


class _Reach(NamedTuple):
    """Holds the nodes that one sort of pod may run on."""

    hosts: frozenset[str]
    fixed: tuple[str, ...]
    nodes: frozenset[str]  # both of those
    if_relabelled: frozenset[str]
    too_small: tuple[Host, ...]


def of_amounts(demand: Demand, hosts: Iterable[Host]) -> list[Need]:
    """Gives the command line's amounts to these nodes."""
    names = frozenset(host.name for host in hosts)
    amounts = {GPU: demand.whole} | {profile.resource: amount for profile, amount in demand.instances.items()}
    return [Need(resource, amount, names, names, ("the arguments",)) for resource, amount in amounts.items() if amount]


def of_workloads(
    workloads: Iterable[WorkloadDemand], hosts: Sequence[Host], free: Free, context: Context, note: Note
) -> tuple[list[Need], list[Bundle], Free]:
    """Also returns what stays free once the pods that only fixed nodes can take are on them."""
    finder, left = _Finder(hosts, free, context), {node: devices.copy() for node, devices in free.items()}
    needs, bundles = [], []
    for workload in workloads:
        if workload.is_running and workload.node not in finder.hosts:
            continue
        request = placement.request_of(pods.with_additions(workload.pod, context), context)
        request = replace(
            request,
            node_name="" if workload.is_running else request.node_name,
            amounts={**request.amounts, **dict.fromkeys(workload.resources, 0)},  # the design decides on those
        )
        reach = finder.reach(request, workload)
        if reach.hosts:
            running_on = workload.node if workload.is_running else ""
            one_pod = [
                Need(resource, amount, reach.nodes, reach.if_relabelled, (workload.owner,), running_on)
                for resource, amount in workload.resources.items()
            ]
            if workload.has_several_devices:
                bundles.append(Bundle(one_pod, workload.pods))
            else:
                needs += Bundle(one_pod, workload.pods).totals
        elif not _seat(workload, [left[node] for node in reach.fixed]):
            if reach.too_small and not finder.waits_for_a_fixed_node(request, workload.resources):
                largest = max(reach.too_small, key=lambda host: len(host.cards))
                shortfall.check_one_pod(workload.owner, workload.resources, largest.gpu, len(largest.cards))
            note(f"left out {quote(workload.owner)}: {finder.obstacle(request, workload.resources)}")
    return needs, bundles, left


def _seat(workload: WorkloadDemand, nodes: list[Counter[str]]) -> bool:
    """Takes the pods' devices from these nodes, and says whether there were enough."""
    waiting = workload.pods
    for devices in nodes:
        seated = min(waiting, *(devices[resource] // amount for resource, amount in workload.resources.items()))
        devices.subtract({resource: amount * seated for resource, amount in workload.resources.items()})
        waiting -= seated
    return not waiting


class _Finder:
    """Asks the model once for each sort of pod."""

    def __init__(self, hosts: Sequence[Host], free: Free, context: Context) -> None:
        self.hosts = {host.name: host for host in hosts}
        self._free, self._nodes = free, {node.name: node for node in context.table(NODE).values()}
        self._relabelled = {name: _relabelled(self._nodes[name]) for name in self.hosts}
        self._resources = {gpu: demands.resources_of(gpu) for gpu in dict.fromkeys(host.gpu for host in hosts)}
        self._known: dict[tuple[str, frozenset[str]], _Reach] = {}
        self._cramped: dict[str, frozenset[str]] = {}

    def reach(self, request: PodRequest, workload: WorkloadDemand) -> _Reach:
        hopes = request.may_gain_any_toleration, request.may_gain_own_tolerations and sorted(request.amounts)
        choice = request.node_name, request.selector, request.terms, request.tolerations, hopes, workload.resources
        sort = repr(choice), self._cramped_for(request)
        if sort not in self._known:
            self._known[sort] = self._search(request, workload.resources)
        reach, own = self._known[sort], workload.node
        if not workload.is_running or own in reach.hosts or not self._has(self.hosts[own].gpu, workload.resources):
            return reach
        # The scheduler would not put it there again, but nothing makes it leave.
        return reach._replace(
            hosts=reach.hosts | {own}, nodes=reach.nodes | {own}, if_relabelled=reach.if_relabelled | {own}
        )

    def _cramped_for(self, request: PodRequest) -> frozenset[str]:
        """Finds the nodes with too little CPU, memory or the like. Many sizes of pod get one answer."""
        size = repr((request.amounts, request.uncounted))
        if size not in self._cramped:
            fits = (fitting.fit(request, self._nodes[name], filters=[room]) for name in (*self.hosts, *self._free))
            self._cramped[size] = frozenset(fit.node.name for fit in fits if fit.is_no)
        return self._cramped[size]

    def _search(self, request: PodRequest, resources: Mapping[str, int]) -> _Reach:
        hosts, if_relabelled, too_small = set(), set(), []
        for name, host in self.hosts.items():
            if not self._has(host.gpu, resources) or (now := _choice(request, self._nodes[name])).is_no:
                continue
            if not shortfall.can_hold(resources, host.gpu, len(host.cards)):
                too_small.append(host)
                continue
            hosts.add(name)
            then = _choice(request, self._relabelled[name])
            if not then.is_no and len(then.doubts) <= len(now.doubts):
                if_relabelled.add(name)
        fixed = tuple(
            name
            for name, devices in self._free.items()
            if Counter(resources) <= devices and not _choice(request, self._nodes[name]).is_no
        )
        return _Reach(frozenset(hosts), fixed, frozenset((*hosts, *fixed)), frozenset(if_relabelled), tuple(too_small))

    def _has(self, gpu: Gpu, resources: Mapping[str, int]) -> bool:
        return resources.keys() <= self._resources[gpu]

    def waits_for_a_fixed_node(self, request: PodRequest, resources: Mapping[str, int]) -> bool:
        """Says whether a node that cannot change would take the pod if it were empty."""
        nodes = (self._nodes[name] for name in self._free)
        return any(
            Counter(resources) <= Counter(dict(node.offers or ())) and not _choice(request, node).is_no
            for node in nodes
        )

    def obstacle(self, request: PodRequest, resources: Mapping[str, int]) -> str:
        """Says why no node of the design would take these pods, whatever its layout."""
        fits = [
            _choice(request, self._nodes[name]) for name, host in self.hosts.items() if self._has(host.gpu, resources)
        ]
        if not fits:
            foreign = sorted(resources.keys() - set.intersection(*self._resources.values()))
            return f"a design for the {' or '.join(gpu.name for gpu in self._resources)} has no {listing(foreign)}"
        if not all(fit.is_no for fit in fits):
            return "it is for other nodes, as those of the design have too few GPUs for one pod"
        node, reasons, _ = fitting.nearest(request, fits)
        return f"it is for other nodes, as {quote(node.name)} {reasons[0].text}"


def _choice(request: PodRequest, node: NodeInfo) -> fitting.Fit:
    return fitting.fit(request, node, filters=(*fitting.CHOOSING, room))


def _relabelled(node: NodeInfo) -> NodeInfo:
    """Gives the node with a config that no pod names. GFD then rewrites its labels for each profile, too."""
    return replace(node.with_labels({MIG_LABEL: "<design>"}), unsettled_labels=(*node.unsettled_labels, MIG_PREFIX))
