"""The pods on each node. Commands have them, and the server's snapshots do not."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from webhook.fields import Json, dig, text_at
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import name_of
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended
from webhook.model.nodes import NodeInfo
from webhook.model.requests import PodRequest

Prepared = TypeVar("Prepared")


class Usage:
    def __init__(
        self, nodes: Iterable[NodeInfo], pods: Iterable[Json], namespaces: Mapping[str, Mapping[str, str]] | None = None
    ) -> None:
        """Takes all of a cluster's nodes and pods, and the labels of its namespaces as far as they are known."""
        self.nodes = {node.name: node for node in nodes}
        self.namespaces = namespaces or {}
        self._bound: dict[str, list[Json]] = defaultdict(list)
        self._nominated: dict[str, list[Json]] = defaultdict(list)
        self._requests: dict[int, PodRequest] = {}
        self._prepared: dict[tuple[object, PodRequest], Any] = {}
        for raw in pods:
            if has_ended(raw):  # a terminating pod still counts
                continue
            if node := text_at(raw, "spec", "nodeName"):
                self._bound[node].append(raw)
            elif node := text_at(raw, "status", "nominatedNodeName"):
                self._nominated[node].append(raw)

    def bind(self, raw: Json) -> None:
        """Adds a pod to the node that it names, for a caller that plays a change through."""
        self._bound[raw["spec"]["nodeName"]].append(raw)
        self._prepared.clear()

    def unbind(self, raw: Json) -> None:
        node = raw["spec"]["nodeName"]
        self._bound[node] = [other for other in self._bound[node] if other is not raw]
        self._prepared.clear()

    def put(self, node: NodeInfo) -> None:
        self.nodes[node.name] = node
        self._prepared.clear()

    def on(self, node: str) -> list[Json]:
        return list(self._bound.get(node, ()))

    def bound(self, asking: PodRequest) -> Iterator[tuple[NodeInfo, Json]]:
        """Yields each other pod with its node."""
        for name, node in self.nodes.items():
            yield from ((node, raw) for raw in self._bound.get(name, ()) if not _is_same(raw, asking))

    def beside(self, asking: PodRequest, node: NodeInfo) -> list[PodRequest]:
        """Lists the other pods that hold room on a node: its own, and those of no lower priority that wait for it."""
        priority = asking.spec.get("priority")
        if type(priority) is not int:  # a template has none yet, and may outrank any
            priority = math.inf
        waiting = self._nominated.get(node.name, ())
        ahead = [raw for raw in waiting if (dig(raw, "spec", "priority") or 0) >= priority]
        return [self._request(raw) for raw in (*self._bound.get(node.name, ()), *ahead) if not _is_same(raw, asking)]

    def prepared(self, compute: Callable[[PodRequest, "Usage"], Prepared], request: PodRequest) -> Prepared:
        """Works out once what a filter needs to know of the whole cluster, as the scheduler's PreFilter does."""
        if (compute, request) not in self._prepared:
            self._prepared[compute, request] = compute(request, self)
        found: Prepared = self._prepared[compute, request]
        return found

    def _request(self, raw: Json) -> PodRequest:
        if id(raw) not in self._requests:
            self._requests[id(raw)] = PodRequest.of(Pod.of(raw, namespace_of(raw)), UNLIMITED, None)
        return self._requests[id(raw)]


def namespace_of(raw: Json) -> str:
    return text_at(raw, "metadata", "namespace") or "default"


def _is_same(raw: Json, asking: PodRequest) -> bool:
    pod = asking.pod
    return pod.raw is pod.holder and name_of(raw) == name_of(pod.raw) and namespace_of(raw) == asking.namespace
