"""Deletes the pods of ReplicaSets that a reboot left dead. They pile up otherwise, one more for each reboot."""

import logging
import threading
import time
from datetime import UTC, datetime
from typing import NamedTuple

from webhook.cluster.api import ApiError, Client
from webhook.cluster.watcher import Watcher
from webhook.features.recovery import marks
from webhook.fields import Json, mappings_at

log = logging.getLogger(__name__)


class DeadPod(NamedTuple):
    namespace: str
    name: str
    uid: str
    owner: Json


def _dead_pod(raw: Json) -> DeadPod | None:
    metadata = raw["metadata"]
    if not marks.was_refused_too_early(raw) or metadata.get("deletionTimestamp"):
        return None
    for owner in mappings_at(metadata, "ownerReferences"):
        if owner.get("controller") and (owner["apiVersion"], owner["kind"]) == ("apps/v1", "ReplicaSet"):
            return DeadPod(metadata["namespace"], metadata["name"], metadata["uid"], owner)
    return None


class Cleaner:
    def __init__(self, client: Client, grace_seconds: int, exempt_namespaces: tuple[str, ...]) -> None:
        self._client, self._grace, self._exempt = client, grace_seconds, exempt_namespaces
        self._due: dict[str, tuple[DeadPod, float]] = {}

    def start(self) -> None:
        Watcher(self._client, "/api/v1/pods", _dead_pod, self._note, {"fieldSelector": "status.phase=Failed"}).start()
        threading.Thread(target=self._run, name="cleanup", daemon=True).start()

    def _note(self, failed: dict[str, DeadPod | None]) -> None:
        """The status holds no time of death, so the grace period starts when we first see it."""
        due = time.monotonic() + self._grace
        dead = [pod for pod in failed.values() if pod and pod.namespace not in self._exempt]
        self._due = {pod.uid: self._due.get(pod.uid, (pod, due)) for pod in dead}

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
        base = f"/api/v1/namespaces/{pod.namespace}"
        self._client.call("DELETE", f"{base}/pods/{pod.name}", {"preconditions": {"uid": pod.uid}})
        log.info("deleted a dead pod", extra={"namespace": pod.namespace, "pod": pod.name})
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        owner = {key: pod.owner[key] for key in ("apiVersion", "kind", "name", "uid")}
        event = {
            "metadata": {"name": f"hwadmit.{pod.uid}"},
            "involvedObject": {**owner, "namespace": pod.namespace},
            "reason": "DeletedDeadPod",
            "message": f"Deleted pod {pod.name}, which the kubelet refused because its device plugin was not back yet",
            "type": "Normal",
            "source": {"component": "hwadmit"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        self._client.call("POST", f"{base}/events", event)
