"""Runs every check, and reports."""

from contextlib import suppress
from dataclasses import dataclass

from webhook.api.diagnosis import Diagnosis
from webhook.api.settings import CoreSettings
from webhook.cluster.api import Client
from webhook.doctor import install
from webhook.doctor.evidence import LiveEvidence, Unreadable
from webhook.engine.registry import REGISTRY
from webhook.report import render
from webhook.text import plural, printable

_DIAGNOSERS = sorted(
    (each for feature in REGISTRY.features for each in feature.diagnosers), key=lambda each: each.is_symptom
)
IDS = (*install.IDS, *(id for each in _DIAGNOSERS for id in each.ids))


@dataclass
class Examination:
    faults: list[Diagnosis]
    unread: dict[str, str]

    def as_json(self) -> str:
        unread = [{"what": what, "why": why} for what, why in self.unread.items()]
        return render.as_json({"healthy": not self.faults, "faults": self.faults, "unread": unread})

    def as_text(self) -> str:
        lines = []
        for fault in self.faults:
            lines += [f"fault[{fault.check}]: {fault.object}", f"  cause: {fault.cause}", f"  next:  {fault.next}", ""]
        lines += [f"could not read {what}: {why}" for what, why in self.unread.items()]
        total = plural(len(self.faults), "fault") if self.faults else "no faults"
        lines.append(total + (" in what could be read" if self.unread else ""))
        return "".join(printable(line) + "\n" for line in lines)


def examine(client: Client, settings: CoreSettings) -> Examination:
    client.call("GET", "/version")  # with no cluster at all, say so once
    evidence = LiveEvidence(client, settings)
    faults = []
    for check in (install.registration, install.certificate, *(each.run for each in _DIAGNOSERS)):
        with suppress(Unreadable):
            for fault in check(evidence):
                faults.append(fault)
    return Examination(faults, evidence.unread)
