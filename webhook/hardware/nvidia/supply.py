"""Says what the configs will make the nodes offer."""

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.api.offers import most_offered
from webhook.hardware.nvidia.changes import Offers, gpu_offers
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.node_states import state_of
from webhook.hardware.nvidia.policy import policy_of


def by_sort(context: Context) -> dict[tuple[GpuLabels, Offers | None], dict[str, int] | None]:
    """What each sort of node, told by its labels and its present offers, will offer."""
    sorts = {(gpu_labels_of(node), node.offers) for node in context.table(NODE).values()}
    return {sort: _coming(*sort, context) for sort in sorts if sort[1] is not None or sort[0].product}


def most(context: Context) -> dict[str, int] | None:
    found = context.derived(by_sort).values()
    if not found or (None in found and context.derived(most_offered) is None):
        return None
    return dict(sorted(offer for offers in found for offer in (offers or {}).items()))  # the largest comes last


def _coming(hardware: GpuLabels, offers: Offers | None, context: Context) -> dict[str, int] | None:
    """Where another program may be at work, what the node offers now still counts."""
    now, state = gpu_offers(offers), state_of(hardware, context)
    is_left_to_another = state is not None and any(card.mig and not card.layout for card in state.cards)
    if state is None or state.stops_plugin or is_left_to_another or policy_of(context) is None:
        return now
    is_configured = bool(hardware.mig_config or state.plugin.method)
    kept = {name: amount for name, amount in (now or {}).items() if name in state.offers or not is_configured}
    return kept | {name: max(amount, kept.get(name, 0)) for name, amount in state.offers.items()}
