"""Finds the resource that a misspelt name of another vendor's accelerator stands for."""

from webhook.api.context import Context
from webhook.api.nodes import most_offered
from webhook.hardware.accelerators import sharers
from webhook.hardware.accelerators.settings import AcceleratorSettings
from webhook.hardware.accelerators.vendors import VENDORS, Vendor
from webhook.text import closest

_VOLCANO = Vendor(start="volcano.sh/vgpu", names=sharers.VOLCANO)
# `gpus` is near enough to `gpu`, and `npu` and `gpu_vf`, which AMD has too, are not.
_NEAR = 0.75


def meant_by(name: str, context: Context) -> str | None:
    """Returns the right spelling of a resource that nothing is known to offer."""
    vendors = context.derived(_vendors)
    if any(name in vendor.names for vendor in vendors) or name in context.derived(most_offered):
        return None
    if any(pattern.endswith("*") and name.startswith(pattern[:-1]) for pattern in _added(context)):
        return None
    for vendor in vendors:
        if name.startswith((vendor.start, *vendor.wrong_starts)):
            by_ending = {known.partition("/")[2]: known for known in vendor.names}
            ending = name.partition("/")[2]
            near = ending if ending in by_ending else closest(ending, by_ending, _NEAR)
            return vendor.mistaken.get(name) or by_ending.get(near or "")
    return None


def _added(context: Context) -> tuple[str, ...]:
    return AcceleratorSettings.of(context).accelerators.resources


def _vendors(context: Context) -> list[Vendor]:
    exact = (name for name in _added(context) if not name.endswith("*"))
    return [*VENDORS, _VOLCANO, *(Vendor(start=name, names=(name,)) for name in exact)]


def starts(context: Context) -> tuple[str, ...]:
    return tuple(start for vendor in context.derived(_vendors) for start in (vendor.start, *vendor.wrong_starts))
