"""Keeps the watch cache behind the Context."""

import threading
import time
from dataclasses import replace
from functools import partial
from typing import Any

from webhook.api.kinds import Kind
from webhook.api.store import Key, Table
from webhook.api.watches import Scope, Watch
from webhook.cluster.reader import ABSENT, FORBIDDEN, Reader, named
from webhook.cluster.watcher import Watcher
from webhook.engine.contexts import Snapshots
from webhook.engine.registry import REGISTRY

_LONGEST_PAUSE, _LONGEST_PAUSE_IF_FRESH = 5, 1


class Cache:
    """Runs the features' watches. With `once` it lists each kind, and follows none."""

    def __init__(self, client: Reader, snapshots: Snapshots, once: bool = False) -> None:
        self._client, self._snapshots, self._once = client, snapshots, once
        self._watchers: dict[str, Watcher[Any]] = {}
        self._fresh: list[tuple[Kind[Any], Watcher[Any]]] = []
        self._adding = threading.RLock()
        self._was_synced = False
        self._add_watchers()

    @property
    def synced(self) -> bool:
        """Says whether every watch has had its first list.

        Once true, always true: going unready while the API server restarts would only prolong the outage.
        """
        self._was_synced = self._was_synced or all(watcher.synced.is_set() for watcher in list(self._watchers.values()))
        return self._was_synced

    @property
    def in_doubt(self) -> bool:
        """Says whether a table's `stale` disagrees with how its watch is doing."""
        return any(self._is_in_doubt(kind, watcher) for kind, watcher in self._fresh)

    def settle(self, seconds: float) -> None:
        """Waits briefly for the watches to catch up.

        Call this when the API server is known to be up. If it has only just come back, so will the watch.
        """
        end = time.monotonic() + seconds
        for kind, watcher in self._fresh:
            if self._is_in_doubt(kind, watcher):
                stale = not watcher.following.wait(max(0, end - time.monotonic()))
                self._snapshots.update(kind, partial(replace, stale=stale))

    def ages(self) -> dict[str, float]:
        return {name: time.monotonic() - watcher.last_contact for name, watcher in list(self._watchers.items())}

    def _is_in_doubt(self, kind: Kind[Any], watcher: Watcher[Any]) -> bool:
        return watcher.following.is_set() == self._snapshots.current.table(kind).stale

    def _add_watchers(self) -> None:
        """Starts the watches that the Context now calls for.

        One object may say where to watch others, as an operator's says where it runs.
        """
        context = self._snapshots.current
        with self._adding:
            for watch in REGISTRY.enabled_of(Watch, context.settings):
                for scope in watch.scopes(context):
                    if scope.label not in self._watchers:
                        self._add(watch, scope)

    def _add(self, watch: Watch, scope: Scope) -> None:
        kind = watch.kind
        query = dict(named(scope.name)) if scope.name else {}
        if scope.label_selector:
            query["labelSelector"] = scope.label_selector
        watcher = self._watchers[scope.label] = Watcher(
            self._client,
            kind.path(scope.namespace),
            watch.view,
            partial(self._publish, kind, scope),
            query,
            self._tolerated(watch),
            _LONGEST_PAUSE_IF_FRESH if watch.must_be_fresh else _LONGEST_PAUSE,
        )
        if watch.must_be_fresh:
            self._fresh.append((kind, watcher))
        if self._once:
            watcher.load()
        else:
            watcher.start()

    def _tolerated(self, watch: Watch) -> list[int]:
        if watch.required:
            return []
        # A person's rights often end at a namespace. Without a cluster-wide kind, one look would call too much fine.
        is_needed = self._once and not (watch.kind.namespaced or watch.kind.may_be_forbidden)
        return [ABSENT] if is_needed else [ABSENT, FORBIDDEN]

    def _publish(self, kind: Kind[Any], scope: Scope, changed: dict[Key, Any], gone: list[Key]) -> None:
        def apply(table: Table[Any]) -> Table[Any]:
            listed = table.listed if scope.name else table.listed | {scope.namespace}
            return replace(table.changed(changed, gone), listed=listed)

        self._snapshots.update(kind, apply)
        self._add_watchers()
