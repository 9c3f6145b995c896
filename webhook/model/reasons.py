"""What a filter is given, and what it answers."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from webhook.fields import FieldPath
from webhook.model.nodes import NodeInfo
from webhook.model.requests import PodRequest
from webhook.model.storage import Storage
from webhook.model.usage import Usage


class ClusterState(NamedTuple):
    """What is known besides the node. Without usage, a question is about the node when it is empty and well."""

    usage: Usage | None = None
    storage: Storage | None = None


class Reason(NamedTuple):
    """One thing that keeps a pod from a node, or may."""

    filter: str  # as the scheduler names it
    text: str  # the rest of a sentence about the node, such as "has no label `x`"
    path: FieldPath = ()  # in the pod
    is_certain: bool = True
    resource: str = ""  # of which the node has too little
    help: str | None = None


Filter = Callable[[PodRequest, NodeInfo, ClusterState], Iterable[Reason]]
