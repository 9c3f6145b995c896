"""Builds an RFC 6902 patch against a raw object, which it never changes."""

from functools import lru_cache
from typing import Any

from webhook.core.findings import Json, Path


class Patch:
    """Each operation is checked against the object as it is added, because one that does not apply fails the write
    whatever the failure policy. Paths are field names and indices of ours, so they need no escaping.
    """

    def __init__(self, target: Json) -> None:
        self.operations: list[Json] = []
        self._target = target
        self._created: dict[Path, Any] = {}  # values of earlier operations, which later ones fill in place

    def put(self, path: Path, value: object) -> None:
        """Set a field, or replace a list item."""
        parent, ours = self._reach(path[:-1], dict)
        if ours:
            parent[path[-1]] = value
        else:
            operation = "replace" if type(parent) is list else "add"
            self.operations.append({"op": operation, "path": _pointer(path), "value": value})

    def append(self, path: Path, *values: object) -> None:
        parent, ours = self._reach(path, list)
        if ours:
            parent.extend(values)
        else:
            for value in values:
                self.operations.append({"op": "add", "path": _pointer(path) + "/-", "value": value})

    def prepend(self, path: Path, value: object) -> None:
        """This shifts the list's indices, so it must come after every other change inside that list."""
        parent, ours = self._reach(path, list)
        if ours:
            parent.insert(0, value)
        else:
            self.operations.append({"op": "add", "path": _pointer(path) + "/0", "value": value})

    def has_appended(self, path: Path) -> bool:
        return any(operation["path"] == _pointer(path) + "/-" for operation in self.operations)

    def _reach(self, path: Path, kind: type[Any]) -> tuple[Any, bool]:
        """The container at `path`, made if absent or null, and whether this patch made it."""
        if path in self._created:
            return self._created[path], True
        node: Any = self._target
        try:
            for step in path:
                node = node[step]
        except (KeyError, TypeError):
            node = None
        if node is not None:
            return node, False
        self._created[path] = node = kind()
        self.put(path, node)
        return node, True


@lru_cache(maxsize=1024)
def _pointer(path: Path) -> str:
    return "".join(f"/{step}" for step in path)
