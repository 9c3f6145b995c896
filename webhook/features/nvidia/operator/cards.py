"""Recognises the nodes that have an NVIDIA card."""

import re

from webhook.fields import Json, mapping_at
from webhook.hardware.accelerators import sharers
from webhook.hardware.nvidia import names
from webhook.kube import quantity
from webhook.kube.metadata import labels_of

_CARD_LABEL = re.compile(r"nvidia\.com/gpu\.present|feature\.node\.kubernetes\.io/pci-(03\w\w_)?10de\.present")
_GKE_LABEL = "cloud.google.com/gke-accelerator"


def gpus_in(node: Json, field: str) -> dict[str, int]:
    """Lists the GPU resources in a node's `capacity` or `allocatable`. A kubelet keeps former ones, at 0."""
    amounts = mapping_at(node, "status", field)
    return {name: quantity.whole(amounts[name]) or 0 for name in amounts if names.is_gpu(name) or name == sharers.CARDS}


def has_card(node: Json) -> bool:
    labels = labels_of(node)
    is_labelled = any(value == "true" and _CARD_LABEL.fullmatch(key) for key, value in labels.items())
    return is_labelled or labels.get(_GKE_LABEL, "").startswith("nvidia") or any(gpus_in(node, "capacity").values())
