"""Asks the API server which kinds it has, and where."""

from collections.abc import Iterable
from urllib.parse import quote

from webhook.cluster.reader import ApiError, Reader
from webhook.cluster.recorded import Address, is_built_in
from webhook.engine.objects import KubeObject
from webhook.fields import Json, mappings_at, text_at


class Paths:
    """Finds objects' paths by the API server's discovery."""

    def __init__(self, client: Reader) -> None:
        self._client = client
        self._resources: dict[str, Iterable[Json]] = {}

    def of(self, subject: KubeObject) -> str | None:
        version = text_at(subject.raw, "apiVersion")
        root = f"/{'apis' if subject.group else 'api'}/{quote(version)}"
        if root not in self._resources:
            self._resources[root] = mappings_at(self._client.find(root), "resources")
        for resource in self._resources[root]:
            if resource["kind"] == subject.written_kind and "/" not in resource["name"] and subject.name:
                namespace = quote(subject.namespace or self._client.namespace, safe="")
                scope = f"/namespaces/{namespace}" if resource["namespaced"] else ""
                return f"{root}{scope}/{resource['name']}/{quote(subject.name, safe='')}"
        return None


def is_served_at(client: Reader, path: str) -> bool:
    """Says whether the cluster may have a path's group and version. The API server forbids unknown ones too."""
    address = Address.of(path)
    try:
        return is_built_in(address.group) or client.find(f"/apis/{address.group}/{address.version}") is not None
    except ApiError:
        return True


def resource_spelt(client: Reader, word: str, qualifier: str) -> tuple[str, str] | None:
    """Finds the root and plural of a namespaced kind by one of its names in lower case, and perhaps its group."""
    for group in mappings_at(client.call("GET", "/apis"), "groups"):
        name, _, version = text_at(group, "preferredVersion", "groupVersion").partition("/")
        is_meant = f"{name}.".startswith(f"{qualifier}.") or qualifier.partition(".")[2] == name or not qualifier
        try:
            resources = (
                mappings_at(client.call("GET", root := f"/apis/{name}/{version}"), "resources") if is_meant else []
            )
        except ApiError:  # an aggregated API that is down
            continue
        for resource in resources:
            names = resource["name"], resource["kind"].lower(), *resource.get("shortNames", ())
            if word in names and resource["namespaced"] and "/" not in resource["name"]:
                return root, resource["name"]
    return None
