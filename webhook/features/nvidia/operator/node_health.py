"""Finds GPU nodes that are down, whatever they still list."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, last_line
from webhook.fields import Json, mappings_at, text_at
from webhook.hardware.nvidia.cards import gpus_in, has_card
from webhook.hardware.nvidia.gpu_labels import MIG_STATE_LABEL
from webhook.hardware.nvidia.names import DOMAIN
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.kube.status import condition_of, is_down, is_older, is_recent

_ID = "gpu-node-not-ready"
_JOINING = timedelta(minutes=10)
_LEAVING = timedelta(minutes=30)  # a cloud takes many minutes to end a machine with GPUs
_REMOVAL_TAINTS = ("ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption")


def is_leaving(node: Json) -> bool:
    taints = mappings_at(node, "spec", "taints")
    return "deletionTimestamp" in node["metadata"] or any(taint.get("key") in _REMOVAL_TAINTS for taint in taints)


@diagnoser(
    {
        _ID: "A node with an NVIDIA card is not Ready, or its kubelet is silent, even if it still lists GPUs. One that "
        "is joining gets ten minutes, and one that is being removed thirty."
    },
    about="Node",
)
def down_nodes(evidence: Evidence) -> Iterator[Diagnosis]:
    for node in filter(has_card, filter(is_down, evidence.nodes)):
        if labels_of(node).get(MIG_STATE_LABEL) == "rebooting":  # `mig-stuck` times that
            continue
        excuse, name = _excuse(node, evidence.now), name_of(node)
        cause, step = excuse or _cause(node), f"see `kubectl describe node {name}`, and the machine and its kubelet"
        down, origin = Devices(DOMAIN, name), excuse or _ID
        yield Diagnosis(_ID, label_of(node), cause, step, takes_down=down, origin=origin, is_passing=bool(excuse))


def _excuse(node: Json, now: datetime) -> str:
    ready = condition_of(node, "Ready")
    since = text_at(ready, "lastTransitionTime")
    if is_leaving(node):
        return "" if is_older(since, _LEAVING, now) else "it is being removed"
    is_new = all(is_recent(stamp, _JOINING, now) for stamp in (since, text_at(node, "metadata", "creationTimestamp")))
    # A node that lists GPUs has been up, and one that is silent is not on its way.
    is_joining = is_new and ready["status"] == "False" and not gpus_in(node, "capacity")
    return "it has only just joined, and is still starting" if is_joining else ""


def _cause(node: Json) -> str:
    ready = condition_of(node, "Ready")
    since, words = text_at(ready, "lastTransitionTime"), last_line(text_at(ready, "message").strip())
    cause = "the node is not Ready" + f" since {since}" * bool(since) + f" ({words})" * bool(words)
    return cause + ("; it still lists GPUs, but takes no pod" if any(gpus_in(node, "allocatable").values()) else "")
