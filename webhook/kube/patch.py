"""Builds an RFC 6902 patch against a raw object, which it never changes."""

from typing import Any

from webhook.fields import FieldPath, Json


class Patch:
    """Builds a JSON patch.

    Each operation is checked against the object as it is added, because one that does not apply fails the write
    whatever the failure policy. Paths are field names and indices of ours, so only `annotate` has to escape.
    """

    def __init__(self, target: Json) -> None:
        self.operations: list[Json] = []
        # Each container with its pointer. One that an operation of ours adds has none, and is filled in place.
        self._reached: dict[FieldPath, tuple[Any, str | None]] = {(): (target, "")}

    def put(self, path: FieldPath, value: object) -> None:
        """Sets a field, or replaces a list item."""
        above = path[:-1]
        parent, pointer = self._reached.get(above) or self._reach(above, dict)
        if pointer is None:
            parent[path[-1]] = value
        else:
            operation = "replace" if type(parent) is list else "add"
            self.operations.append({"op": operation, "path": f"{pointer}/{path[-1]}", "value": value})

    def annotate(self, name: str, value: str) -> None:
        annotations = ("metadata", "annotations")
        in_place = (self._reached.get(annotations) or self._reach(annotations, dict))[1] is None
        self.put((*annotations, name if in_place else name.replace("/", "~1")), value)

    def append(self, path: FieldPath, value: object) -> None:
        parent, pointer = self._reached.get(path) or self._reach(path, list)
        if pointer is None:
            parent.append(value)
        else:
            self.operations.append({"op": "add", "path": pointer + "/-", "value": value})

    def prepend(self, path: FieldPath, value: object) -> None:
        """Puts a value first in a list.

        This shifts its indices, so it must come after every other change inside that list.
        """
        parent, pointer = self._reached.get(path) or self._reach(path, list)
        if pointer is None:
            parent.insert(0, value)
        else:
            self.operations.append({"op": "add", "path": pointer + "/0", "value": value})

    def has_entered(self, path: FieldPath) -> bool:
        return path in self._reached

    def _reach(self, path: FieldPath, kind: type[Any]) -> tuple[Any, str | None]:
        """Returns the container at `path`, made if absent or null."""
        above, step = path[:-1], path[-1]
        parent, pointer = self._reached.get(above) or self._reach(above, dict)
        node = parent[step] if type(step) is int else parent.get(step)
        if node is None:
            node, pointer = kind(), None
            self.put(path, node)
        elif pointer is not None:
            pointer = f"{pointer}/{step}"
        reached = self._reached[path] = node, pointer
        return reached
