"""Holds the known objects of one kind. A change makes a new table, which shares all the rest with the old one."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

from rpds import HashTrieMap

from webhook.api.kinds import View

Key = tuple[str, str]  # namespace and name
EVERYWHERE = ""

_NOTHING: "HashTrieMap[str, Any]" = HashTrieMap()
_LONGEST_HISTORY = 200


class Index(Protocol):
    """Keeps something worked out from a table's objects, and follows a change without reading the rest again."""

    def changed(self, put: Iterable[Any], removed: Iterable[Any]) -> Self: ...


AnIndex = TypeVar("AnIndex", bound=Index)


class _ChangedKeys(NamedTuple):
    keys: tuple[Key, ...]
    earlier: "_ChangedKeys | None"
    depth: int


@dataclass(frozen=True, slots=True, eq=False)
class Table(Generic[View]):
    watched: bool = False  # it describes a cluster, where tenants write too and objects have their real namespaces
    listed: frozenset[str] = frozenset()  # the namespaces that the cluster has listed in full, or EVERYWHERE
    stale: bool = False  # its watch is failing, so any of the objects may be gone
    # By namespace, then name. Each view has its number, since these maps keep no order.
    _groups: "HashTrieMap[str, HashTrieMap[str, tuple[int, View]]]" = field(default_factory=HashTrieMap)
    _added: int = 0
    _history: _ChangedKeys | None = None  # the last changes, so that a recent table is compared in those keys alone
    _index: list[Any] = field(default_factory=list)  # holds one, once that has been asked for

    def __bool__(self) -> bool:
        return len(self._groups) > 0

    def is_listed(self, namespace: str = EVERYWHERE) -> bool:
        """Returns whether an object that is not here is absent, and not merely unknown."""
        return EVERYWHERE in self.listed or namespace in self.listed

    def get(self, name: str, namespace: str = "") -> View | None:
        entry = self._groups.get(namespace, _NOTHING).get(name)
        return entry[1] if entry else None

    def in_namespace(self, namespace: str) -> list[View]:
        group = self._groups.get(namespace)
        return [] if group is None else _in_order(group.values())

    def values(self) -> list[View]:
        """Lists the objects in the order that they first came."""
        return _in_order(entry for group in self._groups.values() for entry in group.values())

    def names(self) -> Iterator[Key]:
        return ((namespace, name) for namespace, group in self._groups.items() for name in group)

    def indexed(self, empty: Callable[[], AnIndex]) -> AnIndex:
        """Gives the kind's one index. It is built when first asked for, and later tables keep it up to date."""
        if not self:  # one empty table stands for those of all kinds
            return empty()
        if not self._index:
            self._index[:] = [empty().changed(self.values(), ())]
        index: AnIndex = self._index[0]
        return index

    def changed(self, put: Mapping[Key, View], removed: Iterable[Key] = ()) -> "Table[View]":
        groups, added, removed = self._groups, self._added, tuple(removed)
        earlier_change = self._history if self._history and self._history.depth < _LONGEST_HISTORY else None
        history = _ChangedKeys((*put, *removed), earlier_change, earlier_change.depth + 1 if earlier_change else 1)
        for namespace, name in removed:
            group = groups.get(namespace, _NOTHING).discard(name)
            groups = groups.insert(namespace, group) if len(group) else groups.discard(namespace)
        for (namespace, name), view in put.items():
            group, added = groups.get(namespace, _NOTHING), added + 1
            earlier = group.get(name)
            groups = groups.insert(namespace, group.insert(name, (earlier[0] if earlier else added, view)))
        replaced = (entry[1] for key in dict.fromkeys((*put, *removed)) if (entry := self._entry(key)))
        indexes = [index.changed(put.values(), replaced) for index in self._index]
        return replace(self, _groups=groups, _added=added, _history=history, _index=indexes)

    def changes_since(self, older: "Table[View]") -> tuple[dict[Key, View], list[Key]]:
        """Returns what `changed` needs to make this table's objects from the older one's."""
        entries = ((key, self._entry(key)) for key in self._keys_changed_since(older))
        changed = [(key, entry) for key, entry in entries if entry is not older._entry(key)]
        put = sorted((entry[0], key, entry[1]) for key, entry in changed if entry)
        return {key: view for _, key, view in put}, [key for key, entry in changed if not entry]

    def _keys_changed_since(self, older: "Table[View]") -> set[Key]:
        keys: set[Key] = set()
        change = self._history
        while change and change is not older._history:
            keys.update(change.keys)
            change = change.earlier
        return keys if change else {*self.names(), *older.names()}

    def _entry(self, key: Key) -> tuple[int, View] | None:
        return self._groups.get(key[0], _NOTHING).get(key[1])


def _in_order(entries: Iterable[tuple[int, View]]) -> list[View]:
    return [view for _, view in sorted(entries, key=itemgetter(0))]
