"""Diagnoses our replicas, and the containers that we put into other people's pods."""

from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, last_line
from webhook.api.leads import NO_IMAGE, is_failing, is_starting, lead_of
from webhook.cluster.evidence import ClusterEvidence
from webhook.doctor import install
from webhook.doctor.ids import A_REPLICA
from webhook.fields import mappings_at, text_at
from webhook.kube.metadata import label_of, labels_of
from webhook.kube.status import is_crash_looping, is_live, is_ready, statuses, trouble_of
from webhook.text import quote

_REPLICA = "webhook-replica-failing"


def injected(evidence: ClusterEvidence) -> Iterator[Diagnosis]:
    for pod in filter(is_live, evidence.pods):
        containers = {container["name"]: container for container in mappings_at(pod, "spec", "initContainers")}
        for status in statuses(pod):
            if status["name"] not in containers or not status["name"].startswith("hwadmit-"):
                continue
            if trouble_of(status) in NO_IMAGE:
                cause = (
                    f"the image that hwadmit injects, {quote(containers[status['name']]['image'])}, cannot be pulled"
                )
                step = "set `injectedImage.repository` to one that every namespace can pull, then delete these pods"
                yield Diagnosis("injected-image-unavailable", label_of(pod), cause, step)
            elif trouble_of(status) or is_crash_looping(status, evidence.now):
                lead, needs = lead_of(evidence, pod, status), Devices("", text_at(pod, "spec", "nodeName"))
                words = last_line(lead.words) or "it keeps crashing"
                cause = f"the injected container `{status['name']}` holds the pod up: {words}"
                yield Diagnosis("injected-container-failing", label_of(pod), cause, lead.next, needs=needs)


def replicas(evidence: ClusterEvidence) -> Iterator[Diagnosis]:
    """Finds replicas that do not come up, or do not stay up.

    The trial pod meets one replica, and shows nothing where it fails open and no mutation is due.
    """
    named = [pod for pod in evidence.pods if labels_of(pod).get("app.kubernetes.io/name") == "hwadmit" and is_live(pod)]
    home = install.home(evidence) if named else None
    # A tenant's pod with our label must not make an outage look like a start.
    own = [pod for pod in named if home in (None, pod["metadata"]["namespace"])]
    withheld = () if any(map(is_ready, own)) else (A_REPLICA,)
    for pod in own:
        if is_starting(pod, evidence.now):
            if withheld:
                cause, step = "hwadmit is still starting", "wait until a replica is ready"
                yield Diagnosis(_REPLICA, label_of(pod), cause, step, withholds=withheld, is_passing=True)
        elif (fails := is_failing(pod, evidence.now)) or not is_ready(pod):
            lead = lead_of(evidence, pod)
            cause = ("it keeps failing" if fails else "it does not become ready") + lead.aside
            yield Diagnosis(_REPLICA, label_of(pod), cause, lead.next, withholds=withheld, origin=cause)
