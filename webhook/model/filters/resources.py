"""The filters for what a node has only so much of."""

from collections import Counter
from collections.abc import Iterator

from webhook.model.amounts import shown
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState, Reason
from webhook.model.requests import PodRequest
from webhook.text import quote


def host_ports(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    if not state.usage:
        return
    for wanted in request.host_ports():
        taken = (port for other in state.usage.beside(request, node) for port in other.host_ports())
        if any(map(wanted.clashes_with, taken)):
            yield Reason("NodePorts", f"has a pod on host port {wanted.port}/{wanted.protocol}", wanted.path)


def room(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    used: Counter[str] = Counter()
    for other in state.usage.beside(request, node) if state.usage else ():
        used.update({**other.amounts, "pods": 1})
    for resource, amount in (*request.amounts.items(), ("pods", 1)):
        has = node.allocatable(resource)
        if has is None:
            yield Reason("NodeResourcesFit", f"may have too little of {quote(resource)}", is_certain=False)
        elif amount > has - used[resource]:
            free = (
                f"{shown(resource, max(0, has - used[resource]))} of {quote(resource)}{' free' * bool(used[resource])}"
            )
            text = f"has {free if has else f'no {quote(resource)}'}, and the pod asks for {shown(resource, amount)}"
            is_certain = resource not in request.uncounted
            yield Reason("NodeResourcesFit", text, request.place_of(resource), is_certain, resource)
