"""Checks what GKE's webhook demands of a TPU pod. Taken from its error messages and manual; GKE was not run."""

import math
import re
from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.nodes import node_groups
from webhook.fields import mapping_at
from webhook.hardware.accelerators.vendors import TPU
from webhook.kube.pods import Pod
from webhook.model import selectors
from webhook.text import quote

SELECTORS = warning(
    id="tpu-selectors",
    summary="A TPU pod selects no accelerator and topology, or an amount that does not suit them",
    why="GKE refuses it. A pod takes all the chips of its node. Nothing is said where a Kueue queue or a compute "
    "class may add the selectors.",
    fix="select both labels, and request the chips of one node",
)

_ACCELERATOR, _TOPOLOGY = "cloud.google.com/gke-tpu-accelerator", "cloud.google.com/gke-tpu-topology"
_COMPUTE_CLASS, _QUEUE = "cloud.google.com/compute-class", "kueue.x-k8s.io/queue-name"
_SHAPE = re.compile(r"[1-9]\d{0,2}(?:x[1-9]\d{0,2}){1,2}")
_CHIPS_OF_A_HOST = 4
_HAS_LARGER_HOSTS = "2x4"  # as one host of eight chips, or two of four


@check(on=POD, rules=[SELECTORS])
def check_selectors(pod: Pod, context: Context) -> Iterator[Finding]:
    asking = [path for path, container in pod.all_containers() if TPU in container.amounts(TPU)]
    if not asking or context.derived(is_outside_gke):
        return
    place, selected = (*asking[0], "resources", "limits", TPU), selectors.labels_named(pod.raw["spec"])
    missing = " or ".join(f"`{label}`" for label in (_ACCELERATOR, _TOPOLOGY) if label not in selected)
    is_queued = _QUEUE in pod.labels or _QUEUE in mapping_at(pod.holder, "metadata", "labels")
    if missing and not is_queued and _COMPUTE_CLASS not in selected:
        yield SELECTORS.at(place, f"the TPU pod does not select {missing}, so GKE refuses it", "add to `nodeSelector`")
    topology = pod.spec.node_selector.get(_TOPOLOGY, "")
    if _SHAPE.fullmatch(topology):
        chips = math.prod(map(int, topology.split("x")))
        suiting = [min(chips, _CHIPS_OF_A_HOST), *([chips] if topology == _HAS_LARGER_HOSTS else [])]
        amount = pod.totals(lambda container: container.amounts(TPU))[TPU]
        if amount not in suiting:
            message = f"the pod asks for {amount} of `{TPU}`, but must take a whole node of topology {quote(topology)}"
            yield SELECTORS.at(place, message, f"request {' or '.join(map(str, suiting))}")


def is_outside_gke(context: Context) -> bool:
    """Says whether a node offers TPUs without GKE's labels."""
    offering = (group.node for group in node_groups(context) if group.node.allocatable(TPU))
    return not all(node.labels_under("cloud.google.com/") for node in offering)
