"""What the doctor reads, and what it says."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from webhook.api.settings import Settings
from webhook.cluster.api import ApiError, Client, Query
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.nodes import labels_of
from webhook.text import shorten

Found = TypeVar("Found")


@dataclass(frozen=True, slots=True)
class Diagnosis:
    check: str
    object: str
    cause: str
    next: str


class Unreadable(Exception):
    """Ends one check; the others go on."""


class Evidence:
    def __init__(self, client: Client, settings: Settings) -> None:
        self.client, self.settings = client, settings
        self.unread: dict[str, str] = {}
        self._lists: dict[str, list[Json] | None] = {}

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
        """None when the cluster has no such kind."""

        def read() -> list[Json] | None:
            try:
                return list(self.client.items(path, query))
            except ApiError as failure:
                if failure.status == 404:
                    return None
                raise

        if path not in self._lists:
            self._lists[path] = self.attempt(path.rpartition("/")[2], read)
        return self._lists[path]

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

    def operand(self, node: str, app: str) -> Json | None:
        """By label for the operator's pods, and by name for a plugin installed by itself."""
        pods = self._pods_by_node.get(node, [])
        found = [pod for pod in pods if labels_of(pod).get("app", "").startswith(app) or name_of(pod).startswith(app)]
        found = [pod for pod in found if "-validator" in app or "-validator" not in name_of(pod)]
        return max(found, key=is_ready, default=None)

    def last_words(self, pod: Json, status: Json) -> str:
        """A container's termination message, or else the end of its log."""
        for state in ("state", "lastState"):
            if message := text_at(status, state, "terminated", "message"):
                return message.strip()
        previous = "waiting" in mapping_at(status, "state") and bool(status.get("restartCount"))
        if "waiting" in mapping_at(status, "state") and not previous:
            return ""
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{name_of(pod)}/log"
        query = {"container": status["name"], "tailLines": 20, "limitBytes": 8192, "previous": previous}
        try:
            log = self.attempt(f"the log of {label_of(pod)}", lambda: self.client.read("GET", path, query=query))
        except Unreadable:
            return ""
        return log.decode(errors="replace").strip()


def name_of(raw: Json) -> str:
    return text_at(raw, "metadata", "name")


def label_of(raw: Json) -> str:
    return "/".join(filter(None, (raw["kind"], text_at(raw, "metadata", "namespace"), name_of(raw))))


def is_ready(raw: Json) -> bool:
    return any((c.get("type"), c.get("status")) == ("Ready", "True") for c in mappings_at(raw, "status", "conditions"))


def unfinished(pod: Json) -> Iterator[Json]:
    """The statuses of the containers that hold a pod up, in the order that they start."""
    for status in mappings_at(pod, "status", "initContainerStatuses") + mappings_at(pod, "status", "containerStatuses"):
        if not status.get("ready") and mapping_at(status, "state", "terminated").get("exitCode") != 0:
            yield status


def logs_command(pod: Json, status: Json | None = None) -> str:
    which = f"-c {status['name']}" if status else "--all-containers"
    return f"`kubectl -n {pod['metadata']['namespace']} logs {name_of(pod)} {which}`"


def last_line(text: str) -> str:
    return shorten(text.rpartition("\n")[2], 240)
