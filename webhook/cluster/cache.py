"""The watch cache behind the Context."""

import threading
import time
from collections.abc import Callable
from typing import Any

from webhook.api.configs import ConfigMap
from webhook.api.context import Snapshots
from webhook.cluster import api
from webhook.cluster.watcher import Watcher
from webhook.engine.objects import config_map_of
from webhook.features.recovery import jobs
from webhook.fields import Json
from webhook.kube import nodes
from webhook.kube.limit_ranges import LimitRange
from webhook.kube.nodes import ClusterPolicy, Fleet, Node, RuntimeClass

# mig-manager publishes one copy of its config for each node, and never reads it back.
_NOT_GENERATED = {"labelSelector": "!nvidia.com/node-name"}


class Cache:
    """`run` is what each new watcher is handed to: `Watcher.start` in the server, `Watcher.load` for one look."""

    def __init__(self, client: api.Client, snapshots: Snapshots, run: Callable[[Watcher[Any]], object]) -> None:
        self._client, self._snapshots, self._run = client, snapshots, run
        self._watchers: dict[str, Watcher[Any]] = {}
        self._adding = threading.RLock()
        self._was_synced = False
        settings = snapshots.current.settings
        self._watch("nodes", Watcher(client, "/api/v1/nodes", Node.of, self._field("fleet", Fleet)))
        self._watch(
            "namespaces", Watcher(client, "/api/v1/namespaces", nodes.pod_security_of, self._field("pod_security"))
        )
        classes = "/apis/node.k8s.io/v1/runtimeclasses"
        self._classes = Watcher(client, classes, RuntimeClass.of, self._field("runtime_classes"), longest_pause=1)
        self._watch("runtimeclasses", self._classes)
        ranges = self._field("limit_ranges", _by_namespace)
        self._watch("limitranges", Watcher(client, "/api/v1/limitranges", LimitRange.of, ranges, None, [403]))
        if settings.recovery.enabled:
            uids = self._field("defaulting_cron_jobs", lambda found: frozenset(filter(None, found.values())))
            self._watch(
                "cronjobs", Watcher(client, "/apis/batch/v1/cronjobs", jobs.uid_if_defaulting, uids, None, [403])
            )
        if not settings.cpu.pool_folder:
            namespace, name = settings.cpu.pool_config_map.split("/")
            publish = self._field("pool_maps", lambda found: tuple(found.values()))
            self._watch("pools", Watcher(client, _config_maps(namespace), _config_map, publish, api.named(name), [403]))
        for namespace in settings.operator_namespaces:
            self._watch_operator(namespace)
        self._watch(
            "clusterpolicies", Watcher(client, api.CLUSTER_POLICIES, ClusterPolicy.of, self._policies, None, [404])
        )

    @property
    def synced(self) -> bool:
        """Once true, always true: going unready while the API server restarts would only prolong the outage."""
        self._was_synced = self._was_synced or all(each.synced.is_set() for each in list(self._watchers.values()))
        return self._was_synced

    @property
    def classes_in_doubt(self) -> bool:
        """Whether the snapshot's `classes_stale` disagrees with how their watch is doing."""
        return self._classes.following.is_set() == self._snapshots.current.classes_stale

    def settle_classes(self, seconds: float) -> None:
        """Call this when the API server is known to be up. If it has only just come back, so will the watch."""
        if self.classes_in_doubt:
            stale = not self._classes.following.wait(seconds)
            self._snapshots.update(lambda _: {"classes_stale": stale})

    def ages(self) -> dict[str, float]:
        return {name: time.monotonic() - each.last_contact for name, each in list(self._watchers.items())}

    def _watch(self, name: str, watcher: Watcher[Any]) -> None:
        with self._adding:
            if self._watchers.setdefault(name, watcher) is watcher:
                self._run(watcher)

    def _field(self, name: str, wrap: Callable[[Any], object] = lambda found: found) -> Callable[[Any], None]:
        return lambda found: self._snapshots.update(lambda _: {name: wrap(found)})

    def _policies(self, found: dict[str, ClusterPolicy]) -> None:
        # The operator obeys one, and writes its namespace into that one's status.
        policy = min(found.values(), key=lambda each: (not each.namespace, each.name), default=None)
        if policy and policy.namespace:
            self._watch_operator(policy.namespace)
        self._snapshots.update(lambda _: {"policy": policy})

    def _watch_operator(self, namespace: str) -> None:
        """All of the namespace's ConfigMaps, since the next ClusterPolicy may name any. Rules see only those named."""

        def publish(found: dict[str, ConfigMap]) -> None:
            by_name = {each.name: each for each in found.values()}
            self._snapshots.update(lambda context: {"config_maps": {**context.config_maps, namespace: by_name}})

        watcher = Watcher(self._client, _config_maps(namespace), _config_map, publish, _NOT_GENERATED, [403])
        self._watch(f"configmaps/{namespace}", watcher)


def _by_namespace(found: dict[str, LimitRange]) -> dict[str, dict[str, LimitRange]]:
    groups: dict[str, dict[str, LimitRange]] = {}
    for key, view in found.items():
        namespace, _, name = key.partition("/")
        groups.setdefault(namespace, {})[name] = view
    return groups


def _config_maps(namespace: str) -> str:
    return f"/api/v1/namespaces/{namespace}/configmaps"


def _config_map(raw: Json) -> ConfigMap:
    return config_map_of(raw, raw["metadata"]["namespace"])
