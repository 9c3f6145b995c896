"""Keeps an admission policy's parameter object in step with the Context. Every replica does, and all agree."""

import logging
import threading
import time

from webhook.api.controllers import PolicyParams
from webhook.cluster.api import Client
from webhook.cluster.cache import Cache
from webhook.cluster.reader import ApiError
from webhook.engine import exemptions
from webhook.engine.contexts import Snapshots
from webhook.fields import Json

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.1
# How soon somebody else's change is undone. In an upgrade, replicas whose settings differ take turns this slowly.
_RECHECK_SECONDS = 5
_SETTLE_SECONDS = 4


class Publisher:
    def __init__(self, client: Client, snapshots: Snapshots, cache: Cache, params: PolicyParams) -> None:
        self._params = params
        self._client, self._snapshots, self._cache = client, snapshots, cache

    def start(self) -> None:
        threading.Thread(target=self._run, name="publisher", daemon=True).start()

    def _run(self) -> None:
        tried: Json | None = None
        due, complaint = 0.0, ""
        while True:
            time.sleep(_POLL_SECONDS)
            wanted = self._wanted()
            if not self._cache.synced or (wanted == tried and time.monotonic() < due):
                continue
            try:
                self._publish()
                complaint = ""
            except ApiError as failure:
                if failure.status != 409 and complaint != str(failure):  # 409: another replica was faster
                    log.warning(f"cannot publish {self._params.noun}", extra={"cause": (complaint := str(failure))})
            tried, due = wanted, time.monotonic() + _RECHECK_SECONDS

    def _wanted(self) -> Json:
        context = self._snapshots.current
        return self._params.build(context, exemptions.spared_namespaces(context))

    def _publish(self) -> None:
        collection = self._params.kind.path()
        path = f"{collection}/{self._params.name}"
        stored = self._client.find(path)
        self._cache.settle(_SETTLE_SECONDS)
        wanted = self._wanted()
        owners = {"ownerReferences": wanted["metadata"].get("ownerReferences")}
        if stored is None:
            self._client.call("POST", collection, wanted)
        elif (stored.get("spec"), stored["metadata"].get("ownerReferences")) != (wanted["spec"], *owners.values()):
            self._client.call("PUT", path, wanted | {"metadata": stored["metadata"] | owners})
        else:
            return
        log.info(f"published {self._params.noun}", extra={"spec": wanted["spec"]})
