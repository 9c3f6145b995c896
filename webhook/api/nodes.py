"""Gives the known nodes in groups, as they are now and as their configs will make them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from webhook.api.builtin import CONFIG_MAP, GIVEN_AUTOSCALERS, NODE, NODE_POOL
from webhook.api.context import Context
from webhook.api.node_models import NodeModel
from webhook.api.watches import Gathering, Scope, Watch
from webhook.model import autoscalers, selectors
from webhook.model.autoscalers import KARPENTER, NODE_POOL_LABEL, STATUS_NAME, STATUS_NAMESPACE
from webhook.model.groups import NodeGroups
from webhook.model.nodes import NodeInfo

# Its text changes every few seconds, and only its presence counts.
AUTOSCALER_STATUS = Watch(
    CONFIG_MAP,
    only=lambda _context: [Scope("autoscaler", STATUS_NAMESPACE, STATUS_NAME)],
    trim=lambda config_map: replace(config_map, data={}),
)
AUTOSCALER_SIGNS = Gathering(GIVEN_AUTOSCALERS, lambda raw: autoscalers.is_sign(raw) or None, autoscalers.may_have_sign)


def node_groups(context: Context) -> NodeGroups:
    def empty() -> NodeGroups:
        read = (label for model in context.registry.all_of(NodeModel) for label in model.labels)
        return NodeGroups(frozenset([NODE_POOL_LABEL, *read]))

    return context.table(NODE).indexed(empty)


def with_labels(labels: Mapping[str, object], context: Context) -> Iterator[NodeInfo]:
    """Yields one node of each group that has all these labels."""
    wanted = selectors.of_labels(dict(labels))
    return (group.node for group in node_groups(context).split(wanted, {}) if has_labels(group.node, labels))


def has_labels(node: NodeInfo, labels: Mapping[str, object]) -> bool:
    return all(node.label(key) == str(value) for key, value in labels.items())


def as_configured(node: NodeInfo, context: Context) -> NodeInfo:
    return context.derived(_configured).get(node.name) or _forecast(node, context)


def _configured(context: Context) -> dict[str, NodeInfo]:
    return {group.node.name: _forecast(group.node, context) for group in node_groups(context)}


def _forecast(node: NodeInfo, context: Context) -> NodeInfo:
    for model in context.registry.all_of(NodeModel):
        node = model.forecast(node, context)
    return node


def most_offered(context: Context) -> dict[str, int]:
    """Finds each extended resource that a node offers now, and the most that one has."""
    return _most(group.node for group in node_groups(context))


def most_to_come(context: Context) -> dict[str, int]:
    """Does as `most_offered`, for when the configs have taken effect."""
    return _most(context.derived(_configured).values())


def _most(nodes: Iterable[NodeInfo]) -> dict[str, int]:
    # Sorted, so that the largest amount of each name comes last.
    return dict(sorted(offer for node in nodes for offer in node.offers or () if offer[1]))


def any_node_may_come(context: Context) -> bool:
    """Says whether there is a sign of an autoscaler, other than the NodePools that we can read."""
    if context.table(GIVEN_AUTOSCALERS) or context.table(CONFIG_MAP).get(STATUS_NAME, STATUS_NAMESPACE):
        return True
    pools = context.table(NODE_POOL)
    return any(
        node.is_autoscaled or (node.labels_under(KARPENTER) and not pools.get(node.label(NODE_POOL_LABEL) or ""))
        for node, _ in node_groups(context)
    )


def is_autoscaled(context: Context) -> bool:
    return bool(context.table(NODE_POOL)) or context.derived(any_node_may_come)
