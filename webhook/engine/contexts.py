"""Builds the empty Contexts, and the server's changing one."""

import threading
from collections.abc import Callable

from webhook.api.context import Context
from webhook.api.kinds import CheckTarget, View
from webhook.api.settings import CoreSettings
from webhook.api.store import Table
from webhook.engine.registry import REGISTRY


def for_files(settings: CoreSettings) -> Context:
    return Context(settings, REGISTRY, Table())


def for_cluster(settings: CoreSettings) -> Context:
    return Context(settings, REGISTRY, Table(watched=True))


class Snapshots:
    """Holds a cluster's current Context. Watchers replace it, so a request reads it without a lock."""

    def __init__(self, settings: CoreSettings) -> None:
        self.current = for_cluster(settings)
        self._writing = threading.Lock()

    def update(self, target: CheckTarget[View], change: Callable[[Table[View]], Table[View]]) -> None:
        """Replaces the Context by one with a changed table.

        Configs are parsed and nodes walked in the writer's thread, before any request sees the new snapshot.
        """
        with self._writing:
            changed = self.current.with_tables({target.id: change(self.current.table(target))})
            try:
                for summary in REGISTRY.summaries:
                    changed.derived(summary)
            finally:
                self.current = changed
