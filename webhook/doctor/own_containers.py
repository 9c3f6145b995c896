"""Diagnoses our replicas, and the containers that we put into other people's pods."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, last_line, logs_command
from webhook.cluster.evidence import ClusterEvidence
from webhook.fields import Json, mappings_at, text_at
from webhook.kube.metadata import label_of, labels_of
from webhook.kube.status import is_crash_looping, statuses, trouble_of
from webhook.text import quote

_NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable")


def injected(evidence: ClusterEvidence) -> Iterator[Diagnosis]:
    for pod in filter(_is_live, evidence.pods):
        containers = {container["name"]: container for container in mappings_at(pod, "spec", "initContainers")}
        for status in statuses(pod):
            if status["name"] not in containers or not status["name"].startswith("hwadmit-"):
                continue
            if trouble_of(status) in _NO_IMAGE:
                cause = (
                    f"the image that hwadmit injects, {quote(containers[status['name']]['image'])}, cannot be pulled"
                )
                step = "set `injectedImage.repository` to one that every namespace can pull, then delete these pods"
                yield Diagnosis("injected-image-unavailable", label_of(pod), cause, step)
            elif words := _failure(evidence, pod, status):
                cause = f"the injected container `{status['name']}` holds the pod up: {words}"
                step, needs = f"see {logs_command(pod, status)}", Devices("", text_at(pod, "spec", "nodeName"))
                yield Diagnosis("injected-container-failing", label_of(pod), cause, step, needs=needs)


def replicas(evidence: ClusterEvidence) -> Iterator[Diagnosis]:
    """Finds replicas that do not stay up.

    The trial pod meets one replica, and shows nothing where it fails open and no mutation is due.
    """
    for pod in filter(_is_live, evidence.pods):
        is_ours = labels_of(pod).get("app.kubernetes.io/name") == "hwadmit"
        for status in statuses(pod) if is_ours else ():
            if words := _failure(evidence, pod, status):
                step = f"see {logs_command(pod, status)}, and the pod's events"
                yield Diagnosis("webhook-replica-failing", label_of(pod), f"it does not stay up: {words}", step)


def _is_live(pod: Json) -> bool:
    return text_at(pod, "status", "phase") in ("Pending", "Running") and "deletionTimestamp" not in pod["metadata"]


def _failure(evidence: ClusterEvidence, pod: Json, status: Json) -> str:
    reason = trouble_of(status) or ("it keeps crashing" if is_crash_looping(status, evidence.now) else "")
    return reason and last_line(
        evidence.last_words(pod, status) or text_at(status, "state", "waiting", "message") or reason
    )
