"""Finds the nodes that a design may change, what the others have free, and the configs that it must keep."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.design.hosts import Host, LiveCard, LiveNode
from webhook.design.requests import Note
from webhook.errors import UserError
from webhook.hardware.nvidia import node_states as forecast
from webhook.hardware.nvidia.gpu_labels import MIG_STATE_LABEL, fleet, gpu_labels_of
from webhook.hardware.nvidia.mig import gpus, selected
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import is_gpu
from webhook.hardware.nvidia.node_states import NodeState
from webhook.hardware.nvidia.policy import lacks_mig_manager, policy_of
from webhook.model.nodes import NodeInfo
from webhook.text import listing, quote


def usable(gpu: Gpu | None, count: int | None, context: Context, note: Note) -> list[tuple[str, Gpu, NodeState]]:
    """Finds the nodes that a design may change: those of one model, or of every model that has MIG."""
    catalog, found, left_out = gpus.catalog(context), [], defaultdict(list)
    for node in sorted(context.table(NODE).values(), key=lambda node: node.name):
        known = catalog.of_product(gpu_labels_of(node).product)
        # Backwards, so that a model from the settings corrects the table's of that name.
        models = {model.name: model for model in known[::-1] if gpu in (None, model)}
        if not models:
            continue
        state = forecast.state_of(gpu_labels_of(node), context)
        if why := _obstacle(node, state, count):
            left_out[why].append(node.name)
        elif len(models) > 1:
            left_out[f"the model may be {listing(sorted(models))}, so name one with --gpu"].append(node.name)
        elif state:
            found.append((node.name, next(iter(models.values())), state))
    closed = {node.name for node in context.table(NODE).values() if _is_closed(node)}
    # Such a node is idle, so it would be the first choice. If all are closed, that is for this very change.
    if any(name not in closed for name, _, _ in found):
        for name in (name for name, _, _ in found if name in closed):
            left_out["it is cordoned or not ready"].append(name)
        found = [entry for entry in found if entry[0] not in closed]
    for why, names in left_out.items():
        note(f"left out node {listing(names)}: {why}")
    if not found:
        raise UserError(f"the cluster has no node {f'with the {gpu.name} ' if gpu else ''}that a design could use")
    return found


def free_elsewhere(
    hosts: Iterable[Host], held: Mapping[str, Counter[str]], context: Context
) -> dict[str, Counter[str]]:
    """Counts the devices that no pod holds, on each GPU node that the design cannot change."""
    changeable, free = {host.name for host in hosts}, {}
    for node in sorted(context.table(NODE).values(), key=lambda node: node.name):
        offered = Counter({resource: amount for resource, amount in node.offers or () if is_gpu(resource)})
        if offered and node.name not in changeable and not _is_closed(node):
            free[node.name] = offered - held.get(node.name, Counter())
    return free


def _is_closed(node: NodeInfo) -> bool:
    return node.is_cordoned or any(taint.is_passing and taint.effect == "NoExecute" for taint in node.taints or ())


def _obstacle(node: NodeInfo, state: NodeState | None, count: int | None) -> str | None:
    """Says why a node is left out of the design."""
    progress = node.labels_under(MIG_STATE_LABEL).get(MIG_STATE_LABEL, "success")
    if state is None:
        return "labels and configs do not tell the layout"
    if progress != "success":
        return f"the MIG state is {quote(progress)}"
    if gpu_labels_of(node).mig_capable is False:
        return "it is labelled as not capable of MIG"
    if state.plugin.strategy != "mixed":
        return f"the MIG strategy is {quote(state.plugin.strategy)}, and a design needs `mixed`"
    if state.plugin.method or state.stops_plugin:
        return "the device plugin shares the GPUs, or refuses its config"
    return f"the GPU count is {len(state.cards)}" if count not in (None, len(state.cards)) else None


def live(state: NodeState, held: set[str]) -> LiveNode:
    """Marks the GPUs of a node that are busy.

    Nobody can tell which GPU a pod is on, so each that it could be on is busy.
    """
    return [
        LiveCard(card, any(offer.resource in held for offer in offers.values()))
        for card, offers in zip(state.cards, state.by_card, strict=True)
    ]


def present_configs(context: Context) -> Mapping[str, list[Entry]]:
    """Returns the configs of the cluster's own ConfigMap.

    Without one, they are the operator's that are in use, since a ConfigMap replaces them.
    """
    policy = policy_of(context)
    if lacks_mig_manager(policy, context):
        why = "the ClusterPolicy turns mig-manager off" if policy else "a GPUCluster has no mig-manager"
        raise UserError(f"{why}, so nothing would apply a design")
    if name := selected.custom_name(policy):
        config = selected.config_of(selected.config_map_of(policy, context))
        if config is None or config.model is None or config.refused:
            raise UserError(f"ConfigMap {quote(name)} is missing or broken; see `hwadmit check --cluster`")
        return {name: named.entries for name, named in config.model.items()}
    configs: dict[str, list[Entry]] = {}
    for hardware in (labels for labels in fleet(context) if labels.mig_config):
        models, entries = gpus.catalog(context).of_product(hardware.product), forecast.entries_of(hardware, context)
        if entries is None:
            message = f"a node selects {quote(hardware.mig_config)}, whose layout on its card is not known"
            raise UserError(f"{message}, so a new ConfigMap could not keep it")
        ids = frozenset(device_id for model in models for device_id in model.device_ids)
        kept = configs.setdefault(hardware.mig_config, [])
        # One name, such as `all-balanced`, is another layout on each model.
        narrowed = [replace(entry, filters=ids) if entry.layout else entry for entry in entries]
        kept += [entry for entry in narrowed if entry not in kept]
    return configs
