"""Compares the versions of the operator, drivers, runtimes and cards."""

import re

_NUMBERS = re.compile(r"v?([0-9]{1,9}(?:\.[0-9]{1,9})*)")


def numbers(version: str) -> tuple[int, ...]:
    """Reads the numbers that a version starts with. A digest or a word has none."""
    found = _NUMBERS.match(version)
    return tuple(map(int, found[1].split("."))) if found else ()
