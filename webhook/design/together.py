"""Keeps the devices of one pod on one node of a cluster.

No design costs less than the best one for the totals, so that stands if the pods can be seated in it. Otherwise each
pod with several devices is tied to a node, and the fleet is designed again.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.design import demand as demands
from webhook.design import flows, shortfall, staying
from webhook.design.flows import Need, Supply
from webhook.design.hosts import Host, offers
from webhook.design.rebuild import NewCards
from webhook.design.shortfall import TooFewGpus


class Bundle(NamedTuple):
    """Holds some alike pods. The needs of one differ only in their resource and amount."""

    one_pod: Sequence[Need]
    pods: int

    @property
    def totals(self) -> list[Need]:
        return [need._replace(amount=need.amount * self.pods) for need in self.one_pod]

    @property
    def devices(self) -> Counter[str]:
        return Counter({need.resource: need.amount for need in self.one_pod})


def rebuilt(
    hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need], bundles: Sequence[Bundle]
) -> tuple[NewCards, list[Need]]:
    """Does as `staying.rebuilt`, for `needs` of single devices and for the bundles."""
    new, waiting = staying.rebuilt(hosts, fixed, [*needs, *(need for bundle in bundles for need in bundle.totals)])
    if not bundles:
        return new, waiting
    seats = _Seats(hosts, fixed, needs, new)
    in_turn = sorted(bundles, key=_turn)
    tied = [*needs, *(need for bundle in in_turn for need in seats.take(bundle))]
    if not staying.crowded_out(hosts, fixed, tied, new):
        return new, []
    try:
        return staying.rebuilt(hosts, fixed, tied)
    except TooFewGpus:
        raise shortfall.of_whole_pods(flows.owners_of(bundle.one_pod[0] for bundle in bundles)) from None


def _turn(bundle: Bundle) -> tuple[bool, int, int]:
    """Puts running pods first, then those with the least choice, then the largest."""
    need = bundle.one_pod[0]
    return not need.running_on, len(need.nodes), -bundle.devices.total()


class _Seats:
    """Gives pods a node each, if it can one that has their devices free in the design `new`."""

    def __init__(self, hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need], new: NewCards) -> None:
        self._hosts, self._new, self._to_rebuild = {host.name: host for host in hosts}, new, set(new)
        self._free: dict[str, Counter[str]] = defaultdict(Counter)
        self._tied: dict[str, Counter[str]] = defaultdict(Counter)  # what has to be on each node
        self._running: dict[str, Counter[str]] = defaultdict(Counter)  # what had better stay there
        self._sought: dict[str, float] = defaultdict(float)  # by waiting pods with one device
        for host in hosts:
            self._free[host.name] = offers(new.get(host.name) or (live.card for live in host.cards))
        for supply in fixed:
            self._free[supply.node][supply.resource] += supply.amount
        for need in needs:
            if len(need.nodes) == 1:
                self._tie(min(need.nodes), Counter({need.resource: need.amount}))
            elif need.running_on in need.nodes and need.running_on not in new:
                self._running[need.running_on][need.resource] += need.amount
                self._free[need.running_on][need.resource] -= need.amount
        for need in flows.merged(need for need in needs if not need.running_on):
            for node in need.nodes:
                self._sought[node] += need.amount / len(need.nodes)

    def take(self, bundle: Bundle) -> Iterator[Need]:
        """Yields the bundle's needs, each for one node."""
        need, devices, taken = bundle.one_pod[0], bundle.devices, Counter[str]()
        for _ in range(bundle.pods):
            node = self._with_room(need, devices) or self._to_make_room(need, devices)
            self._tie(node, devices)
            taken[node] += 1
        for node, pods in taken.items():
            only = frozenset([node])
            for part in Bundle(bundle.one_pod, pods).totals:
                yield part._replace(nodes=only, if_relabelled=part.if_relabelled & only)

    def _tie(self, node: str, devices: Counter[str]) -> None:
        self._tied[node].update(devices)
        self._free[node].subtract(devices)

    def _with_room(self, need: Need, devices: Counter[str]) -> str:
        if need.running_on in need.nodes and need.running_on not in self._new:
            return need.running_on
        usable = (node for node in need.nodes if node not in self._to_rebuild or node in need.if_relabelled)
        roomy = (node for node in usable if not self._lack(node, devices) and self._can_hold(node, devices))
        return min(roomy, key=lambda node: (node != need.running_on, self._sought[node], node), default="")

    def _to_make_room(self, need: Need, devices: Counter[str]) -> str:
        def cost(node: str) -> tuple[bool, bool, int, int, str]:
            busy = [live.is_busy for live in self._hosts[node].cards]
            return node not in self._to_rebuild, all(busy), self._lack(node, devices), sum(busy), node

        cheapest_first = sorted(need.nodes & self._hosts.keys(), key=cost)
        for beside_running in (True, False):
            for node in cheapest_first:
                load = devices + self._running[node] if beside_running else devices
                if node in need.if_relabelled and self._can_hold(node, load):
                    self._to_rebuild.add(node)
                    return node
        # A node that must keep its label may yet have the devices, once other pods leave.
        for node in cheapest_first:
            if devices + self._tied[node] <= offers(live.card for live in self._hosts[node].cards):
                return node
        raise shortfall.of_whole_pods(need.owners)

    def _lack(self, node: str, devices: Counter[str]) -> int:
        return sum(max(0, amount - max(0, self._free[node][resource])) for resource, amount in devices.items())

    def _can_hold(self, node: str, devices: Counter[str]) -> bool:
        if node not in self._to_rebuild and not self._lack(node, devices):
            return True
        host, load = self._hosts[node], devices + self._tied[node]
        return load.keys() <= demands.resources_of(host.gpu) and shortfall.can_hold(load, host.gpu, len(host.cards))
