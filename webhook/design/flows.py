"""Shares devices out among the needs that may use them. It is a maximum flow, and takes no solver."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple


class Need(NamedTuple):
    """Holds an amount of one resource, and the nodes that may serve it."""

    resource: str
    amount: int
    nodes: frozenset[str]
    if_relabelled: frozenset[str]  # those of `nodes` that still may once they select another MIG config
    owners: tuple[str, ...] = ()
    running_on: str = ""


class Supply(NamedTuple):
    resource: str
    amount: int
    node: str  # or one of several that serve the same needs
    is_relabelled: bool = False

    def serves(self, need: Need) -> bool:
        return need.resource == self.resource and self.node in (
            need.if_relabelled if self.is_relabelled else need.nodes
        )


class Shares(NamedTuple):
    used: list[int]  # of each supply
    unserved: list[Need]


def merged(needs: Iterable[Need]) -> list[Need]:
    """Makes one need of those that the same devices serve."""
    alike = defaultdict(list)
    for need in needs:
        alike[need.resource, need.nodes, need.if_relabelled].append(need)
    return [
        Need(resource, sum(need.amount for need in members), nodes, if_relabelled, owners_of(members))
        for (resource, nodes, if_relabelled), members in alike.items()
    ]


def owners_of(needs: Iterable[Need]) -> tuple[str, ...]:
    """Names them, first those that do not run yet."""
    waiting_first = sorted(needs, key=lambda need: bool(need.running_on))
    return tuple(dict.fromkeys(owner for need in waiting_first for owner in need.owners))


def share(needs: Sequence[Need], supplies: Sequence[Supply]) -> Shares:
    """Serves as much as can be served, and uses a supply only for what the earlier ones cannot serve."""
    takers = [[at for at, need in enumerate(needs) if supply.serves(need)] for supply in supplies]
    left, used = [need.amount for need in needs], [0] * len(supplies)
    given: list[Counter[int]] = [Counter() for _ in needs]  # by supply
    for first, supply in enumerate(supplies):
        while used[first] < supply.amount and (path := _path(first, takers, given, left)):
            # Each need on the way takes from one supply, and gives as much back to the next.
            returns = [(need, source) for (_, need), (source, _) in pairwise(path)]
            last = path[-1][1]
            amount = min(supply.amount - used[first], left[last], *(given[need][source] for need, source in returns))
            for source, need in path:
                given[need][source] += amount
            for need, source in returns:
                given[need][source] -= amount
            used[first] += amount
            left[last] -= amount
    return Shares(used, [need._replace(amount=rest) for need, rest in zip(needs, left, strict=True) if rest])


def _path(first: int, takers: list[list[int]], given: list[Counter[int]], left: list[int]) -> list[tuple[int, int]]:
    """Finds the shortest chain of (supply, need) that ends at a need which is still short."""
    queue: list[tuple[int, list[tuple[int, int]]]] = [(first, [])]
    seen_supplies, seen_needs = {first}, set()
    for source, before in queue:
        for need in takers[source]:
            if need not in seen_needs:
                seen_needs.add(need)
                path = [*before, (source, need)]
                if left[need]:
                    return path
                others = [other for other in +given[need] if other not in seen_supplies]
                seen_supplies.update(others)
                queue += [(other, path) for other in others]
    return []
