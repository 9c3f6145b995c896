"""Chooses which GPUs of running nodes to change: the fewest busy ones, and then the fewest of all.

A change of one GPU's mode clears every MIG GPU of its node. That makes this an integer program, which HiGHS solves.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from webhook.design import packing
from webhook.design.demand import Demand
from webhook.errors import UserError
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.node_states import Card

_LONGEST_SECONDS = 120


class LiveCard(NamedTuple):
    card: Card
    is_busy: bool  # a pod on the node holds a resource that this card offers


LiveNode = Sequence[LiveCard]
Position = tuple[int, int]  # of the node, and of the GPU in it


@dataclass
class _Alike:
    """Holds nodes with the same cards, in any order, and the solver's variables for them."""

    nodes: list[int]
    switching: Any  # how many of them change a mode
    changed: dict[LiveCard, Any]  # whole GPUs that get MIG on those nodes, and MIG GPUs that get a layout on the others


def disturbed(before: LiveNode, after: Sequence[Card]) -> list[int]:
    """Lists the GPUs whose devices mig-parted destroys."""
    pairs = [(live.card, new) for live, new in zip(before, after, strict=True)]
    switches = any(old.mig != new.mig for old, new in pairs)
    return [index for index, (old, new) in enumerate(pairs) if old != new or (switches and old.mig)]


def rebuilt(gpu: Gpu, demand: Demand, nodes: Sequence[LiveNode]) -> list[tuple[Card, ...]]:
    """Returns each node's new cards. The demand must fit the nodes when all their GPUs are free."""
    cards = {(at, index): live.card for at, node in enumerate(nodes) for index, live in enumerate(node)}
    if _unserved(demand, cards.values()):
        changed, cleared = _choose(gpu, demand, nodes)
        freed = {*changed, *cleared}
        rest = _unserved(demand, (card for position, card in cards.items() if position not in freed))
        new = [Card(True, layout) for layout in packing.pack(gpu, rest.instances)]
        cards.update(zip([*changed, *cleared], new, strict=False))  # a cleared GPU that is left over keeps its layout
        cards.update(dict.fromkeys(cleared[::-1][: rest.whole], Card()))
    return [tuple(cards[at, index] for index in range(len(node))) for at, node in enumerate(nodes)]


def _unserved(demand: Demand, cards: Iterable[Card]) -> Demand:
    instances, whole = demand.instances.copy(), demand.whole
    for card in cards:
        instances.subtract(dict(card.layout))
        whole -= not card.mig
    return Demand(+instances, max(0, whole))


def _choose(gpu: Gpu, demand: Demand, nodes: Sequence[LiveNode]) -> tuple[list[Position], list[Position]]:
    """Returns the GPUs that get a new MIG layout, and those that a mode change clears anyway."""
    solver = _solver()
    groups = _state_problem(solver, gpu, demand, nodes)
    solver.run()
    if solver.modelStatusToString(solver.getModelStatus()) != "Optimal":
        raise UserError(f"found no provably best design in {_LONGEST_SECONDS} s; design without --cluster")
    values = solver.getSolution().col_value
    changed: list[Position] = []
    cleared: list[Position] = []
    for group in groups:
        split = round(values[group.switching.index])
        switching, others = group.nodes[:split], group.nodes[split:]
        for live, amount in group.changed.items():
            changed += _positions(nodes, others if live.card.mig else switching, live)[: round(values[amount.index])]
            cleared += _positions(nodes, switching, live) if live.card.mig else ()
    return sorted(changed), sorted(cleared)


def _positions(nodes: Sequence[LiveNode], among: list[int], wanted: LiveCard) -> list[Position]:
    return [(at, index) for at in among for index, live in enumerate(nodes[at]) if live == wanted]


def _state_problem(solver: Any, gpu: Gpu, demand: Demand, nodes: Sequence[LiveNode]) -> list[_Alike]:
    alike = defaultdict(list)
    for at, node in enumerate(nodes):
        alike[tuple(sorted(node))].append(at)
    busy_cost = sum(map(len, nodes)) + 1  # more than all idle GPUs together
    groups, costs, freed, cleared, whole = [], [], [], [], []
    offered = defaultdict(list)
    for cards, members in alike.items():
        group = _Alike(members, solver.addIntegral(ub=len(members)), {})
        groups.append(group)
        for live, per_node in Counter(cards).items():
            there, on_switching = per_node * len(members), per_node * group.switching
            changed = group.changed[live] = solver.addIntegral(ub=there)
            lost = changed + on_switching if live.card.mig else 1 * changed
            freed.append(lost)
            costs.append((1 + busy_cost * live.is_busy) * lost)
            if live.card.mig:
                solver.addConstr(lost <= there)
                cleared.append(on_switching)
            else:
                solver.addConstr(changed <= on_switching)
                whole.append(there - lost)
            for profile, amount in live.card.layout:
                offered[profile].append(amount * (there - lost))

    profiles = sorted(+demand.instances)
    layouts = {layout: solver.addIntegral() for layout in packing.full_layouts(gpu, profiles)}
    made_whole = solver.addIntegral()
    solver.addConstr(made_whole <= solver.qsum(cleared))
    solver.addConstr(solver.qsum([made_whole, *whole]) >= demand.whole)
    solver.addConstr(solver.qsum([made_whole, *layouts.values()]) <= solver.qsum(freed))
    for at, profile in enumerate(profiles):
        made = [layout[at] * gpus for layout, gpus in layouts.items() if layout[at]]
        solver.addConstr(solver.qsum([*made, *offered[profile]]) >= demand.instances[profile])
    solver.setObjective(solver.qsum(costs))
    return groups


def _solver() -> Any:
    try:
        highspy = import_module("highspy")
    except ImportError:
        raise UserError("changing a cluster's layouts takes the solver HiGHS; run `pip install highspy`") from None
    solver = highspy.Highs()
    solver.silent()
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.setOptionValue("time_limit", float(_LONGEST_SECONDS))
    return solver
