"""Shows in an editor the profile names that suit an entry's GPU, what each means, and the layout drawn."""

from collections.abc import Iterable, Iterator

from webhook.api.assistance import Assistant, Completion, Cursor
from webhook.api.context import Context
from webhook.features.nvidia.mig import cursor as cursors
from webhook.features.nvidia.mig.cursor import CursorPlace
from webhook.hardware.nvidia.gpu_labels import fleet
from webhook.hardware.nvidia.mig import draw, geometry, gpus, layouts, profiles
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.mig.profiles import Profile
from webhook.text import listing, plural

_SUFFIXES = {
    "+me": "It has media engines, so a GPU holds only one.",
    "+me.all": "It takes all of the GPU's media engines.",
    "-me": "It has no media engines.",
    "+gfx": "It can do graphics.",
}


def complete(cursor: Cursor, context: Context) -> Iterator[Completion]:
    lines = cursors.with_stand_in(cursor)
    if lines is None or (place := cursors.place(lines, cursor.line)) is None:
        return
    layout, columns = _known(place.entry.layout if place.entry else ()), cursors.word_at(cursor)
    models = _models(place, context) or gpus.catalog(context).gpus
    has_count = cursor.lines[cursor.line][columns[1] :].lstrip().startswith(":")
    offered = {profiles.parse(name) for gpu in models for name in gpu.shapes} - {profile for profile, _ in layout}
    room = {
        profile: max(_room(gpu, layout, profile) for gpu in _having(profile, models)) for profile in offered if profile
    }
    ranked = sorted(room, key=lambda profile: (not room[profile], profile.slices, profile.memory_gb, profile.suffix))
    for profile in ranked:
        names = ", ".join(gpu.name for gpu in _having(profile, models))
        detail = f"room for {room[profile]} on {names}" if room[profile] else f"no room left on {names}"
        text = f'"{profile.name}"' + ("" if has_count else ": 1")
        yield Completion(profile.name, detail, _meaning(profile, models, context), text, columns)


def explain(cursor: Cursor, context: Context) -> str | None:
    line = cursor.lines[cursor.line]
    if not line.strip() or (place := cursors.place(cursor.lines, cursor.line)) is None:
        return None
    models = _models(place, context)
    if place.entry:
        drawing = draw.one_entry(place.entry, place.named.entries, gpus.catalog(context), models or None)
    else:
        drawing = draw.config(place.name, place.named, draw.with_only(place.text, context), None, fleet(context))
    profile = profiles.parse(line[slice(*cursors.word_at(cursor))].strip("\"'"))
    return (f"{_meaning(profile, models, context)}\n\n" if profile else "") + _as_code(drawing)


def _as_code(lines: Iterable[str]) -> str:
    """Makes a code block. Users' names are in it, and none of them may end the block."""
    text = "\n".join(lines)
    fence = "`" * max(3, text.count("`") + 1)
    return f"{fence}text\n{text}\n{fence}"


def _known(layout: Layout) -> Layout:
    return tuple(instances for instances in layout if instances[0].name != cursors.STAND_IN)


def _models(place: CursorPlace, context: Context) -> list[Gpu]:
    """Lists the models that an entry is for.

    They go by its filter, the nodes that select it, its config's profiles, or any nodes.
    """
    catalog, entry = gpus.catalog(context), place.entry
    if entry and entry.filters is not None:
        return [gpu for gpu in catalog.gpus if gpu.device_ids & entry.filters]
    on_nodes = [(labels.mig_config, gpu) for labels in fleet(context) for gpu in catalog.of_product(labels.product)]
    beside = tuple(instances for other in place.named.entries if other.filters is None for instances in other.layout)
    implied = layouts.candidates(catalog, _known(entry.layout if entry else ()) or _known(beside))
    choices = (
        [gpu for selected, gpu in on_nodes if selected == place.name],
        [gpu for _, gpu in on_nodes if gpu in implied],
        implied,
        [gpu for _, gpu in on_nodes],
    )
    return list(dict.fromkeys(next(filter(None, choices), [])))


def _having(profile: Profile, models: Iterable[Gpu]) -> list[Gpu]:
    return [gpu for gpu in models if profile.instance in gpu.shapes]


def _room(gpu: Gpu, layout: Layout, profile: Profile) -> int:
    counts = range(gpu.shapes[profile.instance].most, 0, -1)
    return next((count for count in counts if not geometry.misfit(gpu, (*layout, (profile, count)))), 0)


def _meaning(profile: Profile, models: list[Gpu], context: Context) -> str:
    size = f"{plural(profile.slices, 'compute slice')} and {profile.memory_gb} GB"
    parts = [f"**{profile.instance}** is a GPU instance with {size}.", _SUFFIXES.get(profile.suffix, "")]
    having = _having(profile, models) or _having(profile, gpus.catalog(context).gpus)
    if not having:
        return " ".join(filter(None, [*parts, "No known GPU has it."]))
    if models and having[0] not in models:
        parts.append(f"This entry is for {listing([gpu.name for gpu in models])}, without that profile.")
    if profile.is_whole:
        parts.append(f"With the strategy `mixed`, a pod requests `{profile.resource}`.")
    else:
        parts.append(f"`{profile.name}` is a compute instance with {profile.compute} of those slices.")
    sizes = (
        f"- {gpu.name}: {shape.compute} of {gpu.compute_slices} compute and {shape.memory} of {gpu.memory_slices} "
        f"memory slices; at most {_room(gpu, (), profile)} on a GPU"
        for gpu in having
        for shape in [gpu.shapes[profile.instance]]
    )
    return "\n".join([" ".join(filter(None, parts)), "", *sizes])


ASSISTANT = Assistant(complete=complete, explain=explain)
