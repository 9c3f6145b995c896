"""Gathers the faults that have one cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from webhook.api.diagnosis import Diagnosis


@dataclass
class FaultGroup:
    faults: list[Diagnosis] = field(default_factory=list)  # alike but for their objects
    effects: list[Diagnosis] = field(default_factory=list)

    @property
    def is_passing(self) -> bool:
        return self.faults[0].is_passing


class _Causes:
    """Finds the fault that another follows from. One that lasts is preferred to one that may pass."""

    def __init__(self, faults: Sequence[Diagnosis]) -> None:
        self._by_node: dict[str, list[Diagnosis]] = defaultdict(list)
        self._by_withheld: dict[str, Diagnosis] = {}
        for fault in sorted(faults, key=lambda fault: fault.is_passing):
            for node in {"", fault.takes_down.node} if fault.takes_down else ():
                self._by_node[node].append(fault)
            for pattern in fault.withholds:
                self._by_withheld.setdefault(pattern, fault)

    def root_of(self, fault: Diagnosis) -> Diagnosis:
        chain = [fault]
        while not chain[-1].is_passing:
            causes = [cause for cause in self._of(chain[-1]) if cause not in chain and _may_explain(cause, chain[-1])]
            if not causes:
                break
            chain.append(min(causes, key=lambda cause: cause.is_passing))
        return chain[-1]

    def _of(self, fault: Diagnosis) -> Iterator[Diagnosis]:
        for pattern, cause in self._by_withheld.items():
            if any(fnmatchcase(name, pattern) for name in fault.lacks):
                yield cause
        for cause in self._by_node.get(fault.needs.node, ()) if fault.needs else ():
            # Of two faults that take one node down, the cause is the one that needs nothing of it.
            is_deeper = not (fault.takes_down and cause.needs)
            if is_deeper and fault.needs and cause.takes_down and fault.needs.includes(cause.takes_down):
                yield cause
                return


def _may_explain(cause: Diagnosis, fault: Diagnosis) -> bool:
    """Keeps a fault that takes a node down, which has judged for itself whether it may pass."""
    return not (cause.is_passing and fault.takes_down)


def grouped(faults: Sequence[Diagnosis]) -> list[FaultGroup]:
    causes = _Causes(faults)
    groups: dict[tuple[object, ...], FaultGroup] = defaultdict(FaultGroup)
    for fault in faults:
        root = causes.root_of(fault)
        group = groups[root.check, root.is_passing, root.origin or (root.cause, root.next)]
        (group.faults if root is fault else group.effects).append(fault)
    return list(groups.values())
