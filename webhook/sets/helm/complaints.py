"""Cuts what Helm says when it fails down to the place and the cause."""

import re

from webhook.sets.helm.packages import EXTRA, Package
from webhook.text import quote

# Helm names each template on the way to the one that failed.
_PLACE = re.compile(r"(?<![^\s(:])(?=[^\s():]*/templates/)([^\s():\"]++)(?::(\d+)(?::\d+)?)?\)?:? ")
_STEP = re.compile(r'.*executing "[^"]*" at <(.*?)>: ')
_UNSET = re.compile(r"nil pointer evaluating|invalid value; expected|of nil pointer|of untyped nil|got interface \{\}")
_NO_TEMPLATE = re.compile(r'no template ("[^"]*")')


def cause(chart: Package, said: str) -> str:
    *_, place = None, *_PLACE.finditer(said)
    if place is None:
        return f"helm failed: {said.replace(EXTRA, 'it')}"
    holder, name = chart.holder_of(place[1])
    where = quote(f"{name}:{place[2]}" if place[2] else name) + ("" if holder is chart else f" of {quote(holder.name)}")
    rest = said[place.end() :]
    step = _STEP.match(rest)
    rest = rest[step.end() :] if step else rest
    without = f" (helm ran {chart.note})" if chart.note else ""
    if template := _NO_TEMPLATE.search(rest):
        return f"{where} needs the template {template[1]}{without}"
    if step and _UNSET.search(rest):
        return f"{where} needs a value for {quote(step[1])}{without}"
    if "YAML parse error" in said:
        return f"what {where} makes is no YAML: {rest.rpartition('yaml: ')[2]}"
    return f"helm failed at {where}: {rest}"
