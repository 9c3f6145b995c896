"""Holds a hardware pod's amounts to each other and to its namespace's LimitRanges, once defaults are filled in."""

import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from webhook.api.builtin import LIMIT_RANGE, POD, limit_range
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, error
from webhook.api.placement import asks_for_hardware
from webhook.fields import FieldPath
from webhook.hardware.cpu.amounts import NOT_EXCLUSIVE, pool_users
from webhook.kube import quantity
from webhook.kube.limit_ranges import UNBOUNDED, UNLIMITED, Bounds
from webhook.kube.pods import Container, Pod
from webhook.model import amounts
from webhook.model.requests import is_stored
from webhook.text import quote

OUT_OF_BOUNDS = error(
    id="resource-out-of-bounds",
    summary="A hardware pod's amount is above its limit, or outside a LimitRange",
    why="The API server refuses the pod. It takes a workload without looking at LimitRanges, so then the workload "
    "is stored and never gets a pod. A LimitRange's default limit also applies to a container that only has a request.",
    fix="write a request and a limit that the namespace allows",
    explains=(NOT_EXCLUSIVE,),
)


class _Amount(NamedTuple):
    value: Fraction
    path: FieldPath | None  # None for a default
    text: str


@check(on=POD, rules=[OUT_OF_BOUNDS])
def check_bounds(pod: Pod, context: Context) -> Iterator[Finding]:
    ranges = limit_range(context, pod.namespace) or UNLIMITED
    at_stake = [
        (path, container, name)
        for path, container in pod.all_containers()
        for name in container.resources.requests | container.resources.limits
        if name in ranges.container or ("/" not in name and _has_unequal_sides(container, name))
    ]
    # A stored pod may be older than the LimitRange.
    if not (at_stake or ranges.pod) or is_stored(pod) or not asks_for_hardware(pod, context):
        return
    # We set the cpu of a pool's containers ourselves, and have rules of our own for that.
    skipped = {"cpu"} if pool_users(pod) else set()
    for path, container, name in at_stake:
        if name not in skipped:
            bounds = _certain(ranges.container.get(name, UNBOUNDED), name, pod, context)
            yield from _of_container(path, container, name, bounds)
    for name, bounds in ranges.pod.items():
        if bounds.most is not None and name not in skipped and "resources" not in pod.raw["spec"]:
            yield from _of_pod(pod, name, bounds.most)


def _has_unequal_sides(container: Container, resource: str) -> bool:
    request, limit = container.resources.requests.get(resource), container.resources.limits.get(resource)
    return request is not None and limit is not None and request != limit


def _certain(bounds: Bounds, resource: str, pod: Pod, context: Context) -> Bounds:
    """Drops a default on which several LimitRanges disagree, since the API server takes any one of them."""
    if bounds.default_limit is None:
        return bounds
    every = (one.container.get(resource, UNBOUNDED) for one in context.table(LIMIT_RANGE).in_namespace(pod.namespace))
    is_agreed = all(other.default_limit in (None, bounds.default_limit) for other in every)
    return bounds if is_agreed else bounds._replace(default_limit=None)


def _written(path: FieldPath, container: Container, side: str, resource: str) -> _Amount | None:
    written = getattr(container.resources, side).get(resource)
    value = None if written is None else quantity.parse(written)
    return None if value is None else _Amount(value, (*path, "resources", side, resource), quote(written))


def _of_container(path: FieldPath, container: Container, resource: str, bounds: Bounds) -> Iterator[Finding]:
    limit = _written(path, container, "limits", resource)
    request = _written(path, container, "requests", resource) or limit
    if request is None or (limit is None and resource in container.resources.limits):
        return
    if limit is None and bounds.default_limit is not None:
        limit = _Amount(bounds.default_limit, None, f"{_shown(resource, bounds.default_limit)} by default")
    must_be_equal = "/" in resource or resource.startswith("hugepages-")  # other rules say so
    what = f"container {quote(container.name)}"
    if limit and request.value > limit.value and not must_be_equal:
        message = f"{what} requests {request.text} of {quote(resource)}, above its limit of {limit.text}"
        yield OUT_OF_BOUNDS.at(request.path or path, message, cause=Cause.OWN if limit.path else Cause.DISAGREEMENT)
    elif breach := _breach(resource, request, limit or request, bounds):
        amount, allowed = breach
        message = f"{what} has {amount.text} of {quote(resource)}, but a LimitRange {allowed}"
        yield OUT_OF_BOUNDS.at(amount.path or path, message, cause=Cause.DISAGREEMENT)


def _breach(resource: str, request: _Amount, limit: _Amount, bounds: Bounds) -> tuple[_Amount, str] | None:
    if bounds.most is not None and limit.value > bounds.most:
        return limit, f"allows at most {_shown(resource, bounds.most)}"
    if bounds.least is not None and request.value < bounds.least:
        return request, f"demands at least {_shown(resource, bounds.least)}"
    if bounds.ratio is not None and limit.value > bounds.ratio * request.value:
        return request, f"allows no limit above {float(bounds.ratio):g} times that, and the limit is {limit.text}"
    return None


def _of_pod(pod: Pod, resource: str, most: Fraction) -> Iterator[Finding]:
    """Adds up only the written limits, which defaults can but raise."""

    def thousandths(container: Container) -> dict[str, int]:
        return {resource: int(1000 * (quantity.parse(container.resources.limits.get(resource, 0)) or 0))}

    total = Fraction(pod.totals(thousandths)[resource], 1000)
    if total > most >= 0:
        path = next(path for path, container in pod.all_containers() if resource in container.resources.limits)
        message = f"the pod's limits come to {_shown(resource, total)} of {quote(resource)}"
        message += f", but a LimitRange allows a pod at most {_shown(resource, most)}"
        yield OUT_OF_BOUNDS.at((*path, "resources", "limits", resource), message, cause=Cause.DISAGREEMENT)


def _shown(resource: str, amount: Fraction) -> str:
    return quote(amounts.shown(resource, math.ceil(amount * 1000 if resource == "cpu" else amount)))
