"""Reads LimitRanges, which the API server applies again to whatever we add or change."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from webhook.fields import Json, mapping_at, mappings_at
from webhook.kube import quantity

_FIELDS = ("min", "max", "maxLimitRequestRatio", "default", "defaultRequest")


class Bounds(NamedTuple):
    least: Fraction | None = None
    most: Fraction | None = None
    ratio: Fraction | None = None
    default_limit: Fraction | None = None
    default_request: Fraction | None = None

    @classmethod
    def of(cls, item: Json, resource: str) -> "Bounds":
        """Reads a resource's bounds, with the defaults that the API server fills in."""
        least, most, ratio, limit, request = (quantity.parse(mapping_at(item, f).get(resource, "")) for f in _FIELDS)
        limit = _first(limit, most)
        return cls(least, most, ratio, limit, _first(request, limit, least))

    def joined(self, other: "Bounds") -> "Bounds":
        least, most, ratio = (
            [amount for amount in pair if amount is not None] for pair in zip(self[:3], other, strict=False)
        )
        return Bounds(
            max(least, default=None),
            min(most, default=None),
            min(ratio, default=None),
            _first(self.default_limit, other.default_limit),
            _first(self.default_request, other.default_request),
        )


def _first(*amounts: Fraction | None) -> Fraction | None:
    return next((amount for amount in amounts if amount is not None), None)


@dataclass(frozen=True, slots=True)
class LimitRange:
    container: dict[str, Bounds] = field(default_factory=dict)  # by resource
    pod: dict[str, Bounds] = field(default_factory=dict)

    @classmethod
    def of(cls, raw: Json) -> "LimitRange":
        return reduce(cls.joined, map(cls._of_item, mappings_at(raw, "spec", "limits")), UNLIMITED)

    @classmethod
    def _of_item(cls, item: Json) -> "LimitRange":
        bounds = {name: Bounds.of(item, name) for key in _FIELDS for name in mapping_at(item, key)}
        return cls(bounds if item.get("type") == "Container" else {}, bounds if item.get("type") == "Pod" else {})

    def joined(self, other: "LimitRange") -> "LimitRange":
        return LimitRange(_joined(self.container, other.container), _joined(self.pod, other.pod))


UNLIMITED = LimitRange()
UNBOUNDED = Bounds()


def _joined(first: dict[str, Bounds], second: dict[str, Bounds]) -> dict[str, Bounds]:
    return first | {name: first.get(name, UNBOUNDED).joined(bounds) for name, bounds in second.items()}
