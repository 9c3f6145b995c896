"""Answers reads from a dump that was saved from one namespace, as a cluster answers that namespace's tenant."""

from webhook.cluster.reader import FORBIDDEN, ApiError, Reader
from webhook.cluster.recorded import NOT_IN_FILES, Address, Dump
from webhook.engine.objects import KubeObject
from webhook.fields import Json
from webhook.sources import dumps
from webhook.text import quote

_HOLDING_DEVICES = ("pods", "resourceclaims")


def narrowed(client: Reader) -> Reader:
    if isinstance(client, Dump) and (saved := dumps.namespaces_if_partial(client.given)):
        return _OfOneNamespace(client.given, client.namespace, saved.pop())
    return client


class _OfOneNamespace(Dump):
    def __init__(self, given: list[KubeObject], namespace: str, saved: str) -> None:
        super().__init__(given, namespace)
        self._saved = saved or namespace

    def collection(self, address: Address) -> dict[tuple[str, str], Json]:
        found = super().collection(address)
        is_of_one = address.plural in _HOLDING_DEVICES and all(namespace == self._saved for namespace, _ in found)
        if is_of_one and address.namespace != self._saved:
            only = f"the files hold only those of {quote(self._saved)}"
            raise ApiError(FORBIDDEN, NOT_IN_FILES if address.namespace else only)
        return found
