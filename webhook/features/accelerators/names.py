"""Misspelt names of other vendors' resources."""

from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.accelerators import shares
from webhook.features.accelerators.settings import AcceleratorSettings
from webhook.features.accelerators.vendors import VENDORS, Vendor
from webhook.features.pods.resources import NOT_OFFERED, most_offered
from webhook.kube.pods import Pod
from webhook.text import closest, quote

RESOURCE_NAME = warning(
    id="accelerator-resource-name",
    summary="A container requests an accelerator by a misspelt or outdated name",
    why="The API server accepts any name, and the pod stays Pending. A name that a known node offers, or that "
    "`accelerators.resources` lists, is never reported.",
    fix="use a name from `kubectl describe node`",
    explains=(NOT_OFFERED,),
    in_fragments=True,
)

_VOLCANO = Vendor(start="volcano.sh/vgpu", names=shares.VOLCANO)
# `gpus` is near enough to `gpu`, and `npu` and `gpu_vf`, which AMD has too, are not.
_NEAR = 0.75


@check(on=POD, rules=[RESOURCE_NAME])
def check_names(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        for name in container.amounts(context.derived(_signs)):
            if meant := meant_by(name, context):
                message = f"the device plugin does not advertise {quote(name)}, so the pod stays Pending"
                yield RESOURCE_NAME.at((*path, "resources", "limits", name), message, f"did you mean {quote(meant)}?")


def meant_by(name: str, context: Context) -> str | None:
    """The right spelling of a resource that nothing is known to offer."""
    vendors = context.derived(_vendors)
    if any(name in vendor.names for vendor in vendors) or name in (context.derived(most_offered) or ()):
        return None
    if any(each.endswith("*") and name.startswith(each[:-1]) for each in _added(context)):
        return None
    for vendor in vendors:
        if name.startswith((vendor.start, *vendor.wrong_starts)):
            by_ending = {each.partition("/")[2]: each for each in vendor.names}
            ending = name.partition("/")[2]
            near = ending if ending in by_ending else closest(ending, by_ending, _NEAR)
            return vendor.mistaken.get(name) or by_ending.get(near or "")
    return None


def _added(context: Context) -> tuple[str, ...]:
    return AcceleratorSettings.of(context).accelerators.resources


def _vendors(context: Context) -> list[Vendor]:
    exact = (name for name in _added(context) if not name.endswith("*"))
    return [*VENDORS, _VOLCANO, *(Vendor(start=name, names=(name,)) for name in exact)]


def _signs(context: Context) -> tuple[str, ...]:
    return tuple(start for vendor in context.derived(_vendors) for start in (vendor.start, *vendor.wrong_starts))
