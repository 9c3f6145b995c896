"""Finds pods that the kubelet refused."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.features.recovery import marks
from webhook.features.recovery.settings import RecoverySettings
from webhook.fields import Json, mappings_at, text_at
from webhook.kube.metadata import controller_of, label_of
from webhook.text import shorten


@diagnoser(
    {
        "pod-refused-by-kubelet": "The kubelet refused a pod for good with `UnexpectedAdmissionError`, most often "
        "just after a reboot. A pod is left out if its Job has outlived that, or if recovery will delete it."
    },
    is_symptom=True,
    about="Pod",
)
def refused_by_kubelet(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.pods:
        if text_at(raw, "status", "reason") != marks.REASON or "deletionTimestamp" in raw["metadata"]:
            continue
        if not marks.was_refused_too_early(raw, evidence.registry):
            cause = f"`UnexpectedAdmissionError`: {shorten(text_at(raw, 'status', 'message'), 300)}"
            step = "mend what the message names, then delete the pod"
            yield Diagnosis("pod-refused-by-kubelet", label_of(raw), cause, step)
        elif remedy := _left_to_do(evidence, raw):
            cause = "`UnexpectedAdmissionError`: the kubelet had no healthy device for it, as just after a reboot"
            needs = Devices("", text_at(raw, "spec", "nodeName"))
            yield Diagnosis("pod-refused-by-kubelet", label_of(raw), cause, remedy, needs=needs)


def _left_to_do(evidence: Evidence, pod: Json) -> str | None:
    """Says what is left to do about a refused pod. None if the workload has got over it, and nothing piles up."""
    owner = controller_of(pod)
    if owner is None:
        return "create the pod again; under a Job, Deployment or StatefulSet it would come back by itself"
    kind, is_on = (owner["apiVersion"], owner["kind"]), RecoverySettings.of(evidence).recovery.enabled
    if kind == ("batch/v1", "Job"):
        if owner["uid"] not in _failed_jobs(evidence, pod["metadata"]["namespace"]):
            return None  # a Job keeps its dead pods as a record
        help = (
            "`hwadmit check` says what keeps recovery from it" if is_on else "`recovery.enabled` saves Jobs from this"
        )
        return f"run the Job again; {help}"
    if kind != ("apps/v1", "ReplicaSet") or pod["metadata"]["namespace"] in evidence.settings.exempt_namespaces:
        return "delete the pod"
    return None if is_on else "delete the pod; `recovery.enabled` does that for Deployments, and saves Jobs"


def _failed_jobs(evidence: Evidence, namespace: str) -> Iterator[str]:
    for job in evidence.known(f"/apis/batch/v1/namespaces/{namespace}/jobs") or ():
        held = {
            condition["type"] for condition in mappings_at(job, "status", "conditions") if condition["status"] == "True"
        }
        if held & {"Failed", "FailureTarget"}:
            yield job["metadata"]["uid"]
