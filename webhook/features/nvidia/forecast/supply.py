"""Judges requests by what the configs will make of the nodes."""

from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.node_models import NodeModel
from webhook.api.placement import NOT_OFFERED
from webhook.hardware.nvidia import gpu_labels, supply
from webhook.hardware.nvidia.mig import gpus, selected
from webhook.hardware.nvidia.names import MIG_PREFIX
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.sharing import strategy
from webhook.kube.pods import Pod
from webhook.text import quote, suggest


def made_by_any_config(context: Context) -> set[str] | None:
    """Names the resources that any config makes, for when no node is known.

    None unless the ClusterPolicy names a ConfigMap that we have.
    """
    policy = policy_of(context)
    if context.derived(strategy.everywhere) != "mixed" or _tells_offers(context):
        return None
    config = selected.config_of(selected.config_map_of(policy, context))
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


def _tells_offers(context: Context) -> bool:
    return any(offers is not None for offers in context.derived(supply.by_sort).values())


NODE_MODEL = NodeModel(forecast=supply.as_configured, labels=gpu_labels.KEYS)
