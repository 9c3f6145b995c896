"""Keeps the admission policy's parameter object in step with the Context. Every replica does, and all agree."""

import logging
import threading
import time

from webhook.api.context import Snapshots
from webhook.cluster.api import ApiError, Client
from webhook.cluster.cache import Cache
from webhook.features.nvidia.pods import facts
from webhook.fields import Json

log = logging.getLogger(__name__)
_COLLECTION = "/apis/hwadmit.io/v1/gpufacts"
_POLL_SECONDS = 0.1
# How soon somebody else's change is undone. In an upgrade, replicas whose settings differ take turns this slowly.
_RECHECK_SECONDS = 5
_SETTLE_SECONDS = 4


class FactsPublisher:
    def __init__(self, client: Client, snapshots: Snapshots, cache: Cache) -> None:
        self._client, self._snapshots, self._cache = client, snapshots, cache

    def start(self) -> None:
        threading.Thread(target=self._run, name="facts", daemon=True).start()

    def _run(self) -> None:
        tried: Json | None = None
        due, complaint = 0.0, ""
        while True:
            time.sleep(_POLL_SECONDS)
            wanted = self._snapshots.current.derived(facts.of)
            if not self._cache.synced or (wanted == tried and time.monotonic() < due):
                continue
            try:
                self._publish()
                complaint = ""
            except ApiError as failure:
                if failure.status != 409 and complaint != str(failure):  # 409: another replica was faster
                    log.warning("cannot publish the GPU facts", extra={"cause": (complaint := str(failure))})
            tried, due = wanted, time.monotonic() + _RECHECK_SECONDS

    def _publish(self) -> None:
        path = f"{_COLLECTION}/{facts.NAME}"
        stored = self._client.find(path)
        self._cache.settle_classes(_SETTLE_SECONDS)
        wanted = self._snapshots.current.derived(facts.of)
        owners = {"ownerReferences": wanted["metadata"].get("ownerReferences")}
        if stored is None:
            self._client.call("POST", _COLLECTION, wanted)
        elif (stored.get("spec"), stored["metadata"].get("ownerReferences")) != (wanted["spec"], *owners.values()):
            self._client.call("PUT", path, wanted | {"metadata": stored["metadata"] | owners})
        else:
            return
        log.info("published the GPU facts", extra={"runtime_class": wanted["spec"]["runtimeClass"]})
