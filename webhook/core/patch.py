"""Builds an RFC 6902 patch against a raw object, which it never changes."""

from typing import Any

from webhook.core.findings import Json, Path


class Patch:
    """Each operation is checked against the object as it is added, because one that does not apply fails the write
    whatever the failure policy. Paths are field names and indices of ours, so they need no escaping.
    """

    def __init__(self, target: Json) -> None:
        self.operations: list[Json] = []
        self._target = target
        self._created: dict[str, Any] = {}  # values of earlier operations, which later ones fill in place

    def put(self, path: Path, value: object) -> None:
        """Set a field, or replace a list item."""
        parent, pointer, ours = self._reach(path[:-1], dict)
        if ours:
            parent[path[-1]] = value
        else:
            self._emit(f"{pointer}/{path[-1]}", value, "replace" if isinstance(parent, list) else "add")

    def append(self, path: Path, *values: object) -> None:
        parent, pointer, ours = self._reach(path, list)
        if ours:
            parent.extend(values)
        else:
            for value in values:
                self._emit(f"{pointer}/-", value)

    def prepend(self, path: Path, value: object) -> None:
        """This shifts the list's indices, so it must come after every other change inside that list."""
        parent, pointer, ours = self._reach(path, list)
        if ours:
            parent.insert(0, value)
        else:
            self._emit(f"{pointer}/0", value)

    def has_appended(self, path: Path) -> bool:
        pointer = "".join(f"/{step}" for step in (*path, "-"))
        return any(operation["path"] == pointer for operation in self.operations)

    def _emit(self, pointer: str, value: object, operation: str = "add") -> None:
        self.operations.append({"op": operation, "path": pointer, "value": value})

    def _reach(self, path: Path, kind: type[Any]) -> tuple[Any, str, bool]:
        """The container at `path`, made if absent or null; its pointer; and whether this patch made it."""
        node: Any = self._target
        pointer = ""
        for depth, step in enumerate(path):
            pointer = f"{pointer}/{step}"
            node = node[step] if isinstance(step, int) else node.get(step)
            if node is None:
                return self._make(pointer, path[depth + 1 :], kind), pointer, True
        return node, pointer, False

    def _make(self, pointer: str, rest: Path, kind: type[Any]) -> Any:
        if pointer not in self._created:
            self._created[pointer] = {} if rest else kind()
            self._emit(pointer, self._created[pointer])
        node = self._created[pointer]
        for depth, step in enumerate(rest, 1):
            node = node.setdefault(step, kind() if depth == len(rest) else {})
        return node
