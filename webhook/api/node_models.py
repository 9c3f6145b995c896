"""What hardware adds to the model of a node."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import Reason
from webhook.model.requests import PodRequest


@dataclass(frozen=True, kw_only=True)
class NodeModel:
    # The node as its configs will make it. It is asked of one node of each group, and may read only `labels`.
    forecast: Callable[[NodeInfo, Context], NodeInfo] = lambda node, _context: node
    labels: Collection[str] = ()
    # It runs after the scheduler's own filters, and may tell a group's members apart by objects that name them.
    filter: Callable[[PodRequest, NodeInfo, Context], Iterable[Reason]] = lambda _request, _node, _context: ()
    unlisted_resources: Callable[[Context], Collection[str]] = lambda _context: ()  # served, though no Node has them
    kinds: Collection[Kind[Any]] = ()  # that `unlisted_resources` reads
