"""Reads the GPUs of the known nodes, as GPU feature discovery labels them."""

import sys
from collections import defaultdict
from typing import NamedTuple

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.api.nodes import node_groups
from webhook.hardware.nvidia.names import DOMAIN
from webhook.kube import quantity
from webhook.kube.memo import shared
from webhook.model.nodes import NodeInfo

MIG_LABEL = f"{DOMAIN}mig.config"
MIG_STATE_LABEL = f"{MIG_LABEL}.state"
SHARING_LABEL = f"{DOMAIN}device-plugin.config"
_READ = (
    *("mig.config", "mig.capable", "mig.strategy", "device-plugin.config", "gpu.product", "gpu.count"),
    *("gpu.sharing-strategy", "gpu.compute.major", "gpu.compute.minor", "gpu.deploy.device-plugin"),
    *("gpu.deploy.operands", "gpu.workload.config"),
)
KEYS = [DOMAIN + name for name in _READ]  # nodes that differ in one of these are never grouped


class GpuLabels(NamedTuple):
    """Holds what a node's labels say of its GPUs. Alike nodes share one, and are judged once."""

    mig_config: str
    sharing_config: str
    product: str
    gpu_count: int | None
    mig_capable: bool | None
    mig_strategy: str
    sharing_strategy: str
    compute_capability: tuple[int, int] | None
    declines_plugin: bool  # a label keeps the operator's device plugin off it
    workload: str  # containers, or a sort of virtual machine

    @classmethod
    def of(cls, node: NodeInfo) -> "GpuLabels":
        labels = node.labels_under(DOMAIN)
        label = {name: sys.intern(labels.get(DOMAIN + name, "")) for name in _READ}.__getitem__

        major, minor = quantity.whole(label("gpu.compute.major")), quantity.whole(label("gpu.compute.minor"))
        plugin = label("gpu.deploy.device-plugin")  # the operator itself pauses it for a MIG change or an upgrade
        hardware = cls(
            label("mig.config"),
            label("device-plugin.config"),
            label("gpu.product"),
            quantity.whole(label("gpu.count")),
            {"true": True, "false": False}.get(label("mig.capable")),
            label("mig.strategy"),
            label("gpu.sharing-strategy"),
            None if major is None or minor is None else (major, minor),
            label("gpu.deploy.operands") == "false" or not (plugin in ("", "true") or plugin.startswith("paused-")),
            label("gpu.workload.config"),
        )
        return shared(hardware)


UNLABELLED = GpuLabels.of(NodeInfo.of({}))


def label_changes(label: str) -> str:
    """Builds the CEL that tells whether a write changes a label."""
    value = f"metadata.?labels[?'{label}'].orValue('')"
    return f"object.{value} !=\n(oldObject == null ? '' : oldObject.{value})"


def gpu_labels_of(node: NodeInfo) -> GpuLabels:
    return node.derived(GpuLabels.of)


def sorts(context: Context) -> set[GpuLabels]:
    return {gpu_labels_of(node) for node, _ in node_groups(context)}


def fleet(context: Context) -> dict[GpuLabels, list[str]]:
    """Names the nodes of each sort, in the order that they came. It walks them all, so no pod's check may ask."""
    return context.derived(_fleet)


def _fleet(context: Context) -> dict[GpuLabels, list[str]]:
    groups = defaultdict(list)
    for node in context.table(NODE).values():
        groups[gpu_labels_of(node)].append(node.name)
    return dict(groups)
