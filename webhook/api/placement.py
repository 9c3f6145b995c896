"""Asks the model where a pod could run, with all that the Context and the features know."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from webhook.api import nodes
from webhook.api.builtin import NAMESPACE, NODE, NODE_POOL, RUNTIME_CLASS, limit_range
from webhook.api.context import Context
from webhook.api.findings import Rule, Severity, warning
from webhook.api.node_models import NodeModel
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import is_extended_resource
from webhook.kube.pods import Pod
from webhook.model import fitting
from webhook.model.fitting import EMPTY, Fit
from webhook.model.groups import NodeGroup, NodeGroups
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState, Filter, Reason
from webhook.model.requests import PodRequest, is_stored
from webhook.model.selectors import Requirement

NOT_OFFERED = warning(
    id="resource-not-offered",
    summary="No known node offers what a pod requests",
    why="The pod stays Pending until such a node appears. Nothing is said where an autoscaler may bring one.",
    fix="request a resource that the nodes have, or add such a node",
)
UNSCHEDULABLE = Rule(
    id="pod-unschedulable",
    severity=Severity.WARNING,
    summary="No known node could take a hardware pod, even if it were empty",
    why="One node must meet the pod's selectors, have only taints that it tolerates, and hold all that it requests. "
    "The finding is at what keeps the pod from the nearest node. A cordon does not count, and nothing is said without "
    "Nodes, of a DaemonSet, or where an autoscaler may bring a node that fits.",
    fix="change what the pod asks for, or add such a node",
    is_about_whole_pod=True,
)


def asks_for_hardware(pod: Pod, context: Context) -> bool:
    """Tells such a pod from one that only mentions hardware, as in a toleration or an image's name."""
    for _, container in pod.all_containers():
        for name in (*container.resources.limits, *container.resources.requests):
            if is_extended_resource(name) or name.startswith("hugepages-"):
                return True
    return bool(pod.raw["spec"].get("resourceClaims")) or any(
        annotation.is_on_in(pod.annotations) for annotation in context.registry.annotations
    )


def request_of(pod: Pod, context: Context) -> PodRequest:
    defaults = limit_range(context, pod.namespace) or UNLIMITED
    request = PodRequest.of(pod, defaults, context.table(RUNTIME_CLASS).get(pod.runtime_class))
    namespace = context.table(NAMESPACE).get(pod.namespace)
    if namespace and namespace.adds_tolerations and not is_stored(pod):
        request = replace(request, may_gain_any_toleration=True)
    uncounted = frozenset(name for name in request.amounts if "/" in name and not _is_counted(name, context))
    return replace(request, uncounted=uncounted) if uncounted else request


def _is_counted(resource: str, context: Context) -> bool:
    """Says whether a node must list it. A scheduler's config can exempt any, which we take for one that none lists."""
    if any(resource in context.derived(model.unlisted_resources) for model in context.registry.all_of(NodeModel)):
        return False
    if resource in context.resources:
        return context.resources.family_of(resource).is_on_nodes
    return resource in context.derived(nodes.most_offered)


def hardware_filters(context: Context) -> list[Filter]:
    """Gives the features' own filters, which follow `fitting.FILTERS`."""

    def run(request: PodRequest, node: NodeInfo, _state: ClusterState) -> Iterator[Reason]:
        return (
            reason for model in context.registry.all_of(NodeModel) for reason in model.filter(request, node, context)
        )

    return [run]


def fits(request: PodRequest, context: Context, also: Iterable[Requirement] = ()) -> Iterator[tuple[NodeGroup, Fit]]:
    """Holds each group of nodes, as its configs will make it, to the scheduler's filters.

    The groups are also alike in what `also` asks about.
    """
    for group in nodes.node_groups(context).split([*request.requirements, *also], request.amounts):
        yield group, fitting.fit(request, nodes.as_configured(group.node, context))


def pool_fits(request: PodRequest, context: Context) -> list[Fit]:
    return [fitting.fit(request, pool) for pool in context.table(NODE_POOL).values()]


def misfits(pod: Pod, context: Context) -> list[Fit]:
    """Says why each sort of node would refuse a pod, even when empty. It is empty if any node may take it."""
    if not context.table(NODE) or context.derived(nodes.any_node_may_come):
        return []
    known = pod.derived(_misfits_by_context)
    if context not in known:
        known[context] = _misfits(pod, context)
    return known[context]


def _misfits_by_context(_pod: Pod) -> dict[Context, list[Fit]]:
    return {}


def _misfits(pod: Pod, context: Context) -> list[Fit]:
    request = request_of(pod, context)
    of_pools = pool_fits(request, context)
    if not all(fit.is_no for fit in of_pools):
        return []
    found = refusals(request, nodes.node_groups(context), context, as_configured=True)
    return found and found + of_pools


def refusals(
    request: PodRequest, groups: NodeGroups, context: Context, state: ClusterState = EMPTY, as_configured: bool = False
) -> list[Fit]:
    """Gives each group's refusal, or nothing as soon as one node may take the pod."""
    own_filters = hardware_filters(context)
    found: list[Fit] = []
    refused_by_hardware: list[NodeGroup] = []
    for group in sorted(fitting.alike_for(request, groups, state), key=lambda group: _lacks_devices(request, group)):
        node = nodes.as_configured(group.node, context) if as_configured else group.node
        fit = fitting.fit(request, node, state, chain(fitting.FILTERS, own_filters))
        if not fit.is_no:
            return []
        found.append(fit)
        if not fitting.fit(request, node, state).is_no:
            refused_by_hardware.append(group)
    # Devices and CPU topology are published for each node, so only now need we look at every member.
    members = (member for group in refused_by_hardware for member in groups.members(group))
    return found if all(fitting.fit(request, member, state, own_filters).is_no for member in members) else []


def _lacks_devices(request: PodRequest, group: NodeGroup) -> bool:
    return any("/" in name and (group.node.allocatable(name) or 0) < amount for name, amount in request.amounts.items())
