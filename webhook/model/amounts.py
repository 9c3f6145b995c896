"""Counts what a pod takes of a node, as the scheduler does."""

import re
from collections import Counter
from collections.abc import Mapping

from webhook.fields import Json, mapping_at, mappings_at
from webhook.kube.limit_ranges import UNLIMITED, LimitRange
from webhook.kube.metadata import is_extended_resource, is_resource_name
from webhook.kube.pods import Container, Pod
from webhook.kube.quantity import Quantity, text, whole
from webhook.model.nodes import counted

_OF_A_WHOLE_POD = ("cpu", "memory", "hugepages-")
_NATIVE = re.compile(r"cpu|memory|ephemeral-storage|hugepages-.+")


def requests_of(container: Container, defaults: LimitRange) -> dict[str, int]:
    """Fills in a container's requests: from its own limits first, and then from a LimitRange."""
    written: dict[str, Quantity] = {}
    for name, bounds in defaults.container.items():
        if bounds.default_request is not None:
            written[name] = text(bounds.default_request)
    limits = container.resources.limits
    written |= {**limits, **container.resources.requests}
    for name in [name for name in written if is_extended_resource(name)]:
        # The API server refuses any other form, and the rules on that say so.
        has_limit = name in limits or name in defaults.container
        written[name] = limits.get(name, written[name])
        if not (has_limit and is_resource_name(name)) or whole(written[name]) is None:
            del written[name]
    # It refuses any other name without a domain too.
    return all_counted({name: one for name, one in written.items() if "/" in name or _NATIVE.fullmatch(name)})


def of_pod(pod: Pod, defaults: LimitRange, cpu_set: Mapping[str, Quantity], overhead: Json) -> dict[str, int]:
    """Counts containers, sidecars, init containers, pod-level requests and overhead. It leaves out zero amounts."""
    statuses = _resized(pod.raw)

    def requests(container: Container) -> dict[str, int]:
        own = requests_of(container, defaults)
        if container.name in cpu_set:
            own |= all_counted({"cpu": cpu_set[container.name]})
        if (running := statuses.get(container.name)) is None:
            return own
        return running if _cannot_resize(pod.raw) else Counter(own) | Counter(running)

    totals = pod.totals(requests)
    if whole_pod := mapping_at(pod.raw, "spec", "resources"):
        # A pod's limit stands in for its request only where no container writes one, even of zero.
        written = {name for _, container in pod.all_containers() for name in requests_of(container, UNLIMITED)}
        limits = {name: limit for name, limit in mapping_at(whole_pod, "limits").items() if name not in written}
        for name, amount in all_counted(limits | mapping_at(whole_pod, "requests")).items():
            if name.startswith(_OF_A_WHOLE_POD):
                totals[name] = amount
    totals.update(all_counted(overhead))
    return {name: amount for name, amount in totals.items() if amount}


def all_counted(written: Mapping[str, Quantity]) -> dict[str, int]:
    return {name: amount for name, one in written.items() if (amount := counted(name, one)) is not None}


def _resized(raw: Json) -> dict[str, dict[str, int]]:
    """Reads what each running container really has, which differs from its spec during a resize."""
    if "status" not in raw:
        return {}
    statuses = mappings_at(raw, "status", "containerStatuses") + mappings_at(raw, "status", "initContainerStatuses")
    return {
        str(status.get("name")): Counter(all_counted(requests))
        | Counter(all_counted(mapping_at(status, "allocatedResources")))
        for status in statuses
        if (requests := mapping_at(status, "resources", "requests"))
    }


def _cannot_resize(raw: Json) -> bool:
    conditions = mappings_at(raw, "status", "conditions")
    return any((one.get("type"), one.get("reason")) == ("PodResizePending", "Infeasible") for one in conditions)


def shown(resource: str, amount: int) -> str:
    if resource == "cpu":
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if "/" in resource or resource == "pods":
        return str(amount)
    unit, size = next((pair for pair in (("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10)) if amount >= pair[1]), ("", 1))
    return f"{amount * 100 // size / 100:.2f}".rstrip("0").rstrip(".") + unit
