"""Sets the cpu request and limit of pool containers, within what the namespace's LimitRanges allow."""

import math
from collections.abc import Sequence
from fractions import Fraction

from msgspec import Struct

from webhook.api import builtin
from webhook.api.findings import error, warning
from webhook.api.mutation import Mutation
from webhook.features.cpu_pooler.demand import Asking
from webhook.fields import dig
from webhook.hardware.cpu.pooler import pools
from webhook.hardware.cpu.pooler.settings import PoolerSettings
from webhook.kube import quantity
from webhook.kube.limit_ranges import UNLIMITED, Bounds
from webhook.kube.pods import Container, Pod
from webhook.text import quote

OVERWRITTEN = warning(
    id="cpu-limit-overwritten",
    summary="A pool container's own cpu request or limit is replaced",
    why="The request becomes 0, or the least that a LimitRange allows, so that pool CPUs do not also count against "
    "the node's ordinary ones. The limit follows from the pools. The pod is then Burstable.",
    fix="remove `cpu` from the container's requests and limits",
)
POD_LIMIT = error(
    id="cpu-pod-limit",
    summary="The pod-level cpu limit is below a pool container's",
    why="The API server refuses a pod with a container whose limit is higher than the pod's.",
    fix="raise or remove `spec.resources.limits.cpu`",
)
LIMIT_RANGE = warning(
    id="cpu-limit-range",
    summary="A LimitRange does not allow the cpu limit that a pool container needs",
    why="The API server would refuse the pod, so hwadmit keeps within the LimitRange. The container's quota may then "
    "throttle its pool CPUs.",
    fix="widen the namespace's LimitRange, or ask for fewer pool CPUs",
)
RULES = (OVERWRITTEN, POD_LIMIT, LIMIT_RANGE)

_HEADROOM = 100  # so that the quota never throttles a fully busy exclusive CPU


class _CpuQuota(Struct, frozen=True):
    """Holds a container's cpu in thousandths of a CPU, as is every whole number here."""

    request: int
    limit: int
    needed: int  # a limit below this throttles the pool CPUs


def apply(mutation: Mutation, asking: Sequence[Asking]) -> None:
    ranges = builtin.limit_range(mutation.context, mutation.pod.namespace) or UNLIMITED
    bounds = ranges.container.get("cpu")
    # Wrapped containers are planned too, so that a second pass comes to the same decision.
    plans = {
        asker.container.name: _within(cpu, bounds) if bounds else cpu
        for asker in asking
        if (cpu := _wanted(mutation, asker))
    }
    unwrapped = [asker for asker in asking if not asker.wrapped and asker.container.name in plans]
    if unwrapped and (of_pod := ranges.pod.get("cpu")) and not _pod_fits(mutation.pod, plans, of_pod):
        message = "the pools' cpu requests and limits would break a LimitRange for pods, so `cpu` stays as written"
        mutation.findings.append(LIMIT_RANGE.at(unwrapped[0].path, message))
        return
    for asker in unwrapped:
        _set(mutation, asker, plans[asker.container.name], bounds)


def _wanted(mutation: Mutation, asking: Asking) -> _CpuQuota | None:
    asked, entry = asking.demand, asking.entry
    mode = PoolerSettings.of(mutation.context).cpu.cfs_quotas
    if mode == "none" or (mode == "shared" and not asked.shared):
        return None
    share = sum(asked.shared.values())
    if not asked.exclusive:
        return _CpuQuota(0, share, share)
    known = mutation.context.derived(pools.known)
    sizes = known.largest if known else {}
    threads = 0
    for pool, units in asked.exclusive.items():
        used = sum(process.cpus for process in entry.processes if process.pool == pool) if entry else 0
        # With no pool file to ask, only processes that count two threads to a unit tell.
        doubled = sizes[pool].multi_threaded if pool in sizes else used > units
        threads += 2 * units if doubled else units
    # One quota covers both pools, so the shared part must not be able to use up that of the exclusive CPUs.
    shared = sum(max(1000 * sizes[pool].cpus, n) if pool in sizes else n for pool, n in asked.shared.items())
    return _CpuQuota(0, 1000 * threads + (shared or _HEADROOM), 1000 * threads + share)


