"""The known objects of one kind. A change makes a new table, which shares all the rest with the old one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any, Generic

from rpds import HashTrieMap

from webhook.api.kinds import View

Key = tuple[str, str]  # namespace and name
EVERYWHERE = ""

_NOTHING: "HashTrieMap[str, Any]" = HashTrieMap()


@dataclass(frozen=True, slots=True, eq=False)
class Table(Generic[View]):
    watched: bool = False  # it describes a cluster, where tenants write too and objects have their real namespaces
    listed: frozenset[str] = frozenset()  # the namespaces that the cluster has listed in full, or EVERYWHERE
    stale: bool = False  # its watch is failing, so any of the objects may be gone
    # By namespace, then name. Each view has its number, since these maps keep no order.
    _groups: "HashTrieMap[str, HashTrieMap[str, tuple[int, View]]]" = field(default_factory=HashTrieMap)
    _added: int = 0

    def __bool__(self) -> bool:
        return len(self._groups) > 0

    def is_listed(self, namespace: str = EVERYWHERE) -> bool:
        """Whether an object that is not here is absent, and not merely unknown."""
        return EVERYWHERE in self.listed or namespace in self.listed

    def get(self, name: str, namespace: str = "") -> View | None:
        entry = self._groups.get(namespace, _NOTHING).get(name)
        return entry[1] if entry else None

    def in_namespace(self, namespace: str) -> list[View]:
        group = self._groups.get(namespace)
        return [] if group is None else _in_order(group.values())

    def values(self) -> list[View]:
        """In the order that they first came."""
        return _in_order(entry for group in self._groups.values() for entry in group.values())

    def names(self) -> Iterator[Key]:
        return ((namespace, name) for namespace, group in self._groups.items() for name in group)

    def changed(self, put: Mapping[Key, View], removed: Iterable[Key] = ()) -> "Table[View]":
        groups, added = self._groups, self._added
        for namespace, name in removed:
            group = groups.get(namespace, _NOTHING).discard(name)
            groups = groups.insert(namespace, group) if len(group) else groups.discard(namespace)
        for (namespace, name), view in put.items():
            group, added = groups.get(namespace, _NOTHING), added + 1
            earlier = group.get(name)
            groups = groups.insert(namespace, group.insert(name, (earlier[0] if earlier else added, view)))
        return replace(self, _groups=groups, _added=added)

    def changes_since(self, older: "Table[View]") -> tuple[dict[Key, View], list[Key]]:
        """What `changed` needs to make this table's objects from the older one's."""
        put: list[tuple[int, str, str, View]] = []
        for namespace, group in self._groups.items():
            before = older._groups.get(namespace, _NOTHING)
            if before is not group:
                fresh = ((name, entry) for name, entry in group.items() if before.get(name) is not entry)
                put += ((number, namespace, name, view) for name, (number, view) in fresh)
        put.sort(key=itemgetter(0))
        removed = [key for key in older.names() if key[1] not in self._groups.get(key[0], _NOTHING)]
        return {(namespace, name): view for _, namespace, name, view in put}, removed


def _in_order(entries: Iterable[tuple[int, View]]) -> list[View]:
    return [view for _, view in sorted(entries, key=itemgetter(0))]
