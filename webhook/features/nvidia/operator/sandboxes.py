"""Finds pods whose sandbox cannot be created."""

import re
from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, last_line
from webhook.features.nvidia.operator.cards import has_card
from webhook.fields import Json, dig, mappings_at, text_at
from webhook.hardware.nvidia import names, operands
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.kube.metadata import label_of, name_of

_FIXED_TOOLKIT = (1, 7, 2)


def sandbox_failures(evidence: Evidence) -> Iterator[tuple[Json, Json]]:
    """Returns the latest such event of each pod that is still held up."""
    events = evidence.all("/api/v1/events", {"fieldSelector": "reason=FailedCreatePodSandBox"})
    events = sorted(events, key=lambda event: text_at(event, "lastTimestamp"))
    latest = {text_at(event, "involvedObject", "uid"): event for event in events if event.get("message")}
    for pod in evidence.pods:
        has_sandbox = any(
            (condition.get("type"), condition.get("status")) == ("PodReadyToStartContainers", "True")
            for condition in mappings_at(pod, "status", "conditions")
        )
        if pod["metadata"]["uid"] in latest and text_at(pod, "status", "phase") == "Pending" and not has_sandbox:
            yield pod, latest[pod["metadata"]["uid"]]


@diagnoser(
    {
        "sandbox-old-toolkit": "A pod's sandbox cannot be created under a container toolkit older than 1.7.2.",
        "sandbox-failing": "A pod's sandbox cannot be created on a GPU node, or with an NVIDIA runtime class.",
    },
    about="Pod",
)
def failing(evidence: Evidence) -> Iterator[Diagnosis]:
    gpu_nodes = {name_of(node) for node in evidence.nodes if has_card(node)}
    for pod, event in sandbox_failures(evidence):
        node = text_at(pod, "spec", "nodeName")
        if node not in gpu_nodes and "nvidia" not in text_at(pod, "spec", "runtimeClassName"):
            continue
        cause = f"its sandbox cannot be created on `{node}`: {last_line(event['message'])}"
        version = _toolkit_version(evidence, node)
        if version and version < _FIXED_TOOLKIT:
            cause += (
                f"; the container toolkit is {'.'.join(map(str, version))}, and those before 1.7.2 are a known cause"
            )
            yield Diagnosis("sandbox-old-toolkit", label_of(pod), cause, "upgrade the container toolkit")
        else:
            step = "see the container runtime's log on the node"
            yield Diagnosis("sandbox-failing", label_of(pod), cause, step, needs=Devices(names.DOMAIN, node))


def _toolkit_version(evidence: Evidence, node: str) -> tuple[int, ...] | None:
    if toolkit := operands.find(evidence, node, operands.TOOLKIT):
        tag = toolkit["spec"]["containers"][0]["image"].partition("@")[0].rpartition(":")[2]
    else:
        managed = (
            policy
            for policy in evidence.all(CLUSTER_POLICY.path())
            if dig(policy, "spec", "toolkit", "enabled") is not False
        )
        tag = next((text_at(policy, "spec", "toolkit", "version") for policy in managed), "")
    match = re.match(r"v?(\d+)\.(\d+)\.(\d+)", tag)
    return tuple(map(int, match.groups())) if match else None
