"""Writes admission warnings as Events, since Argo CD and Flux only log what the API server tells them."""

import logging
import socket
import threading
import time
from collections import defaultdict
from datetime import UTC, datetime
from queue import Queue
from urllib.parse import quote

from webhook.admission.warned import Reference, Warned
from webhook.api.names import WARNING_EVENT
from webhook.cluster.api import Client
from webhook.cluster.reader import ApiError
from webhook.fields import Json

log = logging.getLogger(__name__)
_WINDOW_SECONDS = 60
_MOST_IN_WINDOW = 30  # for each kind in each namespace, so that one workload's pods crowd out nothing else
_MOST_WAITING = 1000
_PAUSE_SECONDS = 0.1
_LONGEST_MESSAGE = 1024  # in bytes; the API server refuses more
# An Event of a Node names the pods of any namespace, and tenants can often read `default`, which is the other choice.
_FOR_CLUSTER_SCOPED = "kube-system"


class Recorder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._waiting: Queue[tuple[Reference, str]] = Queue(_MOST_WAITING)
        self._window_end = 0.0
        self._told: defaultdict[tuple[str, str], set[tuple[Reference, str]]] = defaultdict(set)

    def start(self) -> None:
        threading.Thread(target=self._run, name="events", daemon=True).start()

    def offer(self, warned: Warned, now: float) -> None:
        """Queues what is new and within the limits, and drops the rest. It never waits."""
        if now >= self._window_end:
            self._window_end = now + _WINDOW_SECONDS
            self._told.clear()
        about = warned.about
        group = about.namespace, about.kind
        for line in warned.lines:
            told = self._told.get(group, ())
            if (about, line) not in told and len(told) < _MOST_IN_WINDOW and not self._waiting.full():
                self._told[group].add((about, line))
                self._waiting.put_nowait((about, line))

    def _run(self) -> None:
        while True:
            event = _event(*self._waiting.get())
            try:
                self._client.call(
                    "POST", f"/api/v1/namespaces/{quote(event['metadata']['namespace'], '')}/events", event
                )
            except ApiError as failure:  # its text may quote the object, which the log must not hold
                log.warning("cannot write an Event", extra={"status": failure.status})
            time.sleep(_PAUSE_SECONDS)


def _event(about: Reference, line: str) -> Json:
    now = datetime.now(UTC)
    seconds = now.strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "metadata": {"generateName": "hwadmit-", "namespace": about.namespace or _FOR_CLUSTER_SCOPED},
        "involvedObject": dict(zip(("apiVersion", "kind", "namespace", "name", "uid"), about, strict=True)),
        "type": "Warning",
        "reason": WARNING_EVENT,
        "action": "Admit",
        "message": line.encode()[:_LONGEST_MESSAGE].decode(errors="ignore"),
        "source": {"component": "hwadmit"},
        "reportingComponent": "hwadmit",
        "reportingInstance": socket.gethostname(),
        "eventTime": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),  # without it, only `default` takes a Node's Events
        "firstTimestamp": seconds,
        "lastTimestamp": seconds,
        "count": 1,
    }
