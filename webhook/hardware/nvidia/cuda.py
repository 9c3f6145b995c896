"""Says which CUDA a node can run, and which an image seems to need.

From NVIDIA's "CUDA Toolkit, Driver, and Architecture Matrix" and the minor version compatibility table of CUDA.
"""

import re

from webhook.hardware.nvidia import cards
from webhook.hardware.nvidia.gpu_labels import gpu_labels_of
from webhook.hardware.nvidia.names import DOMAIN, PRODUCT_LABEL
from webhook.hardware.nvidia.versions import numbers
from webhook.model.nodes import NodeInfo

TURING = (7, 5)
LAST_BEFORE_TURING = 12  # later releases of CUDA cannot build for older cards

# Such as `cuda:13.0.1`, `-cuda12.8`, `cuda12` and `cu130`. A tag is only a hint; the image's config would tell.
_IN_IMAGE = re.compile(r"(?<![a-z])(?:cuda[-:_]?(?P<dotted>1\d)(?!\d)|cu(?P<joined>1\d)\d(?!\d))")
_FIRST_BRANCH = {13: 580, 12: 525, 11: 450}
_NAMING_A_CARD = (
    *(PRODUCT_LABEL, f"{DOMAIN}gpu.family", "cloud.google.com/gke-accelerator"),
    *("karpenter.k8s.aws/instance-gpu-name", "karpenter.azure.com/sku-gpu-name", "k8s.amazonaws.com/accelerator"),
)
# Only the generations that a requirement names. A label of the compute capability needs a driver that works.
_CAPABILITY_BY_NAME = {
    (3, 5): r"kepler|k[248]0\w?",
    (5, 0): r"maxwell|m(?:4|6|10|40|60)|gtx-9\d0",
    (6, 0): r"pascal|g?p(?:4|6|40|100|[1-6]000)|gtx-10\d0|titan-xp",
    (7, 0): r"volta|g?v100s?|titan-v",
    (10, 0): r"blackwell|g?b[123]00|gb10|rtx-pro-\d000|rtx-50\d0",
}
_CAPABILITY_ON_AWS = {"p2": (3, 5), "g3": (5, 0), "g3s": (5, 0), "p3": (7, 0), "p3dn": (7, 0), "p6-b200": (10, 0)}
_SAYING_THE_DRIVER = ("driver-version.full", "driver-version.major", "driver.major")
_SAYING_THE_LEVEL = ("runtime-version.major", "runtime.major", "runtime-version.full")
# Nodes that differ in one of these are never grouped.
LABELS = [*_NAMING_A_CARD, *(f"{DOMAIN}cuda.{name}" for name in (*_SAYING_THE_DRIVER, *_SAYING_THE_LEVEL))]


def named_by(image: str) -> int | None:
    """Finds the major release of CUDA in an image's last name or its tag."""
    found = _IN_IMAGE.search(image.lower().rpartition("/")[2].partition("@")[0])
    return int(found["dotted"] or found["joined"]) if found else None


def capability_of(node: NodeInfo) -> tuple[int, int] | None:
    """Gives the compute capability of a node's cards, or the lowest of their generation."""
    names = " ".join(filter(None, map(node.label, _NAMING_A_CARD))).lower()
    named = (capability for capability, name in _CAPABILITY_BY_NAME.items() if re.search(rf"\b(?:{name})\b", names))
    on_aws = _CAPABILITY_ON_AWS.get(cards.aws_family_of(node))
    return gpu_labels_of(node).compute_capability or next(named, on_aws)


def card_name_of(node: NodeInfo) -> str:
    return next(filter(None, map(node.label, (*_NAMING_A_CARD, cards.INSTANCE_TYPE))), "")


def driver_of(node: NodeInfo) -> str:
    return _first_label(node, _SAYING_THE_DRIVER)


def level_of(node: NodeInfo) -> int | None:
    """Gives the newest major release of CUDA that a node's driver runs."""
    if said := numbers(_first_label(node, _SAYING_THE_LEVEL)):
        return said[0]
    branch = numbers(driver_of(node))
    level = next((level for level, first in _FIRST_BRANCH.items() if branch >= (first,)), None)
    return None if level == max(_FIRST_BRANCH) else level  # we do not know where the newest one ends


def _first_label(node: NodeInfo, names: tuple[str, ...]) -> str:
    return next(filter(None, (node.label(f"{DOMAIN}cuda.{name}") for name in names)), "")
