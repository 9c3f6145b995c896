"""Says what the MIG and sharing configs will make the nodes offer."""

from collections.abc import Mapping
from dataclasses import replace

from webhook.api.context import Context
from webhook.api.nodes import node_groups
from webhook.hardware.nvidia.changes import Offers, gpu_offers
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.names import DOMAIN, GPU, MIG_PREFIX, is_gpu
from webhook.hardware.nvidia.node_states import state_of
from webhook.hardware.nvidia.policy import policy_of
from webhook.model.nodes import NodeInfo


def by_sort(context: Context) -> dict[tuple[GpuLabels, Offers | None], dict[str, int] | None]:
    """Works out what each sort of node, told by its labels and its present offers, will offer."""
    sorts = {(gpu_labels_of(node), node.offers) for node, _ in node_groups(context)}
    return {sort: _coming(*sort, context) for sort in sorts if sort[1] is not None or sort[0].product}


def as_configured(node: NodeInfo, context: Context) -> NodeInfo:
    coming = context.derived(by_sort).get((gpu_labels_of(node), node.offers))
    if coming is None or coming == gpu_offers(node.offers):
        return node
    # GPU feature discovery then labels it anew.
    return replace(with_gpus(node, coming), unsettled_labels=(DOMAIN,))


def with_gpus(node: NodeInfo, gpus: Mapping[str, int]) -> NodeInfo:
    others = [offer for offer in node.offers or () if not is_gpu(offer[0])]
    listed = node.listed_resources or (GPU, MIG_PREFIX)
    return replace(node, offers=(*others, *gpus.items()), listed_resources=listed)


def _coming(hardware: GpuLabels, offers: Offers | None, context: Context) -> dict[str, int] | None:
    """Returns what a kind of node will offer. Where another program may be at work, what it offers now still counts."""
    now, state = gpu_offers(offers), state_of(hardware, context)
    is_left_to_another = state is not None and any(card.mig and not card.layout for card in state.cards)
    if state is None or state.stops_plugin or is_left_to_another or policy_of(context) is None:
        return now
    is_configured = bool(hardware.mig_config or state.plugin.method)
    kept = {name: amount for name, amount in (now or {}).items() if name in state.offers or not is_configured}
    return kept | {name: max(amount, kept.get(name, 0)) for name, amount in state.offers.items()}
