"""Checks huge pages: their names, their amounts, and the volumes that are made of them."""

import math
from collections.abc import Iterator
from dataclasses import replace

from webhook.api.builtin import POD, WORKLOAD, Workload
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, error, warning
from webhook.api.match import EACH, LIMITS, REQUESTS, PodField, Reach
from webhook.api.placement import UNSCHEDULABLE
from webhook.fields import FieldPath, text_at
from webhook.hardware.cpu import amounts
from webhook.kube import quantity
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Container, Pod
from webhook.text import listing, quote, suggest

NAME = error(
    id="hugepages-name",
    summary="A huge page resource has an illegal name",
    why="The API server takes only `hugepages-` and a quantity.",
    fix="write `hugepages-2Mi` or `hugepages-1Gi`",
    explains=(UNSCHEDULABLE,),
    in_fragments=True,
)
SIZE = warning(
    id="hugepages-size",
    summary="No node offers huge pages under this name",
    why="A kubelet names each size in one way, such as `2Mi`. The API server also takes `2M` or `2048Ki`, and the "
    "pod then stays Pending.",
    fix="write `hugepages-2Mi` or `hugepages-1Gi`",
    explains=(UNSCHEDULABLE,),
    in_fragments=True,
)
AMOUNT = error(
    id="hugepages-amount",
    summary="The API server refuses a container's huge pages",
    why="The amount is in bytes, and must be a multiple of the page size. A request needs an equal limit, and the "
    "container must also ask for cpu or memory.",
    fix="put the amount under `limits`, beside one for `memory`",
    explains=(UNSCHEDULABLE,),
)
VOLUME = error(
    id="hugepages-volume",
    summary="A huge page volume cannot be mounted",
    why="The kubelet takes the page size from what the pod requests. With none, or with several and no choice in "
    "`medium`, the pod is accepted and then stays in `FailedMount`.",
    fix="request huge pages of that size in a container",
)

_PREFIX, _MEDIUM = "hugepages-", "HugePages"
_USUAL = ["hugepages-2Mi", "hugepages-1Gi"]
FIELDS = [
    PodField(("spec", "volumes", EACH, "emptyDir", "medium"), contains="hugepage"),
    # The API server refuses the rest by itself, before it would ask us.
    PodField(LIMITS, starts="hugepage", sent_if=f"x.startsWith('{_PREFIX}') && !(x in {_USUAL})"),
    PodField(REQUESTS, starts="hugepage", reach=Reach.FILES),
]


def _names(container: Container) -> list[str]:
    resources = container.resources
    named = (name for side in (resources.limits, resources.requests) for name in side if name[:8].lower() == "hugepage")
    return [name for name in dict.fromkeys(named) if "/" not in name]


def _page_size(name: str) -> int | None:
    return quantity.whole(name.removeprefix(_PREFIX)) or None if name.startswith(_PREFIX) else None


