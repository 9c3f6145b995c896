"""Gathers the faults that have one cause."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from webhook.api.diagnosis import Diagnosis


@dataclass
class FaultGroup:
    faults: list[Diagnosis] = field(default_factory=list)  # alike but for their objects
    effects: list[Diagnosis] = field(default_factory=list)


def root_of(fault: Diagnosis, roots: Iterable[Diagnosis]) -> Diagnosis | None:
    needs = fault.needs
    return next((root for root in roots if needs and root.takes_down and needs.includes(root.takes_down)), None)


def grouped(faults: Sequence[Diagnosis]) -> list[FaultGroup]:
    roots = [fault for fault in faults if fault.takes_down]
    groups: dict[tuple[str, str, str], FaultGroup] = defaultdict(FaultGroup)
    for fault in faults:
        root = root_of(fault, roots)
        head = root or fault
        group = groups[head.check, head.cause, head.next]
        (group.effects if root else group.faults).append(fault)
    return list(groups.values())
