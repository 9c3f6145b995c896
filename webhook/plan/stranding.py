"""Finds the workloads that a change leaves with no node."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from webhook.api import placement
from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.api.nodes import most_offered, node_groups
from webhook.engine import pods
from webhook.fields import mappings_at, text_at
from webhook.hardware.nvidia import supply
from webhook.hardware.nvidia.changes import Change, gpu_offers
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.names import GPU, PRODUCT_LABEL, is_gpu
from webhook.hardware.nvidia.node_states import NodeState, state_of
from webhook.kube.metadata import is_extended_resource
from webhook.kube.pods import Pod
from webhook.model import fitting
from webhook.model.fitting import Fit
from webhook.model.groups import NodeGroups
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState
from webhook.model.requests import PodRequest
from webhook.model.storage import Storage

Workloads = Mapping[str, Sequence[Pod]]


class Stranded(NamedTuple):
    object: str
    resource: str


class Hosts:
    """The nodes of one state. A plan counts on no autoscaler, and on no label or toleration that it cannot see."""

    def __init__(self, context: Context, changes: Mapping[str, Change], storage: Storage) -> None:
        self._context, self._state = context, ClusterState(storage=storage)
        self._states: dict[GpuLabels, NodeState | None] = {}
        hosts = (self._host(node, changes.get(node.name)) for node in context.table(NODE).values())
        self._groups = NodeGroups(node_groups(context).shared_labels).changed(hosts)

    def lacking(self, pod: Pod) -> str | None:
        """Names the resource or claim for which the pod finds no node. None if it finds one."""
        request = placement.request_of(pods.with_additions(pod, self._context), self._context).without_hopes()
        misfits = placement.refusals(request, self._groups, self._context, self._state)
        return _most_wanted(request, misfits) if misfits else None

    def _host(self, node: NodeInfo, change: Change | None) -> NodeInfo:
        hardware = gpu_labels_of(node)
        node = replace(node, open_labels=(), listed_resources=("",))
        if change and change.after:
            node = node.with_labels({PRODUCT_LABEL: _product(hardware, change.after)})
            return supply.with_gpus(node, change.after.offers)
        if change:  # the plan says that it is not known what it will offer
            others = (name for name in self._context.derived(most_offered) if not is_gpu(name))
            return replace(supply.with_gpus(node, {}), listed_resources=("hugepages-", *others))
        if gpu_offers(node.offers):
            return node
        if hardware not in self._states:  # its plugin may be down for a moment
            self._states[hardware] = state_of(hardware, self._context)
        state = self._states[hardware]
        return supply.with_gpus(node, state.offers if state else {})


def _product(hardware: GpuLabels, state: NodeState) -> str:
    """Names the card as GPU feature discovery will."""
    name = hardware.product.removesuffix("-SHARED").partition("-MIG-")[0]
    profile, offer = next(
        (pair for card in state.by_card for pair in card.items() if pair[1].resource.startswith(GPU)), ("", None)
    )
    is_shared = offer is not None and offer.replicas > 1 and offer.resource == GPU
    return name + (f"-MIG-{profile.replace('+', '.')}" if profile else "") + "-SHARED" * is_shared


def _most_wanted(request: PodRequest, misfits: list[Fit]) -> str:
    short = (reason.resource for reason in fitting.nearest(request, misfits).reasons if "/" in reason.resource)
    devices = (name for name in request.amounts if "/" in name)
    claims = (text_at(claim, "name") for claim in mappings_at(request.spec, "resourceClaims"))
    return next((name for names in (short, devices, claims) for name in names), "")


def _needs_devices(pod: Pod) -> bool:
    limits = (name for _, container in pod.all_containers() for name in container.amounts(""))
    return any(map(is_extended_resource, limits)) or bool(pod.raw["spec"].get("resourceClaims"))


def stranded(present: Workloads, given: Workloads, before: Hosts, after: Hosts) -> Iterator[Stranded]:
    """Leaves out those that have no node today either: an autoscaler may see to them."""
    for name, own_pods in sorted({**present, **given}.items()):
        lacks = [(pod, after.lacking(pod)) for pod in own_pods if _needs_devices(pod)]
        homeless = [(pod, resource) for pod, resource in lacks if resource is not None]
        had_a_node = bool(homeless) and _are_served(present.get(name, ()), before)
        yield from (Stranded(name, resource) for pod, resource in homeless if had_a_node or before.lacking(pod) is None)


def _are_served(own_pods: Iterable[Pod], hosts: Hosts) -> bool:
    asking = list(filter(_needs_devices, own_pods))
    return bool(asking) and all(hosts.lacking(pod) is None for pod in asking)
