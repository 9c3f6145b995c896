"""Chooses which GPUs of running nodes to change: the fewest busy ones, and then the fewest of all.

A change of one GPU's mode clears or resets every GPU of its node. That makes this an integer program, for HiGHS.
Nodes of one model that may serve the same needs form a pool, and each need flows to the pools that it may use.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from webhook.design import demand as demands
from webhook.design import packing
from webhook.design.flows import Need, Supply
from webhook.design.hosts import Host, LiveCard, offers
from webhook.errors import UserError
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import GPU

_LONGEST_SECONDS = 120

Position = tuple[str, int]  # the node, and the GPU in it
_Takers = frozenset[int]  # the needs that some devices may serve


class Unproven(UserError):
    """The solver ran out of time."""


class Choice(NamedTuple):
    """Says what happens in one pool."""

    gpu: Gpu
    nodes: list[str]  # those that may be relabelled
    changed: list[Position]  # they get a new MIG layout
    cleared: list[Position]  # a mode change clears or resets them anyway
    room: dict[str, int]  # the devices that those GPUs can hold together


@dataclass
class _Alike:
    """Holds a pool's nodes with the same cards, in any order, and the solver's variables for them."""

    hosts: list[Host]
    keeping: Any  # how many of them must keep their label, for the pods that select it
    switching: Any  # how many of them change a mode
    changed: dict[LiveCard, Any]  # MIG GPUs that get a new layout on the other nodes


@dataclass
class _Pool:
    gpu: Gpu
    groups: list[_Alike] = field(default_factory=list)
    freed: list[Any] = field(default_factory=list)
    cleared: list[Any] = field(default_factory=list)
    made: dict[str, list[tuple[int, Any]]] = field(default_factory=dict)  # devices on each GPU, and how many GPUs


def choose(hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need]) -> list[Choice] | None:
    """Gives None if no design serves the needs."""
    program = _Program(hosts, fixed, needs)
    return program.choices() if program.minimise(program.costs, program.shortfalls) else None


def least_unserved(hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need]) -> list[Need]:
    """Finds what is left over by a design that serves as many devices as any can."""
    program = _Program(hosts, fixed, needs)
    program.minimise(program.shortfalls, [])
    left = map(program.value, program.shortfalls)
    return [need._replace(amount=amount) for need, amount in zip(needs, left, strict=True) if amount]


class _Program:
    def __init__(self, hosts: Sequence[Host], fixed: Sequence[Supply], needs: Sequence[Need]) -> None:
        self._solver, self._needs, self._values = _solver(), needs, list[float]()
        self._busy_cost = sum(len(host.cards) for host in hosts) + 1  # more than all idle GPUs together
        self._pools: dict[tuple[Gpu, _Takers], _Pool] = {}
        self._offered: dict[_Takers, list[Any]] = defaultdict(list)  # amounts, of the one resource of those needs
        self._full_layouts = cache(packing.full_layouts)
        self.costs: list[Any] = []
        alike = defaultdict(list)
        for host in hosts:
            now = frozenset(at for at, need in enumerate(needs) if host.name in need.nodes)
            then = frozenset(at for at in now if host.name in needs[at].if_relabelled)
            alike[host.gpu, now, then, tuple(sorted(host.cards))].append(host)
        for (gpu, now, then, _), members in alike.items():
            self._add_nodes(self._pools.setdefault((gpu, then), _Pool(gpu)), members, now, then)
        for (_, takers), pool in self._pools.items():
            self._add_layouts(pool, takers)
        for supply in fixed:
            self._offered[frozenset(at for at, need in enumerate(needs) if supply.serves(need))].append(supply.amount)
        self.shortfalls = self._add_flows()

    def _offer(self, resource: str, takers: _Takers, amount: Any) -> None:
        self._offered[frozenset(at for at in takers if self._needs[at].resource == resource)].append(amount)

    def _add_nodes(self, pool: _Pool, hosts: list[Host], now: _Takers, then: _Takers) -> None:
        solver = self._solver
        keeping = solver.addIntegral(ub=0 if now == then else len(hosts))
        group = _Alike(hosts, keeping, solver.addIntegral(ub=len(hosts)), {})
        pool.groups.append(group)
        solver.addConstr(group.keeping + group.switching <= len(hosts))
        for live, per_node in Counter(hosts[0].cards).items():
            there, on_switching = per_node * (len(hosts) - keeping), per_node * group.switching
            changed = group.changed[live] = solver.addIntegral(ub=per_node * len(hosts) * live.card.mig)
            lost = changed + on_switching
            pool.freed.append(lost)
            pool.cleared.append(on_switching)
            self.costs.append((1 + self._busy_cost * live.is_busy) * lost)
            solver.addConstr(lost <= there)
            for resource, amount in offers([live.card]).items():
                self._offer(resource, then, amount * (there - lost))
                self._offer(resource, now, amount * per_node * keeping)

    def _add_layouts(self, pool: _Pool, takers: _Takers) -> None:
        solver, wanted = self._solver, {self._needs[at].resource for at in takers}
        profiles = tuple(sorted(profile for name, profile in demands.profiles_of(pool.gpu).items() if name in wanted))
        layouts = {layout: solver.addIntegral() for layout in self._full_layouts(pool.gpu, profiles)}
        made_whole = solver.addIntegral()
        solver.addConstr(made_whole <= solver.qsum(pool.cleared))
        solver.addConstr(solver.qsum([made_whole, *layouts.values()]) <= solver.qsum(pool.freed))
        pool.made[GPU] = [(1, made_whole)]
        for at, profile in enumerate(profiles):
            pool.made[profile.resource] = [(layout[at], gpus) for layout, gpus in layouts.items() if layout[at]]
        for resource, made in pool.made.items():
            self._offer(resource, takers, solver.qsum(amount * gpus for amount, gpus in made))

    def _add_flows(self) -> list[Any]:
        """Returns each need's shortfall. A flow may be a fraction, since whole amounts always have a whole flow too."""
        solver = self._solver
        shortfalls = [solver.addIntegral() for _ in self._needs]
        inflows = [[shortfall] for shortfall in shortfalls]
        for takers, amounts in self._offered.items():
            if flows := {at: solver.addVariable() for at in sorted(takers)}:
                solver.addConstr(solver.qsum(flows.values()) <= solver.qsum(amounts))
            for at, flow in flows.items():
                inflows[at].append(flow)
        for need, inflow in zip(self._needs, inflows, strict=True):
            solver.addConstr(solver.qsum(inflow) >= need.amount)
        return shortfalls

    def minimise(self, terms: list[Any], zeros: list[Any]) -> bool:
        """Says whether there is a solution."""
        solver = self._solver
        for variable in zeros:
            solver.changeColBounds(variable.index, 0, 0)
        solver.setObjective(solver.qsum(terms))
        solver.run()
        status = solver.modelStatusToString(solver.getModelStatus())
        if "infeasible" in status.lower():  # or "infeasible or unbounded", and no cost is below zero
            return False
        if status != "Optimal":
            raise Unproven(f"found no provably best design in {_LONGEST_SECONDS} s; design without --cluster")
        self._values = solver.getSolution().col_value
        return True

    def value(self, variable: Any) -> int:
        index: int = variable.index
        return round(self._values[index])

    def choices(self) -> list[Choice]:
        return [self._choice(pool) for pool in self._pools.values()]

    def _choice(self, pool: _Pool) -> Choice:
        nodes: list[str] = []
        changed: list[Position] = []
        cleared: list[Position] = []
        for group in pool.groups:
            free, split = group.hosts[: len(group.hosts) - self.value(group.keeping)], self.value(group.switching)
            switching, others = free[:split], free[split:]
            nodes += (host.name for host in free)
            for live, amount in group.changed.items():
                changed += _positions(others, live)[: self.value(amount)]
                cleared += _positions(switching, live)
        room = {name: sum(amount * self.value(gpus) for amount, gpus in made) for name, made in pool.made.items()}
        return Choice(pool.gpu, nodes, sorted(changed), sorted(cleared), room)


def _positions(among: list[Host], wanted: LiveCard) -> list[Position]:
    return [(host.name, index) for host in among for index, live in enumerate(host.cards) if live == wanted]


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
