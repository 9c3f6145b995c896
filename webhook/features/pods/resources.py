"""Holds extended resources, such as GPUs and pools, to what the API server allows."""

from collections.abc import Iterator
from dataclasses import replace

from webhook.api.builtin import POD, WORKLOAD, Workload, limit_range
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, about_name, error
from webhook.api.names import Families
from webhook.api.placement import UNSCHEDULABLE
from webhook.fields import FieldPath
from webhook.kube import quantity
from webhook.kube.metadata import is_extended_resource, is_resource_name
from webhook.kube.pods import Container, Pod
from webhook.kube.quantity import Quantity
from webhook.text import quote

AMOUNT = error(
    id="resource-amount",
    summary="The amount of an extended resource is not a whole number",
    why="Extended resources cannot be divided. A shared pool counts thousandths of a CPU, so half a CPU is `500`.",
    fix="write a whole number; to split a GPU, use MIG or sharing",
    explains=(UNSCHEDULABLE,),
    in_fragments=True,
)
NAME = about_name(
    error(
        id="resource-name",
        summary="An extended resource has an illegal name",
        why="The API server refuses it. A MIG profile's `+` is written as `.` in its resource name.",
        fix="use at most 63 letters, digits and `-_.` after the slash, ending in a letter or digit",
        explains=(UNSCHEDULABLE,),
        in_fragments=True,
    )
)
REQUEST = error(
    id="resource-request-limit",
    summary="The request for an extended resource has no equal limit",
    why="The API server refuses an extended resource whose request differs from its limit. A limit alone is fine. "
    "A LimitRange's default can be the limit of a pod, but not of a workload's template.",
    fix="put the amount under `limits`",
    explains=(UNSCHEDULABLE,),
)


@check(on=POD, rules=[NAME, AMOUNT, REQUEST])
def check_amounts(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        limits = container.resources.limits
        for name, limit in limits.items():
            if not is_extended_resource(name):
                continue
            if not is_resource_name(name):
                meant = name.replace("+", ".")
                help = f"did you mean {quote(meant)}?" if is_resource_name(meant) else None
                yield NAME.at((*path, "resources", "limits", name), f"{quote(name)} is no legal resource name", help)
            elif quantity.whole(limit) is None:
                yield _amount((*path, "resources", "limits", name), container, name, limit, context.resources)
        if container.resources.requests == limits:
            continue
        for name, request in container.resources.requests.items():
            if not is_extended_resource(name):
                continue
            has_whole_limit = name in limits and quantity.whole(limits[name]) is not None
            if quantity.whole(request) is None and not has_whole_limit and str(request) != str(limits.get(name)):
                yield _amount((*path, "resources", "requests", name), container, name, request, context.resources)
            if name in limits and not has_whole_limit:
                continue
            if name in limits and quantity.whole(request) == quantity.whole(limits[name]):
                continue
            if name in limits or not _may_get_its_limit(name, request, pod, context):
                yield _unequal(path, container, name)


@check(on=WORKLOAD, rules=[REQUEST])
def check_template(workload: Workload, context: Context) -> Iterator[Finding]:
    """The API server validates a template of its own kinds as it is written, before any LimitRange."""
    for path, container in workload.pod.all_containers() if workload.path else ():
        for name, request in container.resources.requests.items():
            is_unlimited = is_extended_resource(name) and name not in container.resources.limits
            if is_unlimited and _may_get_its_limit(name, request, workload.pod, context):
                yield _unequal(path, container, name).under(workload.path)


def _may_get_its_limit(name: str, request: Quantity, pod: Pod, context: Context) -> bool:
    defaults = limit_range(context, pod.namespace)
    if defaults is None:
        return True
    return name in defaults.container and defaults.container[name].default_limit == quantity.parse(request)


def _unequal(path: FieldPath, container: Container, name: str) -> Finding:
    limits, request = container.resources.limits, container.resources.requests[name]
    but = f"its limit is {quote(limits[name])}" if name in limits else "has no limit for it"
    message = f"container {quote(container.name)} requests {quote(request)} of {quote(name)}, but {but}"
    finding = REQUEST.at((*path, "resources", "requests", name), message)
    return replace(finding, in_fragments=name in limits, other_paths=[(*path, "resources", "limits", name)])


def _amount(path: FieldPath, container: Container, name: str, written: Quantity, known: Families) -> Finding:
    amount = quantity.parse(written)
    help = known.family_of(name).fraction_help(name, amount) if name in known and amount and amount > 0 else None
    message = f"container {quote(container.name)} asks for {quote(written)} of {quote(name)}, which is no whole number"
    return AMOUNT.at(path, message, help)
