"""Runs every check."""

from collections.abc import Callable
from contextlib import suppress

from webhook.api.builtin import POD
from webhook.api.settings import CoreSettings
from webhook.cluster.evidence import ClusterEvidence, Unreadable
from webhook.cluster.reader import Reader
from webhook.doctor import ids, install, live_only, own_containers, workloads
from webhook.doctor.report import DoctorReport
from webhook.errors import UserError
from webhook.fields import Json

_OWN = (
    live_only.held_as("the registration", install.registration),
    live_only.held_as("the certificate", install.certificate),
    own_containers.replicas,
    own_containers.injected,
)


def examine(client: Reader, settings: CoreSettings, laid_over: Callable[[Json], CoreSettings]) -> DoctorReport:
    """Diagnoses a cluster. `settings` are the caller's own; `laid_over` puts them over those of the install."""
    client.call("GET", "/version")  # with no cluster at all, say so once
    evidence = ClusterEvidence(client, settings)
    try:
        with suppress(Unreadable):
            evidence.settings = laid_over(install.installed_settings(evidence))
    except UserError as failure:  # those of a later release, say
        evidence.unread[install.SETTINGS] = str(failure)
    evidence.known(POD.path())  # first, or a replica that turns ready after a failed trial would not explain it
    faults = []
    for check in (*_OWN, *(diagnoser.run for diagnoser in ids.DIAGNOSERS)):
        with suppress(Unreadable):
            for fault in check(evidence):
                faults.append(fault)
    with suppress(Unreadable):
        faults.extend(workloads.stuck(evidence, told={fault.object for fault in faults}))
    blindness = _blindness(evidence)
    return DoctorReport(faults, evidence.unread, blindness)


def _blindness(evidence: ClusterEvidence) -> str:
    if any(evidence.known(f"/api/v1/{plural}") is not None for plural in ("nodes", "pods")):
        return ""
    return (
        f"could read neither the cluster's nodes nor its pods ({evidence.unread['nodes']}), so its health is unknown; "
        "for a workload of your own, run `hwadmit why KIND/NAME -n NAMESPACE`"
    )