def _binary(size: int) -> str:
    """Writes a size as a kubelet does."""
    units = (("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
    return next((f"{size // unit}{suffix}" for suffix, unit in units if size % unit == 0), str(size))


def _path(path: FieldPath, container: Container, name: str) -> FieldPath:
    return *path, "resources", "limits" if name in container.resources.limits else "requests", name


@check(on=POD, rules=[NAME, SIZE, AMOUNT])
def check_amounts(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        for name in _names(container):
            where, size = _path(path, container, name), _page_size(name)
            if size is None:
                yield NAME.at(where, f"{quote(name)} is no legal resource name", suggest(name, _USUAL))
                continue
            meant = _PREFIX + _binary(2 ** round(math.log2(size)))
            help = None if meant == name else f"did you mean `{meant}`?"
            if faults := list(_of_amount(path, container, name, size, pod, context)):
                yield from (replace(fault, advice=help or fault.advice) for fault in faults)
            elif help and quantity.parse(container.resources.limits.get(name, 0)):
                yield SIZE.at(where, f"no node offers {quote(name)}, so the pod stays Pending", help)


def _of_amount(
    path: FieldPath, container: Container, name: str, size: int, pod: Pod, context: Context
) -> Iterator[Finding]:
    limit, request = container.resources.limits.get(name), container.resources.requests.get(name)
    what = f"container {quote(container.name)}"
    amount = None if limit is None else quantity.parse(limit)
    if limit is not None and (amount is None or amount < 0 or math.ceil(amount) % size):
        message = f"{what} asks for {quote(limit)} of {quote(name)}, which is no multiple of the page size"
        count = quantity.whole(limit) if str(limit).isdecimal() else None
        help = f"the amount is in bytes: for {count} pages write `{_binary(count * size)}`" if count else "round it up"
        yield replace(AMOUNT.at(_path(path, container, name), message, help), in_fragments=True)
    elif request is not None and quantity.parse(request) != amount:
        defaults = amounts.defaults_for(pod, context)
        if limit is None and (defaults is None or name in defaults.container):
            return
        but = "has no limit for it" if limit is None else f"its limit is {quote(limit)}"
        message = f"{what} requests {quote(request)} of {quote(name)}, but {but}"
        finding = AMOUNT.at((*path, "resources", "requests", name), message, "put the amount under `limits` alone")
        yield replace(finding, in_fragments=limit is not None, other_paths=[(*path, "resources", "limits", name)])


@check(on=WORKLOAD, rules=[AMOUNT])
def check_company(workload: Workload, context: Context) -> Iterator[Finding]:
    """Checks that huge pages come with cpu or memory.

    Only in Kubernetes' own kinds, since another's controller may add those.
    """
    pod = workload.pod
    for path, container in pod.all_containers():
        if not (names := _names(container)):
            continue
        # A template is validated as it is written, and a pod after its defaults.
        defaults = UNLIMITED if workload.path else amounts.defaults_for(pod, context)
        if defaults is None or amounts.pool_users(pod):
            return
        resources = container.resources
        if {"cpu", "memory"}.isdisjoint((*resources.limits, *resources.requests, *defaults.container)):
            message = f"container {quote(container.name)} asks for {quote(names[0])}, but for neither cpu nor memory"
            yield AMOUNT.at(workload.path + _path(path, container, names[0]), message, "add a `memory` limit")


@check(on=POD, rules=[VOLUME])
def check_volumes(pod: Pod, context: Context) -> Iterator[Finding]:
    for index, volume in enumerate(pod.spec.volumes):
        medium, name = text_at(volume, "emptyDir", "medium"), text_at(volume, "name")
        if not medium.lower().startswith(_MEDIUM.lower()):
            continue
        is_mounted = any(mount.name == name for _, container in pod.all_containers() for mount in container.mounts)
        defaults = amounts.defaults_for(pod, context)
        if not is_mounted or defaults is None:  # the kubelet sets up only what is mounted
            continue
        asked = [name for _, container in pod.all_containers() for name in _names(container)]
        asked += (name for name in (*amounts.pod_level(pod), *defaults.container) if name.startswith(_PREFIX))
        if fault := _of_medium(medium, list(dict.fromkeys(asked))):
            path = "spec", "volumes", index, "emptyDir", "medium"
            yield VOLUME.at(path, f"volume {quote(name)} cannot be mounted: {fault[0]}", fault[1])


def _of_medium(medium: str, asked: list[str]) -> tuple[str, str | None] | None:
    """Says what is wrong with a volume's medium, and gives the help."""
    sizes = {_page_size(name) for name in asked}
    word, dash, written = medium.partition("-")
    if word != _MEDIUM or (dash and not quantity.whole(written)):
        return f"there is no medium {quote(medium)}", "write `HugePages`, or with a size `HugePages-2Mi`"
    if not asked:
        return "no container requests huge pages", None
    if None in sizes:  # that name is reported
        return None
    if dash and quantity.whole(written) not in sizes:
        return f"its medium is {quote(medium)}, but the pod requests {listing(asked)}", None
    if not dash and len(sizes) > 1:
        return f"the pod requests {listing(asked)}", f"choose one, as in {quote(_MEDIUM + asked[0][len(word) :])}"
    return None
