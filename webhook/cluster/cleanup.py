"""Deletes the pods of ReplicaSets that a reboot left dead. They pile up otherwise, one more for each reboot."""

import logging
import threading
import time
from typing import NamedTuple

from webhook.admission.warned import Reference
from webhook.api.builtin import POD
from webhook.api.context import Context
from webhook.api.controllers import PodCleanup
from webhook.api.store import Key
from webhook.cluster import events
from webhook.cluster.api import Client
from webhook.cluster.reader import ApiError
from webhook.cluster.watcher import Watcher
from webhook.engine.exemptions import is_exempt_namespace
from webhook.fields import Json, mappings_at

log = logging.getLogger(__name__)
_DELETED = events.EventReason("DeletedDeadPod", "Normal", "Delete")


class DeadPod(NamedTuple):
    namespace: str
    name: str
    uid: str
    owner: Reference


class Cleaner:
    def __init__(self, client: Client, cleanup: PodCleanup, context: Context) -> None:
        self._client, self._cleanup, self._context = client, cleanup, context
        self._grace = cleanup.grace_seconds(context)
        self._due: dict[Key, tuple[DeadPod, float]] = {}

    def start(self) -> None:
        Watcher(self._client, POD.path(), self._dead_pod, self._note, {"fieldSelector": "status.phase=Failed"}).start()
        threading.Thread(target=self._run, name="cleanup", daemon=True).start()

    def _dead_pod(self, raw: Json) -> DeadPod | None:
        metadata = raw["metadata"]
        is_spared = metadata.get("deletionTimestamp") or is_exempt_namespace(metadata["namespace"], self._context)
        if is_spared or not self._cleanup.is_dead(raw, self._context):
            return None
        for owner in mappings_at(metadata, "ownerReferences"):
            if owner.get("controller") and (owner["apiVersion"], owner["kind"]) == ("apps/v1", "ReplicaSet"):
                replica_set = Reference("apps/v1", "ReplicaSet", metadata["namespace"], owner["name"], owner["uid"])
                return DeadPod(metadata["namespace"], metadata["name"], metadata["uid"], replica_set)
        return None

    def _note(self, changed: dict[Key, DeadPod | None], gone: list[Key]) -> None:
        """Notes when each dead pod is due to be deleted.

        The status holds no time of death, so the grace period starts when we first see it.
        """
        for key in (*changed, *gone):
            if pod := changed.get(key):
                self._due[key] = pod, time.monotonic() + self._grace
            else:
                self._due.pop(key, None)

    def _run(self) -> None:
        while True:
            time.sleep(min(10, max(1, self._grace / 4)))
            for pod, due in list(self._due.values()):
                try:
                    if time.monotonic() >= due:
                        self._delete(pod)
                except ApiError as failure:
                    if failure.status not in (404, 409):  # the other replica was faster
                        log.warning("cannot delete a dead pod", extra={"pod": pod.name, "cause": str(failure)})

    def _delete(self, pod: DeadPod) -> None:
        path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
        self._client.call("DELETE", path, {"preconditions": {"uid": pod.uid}})
        log.info("deleted a dead pod", extra={"namespace": pod.namespace, "pod": pod.name})
        message = f"Deleted pod {pod.name}, {self._cleanup.why}"
        events.write(self._client, pod.owner, _DELETED, message, name=f"hwadmit.{pod.uid}")
