"""Reads a live cluster for the diagnosers."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from webhook.api.catalog import Catalog
from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.api.settings import CoreSettings
from webhook.api.store import EVERYWHERE
from webhook.cluster import check_cluster
from webhook.cluster.reader import ApiError, Query, Reader
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.engine.overlay import laid_over
from webhook.engine.registry import REGISTRY
from webhook.fields import Json, mapping_at, text_at
from webhook.kube.metadata import label_of, name_of
from webhook.text import shorten

Found = TypeVar("Found")
_KUBELETS = "the kubelets' settings"
_MOST_SILENT_KUBELETS = 3  # each may take a whole time-out, and in some networks none can be reached


class Unreadable(Exception):
    """Ends one check; the others go on."""


class ClusterEvidence:
    def __init__(self, client: Reader, settings: CoreSettings) -> None:
        self.client, self.settings = client, settings
        self.registry: Catalog = REGISTRY
        self.unread: dict[str, str] = {}
        self._lists: dict[str, list[Json] | None] = {}
        self._silent_kubelets = 0

    def attempt(self, what: str, read: Callable[[], Found]) -> Found:
        if what not in self.unread:
            try:
                return read()
            except ApiError as failure:
                self.unread[what] = shorten(str(failure), 400)
        raise Unreadable

    def all(self, path: str, query: Query | None = None) -> list[Json]:
        return self.if_served(path, query) or []

    def if_served(self, path: str, query: Query | None = None) -> list[Json] | None:
        """Lists a kind, or returns None when the cluster has no such kind."""

        def read() -> list[Json] | None:
            try:
                return list(self.client.items(path, query))
            except ApiError as failure:
                if failure.status == 404:
                    return None
                raise

        key = f"{path}?{query}"
        if key not in self._lists:
            self._lists[key] = self.attempt(path.rpartition("/")[2], read)
        return self._lists[key]

    @property
    def nodes(self) -> list[Json]:
        return self.all("/api/v1/nodes")

    @property
    def pods(self) -> list[Json]:
        return self.all("/api/v1/pods")

    @cached_property
    def _pods_by_node(self) -> dict[str, list[Json]]:
        groups = defaultdict(list)
        for pod in self.pods:
            groups[text_at(pod, "spec", "nodeName")].append(pod)
        return groups

    def pods_on(self, node: str) -> list[Json]:
        return self._pods_by_node.get(node, [])

    def kubelet_settings(self, node: str) -> Json:
        if _KUBELETS in self.unread:
            return {}
        try:
            return mapping_at(self.client.call("GET", f"/api/v1/nodes/{node}/proxy/configz"), "kubeletconfig")
        except ApiError as failure:
            self._silent_kubelets += 1
            gives_up = failure.status == 403 or self._silent_kubelets == _MOST_SILENT_KUBELETS
            what = _KUBELETS if gives_up else f"the kubelet settings of Node/{node}"
            self.unread[what] = shorten(str(failure), 400)
            return {}

    def context(self) -> Context:
        return self.attempt("the operator's configs", lambda: check_cluster.context(self.client, self.settings))

    def context_of_nodes(self) -> Context:
        return laid_over(contexts.for_cluster(self.settings), map(KubeObject, self.nodes))

    def context_of(self, *kinds: Kind[Any]) -> Context:
        context = contexts.for_cluster(self.settings)
        for kind in kinds:
            try:
                found = self.if_served(kind.path())
            except Unreadable:
                if not kind.may_be_forbidden:
                    raise
                continue
            if found is not None:
                table = laid_over(context, map(KubeObject, found)).table(kind)
                context = context.with_tables({kind.id: replace(table, listed=frozenset([EVERYWHERE]))})
        return context

    def last_words(self, pod: Json, status: Json) -> str:
        for state in ("state", "lastState"):
            if message := text_at(status, state, "terminated", "message"):
                return message.strip()
        previous = "terminated" not in mapping_at(status, "state") and bool(status.get("restartCount"))
        if "waiting" in mapping_at(status, "state") and not previous:
            return ""
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{name_of(pod)}/log"
        query = {"container": status["name"], "tailLines": 20, "limitBytes": 8192, "previous": previous}
        try:
            log = self.attempt(f"the log of {label_of(pod)}", lambda: self.client.read("GET", path, query=query))
        except Unreadable:
            return ""
        return log.decode(errors="replace").strip()
