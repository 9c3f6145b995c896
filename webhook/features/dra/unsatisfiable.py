"""Finds a selector that no device can satisfy, without any ResourceSlice: by its literals and by NVIDIA's schema."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from webhook.api.findings import Help
from webhook.hardware.dra import nvidia
from webhook.hardware.dra.cel import selectors, tree, values
from webhook.hardware.dra.cel.tree import CelNode
from webhook.hardware.dra.cel.values import DeviceField
from webhook.hardware.dra.claims import DeviceFilter
from webhook.text import listing, quote, suggest

_ORDERINGS = ("_<_", "_<=_", "_>_", "_>=_")
_COMPARISONS = ("compareTo", "isGreaterThan", "isLessThan")
_OF_TEXT = ("contains", "startsWith", "endsWith", "matches", "lowerAscii", "upperAscii", "split")
_LAZY = (tree.CHOICE, tree.LOOP, "orValue")  # only their first operand is sure to be evaluated


class Contradiction(NamedTuple):
    problem: str
    help: Help
    fails: bool  # rather than being false
    is_certain: bool = True  # names and values change between the driver's releases
    is_literal: bool = False  # it holds whatever the class


def reason(root: CelNode, device_filter: DeviceFilter) -> Contradiction | None:
    if literal := _AssumedDevice("", "").never_true(root):
        return literal
    if device_filter.driver not in ("", nvidia.DRIVER):
        return None
    types = [device_filter.type] if device_filter.type in nvidia.NOUNS else list(nvidia.NOUNS)
    found = _all(_AssumedDevice(type, device_filter.driver).never_true(root) for type in types)
    return found._replace(is_certain=False) if found and not device_filter.driver else found


def _all(reasons: Iterable[Contradiction | None]) -> Contradiction | None:
    """Picks a contradiction that stands for all the parts, if each part has one."""
    every = list(reasons)
    found = [candidate for candidate in every if candidate]
    return min(found, key=lambda candidate: candidate.is_certain) if len(found) == len(every) else None


def _any(reasons: Iterable[Contradiction | None]) -> Contradiction | None:
    """Picks the strongest contradiction of any part. In `&&`, false outweighs an error."""
    return max(filter(None, reasons), key=lambda candidate: (candidate.is_certain, not candidate.fails), default=None)


class _AssumedDevice(NamedTuple):
    type: str  # of NVIDIA's device; empty for any device of any driver
    driver: str  # empty if only a field's domain says that the device is NVIDIA's

    def never_true(self, node: CelNode) -> Contradiction | None:
        if node.op in (tree.AND, tree.OR):
            return (_any if node.op == tree.AND else _all)(map(self.never_true, node.args))
        if failure := self.failure(node):
            return failure
        if node.op == tree.EQUAL and self.type:
            return self._unequal(*node.args) or self._unequal(*reversed(node.args))
        if node.op == tree.PROBE and self.type and (absent := self._absent(node.value)) and absent.is_certain:
            return absent._replace(fails=False)
        if node.op == tree.READ and self._sort(node) not in ("", "bool"):
            return Contradiction("its result is neither true nor false", "compare the value with something", fails=True)
        return None

    def failure(self, node: CelNode) -> Contradiction | None:
        """Says why evaluating it always ends in an error."""
        if node.op in (tree.AND, tree.OR):  # either side's answer can outweigh the other's error
            return _all(map(self.failure, node.args))
        if inner := _any(map(self.failure, node.args[:1] if node.op in _LAZY else node.args)):
            return inner
        if node.op in ("quantity", "semver"):
            return _unreadable(node)
        if not self.type:
            return None
        return self._absent(node.value) if node.op == tree.READ else self._mismatch(node)

    def _sort(self, node: CelNode) -> str:
        if node.op == tree.READ:
            published = nvidia.published(node.value) if self.type else None
            return published.sort if published else ""
        if node.op == tree.LITERAL:
            return values.sort_of(node.value)
        return {"quantity": "quantity", "semver": "version"}.get(node.op, "")

    def _absent(self, field: DeviceField) -> Contradiction | None:
        name, published = quote(field.name), nvidia.published(field)
        if published:
            if self.type in published.types or field.domain != nvidia.DRIVER:
                return None
            other = published.types[0]
            help = f"only {nvidia.NOUNS[other]} have it; their class is `{nvidia.CLASS_OF_TYPE[other]}`"
            # Devices are still gaining attributes, but a whole GPU is no part of another.
            is_certain = self.type == "gpu" and published.types == ("mig",)
            return Contradiction(f"{nvidia.NOUNS[self.type]} have no {name}", help, True, is_certain)
        if not self.driver and field.domain != nvidia.DRIVER:
            return None
        if meant := next((known for known in nvidia.FIELDS if known.name == field.name), None):
            help = f"write {quote(spelt(meant))}"
            if meant.domain != field.domain:
                return Contradiction(
                    f"NVIDIA's devices have no {name} in the domain {quote(field.domain)}", help, True, False
                )
            return Contradiction(f"{name} is among a device's `{meant.section}`, not its `{field.section}`", help, True)
        if field.domain == nvidia.STANDARD_DOMAIN:  # Kubernetes keeps adding to it
            return None
        known = [known.name for known, its in nvidia.FIELDS.items() if self.type in its.types and known[0] == field[0]]
        return Contradiction(f"NVIDIA's driver publishes no {name}", suggest(field.name, known, "it has"), True, False)

    def _mismatch(self, node: CelNode) -> Contradiction | None:
        read = next(
            (argument.value for argument in node.args if argument.op == tree.READ and self._sort(argument)), None
        )
        if read is None:
            return None
        left, right = self._sort(node.args[0]), self._sort(node.args[-1])
        differ = bool(left and right) and left != right
        if not (
            (node.op in _ORDERINGS and (differ or "version" in (left, right)))
            or (node.op in _COMPARISONS and (differ or left in ("text", "number", "bool")))
            or (node.op in _OF_TEXT and left not in ("", "text"))
            or (node.op == tree.EQUAL and differ and left == "version")  # the other way round it is merely false
        ):
            return None
        sort = nvidia.FIELDS[read].sort
        help = selectors.VERSION_HELP if sort == "version" else "compare values of one type"
        operands = " and ".join(_a(self._sort(argument) or "value") for argument in node.args)
        problem = f"{quote(read.name)} is {_a(sort)}, and {quote(node.op.strip('_'))} does not apply to {operands}"
        return Contradiction(problem, help, fails=True)

    def _unequal(self, subject: CelNode, other: CelNode) -> Contradiction | None:
        if subject.op == tree.DRIVER and self.driver and other.text not in (None, self.driver):
            return Contradiction(f"the class admits only devices of `{self.driver}`", "name another class", fails=False)
        own, theirs = self._sort(subject), self._sort(other)
        if subject.op != tree.READ or not (own and theirs):
            return None
        if own != theirs:
            help = selectors.VERSION_HELP if own == "version" else "compare values of one type"
            return Contradiction(
                f"{quote(subject.value.name)} is {_a(own)}, and never equals {_a(theirs)}", help, False
            )
        return None if other.text is None else self._value(subject.value.name, other.text)

    def _value(self, name: str, text: str) -> Contradiction | None:
        problem = f"no device has the {quote(name)} {quote(text)}"
        if name == "type" and text != self.type:
            if text not in nvidia.NOUNS:
                return Contradiction(problem, f"the types are {listing(nvidia.NOUNS)}", False, is_certain=False)
            help = f"the class of {nvidia.NOUNS[text]} is `{nvidia.CLASS_OF_TYPE[text]}`"
            return Contradiction(f"the class admits only {nvidia.NOUNS[self.type]}", help, False)
        if name == "profile" and "mig-" in text:
            return Contradiction(problem, f"leave the resource's prefix out: {quote(text.partition('mig-')[2])}", False)
        if name == "productName" and re.match("(?:NVIDIA|Tesla)-", text):
            return Contradiction(
                problem, "that is the node label's spelling; the attribute keeps its spaces", False, False
            )
        spellings = nvidia.SPELLINGS.get(name, ())
        if text not in spellings and text.lower().replace("-", " ") in map(str.lower, spellings):
            return Contradiction(problem, suggest(text, spellings), False, is_certain=False)
        return None


def spelt(field: DeviceField) -> str:
    return f"device.{field.section}['{field.domain}'].{field.name}"


def _a(sort: str) -> str:
    return sort if sort == "text" else f"a {sort}"


def _unreadable(call: CelNode) -> Contradiction | None:
    text = call.args[0].text if len(call.args) == 1 else None
    if text is None or (values.of_quantity if call.op == "quantity" else values.of_version)(text):
        return None
    if call.op == "quantity":
        help = "write the unit as in `40Gi` or `40G`, with no space and no `B`"
        return Contradiction(f"{quote(text)} is no quantity", help, fails=True, is_literal=True)
    meant = values.of_version(text, normalise=True)
    help = f"write {quote(values.shown(meant))}" if meant else "write three numbers, as in `8.0.0`"
    return Contradiction(f"{quote(text)} is no semantic version", help, fails=True, is_literal=True)


def lacks_attribute(field: DeviceField, device_filter: DeviceFilter) -> Contradiction | None:
    """Says why no device of a filter has the attribute that a constraint names."""
    return reason(CelNode(tree.HAS, (CelNode(tree.READ, (), field, 0, 0),), "", 0, 0), device_filter)
