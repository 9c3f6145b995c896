"""Finds pods that wait for a share of a GPU that they will never get."""

from collections.abc import Iterator

from webhook.api.builtin import POD, Workload
from webhook.api.diagnosis import Diagnosis, Evidence, diagnoser
from webhook.api.findings import Finding
from webhook.features.accelerators import shares
from webhook.fields import text_at
from webhook.kube.metadata import label_of
from webhook.kube.pods import Pod

_ID = "pod-gpu-share"


@diagnoser(
    {_ID: "A pod is Pending, and its request to HAMi or Volcano cannot be served."}, is_symptom=True, about="Pod"
)
def waiting_pods(evidence: Evidence) -> Iterator[Diagnosis]:
    waiting = [Pod.of(raw, "") for raw in evidence.pods if text_at(raw, "status", "phase") == "Pending"]
    if not waiting:
        return
    context = evidence.context_of_nodes()
    for pod in waiting:
        results = [
            *(
                result
                for result in shares.check_amounts.run(pod, context)
                if isinstance(result, Finding) and result.is_error
            ),
            *shares.check_hami_pod.run(pod, context),
            *shares.check_scheduler.run(Workload(POD, pod.raw, (), pod), context),
        ]
        for finding in (result for result in results if isinstance(result, Finding)):
            yield Diagnosis(_ID, label_of(pod.raw), finding.message, finding.help)
