"""Reads what a device publishes.

The library has no quantities or versions, so those are tagged and normalised bytes.
"""

import re
from fractions import Fraction
from typing import NamedTuple

from webhook.kube import quantity

ATTRIBUTES, CAPACITY = "attributes", "capacity"
LONGEST_VALUE = 64  # that the API server takes
Value = str | int | bool | bytes | None  # None: of a type that we cannot read

_QUANTITY, _VERSION = b"q", b"v"
_NUMBER = "(?:0|[1-9][0-9]{0,17})"
_PART = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_STRICT = rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PART}(?:\.{_PART})*)?)(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
_LOOSE = r"v?([0-9]{1,18})(?:\.([0-9]{1,18}))?(?:\.([0-9]{1,18}))?"


class DeviceField(NamedTuple):
    section: str
    domain: str
    name: str


def of_amount(amount: Fraction) -> bytes:
    return _QUANTITY + str(amount).encode()


def of_quantity(text: str) -> bytes | None:
    amount = quantity.parse(text)
    return None if amount is None else of_amount(amount)


def of_version(text: str, normalise: bool = False) -> bytes | None:
    if normalise and (loose := re.fullmatch(_LOOSE, text)):
        text = ".".join(str(int(part or 0)) for part in loose.groups())
    strict = re.fullmatch(_STRICT, text) if len(text) <= LONGEST_VALUE else None
    return _VERSION + strict[1].encode() if strict else None


def text_of_version(value: bytes) -> str:
    return value.removeprefix(_VERSION).decode()


def is_version(value: bytes) -> bool:
    return value.startswith(_VERSION)


def amount_of(value: bytes) -> Fraction:
    return Fraction(value[1:].decode())


def precedence_of(version: bytes) -> tuple[list[int], bool, list[tuple[int, int, str]]]:
    """Returns a key that sorts versions as semver.org does: a pre-release comes before its release."""
    release, _, early = version[1:].decode().partition("-")
    parts = [(0, int(part), "") if part.isdigit() else (1, 0, part) for part in early.split(".")]
    return list(map(int, release.split("."))), not early, parts


def sort_of(value: Value) -> str:
    if isinstance(value, bytes):
        return "version" if is_version(value) else "quantity"
    return {str: "text", int: "number", float: "number", bool: "bool"}.get(type(value), "")


def shown(value: Value) -> str:
    if not isinstance(value, bytes):
        return str(value).lower() if isinstance(value, bool) else str(value)
    if is_version(value):
        return value[1:].decode()
    amount = amount_of(value)
    return f"{amount // 2**30}Gi" if amount and not amount % 2**30 else quantity.text(amount)
