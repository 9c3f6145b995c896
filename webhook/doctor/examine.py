"""Runs every check, and reports."""

from contextlib import suppress
from dataclasses import dataclass

from webhook.api.settings import Settings
from webhook.cluster.api import Client
from webhook.doctor import install, workloads
from webhook.doctor.evidence import Diagnosis, Evidence, Unreadable
from webhook.features.nvidia.mig import diagnoses as mig
from webhook.features.nvidia.operator import diagnoses as gpus
from webhook.features.nvidia.operator import exporter
from webhook.report import render
from webhook.text import plural, printable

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
