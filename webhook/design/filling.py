"""Shares a demand out among new nodes, so that each pod finds all of its devices on one."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from webhook.design import demand as demands
from webhook.design import shortfall
from webhook.design.demand import Demand
from webhook.design.hosts import offers
from webhook.design.workloads import WorkloadDemand
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import GPU
from webhook.hardware.nvidia.node_states import Card

Nodes = Counter[tuple[Card, ...]]
_Devices = tuple[tuple[str, int], ...]  # of one pod, or of one node


def filled(demand: Demand, pods: Sequence[WorkloadDemand], gpu: Gpu, count: int, nodes: int) -> Nodes:
    """Gives how many nodes have each row of cards. `demand` includes that of `pods`."""
    cards = _cards(shortfall.packed(demand, gpu, count * nodes), count * nodes)
    in_turn = Counter(cards[start : start + count] for start in range(0, len(cards), count))
    on_each, bundles = Counter[str](), Counter[_Devices]()
    for workload in pods:
        if workload.is_on_each_node:
            on_each.update(workload.resources)
        elif workload.has_several_devices:
            bundles[tuple(sorted(workload.resources.items()))] += workload.pods
    if nodes == 1 or _seats_all(in_turn, on_each, bundles):
        return in_turn

    rest = Counter({GPU: demand.whole} | {profile.resource: amount for profile, amount in demand.instances.items()})
    for devices, times in (*bundles.items(), (tuple(on_each.items()), nodes)):
        rest.subtract(_times(devices, times))
    everyone = bundles + Counter({((resource, 1),): amount for resource, amount in rest.items()})
    slices = {name: gpu.shapes[profile.name].memory for name, profile in demands.profiles_of(gpu).items()}
    by_size = sorted(everyone, key=lambda pod: -sum(slices.get(name, gpu.memory_slices) * n for name, n in pod))
    for order in (by_size, sorted(by_size, key=lambda pod: pod not in bundles)):
        if loads := _first_fit({pod: everyone[pod] for pod in order}, on_each, gpu, count, nodes):
            found = Nodes()
            for load, times in loads.items():
                own = Demand()
                own.add(gpu, dict(load), 1)
                found[_cards(shortfall.packed(own, gpu, count), count)] += times
            return found
    raise shortfall.of_whole_pods(one.owner for one in pods if one.is_on_each_node or one.has_several_devices)


def _cards(layouts: Sequence[Layout], gpus: int) -> tuple[Card, ...]:
    return *(Card(True, layout) for layout in layouts), *[Card()] * (gpus - len(layouts))


def _times(devices: Iterable[tuple[str, int]], times: int) -> Counter[str]:
    return Counter({resource: amount * times for resource, amount in devices})


def _seats_all(nodes: Nodes, on_each: Counter[str], bundles: Counter[_Devices]) -> bool:
    waiting = {pod: bundles[pod] for pod in sorted(bundles, key=lambda pod: -sum(amount for _, amount in pod))}
    for free in map(offers, nodes.elements()):
        if not on_each <= free:
            return False
        free.subtract(on_each)
        for pod in waiting:
            seated = min(waiting[pod], *(free[resource] // amount for resource, amount in pod))
            free.subtract(_times(pod, seated))
            waiting[pod] -= seated
    return not any(waiting.values())


def _first_fit(
    waiting: dict[_Devices, int], on_each: Counter[str], gpu: Gpu, count: int, nodes: int
) -> Counter[_Devices] | None:
    """Fills a node with the pods in their order, and repeats it while there are enough of them."""

    def fits(load: Counter[str]) -> bool:
        return shortfall.can_hold(load, gpu, count)

    loads = Counter[_Devices]()
    if not fits(on_each):
        return None
    while left := nodes - loads.total():
        load, taken = on_each.copy(), {}
        for pod, amount in waiting.items():
            if seated := _most(pod, amount, load, fits):
                load += _times(pod, seated)
                taken[pod] = seated
        times = min([left, *(waiting[pod] // seated for pod, seated in taken.items())])
        loads[tuple(sorted(load.items()))] += times
        waiting = {pod: amount - times * taken.get(pod, 0) for pod, amount in waiting.items()}
    return None if any(waiting.values()) else loads


def _most(pod: _Devices, amount: int, load: Counter[str], fits: Callable[[Counter[str]], bool]) -> int:
    return bisect_left(range(1, amount + 1), True, key=lambda pods: not fits(load + _times(pod, pods)))
