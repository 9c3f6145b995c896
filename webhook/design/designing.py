"""Makes the ConfigMap that serves a demand, on new nodes or on a cluster's."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from webhook.api import placement
from webhook.api.context import Context
from webhook.design import demand as demands
from webhook.design import drawings, fleet, manifest, packing, rebuild
from webhook.design import requests as pod_requests
from webhook.design.demand import Demand
from webhook.design.requests import Note
from webhook.design.workloads import WorkloadDemand
from webhook.engine import pods
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL
from webhook.hardware.nvidia.mig import gpus, selected
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import PRODUCT_LABEL
from webhook.hardware.nvidia.node_states import Card, NodeState
from webhook.hardware.nvidia.policy import home_of, policy_of
from webhook.model import fitting, selectors
from webhook.model.nodes import NodeInfo
from webhook.text import listing, plural, quote

if TYPE_CHECKING:
    from webhook.cluster.api import Client

_CONFIG_MAP = "custom-mig-config"


class TooFewGpus(Exception):
    """The demand cannot be served, for the reason in the message."""


def one_model(name: str, context: Context) -> Gpu:
    model, *others = drawings.models_named(name, gpus.catalog(context))
    if others:
        raise UserError(f"{quote(name)} may be {listing([gpu.name for gpu in (model, *others)])}; name one")
    return model


def for_new_nodes(
    gpu: Gpu, demand: Demand, count: int, nodes: int, given: list[KubeObject], context: Context, note: Note
) -> str:
    def obstacle(request: WorkloadDemand) -> str | None:
        products = [value for _, value in selectors.values_wanted(request.pod.raw["spec"], PRODUCT_LABEL)]
        is_wanted = not products or any(gpu in gpus.catalog(context).of_product(product) for product in products)
        return None if is_wanted else f"it selects nodes with {listing(products)}"

    _add(demand, gpu, pod_requests.in_files(given, nodes, note), obstacle, [count] * nodes, note)
    if not demand:
        raise UserError("nothing is asked for; name an amount such as `whole=1`, or workloads with --from")
    layouts = _packed(demand, gpu, count * nodes)
    cards = [*(Card(True, layout) for layout in layouts), *[Card()] * (count * nodes - len(layouts))]
    alike = Counter(tuple(cards[start : start + count]) for start in range(0, len(cards), count))
    comments = [f"Serves {demand} on {len(layouts) + demand.whole} of {len(cards)} x {gpu.name}, under `mixed`."]
    configs: dict[str, list[Entry]] = {}
    for node, times in alike.items():
        name, configs[name] = manifest.named_config(node)
        comments.append(f"Label {plural(times, 'node')} {MIG_LABEL}={name}")
    return manifest.config_map(_CONFIG_MAP, next(iter(home_of(None, context)), ""), configs, comments)


def for_cluster(gpu: Gpu, demand: Demand, count: int | None, client: "Client", context: Context, note: Note) -> str:
    configs, usable = dict(fleet.present_configs(context)), _usable_nodes(gpu, count, context, note)
    nodes = {node.name: node for node, _ in usable}

    def obstacle(request: WorkloadDemand) -> str | None:
        return None if request.node else _kept_from(request, nodes.values(), context)

    requests = [
        request for request in pod_requests.in_cluster(client, note) if request.node in nodes or not request.node
    ]
    sizes = [len(state.cards) for _, state in usable]
    _add(demand, gpu, requests, obstacle, sizes, note)
    _packed(demand, gpu, sum(sizes))
    held: dict[str, set[str]] = defaultdict(set)
    for request in requests:
        held[request.node].update(request.resources)
    before = [fleet.live(state, held[node.name]) for node, state in usable]
    steps, changed, busy = [], 0, 0
    for node, old, new in zip(nodes, before, rebuild.rebuilt(gpu, demand, before), strict=True):
        if cleared := rebuild.disturbed(old, new):
            name, configs[name] = manifest.named_config(new)
            at_risk = [index for index in cleared if old[index].is_busy]
            changed, busy = changed + len(cleared), busy + len(at_risk)
            warning = f"  # drain it first: GPU {', '.join(map(str, at_risk))} may be busy" if at_risk else ""
            steps.append(f"kubectl label --overwrite node {node} {MIG_LABEL}={name}{warning}")
    policy = policy_of(context)
    own = selected.custom_name(policy)
    comments = [f"Serves {demand} on {sum(sizes)} x {gpu.name}. Rebuilds {plural(changed, 'GPU')}; {busy} may be busy."]
    comments += [] if own else [f"Set the ClusterPolicy's migManager.config.name to {_CONFIG_MAP}"]
    return manifest.config_map(own or _CONFIG_MAP, next(iter(home_of(policy, context)), ""), configs, comments + steps)


def _kept_from(demand: WorkloadDemand, nodes: Iterable[NodeInfo], context: Context) -> str | None:
    """Says why no node would take these pods, whatever it offered. None if one may."""
    request = placement.request_of(pods.with_additions(demand.pod, context), context)
    misfits = []
    for node in nodes:
        misfits.append(fitting.fit(request, node, filters=fitting.CHOOSING))
        if not misfits[-1].is_no:
            return None
    node, reasons, _ = fitting.nearest(request, misfits)
    return f"it is for other nodes, as {quote(node.name)} {reasons[0].text}"


def _usable_nodes(gpu: Gpu, count: int | None, context: Context, note: Note) -> list[tuple[NodeInfo, NodeState]]:
    usable, left_out = [], defaultdict(list)
    for node, state in fleet.of_model(gpu, context):
        if why := fleet.obstacle(node, state, count):
            left_out[why].append(node.name)
        elif state:
            usable.append((node, state))
    for why, names in left_out.items():
        note(f"left out node {listing(names)}: {why}")
    if not usable:
        raise UserError(f"the cluster has no node with the {gpu.name} that a design could use")
    return usable


def _add(
    demand: Demand,
    gpu: Gpu,
    requests: Iterable[WorkloadDemand],
    obstacle: Callable[[WorkloadDemand], str | None],
    sizes: list[int],
    note: Note,
) -> None:
    """Adds to the demand what these nodes could serve. `sizes` has the GPUs of each node."""
    offered, largest, spanning = demands.resources_of(gpu), max(sizes), []
    for request in requests:
        if foreign := sorted(request.resources.keys() - offered):
            note(f"left out {quote(request.owner)}: a design for the {gpu.name} has no {listing(foreign)}")
        elif why := obstacle(request):
            note(f"left out {quote(request.owner)}: {why}")
        else:
            demand.add(gpu, request.resources, request.pods)
            if sum(request.resources.values()) > 1 and len(sizes) > 1:
                one_pod = Demand()
                one_pod.add(gpu, request.resources, 1)
                _packed(one_pod, gpu, largest, f"a pod of {quote(request.owner)}, on one node of ")
                spanning += [] if request.node else [request.owner]
    if spanning:
        note(f"only totals are served: see that one node has all devices for a pod of {listing(spanning)}")


def _packed(demand: Demand, gpu: Gpu, available: int, what: str = "") -> list[Layout]:
    """Lays the demand out on GPUs, or raises `TooFewGpus`."""
    lacking = demands.lacking_slices(demand, gpu, available)  # first, as it also bounds the work
    if lacking is None:
        layouts = packing.pack(gpu, demand.instances)
        if (needed := len(layouts) + demand.whole) <= available:
            return layouts
        lacking = demands.lacking_room(demand, gpu, available, needed)
    raise TooFewGpus(f"cannot serve {what or f'{demand} on '}{available} x {gpu.name}: {lacking}")
