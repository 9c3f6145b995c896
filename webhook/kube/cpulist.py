"""Reads CPU lists such as `0,4-7`, held as bit masks so that no range is ever enumerated."""

import re
from typing import NamedTuple

from webhook.limits import MAX_CPU_ID

_ID = r"\+?0*([0-9]+)"
_ITEM = re.compile(rf"{_ID}(?:-{_ID})?")
_RUN_OF_ONES = re.compile("1+")


class CpuList(NamedTuple):
    mask: int = 0
    dropped: tuple[str, ...] = ()  # items that upstream's parser passes over in silence
    invalid: str | None = None  # the first item that it refuses
    too_large: str | None = None


def parse(text: str) -> CpuList:
    mask = 0
    dropped = []
    for item in text.split(",") if text else ():
        if item.count("-") > 1:
            dropped.append(item)
            continue
        match = _ITEM.fullmatch(item) if len(item) < 100 else None
        if not match:
            return CpuList(invalid=item)
        first, last = int(match[1]), int(match[2] or match[1])
        if first > last:
            dropped.append(item)
        elif last > MAX_CPU_ID:
            return CpuList(too_large=item)
        else:
            mask |= (2 << last) - (1 << first)
    return CpuList(mask, tuple(dropped))


def text(mask: int) -> str:
    runs = ((run.start(), run.end() - 1) for run in _RUN_OF_ONES.finditer(f"{mask:b}"[::-1]))
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
