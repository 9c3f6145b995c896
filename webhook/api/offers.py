"""Says what the known nodes offer."""

from collections.abc import Mapping

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.api.findings import warning

NOT_OFFERED = warning(
    id="resource-not-offered",
    summary="No known node offers what a pod requests",
    why="The pod stays Pending until such a node appears, which an autoscaler may yet see to.",
    fix="request a resource that the nodes have, or add such a node",
)


def most_offered(context: Context) -> dict[str, int] | None:
    """Each extended resource, and the most that one node has. None if no node tells."""
    distinct = {node.offers for node in context.table(NODE).values() if node.offers is not None}
    # Sorted, so that the largest amount of each name comes last.
    return dict(sorted(offer for offers in distinct for offer in offers if offer[1])) if distinct else None


def supply_of(name: str, context: Context) -> Mapping[str, int] | None:
    """What to judge a request for this resource by: what the nodes will offer, or else what they do."""
    coming = (context.derived(each.most) for each in context.registry.supplies if name in each.resources)
    return next((each for each in coming if each is not None), context.derived(most_offered))
