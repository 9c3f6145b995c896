"""Answers reads from a snapshot as its cluster did. What it cannot answer is unread, and never absent."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from hashlib import sha256

import msgspec

from webhook.cluster.reader import ABSENT, FORBIDDEN, PAGE_BYTES, ApiError, Outcome, Query, Reader
from webhook.cluster.recorded import Address, Recorded
from webhook.fields import Json
from webhook.snapshot.file import Header

NOT_HELD = "not in the snapshot"
_BY_NAME = "metadata.name="


class Snapshot(Recorded):
    server = "the snapshot"

    def __init__(self, header: Header, objects: Iterable[Json]) -> None:
        self.header = header
        self._read = {_without_version(Address.of(path)) for path in header.read}
        self._plurals = {
            (version.rpartition("/")[0], resource.kind): resource.name
            for version, resources in header.discovery.items()
            for resource in resources
        }
        super().__init__(objects, header.namespace)

    def now(self) -> datetime:
        return self.header.taken

    def plural_of(self, raw: Json) -> str:
        return self._plurals.get((raw["apiVersion"].rpartition("/")[0], raw["kind"])) or super().plural_of(raw)

    def outcome(self, name: str, find_out: Callable[[Reader], Outcome]) -> Outcome:
        return self.header.outcomes.get(name) or Outcome([], {name: NOT_HELD})

    def call(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> Json:
        if path == "/version":
            return {"gitVersion": self.header.server_version}
        if method == "GET" and path != "/apis" and (address := Address.of(path)).name:
            self.demand(address, query or {})
            if address.part:
                return {"kubeletconfig": self.header.kubelets[address.path]}
        return super().call(method, path, body, query)

    def read(self, method: str, path: str, body: Json | None = None, query: Query | None = None) -> bytes:
        if not path.endswith("/log") or not (address := Address.of(path)).part:
            return super().read(method, path, body, query)
        self.demand(address, query or {})
        return self.header.logs[key_of(address, query or {})].encode(errors="replace")

    def pages(self, path: str, query: Query | None = None, page_bytes: int = PAGE_BYTES) -> Iterator[Json]:
        self.demand(Address.of(path), query or {})
        return super().pages(path, query, page_bytes)

    def groups(self) -> Json:
        groups: dict[str, list[Json]] = {}
        for written in (*self.header.discovery, *self._unanswered_groups()):
            group, _, version = written.rpartition("/")
            groups.setdefault(group, []).append({"groupVersion": written, "version": version})
        named = ((name, versions) for name, versions in groups.items() if name)
        return {"groups": [{"name": name, "versions": all, "preferredVersion": all[0]} for name, all in named]}

    def _unanswered_groups(self) -> list[str]:
        return [Address.of(path).api_version for path in self.header.refused if not Address.of(path).plural]

    def resources(self, address: Address) -> Json:
        self._refuse_as_the_cluster(address.path)
        if address.api_version not in self.header.discovery:
            raise ApiError(ABSENT, f"there is no {address.api_version}")
        resources = self.header.discovery[address.api_version]
        return {"groupVersion": address.api_version, "resources": msgspec.to_builtins(resources)}

    def demand(self, address: Address, query: Query) -> None:
        """Fails unless the snapshot holds the whole answer to a read."""
        self._refuse_as_the_cluster(key_of(address, query))
        if self.holds(address, query):
            return
        self._refuse_as_the_cluster(address._replace(name="", part="").path if not address.part else "")
        if not self.is_served(address):
            raise ApiError(ABSENT, "the server could not find the requested resource")
        raise ApiError(FORBIDDEN, NOT_HELD)

    def holds(self, address: Address, query: Query) -> bool:
        if address.part:
            return key_of(address, query) in (self.header.logs if address.part == "log" else self.header.kubelets)
        if not self.is_served(address):
            return False
        one = _without_version(address)._replace(name=name_in(address, query))
        if one in self._read:
            return True
        homes = self.header.withheld.get(digest(one.name)) if one.plural == "configmaps" else None
        if homes and one.namespace in ("", *homes):
            return False
        return not self._read.isdisjoint(
            one._replace(namespace=namespace, name=name) for namespace in ("", one.namespace) for name in ("", one.name)
        )

    def is_served(self, address: Address) -> bool:
        resources = self.header.discovery.get(address.api_version)
        if resources is None:
            return address._replace(namespace="", plural="", name="", part="").path in self.header.refused
        return any(resource.name == address.plural for resource in resources)

    def note_read(self, address: Address) -> None:
        self.header.read.append(address.path)
        self._read.add(_without_version(address))

    def _refuse_as_the_cluster(self, key: str) -> None:
        if refusal := self.header.refused.get(key):
            raise ApiError(refusal.status, refusal.message)


def name_in(address: Address, query: Query) -> str:
    """Names the one object that a read is about, if there is one."""
    selector = str(query.get("fieldSelector", ""))
    is_by_name = selector.startswith(_BY_NAME) and "," not in selector
    return address.name or (selector.removeprefix(_BY_NAME) if is_by_name else "")


def key_of(address: Address, query: Query) -> str:
    """Spells a read, as far as its answer is stored by itself."""
    if address.part == "log":
        return f"{address.path}?container={query.get('container', '')}{'&previous' * bool(query.get('previous'))}"
    name = "" if address.name else name_in(address, query)
    return address.path + (name and f"?fieldSelector={_BY_NAME}{name}")


def digest(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:12]


def _without_version(address: Address) -> Address:
    return address._replace(version="")
