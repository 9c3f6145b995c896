"""Answers reads from objects in files as their cluster did, so that a command has one path, live or offline."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote, unquote

import msgspec

from webhook.cluster import shapes
from webhook.cluster.reader import ABSENT, FORBIDDEN, PAGE_BYTES, ApiError, Query, Reader
from webhook.engine.objects import KubeObject
from webhook.fields import Json, text_at
from webhook.kube.metadata import labels_of, name_of
from webhook.kube.status import condition_of, is_ready

LEFT_OUT = "(left out)"  # stands in a snapshot for a value, or for a part of one
PART_OF_A_LOG = "(left out, but for any lines below)"  # opens a log or termination message that a snapshot has cut
NOT_IN_FILES = "not in the files"
_NOT_ALLOWED = 405
_PATH = re.compile(
    r"/(?:api|apis/(?P<group>[^/]+))/(?P<version>[^/]+)(?:/namespaces/(?P<namespace>[^/]+)(?=/))?"
    r"(?:/(?P<plural>[^/]+)(?:/(?P<name>[^/]+)(?:/(?P<part>.+))?)?)?"
)
_SELECTION = re.compile(r"(?P<absent>!?)(?P<key>[^!=]+)(?:(?P<operator>!=|==?)(?P<value>.*))?")
_BUILT_IN_GROUPS = (
    *("", "apps", "batch", "policy"),
    *(f"{name}.k8s.io" for name in ("node", "storage", "scheduling", "admissionregistration")),
)


class Address(NamedTuple):
    """Holds the parts of a path in the API. Those that it lacks are empty."""

    group: str
    version: str
    namespace: str
    plural: str
    name: str
    part: str  # a subresource, such as `log`

    @classmethod
    def of(cls, path: str) -> "Address":
        if not (match := _PATH.fullmatch(path)):
            raise ApiError(ABSENT, f"there is no {path}")
        return cls(**{field: unquote(text) for field, text in match.groupdict("").items()})

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}".removeprefix("/")

    @property
    def path(self) -> str:
        scope = self.namespace and f"namespaces/{quote(self.namespace, safe='')}"
        parts = (
            "apis" if self.group else "api",
            self.api_version,
            scope,
            self.plural,
            quote(self.name, safe=""),
            self.part,
        )
        return "/" + "/".join(filter(None, parts))


class Recorded(Reader):
    """Serves a whole cluster: what is not among the objects does not exist."""

    server = "the files"

    def __init__(self, objects: Iterable[Json], namespace: str = "default") -> None:
        self.namespace = namespace
        self._by_resource: dict[tuple[str, str], dict[tuple[str, str], Json]] = defaultdict(dict)
        for raw in objects:
            self.add(raw)

    def add(self, raw: Json) -> None:
        if text_at(raw, "kind") and text_at(raw, "apiVersion") and name_of(raw):
            stored = shapes.as_stored(raw, self.namespace)
            key = text_at(stored, "metadata", "namespace"), name_of(raw)
            self._by_resource[raw["apiVersion"].rpartition("/")[0], self.plural_of(raw)][key] = stored

    def objects(self) -> Iterator[Json]:
        return (raw for collection in self._by_resource.values() for raw in collection.values())

    def plural_of(self, raw: Json) -> str:
        """Guesses the resource of a kind, as kubectl does without a server."""
        return re.sub("(?<=[^aeiou])ys$", "ies", re.sub("(?<=s)s$", "es", f"{raw['kind'].lower()}s"))

    def call(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> Json:
        if method != "GET":
            raise ApiError(_NOT_ALLOWED, "only a live cluster can tell")
        if path == "/version":
            return {}
        if path == "/apis":
            return self.groups()
        address = Address.of(path)
        if not address.plural:
            return self.resources(address)
        if not address.name:
            return next(self.pages(path, query))
        if address.part:
            raise ApiError(FORBIDDEN, NOT_IN_FILES)
        if (found := self.collection(address).get((address.namespace, address.name))) is None:
            raise ApiError(ABSENT, f'{address.plural} "{address.name}" not found')
        return found

    def read(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> bytes:
        return msgspec.json.encode(self.call(method, path, body, query))

    def pages(self, path: str, query: Query | None = None, page_bytes: int = PAGE_BYTES) -> Iterator[Json]:
        address = Address.of(path)
        collection = self.collection(address)
        keys = (key for key in collection if address.namespace in ("", key[0]))
        # The API server lists by its storage keys, and some answers name the first of several.
        items = [raw for key in sorted(keys, key="/".join) if _is_selected(raw := collection[key], query or {})]
        yield {"apiVersion": address.version, "kind": "List", "metadata": {"resourceVersion": ""}, "items": items}

    def watch(self, path: str, query: Query, version: str) -> Iterator[Json]:
        return iter(())

    def collection(self, address: Address) -> dict[tuple[str, str], Json]:
        """Gives a resource's objects by namespace and name, or fails as a read of them would."""
        return self._by_resource.get((address.group, address.plural), {})

    def groups(self) -> Json:
        versions = {group: self._sample(group, plural)["apiVersion"] for group, plural in self._by_resource if group}
        return {"groups": [{"name": name, "preferredVersion": {"groupVersion": one}} for name, one in versions.items()]}

    def resources(self, address: Address) -> Json:
        samples = {plural: self._sample(group, plural) for group, plural in self._by_resource if group == address.group}
        if not samples and not is_built_in(address.group):
            raise ApiError(ABSENT, f"there is no group {address.group}")
        return {
            "resources": [
                {"name": plural, "kind": raw["kind"], "namespaced": "namespace" in raw["metadata"]}
                for plural, raw in samples.items()
            ]
        }

    def _sample(self, group: str, plural: str) -> Json:
        return next(iter(self._by_resource[group, plural].values()))


