"""Designs for all of a running cluster's nodes at once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from webhook.api.context import Context
from webhook.cluster.reader import named
from webhook.design import changes, fleet, flows, manifest, needs, together
from webhook.design import demand as demands
from webhook.design import requests as pod_requests
from webhook.design.demand import Demand
from webhook.design.flows import Need
from webhook.design.hosts import Host, gpus_in_words, supplies
from webhook.design.requests import Note
from webhook.errors import UserError
from webhook.fields import Json
from webhook.hardware.nvidia.mig import selected
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, home_of, policy_of
from webhook.kube.metadata import name_of
from webhook.text import listing

if TYPE_CHECKING:
    from webhook.cluster.api import Client


def design(
    gpu: Gpu | None, amounts: Sequence[str], count: int | None, client: "Client", context: Context, note: Note
) -> str:
    """With `gpu` or `count`, only the nodes of that model or size may change."""
    configs, usable = fleet.present_configs(context), fleet.usable(gpu, count, context, note)
    workloads = pod_requests.in_cluster(client, note)
    held: dict[str, Counter[str]] = defaultdict(Counter)
    for workload in (workload for workload in workloads if workload.is_running):
        held[workload.node].update(workload.resources)
    hosts = [Host(name, model, fleet.live(state, set(held[name]))) for name, model, state in usable]
    asked = needs.of_amounts(_parsed(amounts, hosts), hosts)
    elsewhere = fleet.free_elsewhere(hosts, held, context)
    found, bundles, free = needs.of_workloads(workloads, hosts, elsewhere, context, note)
    wanted = [*asked, *found, *(need for bundle in bundles for need in bundle.totals)]
    served = set(flows.owners_of(wanted))
    pod_requests.note_unread((workload for workload in workloads if workload.owner in served), True, note)
    fixed = [supply for node, devices in free.items() for supply in supplies(node, devices)]
    new, waiting = together.rebuilt(hosts, fixed, [*asked, *found], bundles)

    others = ", and what other nodes have free" * any(flows.share(flows.merged(wanted), fixed).used)
    head = changes.comments(f"{_total(wanted, hosts)} on {gpus_in_words(hosts)}{others}", hosts, new)
    if waiting:
        owners, nodes = listing(flows.owners_of(waiting)), sorted({node for need in waiting for node in need.nodes})
        note(f"there is room for {owners} only once you move other pods off node {listing(nodes)}")
        head.append(f"There is room for {owners} only once you move other pods off node {listing(nodes)}.")
    policy = policy_of(context)
    own = selected.custom_name(policy)
    to_change = _stored_policy(policy.name, client) if policy and not own else None
    if not (own or to_change):
        head.append(f"Set the ClusterPolicy's migManager.config.name to {manifest.CONFIG_MAP}")
    name, namespace = own or manifest.CONFIG_MAP, next(iter(home_of(policy, context)), "")
    stored = next(client.items(f"/api/v1/namespaces/{namespace}/configmaps", named(name)), None) if namespace else None
    return changes.text(name, namespace, stored, configs, new, to_change, head, note)


def _parsed(amounts: Sequence[str], hosts: Sequence[Host]) -> Demand:
    models = sorted({host.gpu.name for host in hosts})
    if amounts and len(models) > 1:
        raise UserError(f"amounts belong to one model, so pass --gpu with one of {listing(models)}")
    return demands.parse(amounts, hosts[0].gpu)


def _total(wanted: Sequence[Need], hosts: Sequence[Host]) -> Demand:
    models = dict.fromkeys(host.gpu for host in hosts)
    total, having = Demand(), {resource: gpu for gpu in models for resource in demands.resources_of(gpu)}
    for need in flows.merged(wanted):
        total.add(having[need.resource], {need.resource: need.amount}, 1)
    return total


def _stored_policy(name: str, client: "Client") -> Json | None:
    """Reads it again, for the labels and annotations that the Context does not keep."""
    return next((raw for raw in client.items(CLUSTER_POLICY.path()) if name_of(raw) == name), None)
