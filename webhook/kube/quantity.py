"""Reads Kubernetes quantities. They arrive canonical, so 1000 is `1k` and must never go through int()."""

import math
import re
from fractions import Fraction
from functools import lru_cache

Quantity = str | int | float

_QUANTITY = re.compile(r"([-+]?(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30}))(?:[eE]([-+]?[0-9]{1,2})|([a-zA-Z]*))")
_SUFFIXES: dict[str, Fraction] = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)},
    **{f"{prefix}i": Fraction(1024**power) for power, prefix in enumerate("KMGTPE", 1)},
}


def parse(quantity: Quantity) -> Fraction | None:
    text = str(quantity)
    return _parse(text) if len(text) < 80 else None


@lru_cache(maxsize=512)
def _parse(text: str) -> Fraction | None:
    match = _QUANTITY.fullmatch(text.strip())
    if not match:
        return None
    scale = Fraction(10) ** int(match[2]) if match[2] else _SUFFIXES.get(match[3])
    return None if scale is None else Fraction(match[1]) * scale


def text(amount: Fraction) -> str:
    if amount.denominator > 1:
        return f"{math.ceil(amount * 1000)}m"
    mebibytes, rest = divmod(amount.numerator, 2**20)
    return f"{mebibytes}Mi" if mebibytes and not rest else str(amount.numerator)


def whole(quantity: Quantity) -> int | None:
    """Returns the amount of an extended resource, or None if the API server would refuse it."""
    text = str(quantity)
    return _whole(text) if len(text) < 80 else None


@lru_cache(maxsize=512)
def _whole(text: str) -> int | None:
    amount = parse(text)
    return int(amount) if amount is not None and amount.denominator == 1 and amount >= 0 else None
