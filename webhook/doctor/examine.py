"""Runs every check."""

from contextlib import suppress

from webhook.api.settings import CoreSettings
from webhook.cluster.api import Client
from webhook.doctor import ids, install
from webhook.doctor.evidence import LiveEvidence, Unreadable
from webhook.doctor.report import Examination


def examine(client: Client, settings: CoreSettings) -> Examination:
    client.call("GET", "/version")  # with no cluster at all, say so once
    evidence = LiveEvidence(client, settings)
    faults = []
    for check in (install.registration, install.certificate, *(each.run for each in ids.DIAGNOSERS)):
        with suppress(Unreadable):
            for fault in check(evidence):
                faults.append(fault)
    return Examination(faults, evidence.unread)
