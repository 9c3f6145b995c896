"""Judges requests by what the configs will make of the nodes."""

from collections.abc import Iterator

from webhook.api.builtin import NODE, POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.forecasts import Supply
from webhook.features.nvidia.forecast.changes import Offers, gpu_offers
from webhook.features.nvidia.forecast.nodes import state_of
from webhook.features.nvidia.mig import gpus, selection
from webhook.features.nvidia.operator.hardware import Hardware, hardware_of
from webhook.features.nvidia.operator.names import GPUS, MIG_PREFIX
from webhook.features.nvidia.operator.policy import policy_of
from webhook.features.nvidia.sharing import strategy
from webhook.features.pods.resources import NOT_OFFERED, most_offered
from webhook.kube.pods import Pod
from webhook.text import quote, suggest


def by_sort(context: Context) -> dict[tuple[Hardware, Offers | None], dict[str, int] | None]:
    """What each sort of node, told by its labels and its present offers, will offer."""
    sorts = {(hardware_of(node), node.offers) for node in context.table(NODE).values()}
    return {sort: _coming(*sort, context) for sort in sorts if sort[1] is not None or sort[0].product}


def most(context: Context) -> dict[str, int] | None:
    found = context.derived(by_sort).values()
    if not found or (None in found and context.derived(most_offered) is None):
        return None
    return dict(sorted(offer for offers in found for offer in (offers or {}).items()))  # the largest comes last


def _coming(hardware: Hardware, offers: Offers | None, context: Context) -> dict[str, int] | None:
    """Where another program may be at work, what the node offers now still counts."""
    now, state = gpu_offers(offers), state_of(hardware, context)
    is_left_to_another = state is not None and any(card.mig and not card.layout for card in state.cards)
    if state is None or state.stops_plugin or is_left_to_another or policy_of(context) is None:
        return now
    is_configured = bool(hardware.mig_config or state.plugin.method)
    kept = {name: amount for name, amount in (now or {}).items() if name in state.offers or not is_configured}
    return kept | {name: max(amount, kept.get(name, 0)) for name, amount in state.offers.items()}


def made_by_any_config(context: Context) -> set[str] | None:
    """For when no node is known. None unless the ClusterPolicy names a ConfigMap that we have."""
    policy = policy_of(context)
    if context.derived(strategy.everywhere) != "mixed" or context.derived(most) is not None:
        return None
    config = selection.config_of(selection.config_map_of(policy, context))
    if config is None or config.model is None or config.refused or not config.sound:
        return None
    entries = [entry for named in config.model.values() for entry in named.entries]
    if any(entry.enabled and not entry.layout for entry in entries):  # for another program to partition
        return None
    return {profile.resource for entry in entries for profile, count in entry.layout if count}


@check(on=POD, rules=[NOT_OFFERED])
def check_made(pod: Pod, context: Context) -> Iterator[Finding]:
    made = context.derived(made_by_any_config)
    if made is None:
        return
    for path, container in pod.all_containers():
        for name in container.amounts(MIG_PREFIX):
            plain = name.removesuffix(".shared")
            if plain not in made and plain in gpus.catalog(context).resources:
                message = f"no MIG config makes {quote(name)}, so the pod stays Pending"
                help = suggest(plain, sorted(made), "the configs make")
                yield NOT_OFFERED.at((*path, "resources", "limits", name), message, help)


SUPPLY = Supply(GPUS, most)
