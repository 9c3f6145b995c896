"""Finds pods whose sandbox cannot be created."""

import re
from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, last_line
from webhook.fields import Json, dig, text_at
from webhook.hardware.nvidia import names, operands
from webhook.hardware.nvidia.cards import has_card
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import condition_of

_FIXED_TOOLKIT = (1, 7, 2)


def refusal_of(evidence: Evidence, pod: Json) -> str:
    """Gives the runtime's latest reason for making no sandbox, if the pod is still held up."""
    is_placed = text_at(pod, "status", "phase") == "Pending" and text_at(pod, "spec", "nodeName")
    if not is_placed or condition_of(pod, "PodReadyToStartContainers").get("status") == "True":
        return ""
    refusals = (event for event in reversed(evidence.events_of(pod)) if event.get("reason") == "FailedCreatePodSandBox")
    return text_at(next(refusals, None), "message")


@diagnoser(
    {
        "sandbox-old-toolkit": "A pod's sandbox cannot be created under a container toolkit older than 1.7.2.",
        "sandbox-failing": "A pod's sandbox cannot be created on a GPU node, or with a GPU or an NVIDIA runtime class.",
    },
    about="Pod",
)
def failing(evidence: Evidence) -> Iterator[Diagnosis]:
    refused = [(pod, refusal) for pod in evidence.pods if (refusal := refusal_of(evidence, pod))]
    nodes = evidence.known("/api/v1/nodes") if refused else None
    gpu_nodes = {name_of(node) for node in nodes or () if has_card(node)}
    for pod, refusal in refused:
        node = text_at(pod, "spec", "nodeName")
        if not (
            node in gpu_nodes or "nvidia" in text_at(pod, "spec", "runtimeClassName") or operands.asks_for_gpus(pod)
        ):
            continue
        cause = f"its sandbox cannot be created on `{node}`: {last_line(refusal)}"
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
    if operands.are_visible(evidence) and (toolkit := operands.find(evidence, node, operands.TOOLKIT)):
        tag = toolkit["spec"]["containers"][0]["image"].partition("@")[0].rpartition(":")[2]
    else:
        managed = (
            policy
            for policy in evidence.known(CLUSTER_POLICY.path()) or ()
            if dig(policy, "spec", "toolkit", "enabled") is not False
        )
        tag = next((text_at(policy, "spec", "toolkit", "version") for policy in managed), "")
    match = re.match(r"v?(\d+)\.(\d+)\.(\d+)", tag)
    return tuple(map(int, match.groups())) if match else None
