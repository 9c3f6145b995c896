"""Makes the ConfigMap that serves a demand, on new nodes."""

from webhook.api.context import Context
from webhook.design import demand as demands
from webhook.design import drawings, filling, manifest, shortfall
from webhook.design import requests as pod_requests
from webhook.design.demand import Demand
from webhook.design.requests import Note
from webhook.design.workloads import WorkloadDemand
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL
from webhook.hardware.nvidia.mig import gpus
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import PRODUCT_LABEL
from webhook.hardware.nvidia.policy import home_of
from webhook.model import selectors
from webhook.text import listing, plural, quote


def one_model(name: str, context: Context) -> Gpu:
    model, *others = drawings.models_named(name, gpus.catalog(context))
    if others:
        raise UserError(f"{quote(name)} may be {listing([gpu.name for gpu in (model, *others)])}; name one")
    return model


def for_new_nodes(
    gpu: Gpu, demand: Demand, count: int, nodes: int, given: list[KubeObject], context: Context, note: Note
) -> str:
    served = []
    for request in pod_requests.in_files(given, nodes, note):
        if why := _obstacle(request, gpu, context):
            note(f"left out {quote(request.owner)}: {why}")
            continue
        demand.add(gpu, request.resources, request.pods)
        served.append(request)
        if request.has_several_devices and nodes > 1:
            shortfall.check_one_pod(request.owner, request.resources, gpu, count)
    pod_requests.note_unread(served, False, note)
    if not demand:
        raise UserError("nothing is asked for; name an amount such as `whole=1`, or workloads with --from")
    alike = filling.filled(demand, served, gpu, count, nodes)
    used = demand.whole + sum(card.mig * times for node, times in alike.items() for card in node)
    comments = [f"Serves {demand} on {used} of {count * nodes} x {gpu.name}, under `mixed`."]
    configs: dict[str, list[Entry]] = {}
    for node, times in alike.items():
        name, configs[name] = manifest.named_config(node)
        comments.append(f"Label {plural(times, 'node')} {MIG_LABEL}={name}")
    return manifest.config_map(manifest.CONFIG_MAP, next(iter(home_of(None, context)), ""), configs, comments)


def _obstacle(request: WorkloadDemand, gpu: Gpu, context: Context) -> str | None:
    """Says why nodes of this model could not serve the pods."""
    if foreign := sorted(request.resources.keys() - demands.resources_of(gpu)):
        return f"a design for the {gpu.name} has no {listing(foreign)}"
    products = [value for _, value in selectors.values_wanted(request.pod.raw["spec"], PRODUCT_LABEL)]
    is_wanted = not products or any(gpu in gpus.catalog(context).of_product(product) for product in products)
    return None if is_wanted else f"it selects nodes with {listing(products)}"
