"""Says what a kind of node comes to once mig-manager and the device plugin have applied the configs that it selects."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from webhook.api.context import Context
from webhook.hardware.nvidia.gpu_labels import GpuLabels
from webhook.hardware.nvidia.mig import geometry, gpus, selected, stock
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import GPU
from webhook.hardware.nvidia.policy import lacks_mig_manager, policy_of
from webhook.hardware.nvidia.sharing import grammar, overrides, strategy
from webhook.hardware.nvidia.sharing import selected as selected_sharing

_MOST_GPUS = 64


class Card(NamedTuple):
    mig: bool = False
    layout: Layout = ()  # sorted, and without zero counts


class Plugin(NamedTuple):
    """Describes how the device plugin offers what the cards have."""

    strategy: str
    method: str = ""
    replicas: tuple[tuple[str, int], ...] = ()
    renames: bool = False
    is_refused: bool = False


class Offer(NamedTuple):
    """Describes how one sort of device of one card is offered."""

    resource: str
    devices: int
    replicas: int = 1
    method: str = ""


@dataclass(frozen=True)
class NodeState:
    cards: tuple[Card, ...]
    plugin: Plugin

    @cached_property
    def by_card(self) -> list[dict[str, Offer]]:
        """Lists each card's offers by profile, which is empty for the whole GPU. All are empty if the plugin stops."""
        return [{} if self.stops_plugin else self._offered(card) for card in self.cards]

    @cached_property
    def offers(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for offer in (offer for card in self.by_card for offer in card.values()):
            total[offer.resource] += offer.devices * offer.replicas
        return dict(sorted(total.items()))

    @cached_property
    def stops_plugin(self) -> bool:
        plugin, has_mig = self.plugin, any(card.mig for card in self.cards)
        profiles = {profile for card in self.cards for profile, _ in card.layout}
        if plugin.strategy == "mixed":
            return plugin.is_refused or plugin.method == "mps" or not all(profile.is_whole for profile in profiles)
        if plugin.strategy == "single" and has_mig:
            is_uniform = len(profiles) == 1 and all(card.layout for card in self.cards)
            return plugin.is_refused or plugin.method == "mps" or not is_uniform
        return plugin.is_refused

    def _offered(self, card: Card) -> dict[str, Offer]:
        if not card.mig or self.plugin.strategy not in ("single", "mixed"):
            return {"": self._shared(GPU, 1)}
        is_mixed = self.plugin.strategy == "mixed"
        return {
            profile.name: self._shared(profile.resource if is_mixed else GPU, count) for profile, count in card.layout
        }

    def _shared(self, resource: str, devices: int) -> Offer:
        replicas = dict(self.plugin.replicas).get(resource)
        if replicas is None:
            return Offer(resource, devices)
        return Offer(resource + ".shared" * self.plugin.renames, devices, replicas, self.plugin.method)


def state_of(hardware: GpuLabels, context: Context, earlier: NodeState | None = None) -> NodeState | None:
    """Works out a node's state, or None if labels and configs do not tell.

    What a config leaves alone stays as it was `earlier`.
    """
    cards, plugin = cards_of(hardware, context, earlier.cards if earlier else None), plugin_of(hardware, context)
    return NodeState(cards, plugin) if cards and plugin else None


def cards_of(hardware: GpuLabels, context: Context, earlier: tuple[Card, ...] | None = None) -> tuple[Card, ...] | None:
    models = gpus.catalog(context).of_product(hardware.product)
    count = len(earlier) if earlier else _count(hardware, context)
    if not count or count > _MOST_GPUS:
        return None
    if hardware.mig_capable is False:
        return (Card(),) * count
    entries = entries_of(hardware, context)
    if entries is None and not touches_nothing(hardware, context):
        return None
    if entries is None:
        # With no label, GFD's product name shows MIG under `single`, and nothing does under `mixed`.
        is_whole = not hardware.mig_config and "-MIG-" not in hardware.product and hardware.mig_strategy != "mixed"
        return earlier or ((Card(),) * count if is_whole else None)
    if not models and any(
        entry.filters is not None or (entry.enabled and not hardware.mig_capable) for entry in entries
    ):
        return None
    return tuple(_card(entries, index, models) or (earlier[index] if earlier else Card()) for index in range(count))


def touches_nothing(hardware: GpuLabels, context: Context) -> bool:
    """Returns whether mig-manager is sure to stop before the cards: it has no config to apply, or cannot read it."""
    policy = policy_of(context)
    if not hardware.mig_config or hardware.mig_capable is False or lacks_mig_manager(policy, context):
        return True
    if selected.config_map_of(policy, context):
        return entries_of(hardware, context) is None
    if policy is None or selected.custom_name(policy):
        return False
    models = gpus.catalog(context).of_product(hardware.product)
    return stock.entries(hardware.mig_config, models) is None or (bool(models) and not entries_of(hardware, context))


def entries_of(hardware: GpuLabels, context: Context) -> list[Entry] | None:
    """Returns the config that mig-manager would apply. None if it would touch nothing, or we do not have the config."""
    policy, name = policy_of(context), hardware.mig_config
    if not name or lacks_mig_manager(policy, context):
        return None
    if config_map := selected.config_map_of(policy, context):
        config = selected.config_of(config_map)
        return (
            config.model[name].entries
            if config and config.model and name in config.model and not config.refused
            else None
        )
    if selected.custom_name(policy):
        return None
    models = gpus.catalog(context).of_product(hardware.product)
    entries = stock.entries(name, models)
    if entries is None or name in ("all-disabled", "all-enabled"):
        return entries
    if name == "all-balanced":
        return entries if entries[0].layout else None
    ((profile, _),) = entries[0].layout
    most = next((gpu.shapes[profile.instance].most for gpu in models if profile.instance in gpu.shapes), None)
    return [Entry(0, enabled=True, layout=((profile, most),))] if most else None


def _card(entries: list[Entry], index: int, models: list[Gpu]) -> Card | None:
    ids = {device_id for model in models for device_id in model.device_ids}
    for entry in reversed(entries):
        if (entry.devices is None or index in entry.devices) and (entry.filters is None or entry.filters & ids):
            layout = tuple(sorted(instances for instances in entry.layout if instances[1] > 0)) if entry.enabled else ()
            misfit = geometry.best_misfit(models, layout)
            return Card(entry.enabled, () if misfit and misfit.gpu.verified else layout)  # it is left empty
    return None


def _count(hardware: GpuLabels, context: Context) -> int | None:
    """Counts a node's GPUs. Under `single` with MIG on, the label counts MIG devices."""
    _, is_split, profile = hardware.product.removesuffix("-SHARED").partition("-MIG-")
    if not is_split or not hardware.gpu_count:
        return hardware.gpu_count
    models, entries = gpus.catalog(context).of_product(hardware.product), entries_of(hardware, context) or []
    devices = 0
    for index in range(_MOST_GPUS):
        layout = (_card(entries, index, models) or Card()).layout
        if len(layout) != 1 or layout[0][0].name.replace("+", ".") != profile:  # the labels are of another config
            return None
        if (devices := devices + layout[0][1]) == hardware.gpu_count:
            return index + 1
    return None


def plugin_of(hardware: GpuLabels, context: Context) -> Plugin | None:
    """Works out how the device plugin is set up.

    None if another program offers the GPUs, or labels and configs do not tell.
    """
    policy = policy_of(context)
    running = strategy.of(hardware, policy, context)
    if policy is None:
        is_shared = hardware.sharing_config or hardware.sharing_strategy not in ("", "none")
        return Plugin(running.name) if running and not is_shared else None
    if not strategy.runs_plugin(hardware, policy) or (policy.imposed_strategy and not running):
        return None
    name, key = running.name if running else "none", hardware.sharing_config or policy.sharing_default
    if not key or not policy.sharing_config_map:
        return Plugin(name)
    if (config_map := selected_sharing.config_map_of(policy, context)) is None:
        return None
    config = config_map.read(key, grammar.GRAMMAR) if key in config_map.data else None
    if config is None or config.model is None or overrides.is_refused(config, policy):
        return Plugin(name, is_refused=True)
    if (method := config.model.method) is None:
        return Plugin(name)
    return Plugin(
        name, method.name, tuple((resource.name, resource.replicas) for resource in method.resources), method.rename
    )
