"""Checks what goes wrong when mig-parted applies a config that it parsed without complaint."""

from collections.abc import Iterator
from functools import partial

from webhook.api.configs import Config
from webhook.api.findings import Finding, Severity, error, error_if, warning
from webhook.hardware.nvidia.mig import geometry
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.geometry import Layout, Misfit
from webhook.hardware.nvidia.mig.gpus import Gpu, GpuCatalog
from webhook.hardware.nvidia.mig.grammar import Configs
from webhook.hardware.nvidia.mig.profiles import Profile
from webhook.text import closest, listing, quote

CAPACITY = error(
    id="mig-capacity",
    summary="A layout does not fit the GPU",
    why="Compute slices, memory slices and media engines must all suffice; counts are per GPU. Otherwise the GPU is "
    "left empty and the node's state is `failed`. Without a `device-filter` it is enough that some known GPU "
    "fits.",
    fix="use the nearest layout that the finding offers",
)
WRONG_GPU = error(
    id="mig-wrong-gpu",
    summary="A profile belongs to another GPU model",
    why="The memory size in a profile's name must be exactly the card's. If no GPU on the node has the profile, "
    "mig-parted destroys the existing instances, creates none, and reports success.",
    fix="use this GPU's profile names, with one filtered entry for each model",
)
UNKNOWN_PROFILE = warning(
    id="mig-unknown-profile",
    summary="No known GPU has a profile",
    why="It is a typo, or a card newer than hwadmit's table. With a typo, mig-parted wipes the GPU and reports "
    "success.",
    fix="correct the name, or describe the card in the `gpu_models` setting",
)
OVERLAP = error(
    id="mig-overlap",
    summary="Two entries of a config select the same GPU",
    why="Entries do not override each other; each is applied in turn. One that enables MIG and one that disables it "
    "make the apply fail. Two that enable it partition the GPU twice, which is a warning.",
    fix="give each GPU one entry, by listing indices instead of `all`",
)
RULES = (CAPACITY, WRONG_GPU, UNKNOWN_PROFILE, OVERLAP)

_COMPARED_ENTRIES = 64  # keeps a config with thousands of entries linear


def check(config: Config[Configs], catalog: GpuCatalog) -> Iterator[Finding]:
    for name in config.model or {}:
        yield from check_named(config, name, catalog)


def check_named(config: Config[Configs], name: str, catalog: GpuCatalog) -> Iterator[Finding]:
    what = f"config {quote(name)}"
    entries = (config.model or {})[name].entries
    for index, entry in enumerate(entries):
        if entry.layout:
            yield from _fit(config, what, entry, catalog)
        earlier = entries[max(0, index - _COMPARED_ENTRIES) : index]
        clashes = filter(None, (_overlap(config, what, other, entry, catalog) for other in earlier))
        if worst := min(clashes, key=lambda clash: clash.severity is not Severity.ERROR, default=None):
            yield worst


def _fit(config: Config[Configs], what: str, entry: Entry, catalog: GpuCatalog) -> Iterator[Finding]:
    if entry.filters is not None:
        filtered = (catalog.by_id.get(device_id, []) for device_id in sorted(entry.filters))
        problems = [(problem, gpus) for gpus in filtered if (problem := geometry.best_misfit(gpus, entry.layout))]
        if problems:
            yield _misfit(config, what, entry, *min(problems, key=lambda pair: not pair[0].gpu.verified))
        return
    unknown = [profile for profile, _ in entry.layout if profile.instance not in catalog.by_profile]
    for profile in unknown:
        if profile.instance not in catalog.untabled_profiles:
            help = partial(_known_profile, profile, entry.layout, catalog)
            message = f"no known GPU has the profile {quote(profile.name)} of {what}"
            yield config.at(UNKNOWN_PROFILE, entry.starts[profile], message, help)
    if unknown:
        return
    gpus = candidates(catalog, entry.layout)
    if not gpus:
        yield _blend(config, what, entry, catalog)
    elif problem := geometry.best_misfit(gpus, entry.layout):
        yield _misfit(config, what, entry, problem, gpus)