def _thousandths(amount: Fraction | None) -> int:
    return math.ceil((amount or 0) * 1000)


def _within(wanted: _CpuQuota, bounds: Bounds) -> _CpuQuota:
    request = _thousandths(bounds.least)
    limit = min(max(wanted.limit, request), _thousandths(bounds.most) or max(wanted.limit, request))
    if bounds.ratio:  # one more than exact, as the API server divides in floating point
        request = max(request, min(limit, limit // bounds.ratio + 1))
    return _CpuQuota(request, limit, wanted.needed)


def _pod_fits(pod: Pod, plans: dict[str, _CpuQuota], bounds: Bounds) -> bool:
    def amounts(container: Container) -> dict[str, int]:
        if plan := plans.get(container.name):
            return {"request": plan.request, "limit": plan.limit}
        limit = container.resources.limits.get("cpu", 0)
        written = {"request": container.resources.requests.get("cpu", limit), "limit": limit}
        return {side: _thousandths(quantity.parse(amount)) for side, amount in written.items()}

    totals = pod.totals(amounts)
    request, limit = totals["request"], totals["limit"]
    too_large = bounds.most is not None and limit > _thousandths(bounds.most)
    too_elastic = bounds.ratio is not None and limit > request * bounds.ratio
    return not (too_large or too_elastic or min(request, limit) < _thousandths(bounds.least))


def _set(mutation: Mutation, asking: Asking, cpu: _CpuQuota, bounds: Bounds | None) -> None:
    path, container = asking.path, asking.container
    request, limit = mutation.cpu[container.name] = f"{cpu.request}m" if cpu.request else "0", f"{cpu.limit}m"
    resources = container.resources
    replaced = None
    for side, amounts, value in (("limits", resources.limits, limit), ("requests", resources.requests, request)):
        if "cpu" not in amounts or quantity.parse(amounts["cpu"]) != quantity.parse(value):
            mutation.patch.put((*path, "resources", side, "cpu"), value)
            replaced = replaced or (side if "cpu" in amounts else None)
    if replaced and not _is_defaulted(mutation, container, bounds):
        message = f"the cpu request of container {quote(container.name)} becomes {request}, and its limit {limit}"
        mutation.findings.append(OVERWRITTEN.at((*path, "resources", replaced, "cpu"), message))
    if cpu.limit < cpu.needed:
        message = f"container {quote(container.name)} needs a cpu limit of {cpu.needed}m, but may have only {limit}"
        mutation.findings.append(LIMIT_RANGE.at(path, message))
    pod_limit = dig(mutation.pod.raw["spec"].get("resources"), "limits", "cpu")
    if pod_limit is not None and (amount := quantity.parse(pod_limit)) and amount * 1000 < cpu.limit:
        message = f"container {quote(container.name)} gets a cpu limit of {limit}, above the pod's {quote(pod_limit)}"
        mutation.findings.append(POD_LIMIT.at(("spec", "resources", "limits", "cpu"), message))


def _is_defaulted(mutation: Mutation, container: Container, bounds: Bounds | None) -> bool:
    """Returns whether the cpu amounts are a LimitRange's, not the author's."""
    if builtin.limit_range(mutation.context, mutation.pod.namespace) is None:  # then only the API server's note tells
        notes = mutation.pod.annotations.get("kubernetes.io/limit-ranger", "").split(";")
        return any("cpu" in note and note.endswith(f"for container {container.name}") for note in notes)
    resources = container.resources
    written = (quantity.parse(amounts.get("cpu", "")) for amounts in (resources.limits, resources.requests))
    return bounds is not None and tuple(written) == (bounds.default_limit, bounds.default_request)
