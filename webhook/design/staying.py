"""Prefers a design that leaves running pods where they are, since nothing moves them off an unchanged node."""

from collections.abc import Collection, Sequence

from webhook.design import flows, rebuild
from webhook.design.flows import Need, Supply
from webhook.design.hosts import Host, offers, supplies
from webhook.design.program import Unproven
from webhook.design.rebuild import NewCards
from webhook.design.shortfall import TooFewGpus


def rebuilt(hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need]) -> tuple[NewCards, list[Need]]:
    """Does as `rebuild.rebuilt`, and also gives the needs that have to wait until someone moves other pods."""
    cheapest = rebuild.rebuilt(hosts, fixed, needs)
    if not (waiting := crowded_out(hosts, fixed, needs, cheapest)):
        return cheapest, []
    # Each node with pinned pods is a pool of its own, so first pin only those that are surely in the way.
    for nodes in ({node for need in waiting for node in need.nodes}, {host.name for host in hosts}):
        try:
            new = rebuild.rebuilt(hosts, fixed, [_pinned(need, nodes) for need in needs])
        except (TooFewGpus, Unproven):
            break
        if not crowded_out(hosts, fixed, needs, new):
            return new, []
    return cheapest, waiting


def _pinned(need: Need, nodes: Collection[str]) -> Need:
    own = frozenset([need.running_on])
    return need._replace(nodes=own, if_relabelled=need.if_relabelled & own) if need.running_on in nodes else need


def crowded_out(hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need], new: NewCards) -> list[Need]:
    """Finds the needs that wait until running pods leave a node which the design does not change."""
    devices = {host.name: offers(new.get(host.name) or (live.card for live in host.cards)) for host in hosts}
    to_place = []
    for need in needs:
        if need.running_on and need.running_on not in new:
            devices[need.running_on][need.resource] -= need.amount
        else:
            to_place.append(need)
    free = [supply for node, amounts in devices.items() for supply in supplies(node, amounts, node in new)]
    return flows.share(flows.merged(to_place), [*fixed, *free]).unserved
