"""Says what a named config would do to one kind of node."""

from collections.abc import Iterable, Iterator
from functools import partial

from webhook.api.findings import Cause, error, warning
from webhook.hardware.nvidia.gpu_labels import GpuLabels
from webhook.hardware.nvidia.mig import geometry
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.gpus import Gpu, GpuCatalog
from webhook.hardware.nvidia.mig.selected import MOST_GPUS, applied, gpu_count
from webhook.hardware.nvidia.references import Problem
from webhook.text import listing, quote

UNUSABLE = error(
    id="mig-config-unusable",
    summary="A node selects a MIG config that it cannot use",
    why="The config does not parse, or its profiles are not those of the card in the node's `nvidia.com/gpu.product` "
    "label. For the wrong profiles, mig-manager stops the node's GPU clients and may wipe the card.",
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

_SINGLE_REFUSES = "but under the strategy `single` the device plugin refuses"


def problems(entries: list[Entry], hardware: GpuLabels, strategy: str, catalog: GpuCatalog) -> Iterator[Problem]:
    cards, count = catalog.of_product(hardware.product), gpu_count(hardware)
    reaching = applied(entries, hardware, catalog)
    if hardware.mig_capable is False:
        yield from _without_mig(reaching)
    elif misfit := _first_misfit(entries, reaching, cards, count):
        yield misfit
    else:
        yield from _as_a_whole(reaching, hardware, strategy, is_known_card=bool(cards))


def _first_misfit(entries: list[Entry], reaching: list[Entry], cards: list[Gpu], count: int | None) -> Problem | None:
    """Finds the first entry that does not fit. One with a filter has been judged against the filter's card already."""
    for entry in reaching:
        misfit = geometry.best_misfit(cards, entry.layout) if entry.filters is None else None
        if misfit is None:
            continue
        text = f"but its {misfit.gpu.name} {misfit.reason}"
        gpu_exists = count is not None or entry.devices is None or 0 in entry.devices
        certain = misfit.gpu.verified and gpu_exists and not misfit.may_be_new
        if misfit.foreign and count is not None and _is_for_two_models(entries, cards, count):
            text += ", unless that entry is for a second model, which the node's labels do not show"
            certain = False
        return Problem(
            UNUSABLE, text, partial(geometry.advice, misfit, entry.layout), certain, Cause.UNUSABLE, entry.start
        )
    return None


def _as_a_whole(reaching: list[Entry], hardware: GpuLabels, strategy: str, is_known_card: bool) -> Iterator[Problem]:
    """Checks entries that each fit, but together may leave a GPU out or clash with the strategy."""
    count = gpu_count(hardware)
    entry_of_gpu = {index: _last_for(reaching, index) for index in _gpu_indices(reaching, count)}
    left_out = [index for index, entry in entry_of_gpu.items() if entry is None]
    covering = [entry for entry in entry_of_gpu.values() if entry]
    clash = _strategy_clash(strategy, covering)

    if is_known_card and left_out:
        # A GPU that is left out keeps its state. Under `single`, a product without `-MIG-` says that it is whole.
        stays_whole = count is not None and hardware.mig_strategy in ("", "single")
        others_have_mig = any(entry.enabled for entry in covering)
        if strategy == "single" and stays_whole and others_have_mig and not clash:
            refusal = f"{_SINGLE_REFUSES} a node with MIG on for only some GPUs"
            yield Problem(STRATEGY, f"which leaves GPU {listing(left_out)} whole, {refusal}")
        elif not reaching:
            yield Problem(UNCOVERED, "which has no entry for its card")
        elif count:
            yield Problem(UNCOVERED, f"which has no entry for GPU {listing(left_out)}")

    if clash:
        first = entry_of_gpu[0]  # without a count, only this GPU is sure to exist
        is_sure = count is not None or (first is not None and _strategy_clash(strategy, [first]) is not None)
        yield clash._replace(certain=clash.certain and is_sure)


def _gpu_indices(entries: list[Entry], count: int | None) -> Iterable[int]:
    """Lists a node's GPUs. Without a count, they are GPU 0 and those that the entries name."""
    if count:
        return range(count)
    return sorted({0, *(index for entry in entries for index in entry.devices or () if index < MOST_GPUS)})


def _without_mig(entries: list[Entry]) -> Iterator[Problem]:
    enabled, help = [entry for entry in entries if entry.enabled], "select `all-disabled`"
    if any(entry.devices is not None for entry in enabled):
        yield Problem(UNUSABLE, "which enables MIG by index on a card without MIG", help, cause=Cause.UNUSABLE)
    elif enabled:
        yield Problem(UNUSABLE, "which does nothing on a card without MIG", help, certain=False, cause=Cause.UNUSABLE)


def _is_for_two_models(entries: list[Entry], gpus: list[Gpu], count: int) -> bool:
    """Returns whether a config may be for a node with two models of GPU.

    The labels name and count one model only, so a config with a place for each of those cards may be right.
    """
    unfiltered = [entry for entry in entries if entry.filters is None]
    indices = {index for entry in unfiltered for index in entry.devices or () if index < MOST_GPUS}
    last = (_last_for(unfiltered, index) for index in indices)
    return sum(entry is not None and not geometry.best_misfit(gpus, entry.layout) for entry in last) >= count


def _last_for(entries: list[Entry], index: int) -> Entry | None:
    return next((entry for entry in reversed(entries) if entry.devices is None or index in entry.devices), None)


def _strategy_clash(strategy: str, entries: list[Entry]) -> Problem | None:
    enabled = [entry for entry in entries if entry.enabled]
    kinds = list(dict.fromkeys(profile for entry in enabled for profile, count in entry.layout if count))
    if strategy == "none" and enabled:
        return Problem(STRATEGY, "but under the strategy `none` no MIG device is offered", certain=False)
    if strategy == "mixed" and (part := next((profile for profile in kinds if not profile.is_whole), None)):
        text = f"but under the strategy `mixed` the compute instance {quote(part.name)} has no resource name"
        return Problem(STRATEGY, text, f"use whole instances, such as {quote(part.instance)}")
    if strategy != "single" or not enabled:
        return None
    if len(kinds) > 1:
        return Problem(STRATEGY, f"{_SINGLE_REFUSES} several profiles ({listing([profile.name for profile in kinds])})")
    if len(enabled) < len(entries):
        return Problem(STRATEGY, f"{_SINGLE_REFUSES} a node with MIG on for only some GPUs")
    if not all(entry.layout for entry in enabled):
        # `all-enabled` is how admins hand a card to another partitioner, so this may be meant.
        return Problem(STRATEGY, f"{_SINGLE_REFUSES} a GPU with MIG on and no instances", certain=bool(kinds))
    return None
