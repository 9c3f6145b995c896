"""Checks a pod's pool requests, by themselves and against the pool files."""

from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, Help, Severity, error, warning
from webhook.api.placement import NOT_OFFERED, UNSCHEDULABLE
from webhook.features.cpu_pooler import demand
from webhook.features.cpu_pooler.demand import PoolDemand
from webhook.fields import FieldPath
from webhook.hardware.cpu.pooler import grammar, names, pools
from webhook.kube.pods import Pod
from webhook.text import listing, plural, quote, suggest

UNKNOWN_POOL = error(
    id="cpu-unknown-pool",
    summary="A container requests a pool that no node will offer",
    why="No pool file defines it, or it is a default-type pool, which is never advertised. The pod stays Pending. In "
    "a cluster an undefined pool is a warning, since the pool file may follow.",
    fix="request an exclusive or shared pool that a pool file defines",
    explains=(NOT_OFFERED, UNSCHEDULABLE),
)
TOO_SMALL = error(
    id="cpu-pool-too-small",
    summary="No pool file can hold a pod",
    why="All of a pod's containers share one node, so one file must have all its pools, each large enough.",
    fix="ask for less, or enlarge the pool",
    explains=(NOT_OFFERED, UNSCHEDULABLE),
)
SEVERAL_POOLS = error(
    id="cpu-several-pools",
    summary="A container requests two exclusive pools, or a pod two shared pools",
    why="With two exclusive pools the kubelet passes on one pool's CPUs and the cpusetter picks one at random, so the "
    "container never gets both; CPU-Pooler admits that, so it is a warning. No node has two shared pools.",
    fix="use one exclusive pool in each container, and one shared pool in the pod",
)
NO_COMMAND = warning(
    id="cpu-no-command",
    summary="An exclusive container cannot be wrapped",
    why="Admission cannot see an image's entry point. Unwrapped, the container starts before its cpuset is in place.",
    fix="set `command`, or list the container in the `nokia.k8s.io/cpus` annotation",
)
INIT_CONTAINER = warning(
    id="cpu-init-container-pool",
    summary="An init container requests a pool",
    why="It reserves the CPUs, but the cpusetter never moves init containers or sidecars onto them.",
    fix="remove the request, or make it a regular container",
)
RESERVED_VARIABLE = warning(
    id="cpu-reserved-variable",
    summary="A container sets a variable that belongs to CPU-Pooler",
    why="`EXCLUSIVE_CPUS` and `SHARED_CPUS` come from the device plugin, and the pod's own value would win. "
    "`CPU_POOLS`, and for the node's starter `CONTAINER_NAME`, are set by hwadmit.",
    fix="remove the variable",
)

_KINDS = ("exclusive", "shared")


