"""Pods that the kubelet refused."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.features.recovery import marks
from webhook.fields import text_at
from webhook.kube.metadata import label_of
from webhook.text import shorten


@diagnoser(
    {"pod-refused-by-kubelet": "The kubelet refused a pod for good, most often just after a reboot."}, is_symptom=True
)
def refused_by_kubelet(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.pods:
        if text_at(raw, "status", "reason") != marks.REASON:
            continue
        needs = None
        if marks.was_refused_too_early(raw, evidence.registry):
            cause = "`UnexpectedAdmissionError`: the kubelet was back before its device plugin, as after a reboot"
            step = "delete the pod; `recovery.enabled` does that for Deployments, and saves Jobs"
            needs = Devices("", text_at(raw, "spec", "nodeName"))
        else:
            cause = f"`UnexpectedAdmissionError`: {shorten(text_at(raw, 'status', 'message'), 300)}"
            step = "mend what the message names, then delete the pod"
        yield Diagnosis("pod-refused-by-kubelet", label_of(raw), cause, step, needs=needs)
