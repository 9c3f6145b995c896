"""Recognises the nodes that have an NVIDIA card."""

import re
from collections.abc import Iterable

from webhook.api.context import Context
from webhook.api.nodes import node_groups
from webhook.fields import Json, mapping_at
from webhook.hardware.accelerators import sharers
from webhook.hardware.nvidia import names
from webhook.kube import quantity
from webhook.kube.metadata import labels_of
from webhook.model.nodes import NodeInfo

_CARD_LABEL = re.compile(
    r"nvidia\.com/gpu\.(?:present=true|product=.+)|feature\.node\.kubernetes\.io/pci-(?:03\w\w_)?10de\.present=true"
    r"|(?:cloud\.google\.com/gke-accelerator|(?:kubernetes\.azure|k8s\.amazonaws)\.com/accelerator)=nvidia.*"
    r"|karpenter\.(?:k8s\.aws/instance|azure\.com/sku)-gpu-manufacturer=nvidia"
)
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_WITH_CARDS_ON_AWS = re.compile(r"((?!g4ad)(?:p|gr?)[2-9][-a-z0-9]*)\.(?:\d*xlarge|metal)")
_HINT = re.compile(r"(?i)(?<![a-z])(?:gpus?|nvidia)(?![a-z])")
_DENIAL = re.compile(r"(?i)(?<![a-z])(?:false|no|non|none|off)(?![a-z])")
_OTHER_VENDOR = re.compile(r"(?i)(?<![a-z])(?:amd|intel|habana)(?![a-z0-9])")


def gpus_in(node: Json, field: str) -> dict[str, int]:
    """Lists the GPU resources in a node's `capacity` or `allocatable`. A kubelet keeps former ones, at 0."""
    amounts = mapping_at(node, "status", field)
    return {name: quantity.whole(amounts[name]) or 0 for name in amounts if _is_gpu(name)}


def has_card(node: Json) -> bool:
    labels = (f"{key}={value}" for key, value in labels_of(node).items())
    return _show_one(labels) or any(gpus_in(node, "capacity").values())


def shows_card(node: NodeInfo) -> bool:
    """Does as `has_card`, for the model's nodes. One that has offered GPUs before counts too."""
    return _show_one(node.labels) or any(name.startswith(names.DOMAIN) for name, _ in node.offers or ())


def may_have_card(node: NodeInfo) -> bool:
    """Also goes by the words of the admin's own labels and taints, since no program may have reached the node yet."""
    choices = (f"{key}={value}" for key, values in node.choices for value in values)
    own = (label for label in node.labels if not label.startswith("kubernetes.io/"))
    texts = (*own, *choices, *(f"{taint.key}={taint.value}" for taint in node.taints or ()))
    offered = (name for name, _ in node.offers or ())
    hints = [text for text in (*texts, *offered) if _HINT.search(text) and not _DENIAL.search(text)]
    is_hinted = bool(hints) and not any(map(_OTHER_VENDOR.search, hints))
    return shows_card(node) or bool(aws_family_of(node)) or is_hinted


def aws_family_of(node: NodeInfo) -> str:
    """Names the family of an EC2 instance that has NVIDIA's cards."""
    found = _WITH_CARDS_ON_AWS.fullmatch(node.label(INSTANCE_TYPE) or "")
    return found[1] if found else ""


def offers_gpus(node: NodeInfo) -> bool | None:
    return None if node.offers is None else any(amount and _is_gpu(name) for name, amount in node.offers)


def gpu_runtimes(context: Context) -> set[str]:
    """Returns the container runtimes of the GPU nodes, or while there are none, of the nodes that they would join."""
    known = [node for node, _ in node_groups(context) if node.platform.runtime]
    return {node.platform.runtime for node in [node for node in known if node.derived(shows_card)] or known}


def _is_gpu(resource: str) -> bool:
    return names.is_gpu(resource) or resource == sharers.CARDS


def _show_one(labels: Iterable[str]) -> bool:
    return any(map(_CARD_LABEL.fullmatch, labels))
