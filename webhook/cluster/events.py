"""Writes one Event, in the form that all of ours have."""

import socket
from datetime import UTC, datetime
from typing import Literal, NamedTuple
from urllib.parse import quote

from webhook.admission.warned import Reference
from webhook.cluster.api import Client

_LONGEST_MESSAGE = 1024  # in bytes; the API server refuses more
# An Event of a Node names the pods of any namespace, and tenants can often read `default`, which is the other choice.
_FOR_CLUSTER_SCOPED = "kube-system"


class EventReason(NamedTuple):
    name: str
    type: Literal["Normal", "Warning"]
    action: str


def write(client: Client, about: Reference, reason: EventReason, message: str, name: str | None = None) -> None:
    """Give a `name` where two replicas may tell of the same thing: the API server then refuses the second."""
    now = datetime.now(UTC)
    seconds = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    event = {
        "metadata": {"name": name} if name else {"generateName": "hwadmit-"},
        "involvedObject": dict(zip(("apiVersion", "kind", "namespace", "name", "uid"), about, strict=True)),
        "type": reason.type,
        "reason": reason.name,
        "action": reason.action,
        "message": message.encode()[:_LONGEST_MESSAGE].decode(errors="ignore"),
        "source": {"component": "hwadmit"},
        "reportingComponent": "hwadmit",
        "reportingInstance": socket.gethostname(),
        "eventTime": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),  # without it, only `default` takes a Node's Events
        "firstTimestamp": seconds,
        "lastTimestamp": seconds,
        "count": 1,
    }
    client.call("POST", f"/api/v1/namespaces/{quote(about.namespace or _FOR_CLUSTER_SCOPED, '')}/events", event)