class Dump(Recorded):
    """Serves what somebody saved with kubectl. One of Kubernetes' kinds of which it has no object is unknown."""

    def __init__(self, given: list[KubeObject], namespace: str = "default") -> None:
        super().__init__((subject.raw for subject in given), namespace)
        self.given = given

    def now(self) -> datetime:
        """Goes by the dump's latest time if a node is alive in it, as a kubelet reports every five minutes."""
        ready = (condition_of(raw, "Ready") for raw in self.objects() if raw["kind"] == "Node" and is_ready(raw))
        if not (beats := [time for one in ready if (time := text_at(one, "lastHeartbeatTime"))]):
            return super().now()
        made = (text_at(raw, "metadata", "creationTimestamp") for raw in self.objects())
        return max(map(datetime.fromisoformat, filter(None, (*beats, *made))))

    def collection(self, address: Address) -> dict[tuple[str, str], Json]:
        if found := super().collection(address):
            return found
        is_served = is_built_in(address.group) or any(group == address.group for group, _ in self._by_resource)
        raise ApiError(FORBIDDEN if is_served else ABSENT, NOT_IN_FILES)


def is_built_in(group: str) -> bool:
    """Says whether every cluster has the group."""
    return group in _BUILT_IN_GROUPS


def _is_selected(raw: Json, query: Query) -> bool:
    for term in _terms(query, "fieldSelector"):
        if (text_at(raw, *term["key"].split(".")) == term["value"]) == (term["operator"] == "!="):
            return False
    for term in _terms(query, "labelSelector"):
        value = labels_of(raw).get(term["key"])
        is_met = value == term["value"] if term["operator"] else value is not None
        if is_met == bool(term["absent"] or term["operator"] == "!="):
            return False
    return True


def _terms(query: Query, name: str) -> Iterator[re.Match[str]]:
    return filter(None, map(_SELECTION.fullmatch, str(query[name]).split(","))) if name in query else iter(())
