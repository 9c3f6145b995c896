"""What a named config would do to one kind of node."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from webhook.api.findings import Help, Rule, error, warning
from webhook.features.nvidia.mig import fit
from webhook.features.nvidia.mig.entries import Entry
from webhook.features.nvidia.mig.gpus import Catalog, Gpu
from webhook.kube.objects import Hardware
from webhook.text import listing, quote

UNUSABLE = error(
    id="mig-config-unusable",
    summary="A node selects a MIG config that it cannot use",
    why="The config does not parse, or its profiles are not those of the card in the node's `nvidia.com/gpu.product` "
    "label. mig-manager stops the node's GPU clients for the attempt, and may wipe the card.",
    fix="select a config written for this card",
)
STRATEGY = error(
    id="mig-strategy",
    summary="The config that a node selects clashes with the MIG strategy",
    why="Under `single`, every GPU of the node must have MIG on, with one and the same profile. Under `mixed`, "
    "compute instances have no resource name. Either way the device plugin fails while the MIG state says "
    "`success`. Under `none`, MIG devices are not offered.",
    fix="set `spec.mig.strategy: mixed` in the ClusterPolicy, or use one profile on all GPUs",
)
UNCOVERED = warning(
    id="mig-gpu-not-covered",
    summary="The config that a node selects leaves some of its GPUs out",
    why="Such a GPU keeps its state, and the config never counts as applied, so each restart of mig-manager stops the "
    "node's GPU clients again.",
    fix="add an entry for the other GPUs, with `mig-enabled: false` if they are to stay whole",
)

_MOST_GPUS = 64
_SINGLE_REFUSES = "but under the strategy `single` the device plugin refuses"


class Problem(NamedTuple):
    rule: Rule
    text: str  # completes "selects MIG config `x`, "
    help: Help = None
    certain: bool = True
    entry: Entry | None = None


def applied(entries: list[Entry], hardware: Hardware, catalog: Catalog) -> list[Entry]:
    """The entries that reach a GPU of the node."""
    ids = {device_id for gpu in catalog.of_product(hardware.product) for device_id in gpu.device_ids}
    count = _gpu_count(hardware) or _MOST_GPUS
    return [
        entry
        for entry in entries
        if (entry.filters is None or entry.filters & ids)
        and (entry.devices is None or any(index < count for index in entry.devices))
    ]


def problems(entries: list[Entry], hardware: Hardware, strategy: str, catalog: Catalog) -> Iterator[Problem]:
    gpus, count = catalog.of_product(hardware.product), _gpu_count(hardware)
    reaching = applied(entries, hardware, catalog)
    if hardware.mig_capable is False:
        yield from _without_mig(reaching)
        return
    for entry in reaching:
        if entry.filters is None and (problem := fit.best_misfit(gpus, entry.layout)):
            text = f"but its {problem.gpu.name} {problem.reason}"
            help = partial(fit.advice, problem, entry.layout)
            exists = count is not None or entry.devices is None or 0 in entry.devices
            other_model = problem.foreign and count is not None and _is_for_two_models(entries, gpus, count)
            if other_model:
                text += ", unless that entry is for a second model, which the node's labels do not show"
            yield Problem(UNUSABLE, text, help, problem.gpu.verified and exists and not other_model, entry)
            return
    named = sorted({index for entry in reaching for index in entry.devices or () if index < _MOST_GPUS} | {0})
    outcome = {index: _last_for(reaching, index) for index in (range(count) if count else named)}
    left_out = [index for index, entry in outcome.items() if entry is None]
    covering = [entry for entry in outcome.values() if entry]
    clash = _strategy_clash(strategy, covering)
    # A GPU that is left out keeps its state. Under `single`, a product without `-MIG-` says that it is whole.
    known_whole = bool(gpus and count and left_out) and hardware.mig_strategy in ("", "single")
    if not clash and known_whole and strategy == "single" and any(entry.enabled for entry in covering):
        text = f"which leaves GPU {listing(left_out)} whole, {_SINGLE_REFUSES} a node with MIG on for only some GPUs"
        yield Problem(STRATEGY, text)
        return
    if gpus and left_out and (count or not reaching):
        yield Problem(UNCOVERED, f"which has no entry for {'GPU ' + listing(left_out) if reaching else 'its card'}")
    if clash:
        # Without a count, only GPU 0 is sure to exist.
        certain = bool(count or _strategy_clash(strategy, [entry for entry in [outcome[0]] if entry]))
        yield clash._replace(certain=clash.certain and certain)


def _gpu_count(hardware: Hardware) -> int | None:
    """Under `single` with MIG on, the label counts MIG devices instead."""
    return None if "-MIG-" in hardware.product or not hardware.gpu_count else min(hardware.gpu_count, _MOST_GPUS)


def _without_mig(entries: list[Entry]) -> Iterator[Problem]:
    if any(entry.enabled and entry.devices is not None for entry in entries):
        yield Problem(UNUSABLE, "which enables MIG by index on a card without MIG", "select `all-disabled`")
    elif any(entry.enabled for entry in entries):
        yield Problem(UNUSABLE, "which does nothing on a card without MIG", "select `all-disabled`", certain=False)


def _is_for_two_models(entries: list[Entry], gpus: list[Gpu], count: int) -> bool:
    """The labels name and count one model only, so a config with a place for each of those cards may be right."""
    unfiltered = [entry for entry in entries if entry.filters is None]
    indices = {index for entry in unfiltered for index in entry.devices or () if index < _MOST_GPUS}
    last = (_last_for(unfiltered, index) for index in indices)
    return sum(entry is not None and not fit.best_misfit(gpus, entry.layout) for entry in last) >= count


def _last_for(entries: list[Entry], index: int) -> Entry | None:
    return next((entry for entry in reversed(entries) if entry.devices is None or index in entry.devices), None)


def _strategy_clash(strategy: str, entries: list[Entry]) -> Problem | None:
    enabled = [entry for entry in entries if entry.enabled]
    kinds = list(dict.fromkeys(profile for entry in enabled for profile, count in entry.layout if count))
    if strategy == "none" and enabled:
        return Problem(STRATEGY, "but under the strategy `none` no MIG device is offered", certain=False)
    if strategy == "mixed" and (part := next((each for each in kinds if not each.is_whole), None)):
        text = f"but under the strategy `mixed` the compute instance {quote(part.name)} has no resource name"
        return Problem(STRATEGY, text, f"use whole instances, such as {quote(part.instance)}")
    if strategy != "single" or not enabled:
        return None
    if len(kinds) > 1:
        return Problem(STRATEGY, f"{_SINGLE_REFUSES} several profiles ({listing([each.name for each in kinds])})")
    if len(enabled) < len(entries):
        return Problem(STRATEGY, f"{_SINGLE_REFUSES} a node with MIG on for only some GPUs")
    if not all(entry.layout for entry in enabled):
        # `all-enabled` is how admins hand a card to another partitioner, so this may be meant.
        return Problem(STRATEGY, f"{_SINGLE_REFUSES} a GPU with MIG on and no instances", certain=bool(kinds))
    return None
