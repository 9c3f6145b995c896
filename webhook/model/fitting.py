"""Says whether a pod can run on a node, and finds the nodes that it can run on. It neither scores nor preempts."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from webhook.model.filters import node_choice, resources, topology, volumes
from webhook.model.groups import NodeGroup, NodeGroups
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState, Filter, Reason
from webhook.model.requests import PodRequest

# In the scheduler's order, from pkg/scheduler/apis/config/v1/default_plugins.go. Hardware's own come last.
CHOOSING: tuple[Filter, ...] = (node_choice.cordon, node_choice.name, node_choice.taints, node_choice.affinity)
FILTERS: tuple[Filter, ...] = (
    *CHOOSING,
    resources.host_ports,
    resources.room,
    volumes.restrictions,
    volumes.limits,
    volumes.binding,
    volumes.zones,
    topology.spread,
    topology.pod_affinity,
)
EMPTY = ClusterState()


class Fit(NamedTuple):
    """Yes, no with every reason, or unknown."""

    node: NodeInfo
    reasons: Sequence[Reason]
    doubts: Sequence[Reason]

    @property
    def is_no(self) -> bool:
        return bool(self.reasons)

    @property
    def is_yes(self) -> bool:
        return not (self.reasons or self.doubts)


def fit(request: PodRequest, node: NodeInfo, state: ClusterState = EMPTY, filters: Iterable[Filter] = FILTERS) -> Fit:
    reasons: list[Reason] = []
    doubts: list[Reason] = []
    for run in filters:
        for reason in run(request, node, state):
            (reasons if reason.is_certain else doubts).append(reason)
    return Fit(node, reasons, doubts)


def alike_for(request: PodRequest, groups: NodeGroups, state: ClusterState = EMPTY) -> Iterator[NodeGroup]:
    """Yields groups whose members, when empty, all get one answer from the scheduler's filters."""
    return groups.split([*request.requirements, *volumes.requirements(request, state)], request.amounts)


def nearest(request: PodRequest, misfits: Iterable[Fit]) -> Fit:
    """Picks the node that the author most likely meant: first by its devices, which are the hardest to come by."""

    def distance(misfit: Fit) -> tuple[int, int, int, float]:
        short = [reason.resource for reason in misfit.reasons if reason.resource]
        devices = [name for name in short if "/" in name]
        shares = [(misfit.node.allocatable(name) or 0) / request.amounts.get(name, 1) for name in short]
        absent = sum(not misfit.node.allocatable(name) for name in devices)
        return absent, len(devices), len(misfit.reasons), -min(shares, default=0)

    return min(misfits, key=distance)
