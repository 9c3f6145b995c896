"""Says what going from one state of the cluster to another does to each node, when, and to whose devices."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.api.findings import warning
from webhook.hardware.nvidia import node_states, policy_fields
from webhook.hardware.nvidia.drivers import DriverImage
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.names import is_gpu
from webhook.hardware.nvidia.node_states import Card, NodeState, Plugin
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.policy_fields import Operand
from webhook.kube.scheduling import DevicePod

Offers = tuple[tuple[str, int], ...]


class When(StrEnum):
    NOW = "now"
    RESTART = "restart"


class Risk(StrEnum):
    """Says what may happen to a pod's device. The worst comes first."""

    DRIVER = "the node's driver is replaced, for which the operator deletes the pod"
    DESTROYED = "its device may be destroyed"
    CLEARED = "its device may be destroyed, as another GPU of the node changes MIG mode"
    RESET = "its GPU may be reset, as another GPU of the node changes MIG mode"
    UNKNOWN = "its device may be destroyed or shared; the node's layout is not known"
    SHARED = "the device that it has to itself will be shared"
    FORGOTTEN = "its device will be handed out again under another name"


@dataclass(frozen=True, eq=False)
class Change:
    """Describes what happens to a node's devices. Alike nodes share one."""

    before: NodeState | None  # None: not known, or not what the node offers
    after: NodeState | None
    offered: Mapping[str, int] | None
    when: When
    repartitions: bool
    manager_acts: bool  # at once
    plugin_reloads: bool  # at once
    risks: Mapping[str, Risk | None]  # by resource
    other_risk: Risk | None
    reoffers: bool = False  # the device plugin must load its config again
    driver: DriverImage | None = None  # a new one

    def risk_to(self, pod: DevicePod) -> Risk | None:
        found = {self.risks.get(name, self.other_risk) for name in pod.resources if is_gpu(name)}
        return next((risk for risk in Risk if risk in found), None)

    @property
    def moment(self) -> str:
        who = "the driver" if self.driver else "mig-manager" if self.repartitions else "the device plugin"
        return "at once" if self.when is When.NOW else f"when {who} next starts"

    @property
    def will_offer(self) -> Mapping[str, int] | None:
        if not (self.repartitions or self.reoffers):
            return self.offered
        return self.after.offers if self.after else None

    @property
    def has_risk(self) -> bool:
        return bool(self.other_risk or any(self.risks.values()))


class _Side(NamedTuple):
    """Holds what is known of a node before a change, or after it."""

    labels: GpuLabels
    context: Context
    cards: tuple[Card, ...] | None
    plugin: Plugin | None

    @classmethod
    def of(cls, labels: GpuLabels, context: Context, earlier_cards: tuple[Card, ...] | None = None) -> "_Side":
        cards = node_states.cards_of(labels, context, earlier_cards)
        return cls(labels, context, cards, node_states.plugin_of(labels, context))

    @property
    def state(self) -> NodeState | None:
        return NodeState(self.cards, self.plugin) if self.cards and self.plugin else None


def gpu_offers(offers: Offers | None) -> dict[str, int] | None:
    return None if offers is None else {name: amount for name, amount in sorted(offers) if amount and is_gpu(name)}


def between(
    before: Context, after: Context, names: Iterable[str] | None = None, to_settle: Container[str] = ()
) -> dict[str, Change]:
    """Maps each of the nodes whose devices change to its change.

    For the nodes `to_settle`, a stored config that they do not offer yet is a change too.
    """
    restarted = policy_fields.restarted(policy_of(before), policy_of(after))
    starts, rolls = Operand.MIG_MANAGER in restarted, Operand.DEVICE_PLUGIN in restarted

    @cache
    def change(old: GpuLabels, new: GpuLabels, offers: Offers | None, settles: bool) -> Change | None:
        manager_acts = starts or new.mig_config not in ("", old.mig_config)
        reloads = rolls or new.sharing_config != old.sharing_config
        old_side = _Side.of(old, before)
        new_side = _Side.of(new, after, old_side.cards)
        offered = gpu_offers(offers)
        found = _change(old_side, new_side, offered, manager_acts, reloads)
        if found or not (settles or reloads):
            return found
        return _half_done(new_side, offered, settles, manager_acts, reloads)

    earlier, later = before.table(NODE), after.table(NODE)
    found = {}
    for name in sorted(name for _, name in earlier.names()) if names is None else names:
        old, new = earlier.get(name), later.get(name)
        if old and new:
            found[name] = change(gpu_labels_of(old), gpu_labels_of(new), old.offers, name in to_settle)
    return {name: node_change for name, node_change in found.items() if node_change}


def _change(old: _Side, new: _Side, offered: dict[str, int] | None, manager_acts: bool, reloads: bool) -> Change | None:
    earlier, later = old.state, new.state
    if earlier and later and offered in (None, earlier.offers):
        return _known_change(earlier, later, manager_acts, reloads)
    return _guessed_change(old, new, offered, manager_acts, reloads)


def _known_change(earlier: NodeState, later: NodeState, manager_acts: bool, reloads: bool) -> Change | None:
    repartitions = later.cards != earlier.cards
    if not repartitions and earlier.by_card == later.by_card:
        return None
    is_reoffered = NodeState(earlier.cards, later.plugin).by_card != earlier.by_card
    when = _when(repartitions and manager_acts, is_reoffered and reloads)
    risks = _risks(earlier, later)
    other_risk = Risk.UNKNOWN if repartitions else None  # for a pod that is older than the node's layout
    return Change(
        earlier,
        later,
        earlier.offers,
        when,
        repartitions,
        manager_acts,
        reloads,
        risks,
        other_risk,
        is_reoffered or not repartitions,
    )


