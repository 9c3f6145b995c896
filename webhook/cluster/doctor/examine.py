"""Runs every check, and reports."""

from contextlib import suppress
from dataclasses import dataclass

from webhook.cluster.api import Client
from webhook.cluster.doctor import exporter, gpus, install, mig, workloads
from webhook.cluster.doctor.evidence import Diagnosis, Evidence, Unreadable
from webhook.core.settings import Settings
from webhook.core.text import plural, printable
from webhook.report import render

_CHECKS = (
    install.registration,
    install.certificate,
    gpus.nodes_without_gpus,
    gpus.stuck_validators,
    gpus.sandboxes,
    exporter.failing,
    exporter.unscraped,
    mig.failed_nodes,
    mig.edited_defaults,
    workloads.cpuset_mismatches,
    workloads.refused_by_kubelet,
    workloads.pending,
)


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


def examine(client: Client, settings: Settings) -> Examination:
    client.call("GET", "/version")  # with no cluster at all, say so once
    evidence = Evidence(client, settings)
    faults = []
    for check in _CHECKS:
        with suppress(Unreadable):
            for fault in check(evidence):
                faults.append(fault)
    return Examination(faults, evidence.unread)
