"""Checks the CPU lists of kubelet settings and profiles."""

from collections.abc import Iterable, Iterator

from webhook.api.findings import Cause, Finding, warning
from webhook.fields import FieldPath
from webhook.kube import cpulist
from webhook.model.nodes import NodeInfo
from webhook.text import plural, quote

ABSENT = warning(
    id="reserved-cpus-absent",
    summary="CPUs are reserved that a node does not have",
    why="The kubelet exits unless every reserved CPU is online. CPUs are counted from 0.",
    fix="reserve CPUs that the node has",
)
HELP = 'write ids and rising ranges in quotes, with no spaces, such as "0-1,32-33"'


def fault_of(value: object) -> str | None:
    """Says why Kubernetes cannot read this as a CPU list."""
    if not isinstance(value, str):
        return f"it must be a string, not {quote(value)}"
    parsed = cpulist.parse(value)
    if parsed.too_large:
        return f"no machine has the CPUs {quote(parsed.too_large)}"
    item = next(iter(parsed.dropped), parsed.invalid)
    return None if item is None else f"{quote(item)} is no CPU or range of CPUs"


def absent(path: FieldPath, reserved: str, nodes: Iterable[NodeInfo], offline: int = 0) -> Iterator[Finding]:
    """Reports CPU ids that the nodes lack. `offline` CPUs have ids, but are no part of a node's capacity."""
    mask = cpulist.parse(reserved).mask
    for node in nodes:
        if node.cpus and mask.bit_length() > node.cpus + offline:
            message = f"the CPUs {quote(reserved)} are reserved, but node {quote(node.name)} has only "
            yield ABSENT.at(path, f"{message}{plural(node.cpus, 'CPU')}", cause=Cause.DISAGREEMENT)
            return
