"""Fills a snapshot as it is read: what it lacks is fetched from the cluster, and trimmed before it is served.

So a command that runs on it reads just what it will read offline.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import msgspec

from webhook import __version__
from webhook.cluster.reader import ApiError, Outcome, Query, Reader, named
from webhook.cluster.recorded import Address
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.snapshot import config_maps, messages, metadata, rules
from webhook.snapshot.file import Header, Refusal, Resource
from webhook.snapshot.stored import Snapshot, digest, key_of, name_in
from webhook.snapshot.trimming import Trimmer

_UNREACHABLE, _UNAUTHORISED = 0, 401
_KUBELET = metadata.KUBELET | {rules.OTHERS: rules.drop}


class Recording(Snapshot):
    def __init__(self, live: Reader, namespace: str, trimmer: Trimmer) -> None:
        self._live, self._trimmer = live, trimmer
        header = Header(
            taken=live.now().replace(microsecond=0),
            written_by=f"hwadmit {__version__}",
            namespace=namespace,
            read=[],
            refused={},
            withheld={},
            outcomes={},
            logs={},
            kubelets={},
            server_version=text_at(live.call("GET", "/version"), "gitVersion"),
            discovery={},
        )
        self._discover(header)
        super().__init__(header, ())

    def _discover(self, header: Header) -> None:
        versions = ["v1"]
        for group in mappings_at(self._live.call("GET", "/apis"), "groups"):
            listed = (mapping_at(group, "preferredVersion"), *mappings_at(group, "versions"))
            versions += dict.fromkeys(filter(None, (text_at(version, "groupVersion") for version in listed)))
        for version in versions:
            path = f"/{'apis' if '/' in version else 'api'}/{version}"
            try:
                resources = mappings_at(self._live.call("GET", path), "resources")
            except ApiError as failure:  # an aggregated API whose server is down
                header.refused[path] = self._refusal(failure)
                continue
            whole = [resource for resource in resources if "/" not in resource["name"]]
            header.discovery[version] = msgspec.convert(whole, list[Resource])

    def outcome(self, name: str, find_out: Callable[[Reader], Outcome]) -> Outcome:
        found = find_out(self._live)
        self.header.outcomes[name] = Outcome(
            [replace(fault, cause=self._without_addresses(fault.cause)) for fault in found.faults],
            {what: self._without_addresses(why) for what, why in found.unread.items()},
        )
        return super().outcome(name, find_out)

    def demand(self, address: Address, query: Query) -> None:
        key = key_of(address, query)
        if address.plural != "secrets" and key not in self.header.refused and not self.holds(address, query):
            try:
                self._fetch(address, query)
            except ApiError as failure:
                # A cluster that has gone away would leave a snapshot that only seems to be of a broken one.
                if failure.status in (_UNREACHABLE, _UNAUTHORISED) and not address.part:
                    raise LostCluster(str(failure)) from None
                self.header.refused[key] = self._refusal(failure)
        super().demand(address, query)

    def _fetch(self, address: Address, query: Query) -> None:
        if address.part == "log":
            text = self._live.read("GET", address.path, query=query).decode(errors="replace")
            log = self._trimmer.trim_log(text, address.namespace, address.name, str(query.get("container")))
            self.header.logs[key_of(address, query)] = log
        elif address.part == "proxy/configz":
            settings = mapping_at(self._live.call("GET", address.path), "kubeletconfig")
            self.header.kubelets[address.path] = rules.apply(_KUBELET, settings, rules.Cut())
        elif not address.part:
            name = name_in(address, query)
            for raw in list(map(self._trimmer.trim, self._objects_at(address, name))):
                self.add(raw)
            self.note_read(address._replace(name=name))

    def _objects_at(self, address: Address, name: str) -> Iterator[Json]:
        if address.name:
            yield from filter(None, [self._live.find(address.path)])
            return
        for raw in self._live.items(address.path, named(name) if name else None):
            is_unrelated = address.plural == "configmaps" and not config_maps.keys_read(raw, self._trimmer.context)
            if is_unrelated and not name:
                self.header.withheld.setdefault(digest(name_of(raw)), []).append(text_at(raw, "metadata", "namespace"))
            else:
                yield raw

    def _refusal(self, failure: ApiError) -> Refusal:
        return Refusal(failure.status, self._without_addresses(str(failure)))

    def _without_addresses(self, message: str) -> str:
        return messages.without_addresses(message, self._live.server)


class LostCluster(Exception):
    """Ends the recording. It is no ApiError, which a check would report as something unread."""
