"""Finds MIG changes that began and will not end."""

from collections.abc import Iterator
from datetime import timedelta

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, logs_command
from webhook.fields import Json, text_at
from webhook.hardware.nvidia import operands
from webhook.hardware.nvidia.gpu_labels import MIG_STATE_LABEL
from webhook.hardware.nvidia.names import DOMAIN
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.kube.status import is_older, is_ready, label_written
from webhook.text import listing

# mig-manager waits five minutes for a paused pod to go, and then gives up without a word. Large servers boot slowly.
_PATIENCE = {"pending": timedelta(minutes=6), "rebooting": timedelta(minutes=20)}


@diagnoser(
    {
        "mig-stuck": "A node's MIG change is still `pending` or `rebooting`. mig-manager pauses the device plugin "
        "first, and does not bring it back if it gives up or dies."
    },
    about="Node",
)
def stuck_nodes(evidence: Evidence) -> Iterator[Diagnosis]:
    for node in evidence.nodes:
        labels, name = labels_of(node), name_of(node)
        if (state := labels.get(MIG_STATE_LABEL, "")) not in _PATIENCE:
            continue
        manager = operands.find(evidence, name, operands.MIG_MANAGER)
        since = label_written(node, MIG_STATE_LABEL)
        if state == "pending" and not (manager and is_ready(manager)):
            cause = "its MIG change is `pending`, and no ready mig-manager is there to finish it"
            step = f"see {logs_command(manager)}" if manager else "set `migManager.enabled: true`, or check the taints"
        elif not since or is_older(since, _PATIENCE[state], evidence.now):
            cause = f"its MIG change is still `{state}`" + (f", since {since}" if since else "")
            step = "delete mig-manager's pod there, so that it starts again" if is_ready(node) else "bring the node up"
        else:
            continue
        if labels.get(f"{DOMAIN}gpu.deploy.device-plugin", "").startswith("paused-"):
            cause += "; the device plugin is paused, so the node takes no GPU pod"
        if lingering := [name_of(pod) for pod in evidence.pods_on(name) if _lingers(pod, manager)]:
            step = f"find out why {listing(lingering)} cannot terminate; then {step}"
        yield Diagnosis("mig-stuck", label_of(node), cause, step, takes_down=Devices(DOMAIN, name))


def _lingers(pod: Json, manager: Json | None) -> bool:
    is_operand = pod["metadata"]["namespace"] == text_at(manager, "metadata", "namespace")
    return is_operand and bool(text_at(pod, "metadata", "deletionTimestamp"))