def _guessed_change(
    old: _Side, new: _Side, offered: dict[str, int] | None, manager_acts: bool, reloads: bool
) -> Change | None:
    """Guesses the change of a node that is not as its labels say, or whose labels say too little."""
    later = new.state
    is_as_offered = later is not None and later.offers == offered
    repartitions = _may_repartition(old, new, manager_acts, is_as_offered)
    has_gpus = bool(offered or old.labels.product)
    plugin_may_differ = new.plugin != old.plugin or (reloads and new.plugin is None)
    is_reoffered = has_gpus and not is_as_offered and plugin_may_differ
    if not repartitions and not is_reoffered:
        return None
    when = _when(repartitions and manager_acts, is_reoffered and reloads)
    return Change(None, later, offered, when, repartitions, manager_acts, reloads, {}, Risk.UNKNOWN, is_reoffered)


def _half_done(
    side: _Side, offered: dict[str, int] | None, settles: bool, manager_acts: bool, reloads: bool
) -> Change | None:
    """Finds the change that is left to a node which offers something other than its stored configs make."""
    state, policy = side.state, policy_of(side.context)
    if not (offered and state and policy) or state.offers in (offered, {}):
        return None
    is_split = (
        any(card.mig for card in state.cards)
        or "-MIG-" in side.labels.product
        or any("mig-" in name for name in offered)
    )
    repartitions = settles and is_split and not node_states.touches_nothing(side.labels, side.context)
    # Whole GPUs may also be too many because `gpu.count` counts one model of two, or too few because one is broken.
    may_be_shared = bool(state.plugin.method) or any(
        name.endswith(".shared") or amount >= 2 * state.offers.get(name, amount) for name, amount in offered.items()
    )
    reoffers = bool(policy.sharing_config_map) and may_be_shared
    if not (repartitions or reoffers):
        return None
    when = _when(repartitions and manager_acts, reoffers and reloads)
    return Change(None, state, offered, when, repartitions, manager_acts, reloads, {}, Risk.UNKNOWN, reoffers)


def _may_repartition(old: _Side, new: _Side, manager_acts: bool, is_as_offered: bool) -> bool:
    meaning = _meaning(new.labels, new.context)
    if meaning is None:
        return False
    if old.cards and new.cards:
        return new.cards != old.cards or (manager_acts and old.state is not None and not is_as_offered)
    return meaning != _meaning(old.labels, old.context) and not is_as_offered


def _when(repartitions_at_once: bool, reoffers_at_once: bool) -> When:
    return When.NOW if repartitions_at_once or reoffers_at_once else When.RESTART


def _meaning(hardware: GpuLabels, context: Context) -> list[object] | None:
    """Reduces a node's MIG config to what can be compared.

    Of a config that we do not have, that is only where it is.
    """
    if node_states.touches_nothing(hardware, context):
        return None
    if (entries := node_states.entries_of(hardware, context)) is None:
        return [hardware.mig_config, getattr(policy_of(context), "mig_config_map", "")]
    return [(entry.devices, entry.filters, entry.enabled, sorted(entry.layout)) for entry in entries]


def _risks(earlier: NodeState, later: NodeState) -> dict[str, Risk | None]:
    """Maps each resource to the risk of the pods that hold it.

    Nothing tells which card a pod is on, so a resource has the worst risk of any card that offers it.
    """
    pairs = list(zip(earlier.cards, later.cards, strict=True))
    has_mode_change = any(old.mig != new.mig for old, new in pairs)
    found: dict[str, set[Risk]] = {}
    for (old, new), had, has in zip(pairs, earlier.by_card, later.by_card, strict=True):
        for profile, offer in had.items():
            risks, then = found.setdefault(offer.resource, set()), has.get(profile)
            if old != new:
                risks.add(Risk.DESTROYED)
            elif has_mode_change:
                risks.add(Risk.CLEARED if old.mig else Risk.RESET)
            elif then and then.replicas > offer.replicas == 1:
                risks.add(Risk.SHARED)
            elif has and (not then or (then.resource, then.method) != (offer.resource, offer.method)):
                risks.add(Risk.FORGOTTEN)
    return {name: next((risk for risk in Risk if risk in risks), None) for name, risks in found.items()}


def at_risk(changes: Mapping[str, Change], pods: Iterable[DevicePod]) -> dict[str, dict[str, Risk]]:
    """Returns the risk of each pod, by node and then by pod."""
    found: dict[str, dict[str, Risk]] = {}
    for pod in sorted(pods):
        if (change := changes.get(pod.node)) and (risk := change.risk_to(pod)):
            found.setdefault(pod.node, {})[pod.name] = risk
    return found


AT_RISK = warning(
    id="gpu-pods-at-risk",
    summary="An update will destroy or share the devices of running pods",
    why="mig-manager and the device plugin never wait for a pod: it goes on `Running` without its device, or with "
    "others on it. A node's label acts at once. An edited config acts when they next start, such as after a reboot.",
    fix="make the change with `hwadmit apply`, or drain the nodes first",
)