@check(on=POD, rules=[UNKNOWN_POOL])
def check_names(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        for resource in container.amounts(names.POOL_DOMAIN):
            if not resource.startswith(names.POOL_PREFIXES):
                yield from _other_resource(resource, (*path, "resources", "limits", resource), context)


@check(on=POD, rules=[SEVERAL_POOLS, NO_COMMAND, RESERVED_VARIABLE, INIT_CONTAINER])
def check_containers(pod: Pod, _: Context) -> Iterator[Finding]:
    annotation = demand.annotation_of(pod)
    may_be_listed = annotation is not None and not annotation.usable
    for asker in demand.asking(pod):
        what, exclusive = f"container {quote(asker.container.name)}", list(asker.demand.exclusive)
        if len(exclusive) > 1:
            message = f"{what} cannot have more than one of {listing(exclusive)}"
            yield SEVERAL_POOLS.at(_limit(asker.path, exclusive[1]), message, severity=Severity.WARNING)
        if exclusive and not (asker.needs_starter or may_be_listed):
            yield NO_COMMAND.at(asker.path, f"{what} has no `command`, so it starts before its CPUs are exclusive")
        for name in ("EXCLUSIVE_CPUS", "SHARED_CPUS"):
            if found := asker.container.variable(name):
                message = f"{what} sets `{name}`, which hides the CPUs that it is given"
                yield RESERVED_VARIABLE.at((*asker.path, "env", found[0]), message)
    for index, container in enumerate(pod.spec.init_containers):
        if asked := PoolDemand.of(container):
            place = _limit(("spec", "initContainers", index), next(iter(asked.exclusive | asked.shared)))
            message = f"init container {quote(container.name)} reserves pool CPUs that it never runs on"
            yield INIT_CONTAINER.at(place, message)


@check(on=POD, rules=[SEVERAL_POOLS, UNKNOWN_POOL, TOO_SMALL])
def check_totals(pod: Pod, context: Context) -> Iterator[Finding]:
    """Checks what a pod's containers ask for together, as they all share one node."""
    totals: dict[str, int] = {}
    places: dict[str, FieldPath] = {}
    for asker in demand.asking(pod):
        for pool, amount in (asker.demand.exclusive | asker.demand.shared).items():
            totals[pool], places[pool] = totals.get(pool, 0) + amount, _limit(asker.path, pool)
    shared = [pool for pool in totals if grammar.kind_of(pool) == "shared"]
    if len(shared) > 1:
        yield SEVERAL_POOLS.at(places[shared[1]], f"no node can offer more than one of {listing(shared)}")
    elif totals and (known := context.derived(pools.known)):
        yield from _against_files(totals, places, known)


def _limit(container: FieldPath, pool: str) -> FieldPath:
    return *container, "resources", "limits", names.POOL_DOMAIN + pool


def _other_resource(resource: str, place: FieldPath, context: Context) -> Iterator[Finding]:
    """Reports a resource that is meant as a pool, and is none.

    Other device plugins share the prefix, so only what is plainly meant as a pool is reported.
    """
    pool, known = resource.removeprefix(names.POOL_DOMAIN), context.derived(pools.known)
    message = f"{quote(pool)} is a default-type pool, which no node offers"
    if grammar.first_word(pool) == "default":
        yield UNKNOWN_POOL.at(
            place, message, "remove the request: containers that ask for no pool run in the default one"
        )
    elif known and pool in known.largest:
        yield UNKNOWN_POOL.at(place, message, cause=Cause.DISAGREEMENT)
    elif suggestion := grammar.respelling(pool, _KINDS, cutoff=0.8):
        message = f"{quote(pool)} is no pool, as it starts with neither `exclusive` nor `shared`"
        yield UNKNOWN_POOL.at(place, message, suggestion, Severity.WARNING)


def _units(pool: str, cpus: int) -> int:
    return cpus * 1000 if grammar.kind_of(pool) == "shared" else cpus


def _against_files(totals: dict[str, int], places: dict[str, FieldPath], known: pools.Known) -> Iterator[Finding]:
    found = False
    help: Help
    for pool, amount in totals.items():
        size = known.largest.get(pool)
        if size is None:
            offered = [name for name in known.largest if grammar.kind_of(name) != "default"]
            help = suggest(pool, offered, "the pools are")
            yield UNKNOWN_POOL.at(places[pool], f"no pool file defines {quote(pool)}", help, cause=Cause.DISAGREEMENT)
        elif amount > _units(pool, size.cpus):
            message = f"the pod asks for {amount} of {quote(pool)}, which has at most {plural(size.cpus, 'CPU')}"
            help = f"ask for at most {_units(pool, size.cpus)}"
            yield TOO_SMALL.at(places[pool], message, help, cause=Cause.DISAGREEMENT)
        else:
            continue
        found = True
    if not found and not any(
        all(pool in file and amount <= _units(pool, file[pool].cpus) for pool, amount in totals.items())
        for file in known.node_types
    ):
        message = f"no one pool file has enough of all of {listing(totals)}"
        yield TOO_SMALL.at(places[next(iter(totals))], message, cause=Cause.DISAGREEMENT)
