"""Says where the server gets its Context: from a cluster's watches, and from what features read on its disk."""

import asyncio
import logging
import os
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, Any

from webhook.api.controllers import PodCleanup, PolicyParams
from webhook.api.settings import CoreSettings
from webhook.api.update_checks import Replaced, RunningPods
from webhook.api.watches import LocalSource
from webhook.engine.contexts import Snapshots
from webhook.engine.registry import REGISTRY
from webhook.server import polling

if TYPE_CHECKING:
    from webhook.cluster.api import Client
    from webhook.cluster.cache import Cache
    from webhook.server.events import Recorder

log = logging.getLogger(__name__)


def connect(settings: CoreSettings) -> "Client | None":
    nearby = os.environ.get("KUBECONFIG") or os.environ.get("KUBERNETES_SERVICE_HOST")
    if settings.server.cluster == "always" or (settings.server.cluster == "auto" and nearby):
        from webhook.cluster import api

        return api.connect()
    return None


class ContextSource:
    def __init__(self, settings: CoreSettings) -> None:
        self.snapshots = Snapshots(settings)
        self.cache: Cache | None = None
        self.events: Recorder | None = None
        self._client: Client | None = None
        self._looking = ThreadPoolExecutor(2)  # its own, so that slow lists hold up nothing else

    def start(self, client: "Client | None") -> None:
        context = self.snapshots.current
        for source in REGISTRY.enabled_of(LocalSource, context.settings):
            if source.read(context) is not None:
                polling.keep_fresh(partial(self._refresh, source))
        if client:
            self._join(client)
        else:
            log.info("no cluster; judging each object by itself")

    def cache_ages(self) -> dict[str, float]:
        return self.cache.ages() if self.cache else {}

    async def running_pods(self, nodes: Collection[str], replaced: Replaced, seconds: float) -> RunningPods:
        from webhook.cluster import running_pods

        assert self._client is not None  # no table is listed without one
        looking = self._looking.submit(
            running_pods.look, self._client, nodes, replaced, time.monotonic() + 0.8 * seconds
        )
        try:
            return await asyncio.wait_for(asyncio.wrap_future(looking), seconds)
        except TimeoutError:
            return RunningPods((), "listing pods took too long")

    def _join(self, client: "Client") -> None:
        from webhook.cluster import cache, cleanup, publisher
        from webhook.server.events import Recorder

        context = self.snapshots.current
        self._client = client
        self.cache = cache.Cache(client, self.snapshots)
        if context.settings.server.events:
            self.events = Recorder(client)
            self.events.start()
        for params in REGISTRY.enabled_of(PolicyParams, context.settings):
            if params.is_wanted(context):
                publisher.Publisher(client, self.snapshots, self.cache, params).start()
        for pod_cleanup in REGISTRY.enabled_of(PodCleanup, context.settings):
            cleanup.Cleaner(client, pod_cleanup, context).start()

    def _refresh(self, source: LocalSource[Any]) -> None:
        context = self.snapshots.current
        view = source.read(context)
        if view != context.table(source.target).get(""):
            self.snapshots.update(source.target, lambda table: table.changed({("", ""): view}))
            log.info(f"loaded {source.noun}")
