"""Writes what the doctor found, as text and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from webhook.api.diagnosis import Diagnosis
from webhook.doctor.grouping import FaultGroup, grouped
from webhook.report import render
from webhook.text import plural, printable

_MOST_NAMED = 5


@dataclass
class DoctorReport:
    faults: list[Diagnosis]
    unread: dict[str, str]

    def as_json(self) -> str:
        """Writes one entry for each object, as scripts expect; `group` and `is_effect` tell which go together."""
        faults = [
            {"check": fault.check, "object": fault.object, "cause": fault.cause, "next": fault.next}
            | {"group": number, "is_effect": members is group.effects}
            for number, group in enumerate(grouped(self.faults), 1)
            for members in (group.faults, group.effects)
            for fault in members
        ]
        unread = [{"what": what, "why": why} for what, why in self.unread.items()]
        return render.as_json({"healthy": not faults, "faults": faults, "unread": unread})

    def as_text(self) -> str:
        groups = grouped(self.faults)
        lines = [line for group in groups for line in _lines(group)]
        lines += [f"could not read {what}: {why}" for what, why in self.unread.items()]
        total = plural(len(groups), "fault") if groups else "no faults"
        lines.append(total + (" in what could be read" if self.unread else ""))
        return "".join(printable(line) + "\n" for line in lines)


def _lines(group: FaultGroup) -> Iterator[str]:
    first = group.faults[0]
    yield from (f"fault[{first.check}]: {_objects(group.faults)}", f"  cause: {first.cause}", f"  next:  {first.next}")
    by_check = defaultdict(list)
    for effect in group.effects:
        by_check[effect.check].append(effect)
    for check, effects in by_check.items():
        yield f"  effect[{check}]: {_objects(effects)}: {effects[0].cause}"
    yield ""


def _objects(faults: Sequence[Diagnosis]) -> str:
    names = list(dict.fromkeys(fault.object for fault in faults))
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
