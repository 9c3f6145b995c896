"""Runs the checks that create a pod or read a Secret, of which a snapshot holds only the outcome."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from webhook.api.diagnosis import Diagnosis
from webhook.cluster.evidence import ClusterEvidence, Unreadable
from webhook.cluster.reader import Outcome, Reader

Check = Callable[[ClusterEvidence], Iterable[Diagnosis]]


def held_as(name: str, check: Check) -> Check:
    """Wraps a check. Snapshots store its outcome under the name, so that must stay."""

    def run(evidence: ClusterEvidence) -> list[Diagnosis]:
        def find_out(client: Reader) -> Outcome:
            own = evidence if client is evidence.client else ClusterEvidence(client, evidence.settings)
            faults: list[Diagnosis] = []
            with suppress(Unreadable):
                faults.extend(check(own))
            return Outcome(faults, own.unread)

        outcome = evidence.client.outcome(name, find_out)
        evidence.unread |= outcome.unread
        return outcome.faults

    return run
