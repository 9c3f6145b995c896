"""Draws each entry's slices to scale, for `hwadmit mig show` and the editor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from webhook.api.builtin import CONFIG_MAP
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.hardware.nvidia import node_states as forecast
from webhook.hardware.nvidia.gpu_labels import UNLABELLED, GpuLabels
from webhook.hardware.nvidia.mig import geometry, gpus, layouts
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu, GpuCatalog
from webhook.hardware.nvidia.mig.grammar import KEY, NamedConfig
from webhook.hardware.nvidia.names import GPU
from webhook.hardware.nvidia.node_states import Card, NodeState, Plugin
from webhook.text import listing, plural, printable

_SLICE_WIDTH = 11


def with_only(text: str, context: Context) -> Context:
    """Returns a Context in which this text is the MIG config of every node."""
    config_map = ConfigMap.of({"data": {KEY: text}}, "")
    return context.with_tables({CONFIG_MAP.id: context.blank.changed({("", ""): config_map})})


def config(
    name: str, named: NamedConfig, context: Context, only: list[Gpu] | None, nodes: Mapping[GpuLabels, list[str]]
) -> Iterator[str]:
    """Draws a config for each kind of node that selects it or selects nothing, and without one for any node."""
    catalog, is_drawn = gpus.catalog(context), False
    for hardware, names in nodes.items():
        models = [gpu for gpu in catalog.of_product(hardware.product) if not only or gpu in only]
        selecting = hardware._replace(mig_config=name)
        if models and hardware.mig_config in ("", name) and (cards := forecast.cards_of(selecting, context)):
            is_drawn = True
            yield printable(f"{name}, on node {listing(names)}")
            yield from _entries(_on_node(named.entries, len(cards)), catalog, models, len(cards))
            yield from _totals(cards)
    if not is_drawn:
        yield printable(name)
        yield from _entries(named.entries, catalog, only, None)
        yield from _totals_of_listed(name, named.entries, context, only)


def _on_node(entries: list[Entry], count: int) -> list[Entry]:
    there = frozenset(range(count))
    cut = (entry if entry.devices is None else replace(entry, devices=entry.devices & there) for entry in entries)
    return [entry for entry in cut if entry.devices != frozenset()]


def _totals_of_listed(name: str, entries: list[Entry], context: Context, only: list[Gpu] | None) -> Iterator[str]:
    """Totals a config that lists its GPUs from 0 up, which tells how many there are when no Node does."""
    gpu = _likely_model(entries, gpus.catalog(context), only)
    if gpu is None:
        return
    listed = [entry.devices for entry in _reaching(entries, gpu)]
    indices = {index for devices in listed for index in devices or ()}
    if None in listed or indices != set(range(len(indices))):
        return
    hardware = UNLABELLED._replace(mig_config=name, product=gpu.products[0], gpu_count=len(indices), mig_capable=True)
    if cards := forecast.cards_of(hardware, context):
        yield from _totals(cards)


def _likely_model(entries: list[Entry], catalog: GpuCatalog, only: list[Gpu] | None) -> Gpu | None:
    if only:
        models = only
    elif any(entry.filters for entry in entries):
        return None
    else:
        used = tuple(instances for entry in entries if entry.filters is None for instances in entry.layout)
        models = layouts.candidates(catalog, used)
    return next((gpu for gpu in models if gpu.products), None)


def _totals(cards: tuple[Card, ...]) -> Iterator[str]:
    yield f"  node of {plural(len(cards), 'GPU')}"
    for strategy in ("mixed", "single"):
        state = NodeState(cards, Plugin(strategy))
        offers = ", ".join(f"{resource} x{amount}" for resource, amount in state.offers.items())
        yield f"    strategy {strategy}: " + ("refused" if state.stops_plugin else offers or "nothing")


def one_entry(entry: Entry, among: list[Entry], catalog: GpuCatalog, only: list[Gpu] | None) -> Iterator[str]:
    return (line.removeprefix("  ") for line in _entries(among, catalog, only, None, [entry]))


def _entries(
    entries: list[Entry], catalog: GpuCatalog, only: list[Gpu] | None, count: int | None, shown: Sequence[Entry] = ()
) -> Iterator[str]:
    refusal = cache(lambda gpu: _refusal_under_single(_reaching(entries, gpu), count))
    for entry in shown or entries:
        which = "all GPUs" if entry.devices is None else "GPU " + ", ".join(map(str, sorted(entry.devices)))
        models = _gpus_of(entry, catalog, only)
        if only and not models:
            continue
        if not entry.layout:
            yield f"  {which}: " + ("MIG on, no instances" if entry.enabled else f"MIG off; pods request {GPU}")
        elif not models:
            yield f"  {which}: no known GPU for {printable(geometry.layout_text(entry.layout))}"
        else:
            yield from _entry(which, entry.layout, models, refusal, hide_misfits=entry.filters is None and not only)


def _reaching(entries: list[Entry], gpu: Gpu) -> list[Entry]:
    return [entry for entry in entries if entry.filters is None or entry.filters & gpu.device_ids]


def _refusal_under_single(entries: list[Entry], count: int | None) -> str | None:
    """Says why the device plugin refuses these entries under `single`.

    The device plugin judges the node as a whole, where the last entry for each GPU is what stays.
    """
    last: dict[int | None, Entry] = dict.fromkeys(range(count or 0), Entry(0))
    for entry in entries:
        last |= dict.fromkeys(
            entry.devices if entry.devices is not None else [*last] if count else [*last, None], entry
        )
    if len({profile for entry in last.values() for profile, amount in entry.layout if amount}) > 1:
        return "the node has several profiles"
    if not all(entry.enabled for entry in last.values()):
        return "MIG is on for only some GPUs"
    return None if all(entry.layout for entry in last.values()) else "a GPU has MIG on and no instances"


def _gpus_of(entry: Entry, catalog: GpuCatalog, only: list[Gpu] | None) -> list[Gpu]:
    if entry.filters is None:
        return only or layouts.candidates(catalog, entry.layout)
    return [gpu for gpu in only or catalog.gpus if gpu.device_ids & entry.filters]


def _entry(
    which: str, layout: Layout, models: list[Gpu], refusal: Callable[[Gpu], str | None], hide_misfits: bool
) -> Iterator[str]:
    fitting = [gpu for gpu in models if not geometry.misfit(gpu, layout)]
    pictures: dict[tuple[str, ...], list[str]] = {}
    for gpu in fitting if hide_misfits and fitting else models:
        pictures.setdefault(tuple(_picture(gpu, layout, refusal(gpu))), []).append(gpu.name)
    for picture, names in pictures.items():
        yield f"  {which} ({printable(', '.join(names))})"
        yield from (f"    {line}" for line in picture)


def _picture(gpu: Gpu, layout: Layout, refusal: str | None = None) -> Iterator[str]:
    if problem := geometry.misfit(gpu, layout):
        yield f"does not fit: it {problem.reason}"
        return
    compute, memory = geometry.used_slices(gpu, layout)
    free_compute, free_memory = gpu.compute_slices - compute, gpu.memory_slices - memory
    yield from _boxes(gpu, layout, free_memory)
    yield _free_slices(gpu, free_compute, free_memory)
    yield from _offers_by_strategy(layout, refusal)


def _boxes(gpu: Gpu, layout: Layout, free_memory: int) -> tuple[str, str, str]:
    names = sorted(geometry.instances(layout).elements(), key=lambda name: -gpu.shapes[name].memory)
    cells = [name.center(gpu.shapes[name].memory * _SLICE_WIDTH - 1) for name in names]
    cells += ["." * (_SLICE_WIDTH - 1)] * free_memory
    edge = "+" + "+".join("-" * len(cell) for cell in cells) + "+"
    return edge, "|" + "|".join(cells) + "|", edge


def _free_slices(gpu: Gpu, free_compute: int, free_memory: int) -> str:
    room = [name for name, shape in gpu.shapes.items() if shape.compute <= free_compute and shape.memory <= free_memory]
    room = [name for name in room if "+" not in name]
    free = f"free: {plural(free_compute, 'compute slice')}, {plural(free_memory, 'memory slice')}"
    return free + (f"; room for {' or '.join(room)}" if room else "")


def _offers_by_strategy(layout: Layout, refusal: str | None) -> Iterator[str]:
    used = [(profile, count) for profile, count in layout if count]
    if all(profile.is_whole for profile, _ in used):
        yield "strategy mixed: " + ", ".join(f"{profile.resource} x{count}" for profile, count in used)
    else:
        yield "strategy mixed: refused, as compute instances have no resource name"
    refusal = refusal if len(used) == 1 else "it has several profiles"
    yield "strategy single: " + (f"refused, as {refusal}" if refusal else f"{GPU} x{used[0][1]}")
