"""Checks the annotation's processes against their containers' limits."""

from collections import defaultdict
from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, error, warning
from webhook.api.grammar import LIMIT
from webhook.features.cpu_pooler.annotation import IGNORED_KEY, PATH, SHAPE, SYNTAX, Annotation, ContainerEntry, Process
from webhook.features.cpu_pooler.demand import PoolDemand, annotation_of, asking
from webhook.hardware.cpu.pooler import grammar, names, pools
from webhook.kube.pods import Container, Pod
from webhook.text import quote, suggest

CONTAINER = error(
    id="cpu-annotation-container",
    summary="The annotation names no container that it could pin",
    why="Each entry must name a regular container with a pool among its limits; the cpusetter never handles init "
    "containers. An empty annotation is refused too, unless an exclusive container has a `command`.",
    fix="name a container that requests a pool, or remove the annotation",
)
REPEATED = warning(
    id="cpu-annotation-repeated-container",
    summary="The annotation lists a container twice",
    why="Only the first entry is started.",
    fix="merge the processes into one entry",
)
POOL = error(
    id="cpu-annotation-pool",
    summary="A process uses a pool that its container does not request",
    why="`pool` is the name of one of the container's limits, without `nokia.k8s.io/`.",
    fix="request the pool in `resources.limits`, or correct the name",
)
SHARED_SUM = error(
    id="cpu-shared-sum",
    summary="The shared processes do not add up to the shared limit",
    why="For an annotated container, the `cpus` of its shared processes must equal its shared limit exactly.",
    fix="change the limit or the `cpus`, so that they are equal",
)
EXCLUSIVE_SUM = error(
    id="cpu-exclusive-sum",
    summary="The processes need more exclusive CPUs than the container gets",
    why="One unit is one CPU, or two threads in a `multiThreaded` pool. Beyond that the starter runs out of CPUs.",
    fix="raise the limit, or lower the `cpus`",
)


@check(on=POD, rules=[SYNTAX, SHAPE, IGNORED_KEY, LIMIT, CONTAINER, REPEATED, POOL, SHARED_SUM, EXCLUSIVE_SUM])
def check_annotation(pod: Pod, context: Context) -> Iterator[Finding]:
    annotation = annotation_of(pod)
    if annotation is None:
        return
    yield from annotation.findings
    if not annotation.usable:
        return
    containers = {container.name: container for container in pod.spec.containers}
    if not annotation.entries and not any(asker.needs_starter for asker in asking(pod)):
        yield CONTAINER.at(PATH, "the annotation is empty, and no exclusive container has a `command` to wrap")
    last = {entry.container: entry for entry in annotation.entries}
    seen: set[str] = set()
    for entry in annotation.entries:
        name, path = entry.container, (*entry.path, "container")
        what = f"container {quote(name)}"
        repeated = name in seen
        seen.add(name)
        if repeated:
            yield annotation.at(REPEATED, path, f"{what} is listed twice, and this entry never runs")
        if name not in containers:
            is_init = any(container.name == name for container in pod.spec.init_containers)
            message = f"{what} is an init container, which cannot be pinned" if is_init else f"the pod has no {what}"
            yield annotation.at(CONTAINER, path, message, suggest(name, containers, "its containers are"))
        elif demand := PoolDemand.of(containers[name]):
            # The first entry runs, and CPU-Pooler's webhook validates the last.
            if not repeated or entry is last[name]:
                yield from _entry(annotation, entry, containers[name], demand, entry is last[name], context)
        elif not _has_faulty_amount(containers[name]):
            help = f"add `{names.POOL_DOMAIN}{entry.processes[0].pool[:63]}` to its `resources.limits`"
            yield annotation.at(CONTAINER, path, f"{what} requests no exclusive or shared pool", help)


def _has_faulty_amount(container: Container) -> bool:
    """Returns whether a pool is written but does not count; another rule says why."""
    written = container.resources.requests | container.resources.limits
    counted = container.amounts(names.POOL_PREFIXES)
    return any(
        name.startswith(names.POOL_PREFIXES) and name not in counted and str(amount) != "0"
        for name, amount in written.items()
    )


def _entry(
    annotation: Annotation,
    entry: ContainerEntry,
    container: Container,
    demand: PoolDemand,
    is_last: bool,
    context: Context,
) -> Iterator[Finding]:
    if _has_faulty_amount(container):
        return
    what = f"container {quote(entry.container)}"
    requested = demand.exclusive | demand.shared
    # CPU-Pooler runs a process of any other requested resource on the shared CPUs.
    others = container.amounts(names.POOL_DOMAIN) if demand.shared else {}
    strays = [
        process
        for process in entry.processes
        if process.pool not in requested and names.POOL_DOMAIN + process.pool not in others
    ]
    for process in strays:
        bare = process.pool.removeprefix(names.POOL_DOMAIN)
        help = f"write {quote(bare)}, without the prefix" if bare in requested else None
        message = f"{what} does not request the pool {quote(process.pool)}"
        yield annotation.at(POOL, (*process.path, "pool"), message, help or suggest(bare, requested, "it has"))
    totals: defaultdict[str, int] = defaultdict(int)
    latest: dict[str, Process] = {}
    for process in entry.processes:
        totals[process.pool] += process.cpus
        latest[process.pool] = process
    shared = [pool for pool in latest if grammar.kind_of(pool) == "shared"]
    total, limit = sum(totals[pool] for pool in shared), sum(demand.shared.values())
    if is_last and not strays and total != limit:
        path = (*latest[shared[-1]].path, "cpus") if shared else (*entry.path, "processes")
        message = f"the shared processes of {what} add up to {total}, but its shared limit is {limit}"
        yield annotation.at(SHARED_SUM, path, message, None if shared else "list a process in the shared pool")
    for pool, limit in demand.exclusive.items():
        if totals[pool] <= limit:
            continue
        known = context.derived(pools.known)
        size = known.largest.get(pool) if known else None
        message = f"the processes of {what} need {totals[pool]} CPUs of {quote(pool)}, but it requests {limit}"
        if totals[pool] > 2 * limit:
            yield annotation.at(EXCLUSIVE_SUM, (*latest[pool].path, "cpus"), message)
        elif size and not size.multi_threaded:
            message += ", and the pool is `singleThreaded`"
            yield annotation.at(EXCLUSIVE_SUM, (*latest[pool].path, "cpus"), message, cause=Cause.DISAGREEMENT)
