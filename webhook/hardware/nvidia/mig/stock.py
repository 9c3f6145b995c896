"""Reads the configs that mig-manager generates from the card, or falls back to, when no custom ConfigMap is named."""

from webhook.hardware.nvidia.mig import geometry, profiles
from webhook.hardware.nvidia.mig.entries import Entry
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu, GpuCatalog
from webhook.hardware.nvidia.mig.profiles import Profile
from webhook.text import closest, near_miss, quote

_FIXED_NAMES = ("all-disabled", "all-enabled", "all-balanced")
# By the card's compute slices: how many instances of each size (mig-parted, pkg/mig/builder).
_BALANCED = {7: {1: 2, 2: 1, 3: 1}, 4: {1: 2, 2: 1}}


def entries(name: str, cards: list[Gpu]) -> list[Entry] | None:
    """Returns what a name means, as far as the name tells.

    None if no such config exists: spelling and case are exact.
    """
    if name in _FIXED_NAMES:
        layout = _balanced(cards[0]) if name == "all-balanced" and cards else ()
        return [Entry(0, enabled=name != "all-disabled", layout=layout)]
    profile = profiles.respell(name)
    return [Entry(0, enabled=True, layout=((profile, 1),))] if profile and name == _name_of(profile) else None


def is_misspelt(name: str, catalog: GpuCatalog) -> bool:
    """Says whether a name is nearly a default config's. One that adds to such a name is somebody's own."""
    if profile := profiles.respell(name):
        return name != _name_of(profile) and name.lower().startswith("all") and profile.resource in catalog.resources
    return not name.startswith(_FIXED_NAMES) and bool(near_miss(name, _FIXED_NAMES))


def help(name: str, cards: list[Gpu]) -> str:
    known = [*_FIXED_NAMES, *(_name_of(profile) for card in cards for profile in _profiles_of(card))]
    profile = profiles.respell(name)
    meant = _name_of(profile) if profile and (not cards or _name_of(profile) in known) else closest(name, known)
    own = "name your ConfigMap in the ClusterPolicy's `migManager.config.name`"
    return f"did you mean {quote(meant)}? For a config of your own, {own}" if meant else own


def _name_of(profile: Profile) -> str:
    return "all-" + profile.instance.replace("+", ".")


def _profiles_of(card: Gpu) -> list[Profile]:
    return list(filter(None, map(profiles.parse, card.shapes)))


def _balanced(card: Gpu) -> Layout:
    """Returns a card's balanced layout, which is empty where a model from the settings lists too little to tell."""
    plain = sorted((profile for profile in _profiles_of(card) if not profile.suffix), reverse=True)
    smallest = {profile.slices: profile for profile in plain}
    wanted = _BALANCED.get(card.compute_slices, {})
    layout = tuple((smallest[slices], count) for slices, count in wanted.items() if slices in smallest)
    return layout if len(layout) == len(wanted) and not geometry.misfit(card, layout) else ()
