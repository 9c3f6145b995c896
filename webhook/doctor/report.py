"""Writes what the doctor found, as text and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from webhook.api.diagnosis import Diagnosis
from webhook.doctor.grouping import FaultGroup, grouped
from webhook.report import render
from webhook.text import plural, printable

_MOST_NAMED = 5
_MOST_TOLD = 3
_TOO_EARLY = "not checked yet"


class DoctorReport:
    def __init__(self, found: Sequence[Diagnosis], unread: Mapping[str, str], blindness: str = "") -> None:
        """Sorts what was found. `blindness` says why nothing of the cluster's hardware could be seen."""
        groups = grouped(found)
        self.groups = [group for group in groups if not group.is_passing]
        self.passing = [group for group in groups if group.is_passing]
        self.unread, self.blindness = unread, blindness

    def as_json(self) -> str:
        """Writes one entry for each object, as scripts expect; `group` and `is_effect` tell which go together."""
        faults = [
            {"check": fault.check, "object": fault.object, "cause": fault.cause, "next": fault.next}
            | {"group": number, "is_effect": members is group.effects}
            for number, group in enumerate(self.groups, 1)
            for members in (group.faults, group.effects)
            for fault in members
        ]
        unread = [{"what": what, "why": why} for what, why in self.unread.items()]
        unread += (
            {"what": fault.object, "why": f"{_TOO_EARLY}: {fault.cause}"}
            for group in self.passing
            for fault in group.faults
        )
        return render.as_json({"healthy": not (faults or self.blindness), "faults": faults, "unread": unread})

    def as_text(self) -> str:
        lines = [line for group in self.groups for line in _lines(group)]
        if not self.blindness:  # its one message takes the place of these
            lines += [f"{_TOO_EARLY}: {_objects(group.faults)}: {group.faults[0].cause}" for group in self.passing]
            lines += [*self._unread_lines(), self._total()]
        return "".join(printable(line) + "\n" for line in lines)

    def _unread_lines(self) -> Iterator[str]:
        by_reason = defaultdict(list)
        for what, why in self.unread.items():
            by_reason[why].append(what)
        return (f"could not read {_some(unread, 2 * _MOST_NAMED)}: {why}" for why, unread in by_reason.items())

    def _total(self) -> str:
        total = plural(len(self.groups), "fault") if self.groups else "no faults"
        total += " in what could be read" if self.unread else ""
        return total + (" so far; run it again in a few minutes" if self.passing else "")


def _lines(group: FaultGroup) -> Iterator[str]:
    yield f"fault[{group.faults[0].check}]: {_objects(group.faults)}"
    yield from _told("cause:", group.faults, [fault.cause for fault in group.faults], _MOST_TOLD)
    yield from _told("next: ", group.faults, [fault.next for fault in group.faults], 1)
    by_check = defaultdict(list)
    for effect in group.effects:
        by_check[effect.check].append(effect)
    for check, effects in by_check.items():
        yield f"  effect[{check}]: {_objects(effects)}: {effects[0].cause}"
    yield ""


def _told(heading: str, faults: Sequence[Diagnosis], texts: Sequence[str], most: int) -> Iterator[str]:
    """Writes what the faults say. Where they differ, each line names those that it is about."""
    by_text = defaultdict(list)
    for fault, text in zip(faults, texts, strict=True):
        by_text[text].append(fault)
    for text, alike in list(by_text.items())[:most]:
        yield f"  {heading} {text}" if len(by_text) == 1 else f"  {heading} for {_objects(alike)}: {text}"
    if len(by_text) > most:
        yield f"  {' ' * len(heading)} `--format json` has the same for the others"


def _objects(faults: Sequence[Diagnosis]) -> str:
    return _some(list(dict.fromkeys(fault.object for fault in faults)), _MOST_NAMED)


def _some(names: Sequence[str], most: int) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more} more" if more > 0 else "")
