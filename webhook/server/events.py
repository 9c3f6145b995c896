"""Writes admission warnings as Events, since Argo CD and Flux only log what the API server tells them."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from queue import Queue

from webhook.admission.warned import Reference, Warned
from webhook.api.names import WARNING_EVENT
from webhook.cluster import events
from webhook.cluster.api import Client
from webhook.cluster.reader import ApiError

log = logging.getLogger(__name__)
_WINDOW_SECONDS = 60
_MOST_IN_WINDOW = 30  # for each kind in each namespace, so that one workload's pods crowd out nothing else
_MOST_WAITING = 1000
_PAUSE_SECONDS = 0.1
_WARNED = events.EventReason(WARNING_EVENT, "Warning", "Admit")


class Recorder:
    def __init__(self, client: Client, sleep: Callable[[float], None] = time.sleep) -> None:
        self._client, self._sleep = client, sleep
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
            about, line = self._waiting.get()
            try:
                events.write(self._client, about, _WARNED, line)
            except ApiError as failure:  # its text may quote the object, which the log must not hold
                log.warning("cannot write an Event", extra={"status": failure.status})
            self._sleep(_PAUSE_SECONDS)
