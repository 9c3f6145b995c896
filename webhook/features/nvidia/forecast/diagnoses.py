"""Finds nodes that offer GPUs, but not those that they should."""

from collections.abc import Iterator, Mapping
from functools import cache

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.leads import Lead, is_failing, is_starting, lead_of
from webhook.fields import Json, dig, mapping_at
from webhook.hardware.nvidia import names, operands
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.node_states import NodeState, state_of
from webhook.hardware.nvidia.operands import is_changing
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.kube import quantity
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import is_down, is_ready
from webhook.model.nodes import NodeInfo
from webhook.text import quote

_RESTART = (
    "an edited config is not applied by itself: once the node's GPU pods are gone, delete the pod of mig-manager "
    "(for a layout) or the device plugin (for sharing) there; or put the config back"
)


@diagnoser(
    {
        "gpu-devices-missing": "A node has fewer GPUs allocatable than its capacity or its label "
        "`nvidia.com/gpu.count`: the device plugin marked some unhealthy, or no longer finds them.",
        "gpu-offers-mismatch": "A node's resources are not those that its MIG and sharing labels select. Editing a "
        "config changes nothing until mig-manager or the device plugin next starts, and then it does so unannounced. "
        "This is checked only under the operator's plugin.",
    },
    about="Node",
)
def wrong_offers(evidence: Evidence) -> Iterator[Diagnosis]:
    context = cache(evidence.context)
    for raw in evidence.nodes:
        offered = _gpus(raw, "allocatable")
        if not offered or is_changing(raw):  # those have diagnosers of their own
            continue
        # A resource of an earlier layout keeps its capacity for some minutes, with none allocatable.
        present = {name: amount for name, amount in _gpus(raw, "capacity").items() if name in offered}
        if any(offered[name] < amount for name, amount in present.items()):
            yield _missing(evidence, raw, offered, present)
            continue
        hardware = gpu_labels_of(NodeInfo.of(raw))
        state = state_of(hardware, context()) if _is_operators_plugin(evidence) else None
        if state is None or state.offers == offered:
            continue
        is_whole = _is_whole(state, hardware) and offered.keys() == {names.GPU}
        if is_whole and offered[names.GPU] > state.offers[names.GPU]:
            continue  # on a node with two models, `gpu.count` counts one of them
        if is_whole or state.offers == _gpus(raw, "capacity"):
            yield _missing(evidence, raw, offered, state.offers)
        else:
            yield _mismatch(evidence, raw, offered, state)


def _mismatch(evidence: Evidence, node: Json, offered: Mapping[str, int], state: NodeState) -> Diagnosis:
    origin = cause = f"it offers {_text(offered)}, but its labels and configs come to {_text(state.offers)}"
    lead, is_passing = Lead("", _RESTART), False
    if (manager := operands.find(evidence, name_of(node), operands.MIG_MANAGER)) and not is_ready(manager):
        lead, is_passing = lead_of(evidence, manager), is_starting(manager, evidence.now)
        cause += "; mig-manager is " + ("still starting" if is_passing else f"not ready{lead.aside}")
    return Diagnosis(
        "gpu-offers-mismatch",
        label_of(node),
        cause,
        lead.next,
        withholds=tuple(state.offers.keys() - offered.keys()),
        lacks=lead.lacks,
        origin=origin,
        is_passing=is_passing,
    )


@diagnoser(
    {
        "gpu-config-offers-nothing": "A node offers no GPU because of the MIG and sharing configs that it selects: the "
        "device plugin refuses them, or they leave it no device."
    },
    about="Node",
)
def empty_offers(evidence: Evidence) -> Iterator[Diagnosis]:
    context = cache(evidence.context)
    for raw in evidence.nodes:
        if _gpus(raw, "allocatable") or is_changing(raw) or is_down(raw):
            continue
        plugin = operands.find(evidence, name_of(raw), operands.is_plugin)
        # A plugin that neither runs nor fails is waiting for the driver or toolkit, and has read no config.
        if not plugin or not (is_ready(plugin) or is_failing(plugin, evidence.now)):
            continue
        hardware = gpu_labels_of(NodeInfo.of(raw))
        if _is_operators_plugin(evidence) and (state := state_of(hardware, context())) and not state.offers:
            cause, down = f"it offers no GPU, because {_refusal(state, hardware)}", Devices(names.DOMAIN, name_of(raw))
            step = "correct the config or the node's label; `hwadmit check --cluster` has the details"
            yield Diagnosis("gpu-config-offers-nothing", label_of(raw), cause, step, takes_down=down)


def _refusal(state: NodeState, hardware: GpuLabels) -> str:
    layout = f"the MIG config {quote(hardware.mig_config)}"
    if state.plugin.is_refused:
        return "the device plugin cannot load the sharing config that the node selects"
    if state.plugin.method == "mps":
        return f"the device plugin refuses MPS with {layout} under the strategy `{state.plugin.strategy}`"
    if not any(card.layout for card in state.cards):
        return f"{layout} makes no instance on its cards"
    return f"the device plugin cannot offer {layout} under the strategy `{state.plugin.strategy}`"


def _gpus(node: Json, field: str) -> dict[str, int]:
    amounts = ((name, quantity.whole(amount)) for name, amount in mapping_at(node, "status", field).items())
    return {name: amount for name, amount in amounts if amount and names.is_gpu(name)}


def _is_operators_plugin(evidence: Evidence) -> bool:
    """Returns whether the operator runs the device plugin. The config of one installed by itself is unknown to us."""
    return any(
        dig(policy, "spec", "devicePlugin", "enabled") is not False
        for policy in evidence.known(CLUSTER_POLICY.path()) or ()
    )


def _is_whole(state: NodeState, hardware: GpuLabels) -> bool:
    """Returns whether the GPUs neither are split or shared, nor should be."""
    should_be = state.offers == {names.GPU: len(state.cards)}
    return should_be and hardware.sharing_strategy in ("", "none") and "-MIG-" not in hardware.product


def _missing(evidence: Evidence, node: Json, offered: Mapping[str, int], present: Mapping[str, int]) -> Diagnosis:
    plugin = operands.find(evidence, name_of(node), operands.is_any_plugin) if operands.are_visible(evidence) else None
    look = lead_of(evidence, plugin, reads_log=False).next if plugin else "see the device plugin's log"
    cause = f"it has {_text(present)}, but only {_text(offered)} allocatable"
    step = f"{look}, and look for Xid errors in the node's `dmesg`; restart the plugin once the GPU is well"
    return Diagnosis("gpu-devices-missing", label_of(node), cause, step)


def _text(offers: Mapping[str, int]) -> str:
    return ", ".join(f"{amount} of `{name}`" for name, amount in sorted(offers.items())) or "no GPU"
