"""Finds the resource that a misspelt name of an NVIDIA GPU stands for."""

import re
from collections.abc import Collection
from functools import partial

from webhook.api.context import Context
from webhook.api.findings import Finding, about_name, warning
from webhook.api.nodes import most_offered, most_to_come
from webhook.api.placement import NOT_OFFERED, UNSCHEDULABLE
from webhook.fields import FieldPath
from webhook.hardware.nvidia import names
from webhook.hardware.nvidia.mig import gpus, profiles
from webhook.hardware.nvidia.sharing.strategy import everywhere
from webhook.kube.metadata import is_resource_name
from webhook.text import closest, quote

RESOURCE_NAME = about_name(
    warning(
        id="gpu-resource-name",
        summary="A container requests a GPU resource that the device plugin does not advertise",
        why="The names are `nvidia.com/gpu` and, under the `mixed` strategy, `nvidia.com/mig-<profile>`, each "
        "optionally with `.shared`. The pod stays Pending. A name that a known node offers is never reported.",
        fix="use a name from `kubectl describe node`",
        explains=(NOT_OFFERED, UNSCHEDULABLE),
        in_fragments=True,
    )
)
# HAMi and KubeVirt advertise these.
_OTHER_PLUGINS = ("nvidia.com/gpumem", "nvidia.com/gpucores", "nvidia.com/pgpu", "nvidia.com/vgpu")
_GPU_LIKE = re.compile(r"(?i)nvidia\.com/(?:gpu|mig|\d+g\W)|(?:nvidia|nvida|nivida|nvdia)(?:\.\w+)?/(?:gpu|mig)")


def name_finding(resource: str, path: FieldPath, context: Context) -> Finding | None:
    if resource == names.GPU or not _GPU_LIKE.match(resource) or resource.startswith(_OTHER_PLUGINS):
        return None
    if names.is_gpu(resource) and not is_resource_name(resource):  # an error of its own
        return None
    offers = {*context.derived(most_offered), *context.derived(most_to_come)}
    plain = resource.removesuffix(".shared")
    if resource in offers or plain == names.GPU:
        return None
    known = gpus.catalog(context).resources
    strategy = context.derived(everywhere)
    if plain in known and strategy in ("single", "none"):
        message = f"no node offers {quote(resource)} under the MIG strategy `{strategy}`"
        return RESOURCE_NAME.at(path, message, f"request `{names.GPU}`, or set the strategy `mixed`")
    if plain in known:
        return None
    message = f"the device plugin never advertises {quote(resource)}, so the pod stays Pending"
    return RESOURCE_NAME.at(path, message, partial(_meant_resource, resource, offers, known))


def surely_meant_by(resource: str, context: Context) -> str | None:
    """Finds the resource that was surely meant.

    In a quota, a name that is merely unknown may be one that the admin made up.
    """
    if not name_finding(resource, (), context):
        return None
    known, offers = gpus.catalog(context).resources, context.derived(most_offered)
    if resource.removesuffix(".shared") in known:
        return None
    if re.search(r"\dg\W?\d", resource):
        return _meant(resource, offers, known)
    return names.GPU if resource.lower().endswith(("/gpu", "/gpus")) else None


def _meant_resource(resource: str, offers: Collection[str], known: Collection[str]) -> str | None:
    meant = _meant(resource, offers, known)
    return meant and f"did you mean {quote(meant)}?"


def _meant(resource: str, offers: Collection[str], known: Collection[str]) -> str | None:
    profile = profiles.respell(resource.removesuffix(".shared").partition("/")[2])
    meant = profile.resource if profile and profile.resource in known else None
    # What the cluster has comes first: the nearest of all profiles is often another card's.
    offered = [offer for offer in sorted(offers) if offer.startswith(names.DOMAIN)]
    alike = [offer for offer in offered if profile and offer.startswith(f"{names.MIG_PREFIX}{profile.slices}g.")]
    return meant or closest(resource, alike) or closest(resource, [*offered, names.GPU, *known], cutoff=0.8)
