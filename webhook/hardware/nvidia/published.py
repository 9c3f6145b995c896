"""Tells the cards and the driver of a node by what the DRA driver publishes, where no feature discovery labels it."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from webhook.api.context import Context
from webhook.hardware.dra import devices
from webhook.hardware.dra.cel import values
from webhook.hardware.dra.cel.values import ATTRIBUTES
from webhook.hardware.dra.devices import RESOURCE_SLICE, Device
from webhook.hardware.dra.nvidia import DRIVER
from webhook.hardware.nvidia.names import DOMAIN, PRODUCT_LABEL
from webhook.model.groups import NodeGroup, NodeGroups
from webhook.model.nodes import NodeInfo

_Labels = tuple[tuple[str, str], ...]


def split(group: NodeGroup, groups: NodeGroups, context: Context) -> Iterator[NodeGroup]:
    """Parts a group by its members' GPUs, and gives each part the labels that discovery would."""
    if group.node.label(PRODUCT_LABEL) or not context.table(RESOURCE_SLICE):
        yield group
        return
    index, parts = devices.by_node(context), defaultdict[_Labels, list[NodeInfo]](list)
    for node in groups.members(group):
        parts[next(filter(None, map(_labels_of, index.within_reach(node.name))), ())].append(node)
    for labels, members in sorted(parts.items()):
        first = min(members, key=lambda node: node.name)
        yield NodeGroup(first.with_labels(dict(labels)), [node.name for node in members])


def sorts_of_gpu(context: Context) -> list[NodeInfo]:
    """Gives a nameless node for each sort of GPU that is published."""
    described = set(filter(None, map(_labels_of, context.derived(devices.inventory).devices)))
    return [NodeInfo("").with_labels(dict(labels)) for labels in sorted(described)]


@lru_cache(maxsize=4096)
def _labels_of(device: Device) -> _Labels:
    published = dict(device.published)

    def text(name: str) -> str:
        value = published.get(devices.field_of(ATTRIBUTES, name, DRIVER))
        return values.text_of_version(value) if isinstance(value, bytes) else str(value or "")

    major, _, rest = text("cudaComputeCapability").partition(".")
    labels = {
        "gpu.product": text("productName").replace(" ", "-"),
        "gpu.compute.major": major,
        "gpu.compute.minor": rest.partition(".")[0],
        "cuda.driver-version.full": text("driverVersion"),
        "cuda.runtime-version.full": text("cudaDriverVersion"),
    }
    return tuple((DOMAIN + name, value) for name, value in labels.items() if value)
