"""Hardware pods that no node can take."""

from collections.abc import Iterator

from webhook.api.diagnosis import Diagnosis, Evidence, diagnoser
from webhook.features.pods import resources
from webhook.fields import text_at
from webhook.kube.metadata import label_of
from webhook.kube.pods import Pod


@diagnoser("pod-resource-not-offered", is_symptom=True)
def pending(evidence: Evidence) -> Iterator[Diagnosis]:
    waiting = [
        raw for raw in evidence.pods if text_at(raw, "status", "phase") == "Pending" and "nodeName" not in raw["spec"]
    ]
    if not waiting:
        return
    context = evidence.context_of_nodes()
    for raw in waiting:
        for finding in resources.not_offered(Pod.of(raw, ""), context):
            yield Diagnosis("pod-resource-not-offered", label_of(raw), finding.message, finding.help)
