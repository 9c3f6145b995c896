"""Finds which of many fields a pod has, in one walk."""

from collections.abc import Callable
from functools import lru_cache, reduce
from operator import or_
from typing import Any

from webhook.api.match import CONTAINERS, EACH, KEYS

TextTest = Callable[[str], object]
_LONGEST_KEY = 317  # that Kubernetes allows


class FieldTree:
    """Holds paths as `PodField` writes them. Each has a mark, which is one bit of a number."""

    def __init__(self) -> None:
        self._fields: dict[str, FieldTree] = {}
        self._items: FieldTree | None = None
        self._keys: list[tuple[int, TextTest]] = []
        self._texts: list[tuple[int, TextTest]] = []
        self._present = 0
        self._of_usual_key = lru_cache(maxsize=256)(self._of_key)  # a cluster's pods use few names

    def add(self, path: tuple[str, ...], test: TextTest | None, mark: int) -> None:
        """Marks the pods with a text at this path that passes the test, or with no test, any value."""
        if not path:
            if test:
                self._texts.append((mark, test))
            else:
                self._present |= mark
        elif path[0] == KEYS:
            self._keys.append((mark, test or (lambda _key: True)))
        elif path[0] == CONTAINERS:
            for name in ("containers", "initContainers"):
                self.add((name, EACH, *path[1:]), test, mark)
        elif path[0] == EACH:
            self._items = self._items or FieldTree()
            self._items.add(path[1:], test, mark)
        else:
            self._fields.setdefault(path[0], FieldTree()).add(path[1:], test, mark)

    def marks(self, value: Any, found: int = 0) -> int:
        """Adds a value's marks to those found. It takes any JSON, since a pod is matched before it is decoded."""
        found |= self._present
        if type(value) is dict:
            for name, below in self._fields.items():
                if name in value:
                    found = below.marks(value[name], found)
            for key in value if self._keys else ():
                found |= self._of_usual_key(key) if len(key) <= _LONGEST_KEY else self._of_key(key)
        elif type(value) is list and self._items:
            for item in value:
                found = self._items.marks(item, found)
        elif type(value) is str:
            for mark, test in self._texts:
                if test(value):
                    found |= mark
        return found

    def _of_key(self, key: str) -> int:
        return reduce(or_, (mark for mark, test in self._keys if test(key)), 0)
