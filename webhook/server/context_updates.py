"""Keeps a worker's copy of the Context in step, by sending only what has changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from webhook.api.context import Context, Summary
from webhook.api.nodes import node_groups
from webhook.api.settings import CoreSettings
from webhook.api.store import Key, Table
from webhook.engine.registry import REGISTRY


class _TableChange(NamedTuple):
    put: dict[Key, Any]
    removed: list[Key]
    listed: frozenset[str]
    stale: bool


class ContextUpdate(NamedTuple):
    start: tuple[CoreSettings, bool] | None  # for a new worker: the settings, and whether they are a cluster's
    tables: dict[str, _TableChange]
    summaries: dict[Callable[[Context], Any], Summary]  # so that a worker parses no config for a pod either

    def applied_to(self, context: Context | None) -> Context:
        if self.start:
            context = Context(self.start[0], REGISTRY, Table(watched=self.start[1]))
        assert context is not None
        tables = {}
        for id, change in self.tables.items():
            table = context.tables.get(id, context.blank).changed(change.put, change.removed)
            tables[id] = replace(table, listed=change.listed, stale=change.stale)
        context = context.with_tables(tables)
        context.summaries.update(self.summaries)
        node_groups(context)  # built here, so that no pod's budget pays for it
        return context


def between(sent: Context | None, new: Context) -> ContextUpdate:
    old = sent or Context(new.settings, new.registry, new.blank)
    tables = {
        id: _TableChange(*table.changes_since(old.tables.get(id, old.blank)), table.listed, table.stale)
        for id, table in new.tables.items()
        if table is not old.tables.get(id)
    }
    prepared = ((compute, new.summaries.get(compute)) for compute in REGISTRY.summaries)
    summaries = {
        compute: summary for compute, summary in prepared if summary and summary is not old.summaries.get(compute)
    }
    return ContextUpdate(None if sent else (new.settings, new.blank.watched), tables, summaries)
