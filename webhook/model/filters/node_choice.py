"""The filters by which a pod and a node choose each other."""

from collections.abc import Iterator

from webhook.model import selectors
from webhook.model.nodes import NodeInfo, Taint
from webhook.model.reasons import ClusterState, Reason
from webhook.model.requests import PodRequest
from webhook.text import quote

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")


def cordon(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    is_in_the_way = state.usage and node.is_cordoned and not request.node_name
    if is_in_the_way and not (tolerates := request.tolerates(_CORDON)):
        yield Reason("NodeUnschedulable", "is cordoned", is_certain=tolerates is False)


def name(request: PodRequest, node: NodeInfo, _state: ClusterState) -> Iterator[Reason]:
    if request.node_name not in ("", node.name):
        yield Reason("NodeName", f"is not {quote(request.node_name)}, which the pod names", ("spec", "nodeName"))


def taints(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    for taint in node.taints or ():
        is_bypassed = request.node_name and taint.effect == "NoSchedule"  # only the scheduler minds that effect
        if is_bypassed or (taint.is_passing and not state.usage) or (tolerates := request.tolerates(taint)):
            continue
        text = f"has the taint {quote(taint)}, which the pod does not tolerate"
        help = f"add a toleration for {quote(taint.key)}, if the pod is meant for those nodes"
        yield Reason("TaintToleration", text, ("spec", "tolerations"), tolerates is False, help=help)


def affinity(request: PodRequest, node: NodeInfo, _state: ClusterState) -> Iterator[Reason]:
    for requirement, is_certain in unmet_requirements(request, node):
        yield Reason("NodeAffinity", requirement.unmet_by(node), requirement.path, is_certain)


def unmet_requirements(request: PodRequest, node: NodeInfo) -> list[tuple[selectors.Requirement, bool]]:
    return selectors.unmet(request.selector, node) + selectors.unmet_of_nearest(request.terms, node)
