"""Reads a pod's entries in `resourceClaims`: what each refers to, and which containers list it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.fields import FieldPath, mappings_at, text_at
from webhook.hardware.dra import device_classes, nvidia
from webhook.hardware.dra.claims import CLAIM, TEMPLATE, Claim, Request, items_at
from webhook.kube.pods import Pod

FIELD_OF = {TEMPLATE: "resourceClaimTemplateName", CLAIM: "resourceClaimName"}
_MOST_ENTRIES = 1000


class ContainerClaim(NamedTuple):
    """Describes an item of a container's `resources.claims`."""

    path: FieldPath
    container: str
    entry: str
    request: str  # empty for all

    @property
    def container_path(self) -> FieldPath:
        return self.path[:3]


class PodClaim(NamedTuple):
    path: FieldPath
    name: str
    kind: Kind[Claim] | None  # None unless it names exactly one object
    target: str
    is_made: bool  # the pod's status names its claim, so the template is needed no longer

    @property
    def target_path(self) -> FieldPath:
        return (*self.path, FIELD_OF[self.kind]) if self.kind else self.path


def entries(pod: Pod) -> list[PodClaim]:
    if "resourceClaims" not in pod.raw["spec"]:  # as with most pods
        return []
    made = {text_at(status, "name") for status in mappings_at(pod.raw, "status", "resourceClaimStatuses")}
    found = []
    for path, raw in items_at(pod.raw, ("spec", "resourceClaims"), _MOST_ENTRIES):
        named = [(kind, text_at(raw, field)) for kind, field in FIELD_OF.items() if text_at(raw, field)]
        kind, target = named[0] if len(named) == 1 else (None, "")
        found.append(PodClaim(path, text_at(raw, "name"), kind, target, text_at(raw, "name") in made))
    return found


def uses(pod: Pod) -> list[ContainerClaim]:
    return [
        ContainerClaim(own, container.name, text_at(raw, "name"), text_at(raw, "request"))
        for path, container in pod.all_containers()
        for own, raw in items_at(pod.raw, (*path, "resources", "claims"), _MOST_ENTRIES)
    ]


def namespaces_for(pod: Pod, kind: Kind[Any], context: Context) -> list[str]:
    """Lists the namespaces where a pod's references may be.

    In files, an object without a namespace may be applied to any.
    """
    table = context.table(kind)
    if pod.namespace:
        return [pod.namespace, ""]
    return ["", *sorted({namespace for namespace, _ in table.names()})]


def find(kind: Kind[Claim], name: str, pod: Pod, context: Context) -> Claim | None:
    table = context.table(kind)
    return next(filter(None, (table.get(name, namespace) for namespace in namespaces_for(pod, kind, context))), None)


def resolved(pod: Pod, context: Context) -> Iterator[tuple[PodClaim, Claim | None]]:
    for entry in pod.derived(entries):
        yield entry, find(entry.kind, entry.target, pod, context) if entry.kind else None


def made_by_compute_domains(pod: Pod, context: Context) -> list[str]:
    table = context.table(nvidia.COMPUTE_DOMAIN)
    return [
        name
        for namespace in namespaces_for(pod, nvidia.COMPUTE_DOMAIN, context)
        for name in table.in_namespace(namespace)
    ]


def is_for_nvidia_gpu(request: Request, context: Context) -> bool:
    return any(device_classes.filter_of(option, context).driver == nvidia.DRIVER for option in request.options)


def is_for_gpu(request: Request, context: Context) -> bool:
    """Returns whether a request is for a GPU of any vendor.

    Their drivers are named like `gpu.amd.com`, and so are their classes.
    """
    return all(
        (device_classes.filter_of(option, context).driver or option.class_name).startswith("gpu.")
        for option in request.options
    )


def is_named_as_gpu(entry: PodClaim) -> bool:
    """Returns whether an entry's names suggest a GPU, which is all there is to go by when its claim is not known."""
    words = set(re.split("[-.]", f"{entry.name}-{entry.target}"))
    return bool(words & {"gpu", "gpus"}) and not words & {
        "nic",
        "nics",
        "net",
        "network",
        "rdma",
        "roce",
        "sriov",
        "ib",
    }
