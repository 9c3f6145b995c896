"""Recognises the nodes that have an NVIDIA card."""

import re

from webhook.api.context import Context
from webhook.api.nodes import node_groups
from webhook.fields import Json, mapping_at
from webhook.hardware.accelerators import sharers
from webhook.hardware.nvidia import names
from webhook.hardware.nvidia.gpu_labels import gpu_labels_of
from webhook.kube import quantity
from webhook.kube.metadata import labels_of
from webhook.model.nodes import NodeInfo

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


def gpu_runtimes(context: Context) -> set[str]:
    """Returns the container runtimes of the GPU nodes, or while there are none, of the nodes that they would join."""
    known = [node for node, _ in node_groups(context) if node.runtime]
    return {node.runtime for node in [node for node in known if node.derived(_has_gpu)] or known}


def _has_gpu(node: NodeInfo) -> bool:
    offered = any(name.startswith(names.DOMAIN) for name, _ in node.offers or ())
    return offered or bool(gpu_labels_of(node).product) or f"{names.DOMAIN}gpu.present=true" in node.labels
