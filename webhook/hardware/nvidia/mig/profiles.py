"""Reads MIG profile names, such as `1g.5gb+me` and `1c.3g.20gb`."""

import re
from functools import lru_cache
from typing import NamedTuple

from webhook.hardware.nvidia.names import MIG_PREFIX

_ATTRIBUTE = r"[A-Za-z](?:[A-Za-z0-9.]*[A-Za-z0-9])?"
_PROFILE = re.compile(
    rf"(?:([0-9]{{1,18}})c\.)?([0-9]{{1,18}})g\.([0-9]{{1,18}})gb(?:([+-])({_ATTRIBUTE}(?:,{_ATTRIBUTE})*))?"
)
_LOOSE = re.compile(
    r"(?:nvidia\.com/)?(?:mig|all)?-?(?:(\d{1,2})c\W?)?(\d{1,2})g[\W_]?(\d{1,4})(?:gi?b?)?(.*)", re.ASCII
)
_LONGEST = 200


class Profile(NamedTuple):
    compute: int  # slices of the compute instance
    slices: int  # slices of the GPU instance around it
    memory_gb: int
    suffix: str

    @property
    def instance(self) -> str:
        return f"{self.slices}g.{self.memory_gb}gb{self.suffix}"

    @property
    def is_whole(self) -> bool:
        return self.compute == self.slices

    @property
    def name(self) -> str:
        return self.instance if self.is_whole else f"{self.compute}c.{self.instance}"

    @property
    def is_possible(self) -> bool:
        """Returns whether a GPU instance can be divided into this size (go-nvlib, device.go)."""
        return self.compute > 0 and (self.is_whole or 2 * self.compute <= self.slices + 1)

    @property
    def resource(self) -> str:
        return MIG_PREFIX + self.instance.replace("+", ".")


def parse(name: str) -> Profile | None:
    return _parse(name) if len(name) <= _LONGEST else None


@lru_cache(maxsize=1024)
def _parse(name: str) -> Profile | None:
    match = _PROFILE.fullmatch(name)
    if not match:
        return None
    attributes = match[5].split(",") if match[5] else []
    if len(set(attributes)) < len(attributes):
        return None
    return Profile(int(match[1] or match[2]), int(match[2]), int(match[3]), (match[4] or "") + (match[5] or ""))


def respell(name: str) -> Profile | None:
    """Returns the profile behind a resource name, a stock config name or a misspelling."""
    match = _LOOSE.fullmatch(name.strip().lower())
    if not match:
        return None
    compute = f"{match[1]}c." if match[1] else ""
    return parse(f"{compute}{match[2]}g.{match[3]}gb{re.sub(r'^[._]', '+', match[4])}")
