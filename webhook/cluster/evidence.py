"""Reads a cluster for the diagnosers."""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

from webhook.api.catalog import Catalog
from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.api.names import WARNING_EVENT
from webhook.api.settings import CoreSettings
from webhook.api.store import EVERYWHERE
from webhook.cluster import check_cluster
from webhook.cluster.discovery import is_served_at
from webhook.cluster.reader import ABSENT, FORBIDDEN, ApiError, Query, Reader
from webhook.cluster.recorded import NOT_IN_FILES, PART_OF_A_LOG, Address, Dump
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.engine.overlay import laid_over
from webhook.engine.registry import REGISTRY
from webhook.fields import Json, mapping_at, text_at
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import last_seen
from webhook.text import shorten

Found = TypeVar("Found")
_KUBELETS = "the kubelets' settings"
_MOST_SILENT_KUBELETS = 3  # each may take a whole time-out, and in some networks none can be reached


class Unreadable(Exception):
    """Ends one check; the others go on."""


class ClusterEvidence:
    def __init__(self, client: Reader, settings: CoreSettings) -> None:
        self.client, self.settings, self.now = client, settings, client.now()
        self.registry: Catalog = REGISTRY
        self.unread: dict[str, str] = {}
        self._lists: dict[str, list[Json] | None] = {}
        self._refused: set[str] = set()  # paths; a tenant may list in one namespace what it may not list in all
        self._events: dict[str, dict[tuple[str, str], list[Json]]] = {}
        self._silent_kubelets = 0
        self._only: dict[str, list[Json]] = {}
        self._pods_by_node: dict[str, list[Json]] = {}

    def attempt(self, what: str, read: Callable[[], Found]) -> Found:
        if what not in self.unread:
            try:
                return read()
            except ApiError as failure:
                self.note_unread(what, failure)
        raise Unreadable

    def all(self, path: str, query: Query | None = None) -> list[Json]:
        return self.if_served(path, query) or []

    def known(self, path: str, query: Query | None = None) -> list[Json] | None:
        try:
            return self.all(path, query)
        except Unreadable:
            return None

    def listed(self, path: str) -> list[Json] | None:
        try:
            found = self.if_served(path)
        except Unreadable:
            return None
        if found is None and isinstance(self.client, Dump):
            self.unread.setdefault(Address.of(path).plural, NOT_IN_FILES)
        return found

    def if_served(self, path: str, query: Query | None = None) -> list[Json] | None:
        """Lists a kind, or returns None when the cluster has no such kind."""
        key = f"{path}?{query}"
        if key in self._refused:
            raise Unreadable
        if key not in self._lists:
            try:
                self._lists[key] = list(self.client.items(path, query))
            except ApiError as failure:
                if failure.status != ABSENT and (failure.status != FORBIDDEN or is_served_at(self.client, path)):
                    self._refused.add(key)
                    self.note_unread(Address.of(path).plural, failure)
                    raise Unreadable from None
                self._lists[key] = None
        return self._lists[key]

    def note_unread(self, what: str, failure: ApiError) -> None:
        is_rbac = failure.status == FORBIDDEN and " is forbidden: User " in str(failure)
        self.unread.setdefault(what, "forbidden" if is_rbac else shorten(str(failure), 400))

    def about(self, raw: Json) -> "ClusterEvidence":
        """Gives evidence that lists one Node or Pod in place of all, and shares what this has read."""
        narrow = copy(self)
        narrow._only = {raw["kind"]: [raw]}
        return narrow

    @property
    def nodes(self) -> list[Json]:
        return self._only.get("Node") or self.all("/api/v1/nodes")

    @property
    def pods(self) -> list[Json]:
        return self._only.get("Pod") or self.all("/api/v1/pods")

    def events_of(self, raw: Json) -> list[Json]:
        namespace = text_at(raw, "metadata", "namespace") or "default"
        if namespace not in self._events:
            by_object = self._events[namespace] = defaultdict(list)
            for event in sorted(self.known(f"/api/v1/namespaces/{namespace}/events") or (), key=last_seen):
                about = mapping_at(event, "involvedObject")
                by_object[text_at(about, "kind"), text_at(about, "name")].append(event)
        named = self._events[namespace].get((raw["kind"], name_of(raw)), ())
        own = "", name_of(raw), raw["metadata"]["uid"]  # a kubelet gives its Node's name as the UID
        events = (event for event in named if text_at(event, "involvedObject", "uid") in own)
        return [event for event in events if event.get("reason") != WARNING_EVENT]

    def pods_on(self, node: str) -> list[Json]:
        if not self._pods_by_node:
            for pod in self.all("/api/v1/pods"):
                self._pods_by_node.setdefault(text_at(pod, "spec", "nodeName"), []).append(pod)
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
            self.note_unread(what, failure)
            return {}

    def context(self) -> Context:
        if isinstance(self.client, Dump):
            return laid_over(contexts.for_files(self.settings), self.client.given)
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
                context = laid_over(context, map(KubeObject, found))
                context = context.with_tables({kind.id: replace(context.table(kind), listed=frozenset([EVERYWHERE]))})
        return context

    def last_words(self, pod: Json, status: Json) -> str:
        if (words := self._written_last(pod, status)).startswith(PART_OF_A_LOG):
            self.unread[f"all that {label_of(pod)} wrote"] = "left out of the snapshot, which was taken without --logs"
        return words.removeprefix(PART_OF_A_LOG).strip()

    def _written_last(self, pod: Json, status: Json) -> str:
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
