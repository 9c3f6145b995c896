"""What a named config would do to one kind of node."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from webhook.core.findings import Help, Rule, error, warning
from webhook.core.objects import Hardware
from webhook.core.text import listing, quote
from webhook.mig import fit, profiles
from webhook.mig.entries import Entry
from webhook.mig.gpus import Catalog, Gpu

UNUSABLE = error(
    "mig-config-unusable",
    "A node selects a MIG config that it cannot use",
    "The config does not parse, or its profiles are not those of the card in the node's `nvidia.com/gpu.product` "
    "label. mig-manager stops the node's GPU clients for the attempt, and may wipe the card.",
    "select a config written for this card",
)
STRATEGY = error(
    "mig-strategy",
    "The config that a node selects clashes with the MIG strategy",
    "Under `single`, every GPU of the node must have MIG on, with one and the same profile. Under `mixed`, compute "
    "instances have no resource name. Either way the device plugin fails while the MIG state says `success`. Under "
    "`none`, MIG devices are not offered.",
    "set `spec.mig.strategy: mixed` in the ClusterPolicy, or use one profile on all GPUs",
)
UNCOVERED = warning(
    "mig-gpu-not-covered",
    "The config that a node selects leaves some of its GPUs out",
    "Such a GPU keeps its state, and the config never counts as applied, so each restart of mig-manager stops the "
    "node's GPU clients again.",
    "add an entry for the other GPUs, with `mig-enabled: false` if they are to stay whole",
)

_MOST_GPUS = 64


class Problem(NamedTuple):
    rule: Rule
    text: str  # completes "selects MIG config `x`, "
    help: Help = None
    certain: bool = True
    entry: Entry | None = None


def stock_entries(name: str, gpus: list[Gpu]) -> list[Entry] | None:
    """What a name means in the operator's default or generated config, as far as the name tells."""
    if name in ("all-disabled", "all-enabled"):
        return [Entry(0, enabled=name == "all-enabled")]
    if name == "all-balanced" and gpus:
        smallest = {profile.slices: profile for profile in filter(None, map(profiles.parse, reversed(gpus[0].shapes)))}
        return [Entry(0, enabled=True, layout=tuple((smallest[n], 1) for n in (1, 2) if gpus[0].compute_slices > 2))]
    profile = profiles.respell(name) if name.startswith("all-") else None
    return [Entry(0, enabled=True, layout=((profile, 1),))] if profile else None


def problems(entries: list[Entry], hardware: Hardware, strategy: str, catalog: Catalog) -> Iterator[Problem]:
    gpus = catalog.of_product(hardware.product)
    ids = {device_id for gpu in gpus for device_id in gpu.device_ids}
    # Under `single` with MIG on, the count is of MIG devices.
    count = None if "-MIG-" in hardware.product or not hardware.gpu_count else min(hardware.gpu_count, _MOST_GPUS)
    applied = [
        entry
        for entry in entries
        if (entry.filters is None or entry.filters & ids)
        and (entry.devices is None or any(index < (count or _MOST_GPUS) for index in entry.devices))
    ]
    if hardware.mig_capable is False:
        if any(entry.enabled and entry.devices is not None for entry in applied):
            yield Problem(UNUSABLE, "which enables MIG by index on a card without MIG", "select `all-disabled`")
        elif any(entry.enabled for entry in applied):
            yield Problem(UNUSABLE, "which does nothing on a card without MIG", "select `all-disabled`", certain=False)
        return
    for entry in applied:
        if entry.filters is None and (problem := fit.best_misfit(gpus, entry.layout)):
            text = f"but its {problem.gpu.name} {problem.reason}"
            help = partial(fit.advice, problem, entry.layout)
            exists = count is not None or entry.devices is None or 0 in entry.devices
            yield Problem(UNUSABLE, text, help, problem.gpu.verified and exists, entry)
            return
    named = sorted({index for entry in applied for index in entry.devices or () if index < _MOST_GPUS} | {0})
    outcome = {index: _last_for(applied, index) for index in (range(count) if count else named)}
    left_out = [index for index, entry in outcome.items() if entry is None]
    if gpus and left_out and (count or not applied):
        yield Problem(UNCOVERED, f"which has no entry for {'GPU ' + listing(left_out) if applied else 'its card'}")
    if clash := _strategy_clash(strategy, [entry for entry in outcome.values() if entry]):
        # Without a count, only GPU 0 is sure to exist.
        certain = bool(count or _strategy_clash(strategy, [entry for entry in [outcome[0]] if entry]))
        yield clash._replace(certain=clash.certain and certain)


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
    refusal = "but under the strategy `single` the device plugin refuses"
    if len(kinds) > 1:
        return Problem(STRATEGY, f"{refusal} several profiles ({listing([each.name for each in kinds])})")
    if len(enabled) < len(entries):
        return Problem(STRATEGY, f"{refusal} a node with MIG on for only some GPUs")
    if not all(entry.layout for entry in enabled):
        # `all-enabled` is how admins hand a card to another partitioner, so this may be meant.
        return Problem(STRATEGY, f"{refusal} a GPU with MIG on and no instances", certain=bool(kinds))
    return None
