"""Lets a view remember what features work out from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

Derived = TypeVar("Derived")


@dataclass(slots=True, eq=False)
class Memo:
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def derived(self, compute: Callable[[Self], Derived]) -> Derived:
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        value: Derived = self._derived[compute]
        return value