def _known_profile(profile: Profile, layout: Layout, catalog: GpuCatalog) -> str | None:
    siblings = candidates(
        catalog, tuple(instances for instances in layout if instances[0].instance in catalog.by_profile)
    )
    meant = geometry.counterpart(siblings[0], profile) if siblings else closest(profile.instance, catalog.by_profile)
    return meant and f"did you mean {quote(meant)}? A new card can be added in the `gpu_models` setting"


def candidates(catalog: GpuCatalog, layout: Layout) -> list[Gpu]:
    """Lists the GPUs that have all of a layout's profiles."""
    some = catalog.by_profile.get(layout[0][0].instance, []) if layout else []
    return [gpu for gpu in some if all(profile.instance in gpu.shapes for profile, _ in layout)]


def _misfit(config: Config[Configs], what: str, entry: Entry, problem: Misfit, gpus: list[Gpu]) -> Finding:
    gpu = problem.gpu
    if problem.foreign:
        message = f"{what} filters on the {gpu.name}, which {problem.reason}"
    elif entry.filters is None and len(gpus) > 1:
        message = f"{geometry.layout_text(entry.layout)} in {what} fits no GPU: the {gpu.name} {problem.reason}"
    else:
        message = f"{geometry.layout_text(entry.layout)} in {what} does not fit the {gpu.name}, which {problem.reason}"
    rule = WRONG_GPU if problem.foreign else CAPACITY
    certain = any(gpu.verified for gpu in gpus) and not problem.may_be_new
    help = partial(geometry.advice, problem, entry.layout)
    return config.at(rule, entry.starts[problem.profile], message, help, error_if(certain))


def _blend(config: Config[Configs], what: str, entry: Entry, catalog: GpuCatalog) -> Finding:
    layout = entry.layout
    index = next(n for n in range(1, len(layout)) if not candidates(catalog, layout[: n + 1]))
    odd, gpu = layout[index][0], candidates(catalog, layout[:index])[0]
    others = listing([earlier.name for earlier, _ in layout[:index]])
    message = f"no GPU has {quote(odd.name)} as well as {others}, in {what}"
    certain = all(any(gpu.verified for gpu in catalog.by_profile[profile.instance]) for profile, _ in layout)
    help = partial(geometry.advice, Misfit(gpu, odd, "", foreign=True), layout)
    return config.at(WRONG_GPU, entry.starts[odd], message, help, error_if(certain))


def _common(first: frozenset[int] | None, second: frozenset[int] | None) -> frozenset[int] | None:
    return second if first is None else first if second is None else first & second


def _same_subsystem(device_id: int, first: Entry, second: Entry) -> bool:
    one, other = ({sub for device, sub in entry.subsystems if device == device_id} for entry in (first, second))
    return not one or not other or bool(one & other)


def _overlap(config: Config[Configs], what: str, first: Entry, second: Entry, catalog: GpuCatalog) -> Finding | None:
    devices, ids = _common(first.devices, second.devices), _common(first.filters, second.filters)
    if ids and first.subsystems and second.subsystems:
        ids = frozenset(device_id for device_id in ids if _same_subsystem(device_id, first, second))
    if devices == frozenset() or ids == frozenset() or not (first.enabled or second.enabled):
        return None
    which = "every GPU" if devices is None else f"GPU {min(devices)}"
    which += f" with id 0x{min(ids):08X}" if ids else ""
    if first.enabled and second.enabled:
        message = f"two entries of {what} partition {which}, one after the other, and only the later stays"
        return config.at(OVERLAP, second.start, message, severity=Severity.WARNING)
    message = f"one entry of {what} enables MIG on {which} and another disables it; a later entry is no override"
    # A card without MIG skips `devices: all`, and enabling MIG with `{}` last happens to work.
    has_mig = ids is None or any(device_id in catalog.by_id for device_id in ids)
    return config.at(
        OVERLAP, second.start, message, severity=error_if(has_mig and (first.enabled or bool(second.layout)))
    )
