"""Says what runs out, and for whom, when the GPUs do not suffice."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from webhook.design import demand as demands
from webhook.design import flows, packing
from webhook.design.demand import Demand
from webhook.design.flows import Need, Supply
from webhook.design.hosts import Host, gpus_in_words
from webhook.hardware.nvidia.mig.geometry import Layout
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.text import listing, plural, quote

_MOST_NEEDS = 3  # in one message


class TooFewGpus(Exception):
    """The demand cannot be served, for the reason in the message."""


def packed(demand: Demand, gpu: Gpu, available: int, what: str = "") -> list[Layout]:
    """Lays the demand out on GPUs, or raises `TooFewGpus`."""
    lacking = demands.lacking_slices(demand, gpu, available)  # first, as it also bounds the work
    if lacking is None:
        layouts = packing.pack(gpu, demand.instances)
        if (needed := len(layouts) + demand.whole) <= available:
            return layouts
        lacking = demands.lacking_room(demand, gpu, available, needed)
    raise TooFewGpus(f"cannot serve {what or f'{demand} on '}{available} x {gpu.name}: {lacking}")


def check_one_pod(owner: str, resources: Mapping[str, int], gpu: Gpu, count: int) -> None:
    """Raises `TooFewGpus` unless a node of `count` GPUs can hold all of a pod's devices."""
    one_pod = Demand()
    one_pod.add(gpu, resources, 1)
    packed(one_pod, gpu, count, f"a pod of {quote(owner)}, on one node of ")


def can_hold(resources: Mapping[str, int], gpu: Gpu, count: int) -> bool:
    """Says whether a node of `count` GPUs can offer all of these devices at once."""
    return _can_hold(frozenset(resources.items()), gpu, count)


@cache
def _can_hold(resources: frozenset[tuple[str, int]], gpu: Gpu, count: int) -> bool:
    try:
        check_one_pod("", dict(resources), gpu, count)
    except TooFewGpus:
        return False
    return True


def of_whole_pods(owners: Iterable[str]) -> TooFewGpus:
    """Words the failure of a search that is not exhaustive."""
    who = listing(list(dict.fromkeys(owners)))
    return TooFewGpus(f"the totals fit, but found no design that gives each pod of {who} its devices on one node")


def check_each_model(hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need]) -> None:
    """Raises `TooFewGpus` if some nodes of one model cannot hold the needs that have nowhere else to go."""
    by_name = {host.name: host for host in hosts}
    reach = [need.nodes.intersection(by_name) for need in needs]
    models = dict.fromkeys(host.gpu for host in hosts)
    of_models = [frozenset(host.name for host in hosts if host.gpu is gpu) for gpu in models]
    for names in sorted(dict.fromkeys(filter(None, [*reach, *of_models])), key=len):
        gpu, *others = {by_name[name].gpu for name in names}
        if others:
            continue
        confined = [need for need, nodes in zip(needs, reach, strict=True) if nodes and nodes <= names]
        demand = Demand()
        for need in flows.share(confined, fixed).unserved:
            demand.add(gpu, {need.resource: need.amount}, 1)
        try:
            packed(demand, gpu, sum(len(by_name[name].cards) for name in names))
        except TooFewGpus as lacking:
            whom = f"that is for {listing(flows.owners_of(confined))}, on node {listing(sorted(names))}"
            raise TooFewGpus(f"{lacking}; {whom}") from None


def of_fleet(hosts: Sequence[Host], unserved: Sequence[Need]) -> TooFewGpus:
    """Words a shortfall that no model has alone. `unserved` is what the design that serves most leaves over."""
    names = {host.name for host in hosts}
    parts = []
    for need in unserved[:_MOST_NEEDS]:
        where = f"on node {listing(sorted(need.nodes & names))}"
        pinned = ", which a new label would take from them" if (need.nodes - need.if_relabelled) & names else ""
        parts.append(f"{need.amount} of {quote(need.resource)} for {listing(need.owners)}, {where}{pinned}")
    short = plural(sum(need.amount for need in unserved), "device")
    lacking = f"GPUs run out: the best design is {short} short, such as {'; '.join(parts)}"
    return TooFewGpus(f"cannot serve the demand on {gpus_in_words(hosts)}: {lacking}")
