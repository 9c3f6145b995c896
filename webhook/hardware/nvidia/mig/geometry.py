"""Tells whether a layout fits a GPU, and the nearest layout that does.

Two sums and the media rules decide it: on every model in the table, a layout whose slices add up can be placed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from webhook.hardware.nvidia.mig import profiles
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.mig.profiles import Profile
from webhook.text import closest, listing, near_miss, quote

Layout = tuple[tuple[Profile, int], ...]

_MOST_ALTERNATIVES = 5000
_SUFFIXES = ("+me", "-me", "+me.all", "+gfx")


class Misfit(NamedTuple):
    gpu: Gpu
    profile: Profile
    reason: str
    foreign: bool = False  # the GPU has no such profile at all

    @property
    def may_be_new(self) -> bool:
        """Returns whether a profile may be a new one: drivers add suffixes, such as `+gfx`, to a card's sizes."""
        suffix, size = self.profile.suffix, self.profile._replace(suffix="").instance
        return self.foreign and bool(suffix) and size in self.gpu.shapes and not near_miss(suffix, _SUFFIXES)


def instances(layout: Layout) -> Counter[str]:
    """Returns the fewest GPU instances that hold the layout's compute instances."""
    needed: Counter[str] = Counter()
    gaps: dict[str, Counter[int]] = {}
    for profile, wanted in sorted(layout, reverse=True):  # largest first, so that small ones fill the gaps
        count = wanted
        free = gaps.setdefault(profile.instance, Counter())
        size = max(1, profile.compute)
        for gap in sorted(free):
            per_gap = gap // size
            if per_gap and count:
                placed = min(count, free[gap] * per_gap)
                full, rest = divmod(placed, per_gap)
                count -= placed
                free[gap] -= full + bool(rest)
                free[gap % size] += full
                free[gap - rest * size] += bool(rest)
        per_gap = max(1, profile.slices // size)
        full, rest = divmod(count, per_gap)
        needed[profile.instance] += full + bool(rest)
        free[profile.slices - per_gap * size] += full
        free[profile.slices - rest * size] += bool(rest)
    return +needed


def used_slices(gpu: Gpu, layout: Layout) -> tuple[int, int]:
    shapes = [(gpu.shapes[name], count) for name, count in instances(layout).items()]
    return sum(shape.compute * n for shape, n in shapes), sum(shape.memory * n for shape, n in shapes)


def misfit(gpu: Gpu, layout: Layout) -> Misfit | None:
    for profile, _ in layout:
        if profile.instance not in gpu.shapes:
            return Misfit(gpu, profile, f"has no profile {quote(profile.name)}", foreign=True)
    reason = _shortage(gpu, layout)
    if reason is None:
        return None
    culprit = next(layout[n][0] for n in range(len(layout)) if _shortage(gpu, layout[: n + 1]))
    return Misfit(gpu, culprit, reason)


def best_misfit(gpus: Sequence[Gpu], layout: Layout) -> Misfit | None:
    """Returns the complaint of the GPU that comes nearest, or None if any of them fits."""
    found = []
    for gpu in gpus:
        if (problem := misfit(gpu, layout)) is None:
            return None
        found.append(problem)
    return min(
        found,
        key=lambda problem: (problem.foreign, not problem.gpu.verified, -problem.gpu.compute_slices),
        default=None,
    )


def _shortage(gpu: Gpu, layout: Layout) -> str | None:
    compute, memory = used_slices(gpu, layout)
    short = [
        f"{has} {kind} slices where {needs} are needed"
        for kind, needs, has in (("compute", compute, gpu.compute_slices), ("memory", memory, gpu.memory_slices))
        if needs > has
    ]
    if short:
        return "has " + ", and ".join(short)
    needed = instances(layout)
    media = {name: count for name, count in needed.items() if name.endswith(("+me", "+me.all"))}
    if sum(media.values()) > 1:
        return "has media engines for only one `+me` or `+me.all` instance"
    if any(name.endswith("+me.all") for name in media):
        others = [name for name in needed if name not in media and not name.endswith("-me")]
        if others:
            return f"gives all its media engines to `+me.all`, which leaves none for {listing(others)}"
    over = next((name for name, count in needed.items() if count > gpu.shapes[name].most), None)
    return over and f"allows at most {gpu.shapes[over].most} of {quote(over)}"


def layout_text(layout: Layout) -> str:
    shown = ", ".join(f'"{profile.name}": {count}' for profile, count in layout[:8])
    return "`{" + shown + (", ...}`" if len(layout) > 8 else "}`")


def advice(problem: Misfit, layout: Layout) -> str:
    gpu = problem.gpu
    if problem.foreign and (nearest := counterpart(gpu, problem.profile)):
        return f"did you mean {quote(nearest)}? The {gpu.name} has {listing(gpu.shapes, 12)}"
    if problem.foreign:
        return f"the {gpu.name} has {listing(gpu.shapes, 12)}"
    fitting = nearest_fit(gpu, layout[:8])
    return f"the nearest layout that fits is {layout_text(fitting)}" if fitting else "ask for fewer instances"


def counterpart(gpu: Gpu, wanted: Profile) -> str | None:
    """Returns this GPU's profile of the same share."""
    own = filter(None, map(profiles.parse, gpu.shapes))
    alike = [profile for profile in own if (profile.slices, profile.suffix) == (wanted.slices, wanted.suffix.lower())]
    nearest = min(alike, key=lambda profile: abs(profile.memory_gb - wanted.memory_gb), default=None)
    return nearest.name if nearest else closest(wanted.instance, gpu.shapes)


@lru_cache(maxsize=256)
def nearest_fit(gpu: Gpu, layout: Layout) -> Layout:
    """Drops the fewest instances, and of those choices keeps the most profiles and slices."""
    renamed = tuple((_without_media(gpu, profile), count) for profile, count in layout)
    if len(dict(renamed)) == len(layout) and not _shortage(gpu, renamed):
        return renamed
    options = islice(_fitting_subsets(gpu, layout, ()), _MOST_ALTERNATIVES)
    return max(
        options, key=lambda option: (sum(n for _, n in option), len(option), used_slices(gpu, option)), default=()
    )


def _without_media(gpu: Gpu, profile: Profile) -> Profile:
    bare = profile._replace(suffix="-me")
    return bare if not profile.suffix and bare.instance in gpu.shapes else profile


def _fitting_subsets(gpu: Gpu, wanted: Layout, chosen: Layout) -> Iterator[Layout]:
    if not wanted:
        yield chosen
        return
    profile, count = wanted[0]
    for fewer in range(min(count, gpu.compute_slices), -1, -1):
        trial = (*chosen, (profile, fewer)) if fewer else chosen
        if not _shortage(gpu, trial):
            yield from _fitting_subsets(gpu, wanted[1:], trial)
