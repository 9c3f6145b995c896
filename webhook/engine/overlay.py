"""Builds the Context that a set of files makes, alone or laid over a live cluster's."""

from collections.abc import Iterable
from typing import Any

from webhook.api.builtin import CONFIG_MAP, GIVEN_CONFIGS
from webhook.api.context import Context
from webhook.api.feature import Operator
from webhook.api.kinds import Kind
from webhook.api.store import Table
from webhook.api.watches import Gathering, Watch
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY


def laid_over(base: Context, objects: Iterable[KubeObject]) -> Context:
    """Lays objects over a Context.

    A later object replaces an earlier one of the same name, as when they are applied in turn.
    """
    stored = {watch.kind for watch in REGISTRY.enabled_of(Watch, base.settings)}
    tables: dict[str, Table[Any]] = {}
    given = base.table(GIVEN_CONFIGS).values()
    for subject in objects:
        give_namespace(subject, base)
        given += subject.config_maps
        for gathering in REGISTRY.all_of(Gathering):
            if (view := gathering.view(subject.raw)) is not None:
                table = tables.get(gathering.target.id, base.table(gathering.target))
                tables[gathering.target.id] = table.changed({(subject.namespace, subject.label or ""): view})
        if (kind := subject.kind) and kind in stored:
            tables[kind.id] = _with(subject, kind, tables.get(kind.id, base.table(kind)))
    tables[GIVEN_CONFIGS.id] = base.blank.changed({("", str(number)): view for number, view in enumerate(given)})
    return base.with_tables(tables)


def _with(subject: KubeObject, kind: Kind[Any], table: Table[Any]) -> Table[Any]:
    _, namespace, name = kind.identify(subject.name, subject.namespace)
    replaced = table.values() if kind.singleton else [table.get(name, namespace)]
    for earlier in filter(None, replaced):
        subject.view = kind.merge(subject.view, earlier) if kind.merge else subject.view
    return table.changed({(namespace, name): subject.view}, table.names() if kind.singleton else ())


def give_namespace(subject: KubeObject, base: Context) -> None:
    """Moves a config that names no namespace to the one in which it will be."""
    if subject.kind is CONFIG_MAP and not subject.namespace and REGISTRY.formats.of(subject.view):
        subject.move_to(_home_of(subject.name, base))


def _home_of(name: str, base: Context) -> str:
    """Finds the namespace for a config that names none: that of the one which it replaces, or else the operator's."""
    homes = {namespace for namespace, other in base.table(CONFIG_MAP).names() if other == name}
    operators = (operator.home(base) for operator in REGISTRY.all_of(Operator))
    return homes.pop() if len(homes) == 1 else next(filter(None, operators), "")
