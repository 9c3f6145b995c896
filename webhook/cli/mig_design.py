"""`hwadmit mig design`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Annotated

import typer

from webhook.api.context import Context
from webhook.api.settings import CoreSettings
from webhook.cli import console, mig_requests, options
from webhook.design import demand as demands
from webhook.design import drawings, fleet, manifest, packing, rebuild
from webhook.design.demand import Demand
from webhook.design.workloads import WorkloadDemand
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL
from webhook.hardware.nvidia.mig import gpus, selected
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import DOMAIN
from webhook.hardware.nvidia.node_states import Card, NodeState
from webhook.hardware.nvidia.policy import home_of, policy_of
from webhook.model.nodes import NodeInfo
from webhook.sources import config
from webhook.text import listing, plural, quote

_CONFIG_MAP = "custom-mig-config"
_MOST_GPUS, _MOST_NODES = 64, 10_000


def design(
    gpu: Annotated[str, typer.Option(metavar="MODEL", help="Such as h100-80gb, or a product label.")],
    amounts: Annotated[
        list[str] | None, typer.Argument(metavar="PROFILE=AMOUNT...", help="Such as 1g.10gb=4, or whole=2.")
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, max=_MOST_GPUS, metavar="N", help="The GPUs of one node.")] = None,
    nodes: Annotated[
        int | None, typer.Option(min=1, max=_MOST_NODES, metavar="N", help="How many such nodes there are, if not one.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--from", metavar="PATH", help="Serve these workloads too. Repeatable.")
    ] = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Serve the live cluster's workloads too, on its nodes of this model.")
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Print a MIG ConfigMap that serves a demand on the fewest GPUs.

    Exits 0; 1 if the GPUs do not suffice; 2 if it could not run.
    """
    if (kubeconfig or kube_context) and not cluster:
        raise UserError("--kubeconfig and --kube-context choose the cluster for --cluster, so pass that too")
    if cluster and (nodes or paths):
        raise UserError("--cluster finds the nodes and workloads itself, so it takes no --nodes or --from")
    settings = config.load(config_file)
    context = contexts.for_files(settings)
    model, *others = drawings.models_named(gpu, gpus.catalog(context))
    if others:
        raise UserError(f"{quote(gpu)} may be {listing([each.name for each in (model, *others)])}; name one")
    demand = demands.parse(amounts or (), model)
    if cluster:
        console.write(_for_cluster(model, demand, count, settings, kubeconfig, kube_context))
    elif count is None:
        raise UserError("pass --count, the GPUs of one node, or --cluster")
    else:
        console.write(_for_new_nodes(model, demand, count, nodes or 1, paths or [], context))


def _for_new_nodes(gpu: Gpu, demand: Demand, count: int, nodes: int, paths: list[str], context: Context) -> str:
    def suits(request: WorkloadDemand) -> bool:
        named = gpus.catalog(context).of_product(product := request.selector.get(f"{DOMAIN}gpu.product", ""))
        return not product or gpu in named

    _add(demand, gpu, mig_requests.in_files(paths, nodes), suits, [count] * nodes)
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


def _for_cluster(
    gpu: Gpu, demand: Demand, count: int | None, settings: CoreSettings, kubeconfig: str | None, chosen: str | None
) -> str:
    from webhook.cluster import api, check_cluster

    client = api.connect(kubeconfig, chosen)
    context = check_cluster.context(client, settings)
    configs, usable = dict(fleet.present_configs(context)), _usable_nodes(gpu, count, context)
    labels = {node.name: set(node.labels) for node, _ in usable}

    def suits(request: WorkloadDemand) -> bool:
        wanted = {f"{key}={value}" for key, value in request.selector.items()}
        return bool(request.node) or any(wanted <= each for each in labels.values())

    requests = [each for each in mig_requests.in_cluster(client) if not each.node or each.node in labels]
    sizes = [len(state.cards) for _, state in usable]
    _add(demand, gpu, requests, suits, sizes)
    _packed(demand, gpu, sum(sizes))
    held: dict[str, set[str]] = defaultdict(set)
    for request in requests:
        held[request.node].update(request.resources)
    before = [fleet.live(state, held[node.name]) for node, state in usable]
    steps, changed, busy = [], 0, 0
    for node, old, new in zip(labels, before, rebuild.rebuilt(gpu, demand, before), strict=True):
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


def _usable_nodes(gpu: Gpu, count: int | None, context: Context) -> list[tuple[NodeInfo, NodeState]]:
    usable, left_out = [], defaultdict(list)
    for node, state in fleet.of_model(gpu, context):
        if why := fleet.obstacle(node, state, count):
            left_out[why].append(node.name)
        elif state:
            usable.append((node, state))
    for why, names in left_out.items():
        console.note(f"left out node {listing(names)}: {why}")
    if not usable:
        raise UserError(f"the cluster has no node with the {gpu.name} that a design could use")
    return usable


def _add(
    demand: Demand,
    gpu: Gpu,
    requests: Iterable[WorkloadDemand],
    suits: Callable[[WorkloadDemand], bool],
    sizes: list[int],
) -> None:
    """`sizes` has the GPUs of each node."""
    offered, largest, spanning = demands.resources_of(gpu), max(sizes), []
    for request in requests:
        if foreign := sorted(request.resources.keys() - offered):
            console.note(f"left out {quote(request.owner)}: a design for the {gpu.name} has no {listing(foreign)}")
        elif not suits(request):
            console.note(f"left out {quote(request.owner)}: its `nodeSelector` is for other nodes")
        else:
            demand.add(gpu, request.resources, request.pods)
            if sum(request.resources.values()) > 1 and len(sizes) > 1:
                one_pod = Demand()
                one_pod.add(gpu, request.resources, 1)
                _packed(one_pod, gpu, largest, f"a pod of {quote(request.owner)}, on one node of ")
                spanning += [] if request.node else [request.owner]
    if spanning:
        console.note(f"only totals are served: see that one node has all devices for a pod of {listing(spanning)}")


def _packed(demand: Demand, gpu: Gpu, available: int, what: str = "") -> list[Layout]:
    """Exits if the GPUs do not suffice."""
    lacking = demands.lacking_slices(demand, gpu, available)  # first, as it also bounds the work
    if lacking is None:
        layouts = packing.pack(gpu, demand.instances)
        if (needed := len(layouts) + demand.whole) <= available:
            return layouts
        lacking = demands.lacking_room(demand, gpu, available, needed)
    console.note(f"hwadmit: cannot serve {what or f'{demand} on '}{available} x {gpu.name}: {lacking}")
    raise typer.Exit(1)
