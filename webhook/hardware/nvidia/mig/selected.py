"""Finds the MIG config that a node selects."""

from webhook.api.builtin import CONFIG_MAP
from webhook.api.configs import Config, ConfigMap
from webhook.api.context import Context
from webhook.hardware.nvidia import references
from webhook.hardware.nvidia.gpu_labels import GpuLabels
from webhook.hardware.nvidia.mig import gpus, grammar, stock
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.gpus import GpuCatalog
from webhook.hardware.nvidia.mig.grammar import FORMAT, KEY, Configs
from webhook.hardware.nvidia.policy import ClusterPolicy

DEFAULT_CONFIG_MAP = "default-mig-parted-config"


def custom_name(policy: ClusterPolicy | None) -> str:
    named = policy.mig_config_map if policy and policy.mig_manager else ""
    return "" if named == DEFAULT_CONFIG_MAP else named


def config_map_of(policy: ClusterPolicy | None, context: Context) -> ConfigMap | None:
    if policy is None:
        return context.derived(_only_config_map)
    return references.named_config_map(policy, custom_name(policy), FORMAT, context)


def _only_config_map(context: Context) -> ConfigMap | None:
    """Returns the only MIG ConfigMap, if there is just one.

    Among files with no ClusterPolicy, a lone MIG ConfigMap is very likely the one that the nodes use.
    """
    table = context.table(CONFIG_MAP)
    given = [] if table.watched else table.values()
    found = [config_map for config_map in given if KEY in context.registry.formats.keys(config_map, FORMAT)]
    return found[0] if len(found) == 1 else None


def enables_mig(hardware: GpuLabels, policy: ClusterPolicy, context: Context) -> bool:
    """Returns whether a GPU of this kind of node has MIG on once its config is applied."""
    name, catalog = hardware.mig_config, gpus.catalog(context)
    entries = None
    if policy.mig_manager and not custom_name(policy):
        entries = stock.entries(name, catalog.of_product(hardware.product))
    elif (config := config_of(config_map_of(policy, context))) and config.model and name in config.model:
        entries = config.model[name].entries
    if entries is None:
        return "-MIG-" in hardware.product and name != "all-disabled"
    has_mig = hardware.mig_capable or catalog.of_product(hardware.product)  # `devices: all` skips other cards
    return bool(has_mig) and any(entry.enabled for entry in applied(entries, hardware, catalog))


def config_of(config_map: ConfigMap | None) -> Config[Configs] | None:
    return config_map.read(KEY, grammar.GRAMMAR) if config_map and KEY in config_map.data else None


MOST_GPUS = 64


def applied(entries: list[Entry], hardware: GpuLabels, catalog: GpuCatalog) -> list[Entry]:
    """Lists the entries that reach a GPU of the node."""
    ids = {device_id for gpu in catalog.of_product(hardware.product) for device_id in gpu.device_ids}
    count = gpu_count(hardware) or MOST_GPUS
    return [
        entry
        for entry in entries
        if (entry.filters is None or entry.filters & ids)
        and (entry.devices is None or any(index < count for index in entry.devices))
    ]


def gpu_count(hardware: GpuLabels) -> int | None:
    """Counts a node's GPUs, if its label does. Under `single` with MIG on, the label counts MIG devices instead."""
    return None if "-MIG-" in hardware.product or not hardware.gpu_count else min(hardware.gpu_count, MOST_GPUS)
