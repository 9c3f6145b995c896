"""Says why a kubelet refuses a pod that the scheduler gave it."""

from collections.abc import Iterator, Sequence

from webhook.api.findings import Finding, warning
from webhook.api.placement import UNSCHEDULABLE
from webhook.hardware.cpu.amounts import Sized
from webhook.hardware.cpu.machines import Machine
from webhook.text import plural, quote

SMT = warning(
    id="cpu-smt-alignment",
    summary="A container's exclusive CPUs cannot be whole cores",
    why="With `full-pcpus-only`, which a PerformanceProfile with `single-numa-node` turns on too, the kubelet gives "
    "out whole cores only. The scheduler does not know that, so the pod is bound and then fails with "
    "`SMTAlignmentError`.",
    fix="ask for an even number of CPUs",
    explains=(UNSCHEDULABLE,),
)
NUMA = warning(
    id="cpu-numa-alignment",
    summary="A pod's exclusive CPUs fit no NUMA node",
    why="With the topology policy `single-numa-node`, each container's CPUs must come from one NUMA node, or with the "
    "scope `pod` all of them. The scheduler counts the whole node, so the pod is bound and then fails with "
    "`TopologyAffinityError`, as does each replacement.",
    fix="ask for no more CPUs than one NUMA node has, or use the topology policy `restricted`",
    explains=(UNSCHEDULABLE,),
)

_THREADS = 2  # a core with more has a multiple of it


def on(machine: Machine, pinned: list[Sized]) -> list[Finding]:
    if machine.policy and not machine.policy.is_static:
        return []
    return [*_of_numa(machine, pinned), *_of_cores(machine, pinned)]


def _most_at_once(pinned: list[Sized]) -> int:
    lasting = most = 0
    for sized in pinned:
        most = max(most, lasting + sized.whole_cpus)
        lasting += sized.whole_cpus if sized.lasts else 0
    return most


def _asks(sized: Sized) -> str:
    return f"container {quote(sized.container.name)} asks for {plural(sized.whole_cpus, 'CPU')}"


def _of_cores(machine: Machine, pinned: list[Sized]) -> Iterator[Finding]:
    policy = machine.policy
    if not (policy and policy.full_cores and (policy.expects_smt if machine.has_smt is None else machine.has_smt)):
        return
    because = f"under {policy.source} the kubelet gives out whole cores only (`full-pcpus-only`)"
    fails = f"so {'' if machine.has_smt else 'on a machine with SMT '}the pod fails with SMTAlignmentError"
    if odd := [sized for sized in pinned if sized.whole_cpus % _THREADS]:
        for sized in odd:
            yield SMT.at(sized.cpu_path, f"{_asks(sized)}, but {because}, {fails}")
        return
    free = (machine.cpus or 0) - policy.reserved
    if _most_at_once(pinned) > free:  # the scheduler keeps it away, or the size is unknown
        return
    taken = lasting = 0
    for sized in pinned:
        # It would reuse an init container's CPUs, but the kubelet counts the free cores without them.
        if sized.whole_cpus > free - taken:
            message = f"{_asks(sized)}, but {because}, and earlier containers leave at most {free - taken} of {free} "
            help = "give the init containers a fraction of a CPU, such as `900m`"
            yield SMT.at(sized.cpu_path, f"{message}free, {fails}", help)
            return
        taken = max(taken, lasting + sized.whole_cpus)
        lasting += sized.whole_cpus if sized.lasts else 0


def _numa_sizes(machine: Machine) -> Sequence[int]:
    if machine.topology and machine.topology.cpus:
        return machine.topology.cpus
    if machine.has_numa and machine.cpus:
        return (machine.cpus - machine.cpus // 2,) * 2  # the largest that they can be, if they are alike
    return ()


def _of_numa(machine: Machine, pinned: list[Sized]) -> Iterator[Finding]:
    # A kubelet reports CPUs as allocatable only under the static policy, and aligns none without it.
    shows_static = machine.topology and machine.topology.one_numa_node and (machine.topology.cpus or machine.policy)
    setting = machine.topology if shows_static else machine.policy
    zones = _numa_sizes(machine)
    if not (setting and setting.one_numa_node and zones):
        return
    total, most = _most_at_once(pinned), max(zones)
    if total > sum(zones):  # the scheduler keeps it away
        return
    fails = "so under `single-numa-node` the pod fails with TopologyAffinityError"
    but = f"but no NUMA node has more than {most}, {fails}"
    if too_large := [sized for sized in pinned if sized.whole_cpus > most]:
        yield from (NUMA.at(sized.cpu_path, f"{_asks(sized)}, {but}") for sized in too_large)
        return
    by_size = sorted(pinned, key=lambda sized: -sized.whole_cpus)
    if setting.pod_scope and total > most:
        message = f"the containers ask for {total} CPUs together, and the scope is `pod`, {but}"
        yield NUMA.at(by_size[0].cpu_path, message)
        return
    lasting = [sized for sized in by_size if sized.lasts]
    for count, sized in enumerate(lasting, 1):
        room = sum(zone // sized.whole_cpus for zone in zones)
        if count > room:
            asked = f"{count} containers ask for {sized.whole_cpus} CPUs or more"
            yield NUMA.at(sized.cpu_path, f"{asked}, but the NUMA nodes hold only {room} of that size, {fails}")
            return
