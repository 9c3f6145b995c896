"""Explains a device that the nodes do not offer, by the configs and faults behind what they do offer."""

from collections.abc import Iterator

from webhook.fields import text_at
from webhook.hardware.dra.nvidia import DRIVER
from webhook.hardware.nvidia import names
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, MIG_STATE_LABEL, SHARING_LABEL, gpu_labels_of
from webhook.model.nodes import NodeInfo
from webhook.text import closest, quote
from webhook.why.answer import Cause
from webhook.why.nearest import Near
from webhook.why.pending import Pending
from webhook.why.wording import node_names, some

_MOST_NODES = 3


def absent(pending: Pending, near: Near, resource: str, asking: str) -> Iterator[Cause]:
    domain = resource.partition("/")[0] + "/"
    sorts: dict[tuple[tuple[str, int], ...], list[NodeInfo]] = {}
    for node in near.nodes:
        own = tuple(pair for pair in node.offers or () if pair[1] and pair[0].startswith(domain))
        sorts.setdefault(own, []).append(node)
    suspects = [
        *sorts.pop((), []),
        *(node for node in near.nodes if node.label(MIG_STATE_LABEL) not in (None, "success")),
    ]
    names_of_suspects = list(dict.fromkeys(node.name for node in suspects))[:_MOST_NODES]
    faults = [fault for name in names_of_suspects for fault in pending.reads.faults_of_node(name)]
    yield from map(Cause.of, faults)
    everywhere = list(
        {name: None for node in pending.usage.nodes.values() for name, amount in node.offers or () if amount}
    )
    told = [
        f"{node_names([node.name for node in nodes])} {'has' if len(nodes) == 1 else 'each have'} "
        f"{some([f'{amount} of {quote(name)}' for name, amount in offers])}{config_behind(nodes[0], resource)}"
        for offers, nodes in list(sorts.items())[:_MOST_NODES]
    ]
    lack = (
        f"is not offered by {node_names([node.name for node in near.nodes])}"
        if resource in everywhere
        else "no node offers"
    )
    offered = list({name: None for offers in sorts for name, _ in offers})
    step = f"mend {faults[0].object}" if faults else _to_get(resource, offered, everywhere)
    if not (offered or faults) and names.is_gpu(resource) and _has_dra(pending):
        step = f"ask for it by a ResourceClaim, as the DRA driver `{DRIVER}` publishes this cluster's GPUs"
    yield Cause("pod-resource-not-offered", f"{asking}, which {lack}" + (f": {'; '.join(told)}" if told else ""), step)


def _has_dra(pending: Pending) -> bool:
    return any(text_at(raw, "spec", "driver") == DRIVER for raw in pending.reads.all("ResourceSlice") or ())


def config_behind(node: NodeInfo, resource: str) -> str:
    if not names.is_gpu(resource):
        return ""
    labels, parts = gpu_labels_of(node), []
    if (state := node.label(MIG_STATE_LABEL)) not in (None, "success"):
        return f", while its change to the MIG config {quote(labels.mig_config)} is {quote(state)}"
    if labels.mig_config not in ("", "all-disabled") or (labels.mig_config and resource.startswith(names.MIG_PREFIX)):
        parts.append(f"the MIG config {quote(labels.mig_config)}")
    if labels.mig_strategy == "single" and "-MIG-" in labels.product:
        parts.append(f"the MIG strategy `single`, which offers each {quote(labels.product)} as `{names.GPU}`")
    if labels.sharing_strategy not in ("", "none") or labels.sharing_config:
        named = f" {quote(labels.sharing_config)}" if labels.sharing_config else ""
        parts.append(
            f"the sharing config{named}" + (f" ({labels.sharing_strategy})" if labels.sharing_strategy else "")
        )
    return f", by {' and '.join(parts)}" if parts else ""


def _to_get(resource: str, offered: list[str], everywhere: list[str]) -> str:
    if not offered:
        meant = closest(resource, everywhere, 0.8)
        return f"did you mean {quote(meant)}?" if meant else "add a node that has it, or install its device plugin"
    is_mig = any(name.startswith(names.MIG_PREFIX) for name in (resource, *offered))
    change = f"; or change a node's `{MIG_LABEL if is_mig else SHARING_LABEL}`, with `hwadmit plan` first"
    meant = closest(resource, offered, 0)
    choices = sorted(offered, key=lambda name: name != meant)[:3]
    return f"ask for {' or '.join(map(quote, choices))}" + change * names.is_gpu(resource)
