"""Checks CPU-Pooler and the static policy on the same nodes."""

from collections.abc import Iterator

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, warning
from webhook.api.nodes import with_labels
from webhook.fields import FieldPath, Json
from webhook.hardware.cpu import machines
from webhook.hardware.cpu.policies import STATIC
from webhook.hardware.cpu.pooler import pools, sources
from webhook.hardware.cpu.pooler.names import POOL_PREFIXES
from webhook.model.nodes import NodeInfo
from webhook.text import quote

RULE = warning(
    id="pool-beside-static-policy",
    summary="CPU-Pooler and the kubelet's static policy manage the same nodes",
    why="Both write containers' cpusets, and neither knows which CPUs the other has given out. CPU-Pooler's "
    "maintainers call the two mutually exclusive.",
    fix="set `cpuManagerPolicy: none` on CPU-Pooler's nodes, or keep its pools off these",
)

_SAME_NODES = "the same nodes"


def offers_pools(node: NodeInfo) -> bool:
    return any(amount and name.startswith(POOL_PREFIXES) for name, amount in node.offers or ())


def check(path: FieldPath, selector: Json, context: Context) -> Iterator[Finding]:
    """Checks a static policy on the nodes of `selector`, which is empty if they are not known."""
    files = [
        config.model for config_map in context.derived(sources.in_use) for config in pools.files(config_map).values()
    ]
    if selector:
        pool_labels = {label for file in files if file for label in file.selector}  # any one of them selects a node
        where = _where_both_are(selector, pool_labels, context)
    else:
        where = _SAME_NODES if files and _is_for_all_nodes(context) else ""
    if where:
        yield RULE.at(path, f"the static CPU policy and CPU-Pooler's pools are on {where}", cause=Cause.DISAGREEMENT)


def _where_both_are(selector: Json, pool_labels: set[str], context: Context) -> str:
    for node in with_labels(selector, context):
        if offers_pools(node) or not pool_labels.isdisjoint(node.labels):
            return f"node {quote(node.name)}"
    is_shared = any(f"{key}={value}" in pool_labels for key, value in selector.items())
    return _SAME_NODES if is_shared else ""


def _is_for_all_nodes(context: Context) -> bool:
    has_others = any(file.get("cpuManagerPolicy") != STATIC for file in machines.kubelet_files(context))
    return not has_others and not context.table(NODE).watched
