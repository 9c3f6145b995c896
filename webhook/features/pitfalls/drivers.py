"""Finds NVIDIADrivers that claim the same nodes. Read in the GPU Operator's validator."""

from collections.abc import Iterator

from webhook.api import nodes
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.cross_object import CrossObjectFinding, ObjectField
from webhook.api.findings import warning
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER, Driver
from webhook.text import quote

OVERLAP = warning(
    id="policy-driver-overlap",
    summary="Two NVIDIADrivers select the same nodes",
    why="The operator then reconciles neither. One without a `nodeSelector` takes every GPU node, unless it is the "
    "`default`, of which there may be one.",
    fix="give them selectors that exclude each other",
)


@check(on=NVIDIA_DRIVER, rules=[OVERLAP])
def check_overlap(driver: Driver, context: Context) -> Iterator[CrossObjectFinding]:
    has_come = False  # among files, the later of the two is told
    for other in context.table(NVIDIA_DRIVER).values():
        has_come |= other.name == driver.name
        is_told_there = has_come and not context.table(NVIDIA_DRIVER).watched
        if other.name != driver.name and not is_told_there and (message := overlap(driver, other, context)):
            place = ObjectField(
                NVIDIA_DRIVER, "", driver.name, ("spec", "default" if driver.is_default else "nodeSelector")
            )
            yield CrossObjectFinding(rule=OVERLAP, places=[place], message=message)
            return


def overlap(driver: Driver, other: Driver, context: Context) -> str | None:
    both = f"the NVIDIADrivers {quote(other.name)} and {quote(driver.name)}"
    if driver.is_default or other.is_default:
        return f"{both} are both the default" if driver.is_default and other.is_default else None
    if driver.selector <= other.selector or other.selector <= driver.selector:
        return f"{both} select the same nodes"
    labels = driver.selector | other.selector
    wanted = dict(label.split("=", 1) for label in labels)
    node = next((node for node in nodes.with_labels(wanted, context) if labels.issubset(node.labels)), None)
    return f"{both} both select the node {quote(node.name)}" if node else None
