"""Gives pool containers their quota and environment, and wraps the pinned ones."""

from webhook.core import quantity
from webhook.core.findings import Path, error, warning
from webhook.core.mutation import Mutation
from webhook.core.objects import dig
from webhook.core.pods import Container
from webhook.core.text import quote
from webhook.cpu import demand, pools, starters
from webhook.cpu.annotation import Entry
from webhook.cpu.demand import Demand
from webhook.cpu.podrules import RESERVED_VARIABLE

OVERWRITTEN = warning(
    "cpu-limit-overwritten",
    "A pool container's own cpu request or limit is replaced",
    "The request becomes 0, so that pool CPUs do not also count against the node's ordinary ones, and the limit "
    "follows from the pools. The pod is then Burstable, and may fall foul of a LimitRange minimum.",
    "remove `cpu` from the container's requests and limits",
)
POD_LIMIT = error(
    "cpu-pod-limit",
    "The pod-level cpu limit is below a pool container's",
    "The API server refuses a pod with a container whose limit is higher than the pod's.",
    "raise or remove `spec.resources.limits.cpu`",
)

_HEADROOM = 100  # thousandths of a CPU, so that the quota never throttles a fully busy exclusive CPU


def mutate(mutation: Mutation) -> None:
    pod = mutation.pod
    asking = [(index, each, asked) for index, each in enumerate(pod.spec.containers) if (asked := Demand.of(each))]
    if not asking:
        return
    annotation = demand.annotation_of(pod)
    entries = annotation.first_entries() if annotation else {}
    node_starter = mutation.context.settings.process_starter_path
    for index, container, asked in asking:
        if demand.is_wrapped(container):
            continue
        path: Path = ("spec", "containers", index)
        entry = entries.get(container.name)
        _set_quota(mutation, path, container, asked, entry)
        if entry or (asked.exclusive and container.command):
            if node_starter is None:
                starters.wrap_with_ours(mutation, path, container, entry)
                named = not container.variable("CONTAINER_NAME")  # our starter does not read it
            else:
                named = starters.wrap_with_nodes(mutation, path, container, entry, node_starter)
            if named:
                _set_variable(mutation, path, container, "CONTAINER_NAME", container.name)
        _set_variable(mutation, path, container, "CPU_POOLS", asked.kinds)


def _set_variable(mutation: Mutation, path: Path, container: Container, name: str, value: str) -> None:
    variable = {"name": name, "value": value}
    found = container.variable(name)
    if found is None:
        mutation.patch.append((*path, "env"), variable)
    elif found[1].value != value:
        place = (*path, "env", found[0])
        mutation.patch.put(place, variable)
        message = f"`{name}` of container {quote(container.name)} is replaced by {quote(value)}"
        mutation.findings.append(RESERVED_VARIABLE.at(place, message))


def _quota(mutation: Mutation, asked: Demand, entry: Entry | None) -> int | None:
    """In thousandths of a CPU."""
    mode = mutation.context.settings.cpu.cfs_quotas
    if mode == "none" or (mode == "shared" and not asked.shared):
        return None
    if not asked.exclusive:
        return sum(asked.shared.values())
    known = pools.known(mutation.context)
    sizes = known.largest if known else {}
    threads = 0
    for pool, units in asked.exclusive.items():
        used = sum(process.cpus for process in entry.processes if process.pool == pool) if entry else 0
        # With no pool file to ask, only processes that count two threads to a unit tell.
        doubled = sizes[pool].multi_threaded if pool in sizes else used > units
        threads += 2 * units if doubled else units
    # One quota covers both pools, so the shared part must not be able to use up that of the exclusive CPUs.
    shared = sum(max(1000 * sizes[pool].cpus, n) if pool in sizes else n for pool, n in asked.shared.items())
    return 1000 * threads + (shared or _HEADROOM)


def _set_quota(mutation: Mutation, path: Path, container: Container, asked: Demand, entry: Entry | None) -> None:
    quota = _quota(mutation, asked, entry)
    if quota is None:
        return
    limit = mutation.cpu_limits[container.name] = f"{quota}m"
    resources = container.resources
    replaced = None
    for side, amounts, value in (("limits", resources.limits, limit), ("requests", resources.requests, "0")):
        if "cpu" not in amounts or quantity.parse(amounts["cpu"]) != quantity.parse(value):
            mutation.patch.put((*path, "resources", side, "cpu"), value)
            replaced = replaced or (side if "cpu" in amounts else None)
    if replaced and not _is_from_limit_range(mutation, container):
        message = f"the cpu request of container {quote(container.name)} becomes 0, and its limit {limit}"
        mutation.findings.append(OVERWRITTEN.at((*path, "resources", replaced, "cpu"), message))
    pod_limit = dig(mutation.pod.raw["spec"].get("resources"), "limits", "cpu")
    if pod_limit is not None and (amount := quantity.parse(pod_limit)) and amount * 1000 < quota:
        message = f"container {quote(container.name)} gets a cpu limit of {limit}, above the pod's {quote(pod_limit)}"
        mutation.findings.append(POD_LIMIT.at(("spec", "resources", "limits", "cpu"), message))


def _is_from_limit_range(mutation: Mutation, container: Container) -> bool:
    notes = mutation.pod.annotations.get("kubernetes.io/limit-ranger", "").split(";")
    return any("cpu" in note and note.endswith(f"limit for container {container.name}") for note in notes)
