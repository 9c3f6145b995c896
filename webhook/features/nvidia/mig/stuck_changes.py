"""Finds MIG changes that began and will not end."""

from collections.abc import Iterator
from datetime import timedelta

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.leads import Lead, is_starting, lead_of
from webhook.fields import Json, text_at
from webhook.hardware.nvidia import operands
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, MIG_STATE_LABEL
from webhook.hardware.nvidia.names import DOMAIN, MIG_PREFIX
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.kube.status import is_down, is_older, is_ready, label_written
from webhook.text import listing

# mig-manager waits five minutes for a paused pod to go, and then gives up without a word. Large servers boot slowly.
_PATIENCE = {"pending": timedelta(minutes=6), "rebooting": timedelta(minutes=20)}


@diagnoser(
    {
        "mig-stuck": "A node's MIG change has been `pending` for six minutes or with no ready mig-manager, or "
        "`rebooting` for twenty. mig-manager pauses the device plugin "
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
        lingering = [pod for pod in evidence.pods_on(name) if _lingers(pod, manager)]
        # kubectl leaves `managedFields` out of a dump, but a paused pod was deleted as the change began.
        deletions = (pod["metadata"]["deletionTimestamp"] for pod in lingering)
        since = label_written(node, MIG_STATE_LABEL) or min(deletions, default="")
        has_manager = manager and (is_ready(manager) or is_starting(manager, evidence.now))
        lead, is_passing = Lead("", "set `migManager.enabled: true`, or check the taints"), False
        if state == "pending" and not has_manager:
            lead = lead_of(evidence, manager) if manager else lead
            cause = f"its MIG change is `pending`, and no ready mig-manager is there to finish it{lead.aside}"
            step = lead.next
        elif is_older(since, _PATIENCE[state], evidence.now):
            cause = f"its MIG change is still `{state}`, since {since}"
            step = "bring the node up" if is_down(node) else "delete mig-manager's pod there, so that it starts again"
        else:
            cause = f"its MIG change is `{state}`" + ("" if since else ", and nothing says since when")
            step, is_passing = "wait for mig-manager", True
        if labels.get(f"{DOMAIN}gpu.deploy.device-plugin", "").startswith("paused-"):
            cause += "; the device plugin is paused, so the node takes no GPU pod"
        if lingering:
            step = f"find out why {listing(list(map(name_of, lingering)))} cannot terminate; then {step}"
        yield Diagnosis(
            "mig-stuck",
            label_of(node),
            cause,
            step,
            takes_down=Devices(DOMAIN, name),
            withholds=(f"{MIG_PREFIX}*",),
            lacks=lead.lacks,
            origin=f"{state} {labels.get(MIG_LABEL)}",
            is_passing=is_passing,
        )


def _lingers(pod: Json, manager: Json | None) -> bool:
    is_operand = pod["metadata"]["namespace"] == text_at(manager, "metadata", "namespace")
    return is_operand and bool(text_at(pod, "metadata", "deletionTimestamp"))
