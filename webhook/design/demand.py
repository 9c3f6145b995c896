"""Holds the devices that are asked for, and what runs out if the GPUs do not suffice."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from webhook.errors import UserError
from webhook.hardware.nvidia.mig import geometry, profiles
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.mig.profiles import Profile
from webhook.hardware.nvidia.names import GPU
from webhook.text import listing, plural, quote

WHOLE = "whole"
_MOST_DIGITS = 9


@dataclass
class Demand:
    instances: Counter[Profile] = field(default_factory=Counter)
    whole: int = 0

    def __bool__(self) -> bool:
        return bool(self.whole or self.instances.total())

    def __str__(self) -> str:
        amounts = [*((profile.name, amount) for profile, amount in sorted(self.instances.items())), (WHOLE, self.whole)]
        return " ".join(f"{name}={amount}" for name, amount in amounts if amount) or "nothing"

    def add(self, gpu: Gpu, resources: Mapping[str, int], times: int) -> None:
        """Adds to the demand. Each resource is one of `resources_of(gpu)`."""
        by_resource = profiles_of(gpu)
        for resource, amount in resources.items():
            if resource == GPU:
                self.whole += amount * times
            else:
                self.instances[by_resource[resource]] += amount * times


def resources_of(gpu: Gpu) -> set[str]:
    return {GPU, *profiles_of(gpu)}


def profiles_of(gpu: Gpu) -> dict[str, Profile]:
    """Gives the profiles that fit the card, by resource. A model from the settings may list one that is larger."""
    known = filter(None, map(profiles.parse, gpu.shapes))
    return {profile.resource: profile for profile in known if not geometry.misfit(gpu, ((profile, 1),))}


def parse(arguments: Iterable[str], gpu: Gpu) -> Demand:
    demand = Demand()
    for argument in arguments:
        name, _, amount = argument.partition("=")
        if not (amount.isascii() and amount.isdecimal() and len(amount) <= _MOST_DIGITS):
            raise UserError(f"{quote(argument)} is not PROFILE=AMOUNT, with a whole number of up to nine digits")
        if name == WHOLE:
            demand.whole += int(amount)
        else:
            demand.instances[_profile(name, gpu)] += int(amount)
    return demand


def _profile(name: str, gpu: Gpu) -> Profile:
    own, profile = list(profiles_of(gpu).values()), profiles.parse(name) or profiles.respell(name)
    if profile in own and profile:
        return profile
    if profile and not profile.is_whole:
        raise UserError(f"{quote(name)} is a compute instance, which has no resource name; ask for a GPU instance")
    choice = listing([*(profile.name for profile in own), WHOLE], 16)
    raise UserError(f"the {gpu.name} has no profile {quote(name)}; choose from {choice}")


def lacking_slices(demand: Demand, gpu: Gpu, gpus: int) -> str | None:
    """Says what runs out however the instances are arranged."""
    if demand.whole > gpus:
        return f"GPUs run out: {demand.whole} whole ones are asked for"
    left, shapes = gpus - demand.whole, [(gpu.shapes[profile.name], n) for profile, n in demand.instances.items()]
    sums = (
        ("compute slices", sum(shape.compute * n for shape, n in shapes), left * gpu.compute_slices),
        ("memory slices", sum(shape.memory * n for shape, n in shapes), left * gpu.memory_slices),
    )
    beside = f" beside {plural(demand.whole, 'whole GPU')}" if demand.whole else ""
    short = [f"{what} run out: {needs} needed, {has} there{beside}" for what, needs, has in sums if needs > has]
    return "; ".join(short) or None


def lacking_room(demand: Demand, gpu: Gpu, gpus: int, needed: int) -> str:
    """Says what runs out when the slices add up, and yet the demand takes `needed` GPUs."""
    left, takes = gpus - demand.whole, f"it takes {plural(needed, 'GPU')}"
    if sum(n for profile, n in demand.instances.items() if profile.suffix in ("+me", "+me.all")) > left:
        return f"media engines run out: a GPU holds one `+me` or `+me.all` instance, so {takes}"
    for profile, amount in demand.instances.items():
        if amount > left * (most := gpu.shapes[profile.name].most):
            return f"GPUs run out: each holds at most {most} of {quote(profile.name)}, so {takes}"
    return f"GPUs run out: the slices add up, but these instances cannot share GPUs without gaps, so {takes}"
