"""Lets a view remember what features work out from it, and alike views share what they hold."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self, TypeVar

Derived = TypeVar("Derived")
Value = TypeVar("Value", bound=Hashable)


@dataclass(slots=True, eq=False)
class Memo:
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def derived(self, compute: Callable[[Self], Derived]) -> Derived:
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        value: Derived = self._derived[compute]
        return value


def shared(value: Value) -> Value:
    """Returns an equal value that is held already, if one was seen lately."""
    held: Value = _first_of(value)
    return held


@lru_cache(maxsize=1024, typed=True)
def _first_of(value: Any) -> Any:
    return value
