"""Finds the workloads that a change leaves with no node."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from webhook.api import placement
from webhook.api.builtin import CONFIG_MAP, NODE, POD
from webhook.api.context import Context
from webhook.api.nodes import most_offered, node_groups
from webhook.engine import embedded_pods, pods
from webhook.engine.objects import KubeObject
from webhook.fields import mapping_at, mappings_at, text_at
from webhook.hardware.nvidia import supply
from webhook.hardware.nvidia.changes import Change, gpu_offers
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.names import GPU, PRODUCT_LABEL, is_gpu
from webhook.hardware.nvidia.node_states import NodeState, state_of
from webhook.kube.decoding import DecodeError
from webhook.kube.metadata import is_extended_resource
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended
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
        self.by_name = {host.name: host for host in hosts}
        self._groups = NodeGroups(node_groups(context).shared_labels).changed(self.by_name.values())

    def lacking(self, pod: Pod) -> str | None:
        """Names the resource or claim for which the pod finds no node. None if it finds one."""
        request = placement.request_of(pods.with_additions(pod, self._context), self._context).without_hopes()
        misfits = placement.refusals(request, self._groups, self._context, self._state)
        return _most_wanted(request, misfits) if misfits else None

    def _host(self, node: NodeInfo, change: Change | None) -> NodeInfo:
        hardware = gpu_labels_of(node)
        node = replace(node, open_labels=(), listed_resources=("",))
        if change and not (change.repartitions or change.reoffers):
            change = None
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


def workloads_of(subjects: Iterable[KubeObject]) -> dict[str, list[Pod]]:
    """Returns what will need a node again. A pod of another project's controller stands for its owner."""
    found: dict[str, list[Pod]] = {}
    of_owners: dict[str, list[Pod]] = {}
    for subject in subjects:
        owner = next(map(KubeObject, mappings_at(subject.raw, "metadata", "ownerReferences")), None)
        if (
            subject.kind in (NODE, CONFIG_MAP)
            or _is_over(subject)
            or (owner and (owner.template_path or owner.kind is NODE))
        ):
            continue
        namespace = subject.namespace or "default"
        if owner:
            of_owners.setdefault(f"{owner.written_kind}/{namespace}/{text_at(owner.raw, 'name')}", []).extend(
                _pods(subject)
            )
        elif subject.kind is not POD or not text_at(subject.raw, "spec", "nodeName"):
            found[f"{subject.written_kind}/{namespace}/{subject.name}"] = list(_pods(subject))
    return of_owners | found


def _is_over(subject: KubeObject) -> bool:
    conditions = mappings_at(subject.raw, "status", "conditions") if subject.written_kind == "Job" else []
    is_finished = any(
        condition.get("type") in ("Complete", "Failed") and condition.get("status") == "True"
        for condition in conditions
    )
    return is_finished or has_ended(subject.raw)


def _pods(subject: KubeObject) -> Iterator[Pod]:
    for part in embedded_pods.of(subject):
        try:
            # Its owner's next pod is not bound to where this one runs.
            spec = mapping_at(part.template, "spec") | ({"nodeName": None} if subject.kind is POD else {})
            yield Pod.of(part.template | {"spec": spec}, subject.namespace)
        except DecodeError:  # a finding, in the given files
            continue
