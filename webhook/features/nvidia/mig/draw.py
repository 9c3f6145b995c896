"""`hwadmit mig show`: each entry's slices, drawn to scale."""

from collections.abc import Iterator

from webhook.features.nvidia.mig import fit, layouts
from webhook.features.nvidia.mig.entries import Entry
from webhook.features.nvidia.mig.fit import Layout
from webhook.features.nvidia.mig.gpus import Catalog, Gpu
from webhook.features.nvidia.mig.grammar import NamedConfig
from webhook.features.nvidia.operator.names import GPU
from webhook.text import plural, printable

_SLICE_WIDTH = 11


def config(name: str, named: NamedConfig, catalog: Catalog, only: list[Gpu] | None) -> Iterator[str]:
    yield printable(name)
    for entry in named.entries:
        which = "all GPUs" if entry.devices is None else "GPU " + ", ".join(map(str, sorted(entry.devices)))
        gpus = _gpus_of(entry, catalog, only)
        if only and not gpus:
            continue
        if not entry.layout:
            yield f"  {which}: " + ("MIG on, no instances" if entry.enabled else f"MIG off; pods request {GPU}")
        elif not gpus:
            yield f"  {which}: no known GPU for {printable(fit.layout_text(entry.layout))}"
        else:
            yield from _entry(which, entry.layout, gpus, hide_misfits=entry.filters is None and not only)


def _gpus_of(entry: Entry, catalog: Catalog, only: list[Gpu] | None) -> list[Gpu]:
    if entry.filters is None:
        return only or layouts.candidates(catalog, entry.layout)
    return [gpu for gpu in only or catalog.gpus if gpu.device_ids & entry.filters]


def _entry(which: str, layout: Layout, gpus: list[Gpu], hide_misfits: bool) -> Iterator[str]:
    fitting = [gpu for gpu in gpus if not fit.misfit(gpu, layout)]
    pictures: dict[tuple[str, ...], list[str]] = {}
    for gpu in fitting if hide_misfits and fitting else gpus:
        pictures.setdefault(tuple(_picture(gpu, layout)), []).append(gpu.name)
    for picture, models in pictures.items():
        yield f"  {which} ({printable(', '.join(models))})"
        yield from (f"    {line}" for line in picture)


def _picture(gpu: Gpu, layout: Layout) -> Iterator[str]:
    if problem := fit.misfit(gpu, layout):
        yield f"does not fit: it {problem.reason}"
        return
    compute, memory = fit.used_slices(gpu, layout)
    boxes = sorted(fit.instances(layout).elements(), key=lambda name: -gpu.shapes[name].memory)
    widths = [gpu.shapes[name].memory * _SLICE_WIDTH - 1 for name in boxes]
    cells = [name.center(width) for name, width in zip(boxes, widths, strict=True)]
    cells += ["." * (_SLICE_WIDTH - 1)] * (gpu.memory_slices - memory)
    edge = "+" + "+".join("-" * len(cell) for cell in cells) + "+"
    yield from (edge, "|" + "|".join(cells) + "|", edge)
    free_compute, free_memory = gpu.compute_slices - compute, gpu.memory_slices - memory
    room = [name for name, shape in gpu.shapes.items() if shape.compute <= free_compute and shape.memory <= free_memory]
    room = [name for name in room if "+" not in name]
    free = f"free: {plural(free_compute, 'compute slice')}, {plural(free_memory, 'memory slice')}"
    yield free + (f"; room for {' or '.join(room)}" if room else "")
    used = [(profile, count) for profile, count in layout if count]
    if all(profile.is_whole for profile, _ in used):
        yield "strategy mixed: " + ", ".join(f"{profile.resource} x{count}" for profile, count in used)
    else:
        yield "strategy mixed: refused, as compute instances have no resource name"
    yield "strategy single: " + (f"{GPU} x{used[0][1]}" if len(used) == 1 else "refused, as it has several profiles")
