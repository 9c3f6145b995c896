"""Holds what a check may know besides the object before it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from webhook.api.catalog import Catalog
from webhook.api.kinds import CheckTarget, View
from webhook.api.names import Families
from webhook.api.settings import CoreSettings
from webhook.api.store import Table

Derived = TypeVar("Derived")


class Summary(NamedTuple):
    value: Any
    read: frozenset[str]  # the tables that it was worked out from


@dataclass(frozen=True, slots=True, eq=False)
class Context:
    """Holds an unchanging snapshot, from the other files given or from the watch cache."""

    settings: CoreSettings
    registry: Catalog
    blank: Table[Any]  # stands for each table of which nothing is known
    tables: Mapping[str, Table[Any]] = field(default_factory=dict)
    summaries: dict[Callable[["Context"], Any], Summary] = field(default_factory=dict)
    _read: set[str] | None = None  # while a summary is being worked out

    @property
    def resources(self) -> Families:
        """Returns the features' own resources, and those that the settings add."""
        return self.derived(_resources)

    def table(self, target: CheckTarget[View]) -> Table[View]:
        if self._read is not None:
            self._read.add(target.id)
        return self.tables.get(target.id, self.blank)

    def derived(self, compute: Callable[["Context"], Derived]) -> Derived:
        """Returns a summary, which later snapshots keep until a table that it read changes."""
        summary = self.summaries.get(compute)
        if summary is None:
            read: set[str] = set()
            summary = self.summaries[compute] = Summary(compute(replace(self, _read=read)), frozenset(read))
        if self._read is not None:
            self._read.update(summary.read)
        value: Derived = summary.value
        return value

    def with_tables(self, changed: Mapping[str, Table[Any]]) -> "Context":
        summaries = self.summaries.copy()  # at once, as another thread may be adding one
        kept = {compute: summary for compute, summary in summaries.items() if summary.read.isdisjoint(changed)}
        return replace(self, tables={**self.tables, **changed}, summaries=kept)


def _resources(context: Context) -> Families:
    return context.registry.resources_with(context.settings)
