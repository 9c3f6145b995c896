"""Compiles a selector as the API server does, and evaluates it as the scheduler does."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from webhook.hardware.dra.cel import clauses, library, tree, values
from webhook.hardware.dra.cel.tree import CelNode, Unknown
from webhook.hardware.dra.cel.values import ATTRIBUTES, CAPACITY, DeviceField, Value
from webhook.text import did_you_mean, near_miss, quote, shorten

_DEVICE_FIELDS = ("device.driver", "device.attributes", "device.capacity")
# Kubernetes knows these names, or does behind a gate.
_OTHER_NAMES = frozenset(
    "device device.allowMultipleAllocations bool bytes double int list map null_type string type uint google".split()  # noqa: SIM905
)
# A variable that is yet to be filled in; macros that the parser expands without bound; a lone surrogate.
_UNREADABLE = r"\$[{(_A-Z]|\{\{|opt(?:Flat)?Map|[\ud800-\udfff]"
QUANTITY_HELP = "compare with a method, as in `.compareTo(quantity('40Gi')) >= 0` or `.isGreaterThan(quantity('40Gi'))`"
VERSION_HELP = "compare with a method, as in `.compareTo(semver('8.0.0')) >= 0`, or write `== semver('8.0.0')`"
_FIELD_HELP = "write the domain and then the name, as in `device.attributes['gpu.example.com'].model`"


class Refusal(NamedTuple):
    """Says why the API server does not take a selector."""

    problem: str
    help: str | None = None
    new_field: str = ""  # of `device`, which a later Kubernetes may have


class Failure(NamedTuple):
    """Says why a selector has no answer for a device, which ends the scheduler's whole attempt."""

    problem: str
    key: str = ""  # that the device lacks


Outcome = bool | Failure | None  # None: unknown


@dataclass(frozen=True, eq=False)
class Selector:
    root: CelNode
    fields: tuple[DeviceField, ...]  # all that it reads of a device, besides the driver
    probed_domains: frozenset[tuple[str, str]]
    program: Any

    def outcome(self, driver: str, published: Mapping[DeviceField, Value]) -> Outcome:
        """Evaluates the selector for a device.

        `published` has those of `fields` that the device has, and one field of each probed domain that it has.
        """
        if None in published.values():
            return None
        sections: dict[str, dict[str, dict[str, Value]]] = {ATTRIBUTES: {}, CAPACITY: {}}
        for field, value in published.items():
            sections[field.section].setdefault(field.domain, {})[field.name] = value
        # In Kubernetes an absent domain is an empty map, and yet not `in` its section. The library cannot do both.
        absent = {field[:2] for field in self.fields if field.domain not in sections[field.section]}
        for section, domain in absent - self.probed_domains:
            sections[section][domain] = {}
        try:
            result = self.program.eval(data=dict(zip(_DEVICE_FIELDS, (driver, *sections.values()), strict=True)))
            sort, value = result.type().name(), result.value()
        except (RuntimeError, ValueError):  # such as its own limit on loops
            return None
        if isinstance(value, bool):
            return value
        if sort != "ERROR":
            return Failure("its result is neither true nor false")
        return None if absent & self.probed_domains else _failure(str(value))


def _failure(error: str) -> Failure | None:
    """Reads an error as a failure, but only one that Go's implementation is known to share."""
    if missing := re.search(r'Key not found in map : "(.*)"', error):
        return Failure(f"no such key {quote(missing[1])}", missing[1])
    if library.NO_OVERLOAD in error:
        return Failure("it applies an operator or a function to a value of the wrong type")
    return Failure(error.partition(library.OWN_FAILURE)[2]) if library.OWN_FAILURE in error else None


def compiled(expression: str) -> Selector | Refusal | None:
    if re.search(_UNREADABLE, expression):
        return None
    if len(expression.encode()) > clauses.LONGEST:
        return Refusal(f"it is longer than {clauses.LONGEST} bytes", "shorten it, or split it into several selectors")
    environments = library.environments()
    return environments and _compiled(expression, environments)


@lru_cache(maxsize=128)
def _compiled(expression: str, environments: library.Environments) -> Selector | Refusal | None:
    try:
        root = tree.of(environments.running.compile(expression, disable_check=True).serialize())
        nodes = list(root.walk())
        if not all(node.op in library.FUNCTIONS for node in nodes if node.op[0].isalpha()):
            return None
        if refusal := _undeclared(nodes) or _bad_pattern(nodes, environments):
            return refusal
        result = environments.checking.compile(expression).return_type().name()
        if result in ("STRING", "INT", "DOUBLE") or root.op in (tree.DOMAIN, tree.SECTION, tree.LIST):
            return Refusal("its result is neither true nor false", "compare the value with something")
        if not all(map(_is_evaluable, nodes)):
            return None
        fields = dict.fromkeys(node.value for node in nodes if node.op in (tree.READ, tree.PROBE))
        probed = frozenset(node.value for node in nodes if node.op == tree.DOMAIN_PROBE)
        return Selector(root, tuple(fields), probed, environments.running.compile(expression))
    except Unknown:
        return None
    except RuntimeError as failure:
        return _refusal(str(failure), expression)


def _undeclared(nodes: list[CelNode]) -> Refusal | None:
    names = [node.value for node in nodes if node.op == tree.NAME]
    if not _OTHER_NAMES.isdisjoint(names):
        raise Unknown
    for name in names:
        if name.startswith("device."):
            field = name.split(".")[1]
            is_typo = near_miss(field, (known.partition(".")[2] for known in _DEVICE_FIELDS))
            help = did_you_mean(name, _DEVICE_FIELDS, "a device has")
            return Refusal(f"there is no {quote(name)}", help, "" if is_typo else field)
        return Refusal(f"{quote(name)} is not defined", "the only variable is `device`, and text needs quotes")
    return None


def _bad_pattern(nodes: list[CelNode], environments: library.Environments) -> Refusal | None:
    for node in nodes:
        if node.op in tree.TAKING_PATTERNS and len(node.args) == 2:
            pattern = node.args[1].text
            result = environments.running.compile("''.matches(device.driver)").eval(data={"device.driver": pattern})
            if problem := str(result.value()).partition("invalid regular expression: ")[2]:
                help = "this is no shell pattern: `.*` stands for any text, and a match may be anywhere"
                return Refusal(f"{quote(pattern)} is no regular expression ({shorten(problem)})", help)
    return None


def _is_evaluable(node: CelNode) -> bool:
    """Returns whether our stand-ins for Kubernetes' types and functions are known to act as those do."""
    text = node.args[-1 if node.op == "find" else 0].text if node.args else None
    if node.op == "find":
        return library.can_find(text or "")
    if node.op == "quantity":  # Go also reads some odd ones, such as a suffix alone
        return text is not None and bool(values.of_quantity(text) or re.fullmatch("[0-9.]{1,20} ?[A-Za-z]+", text))
    if node.op == "semver":
        return text is not None and len(text) < 18 and (len(node.args) == 1 or bool(values.of_version(text, True)))
    return node.op not in (tree.SECTION, tree.DOMAIN)


def _refusal(error: str, expression: str) -> Refusal | None:
    """Reads a complaint of the library's parser or checker as a refusal, but only one that Go's are known to share."""
    first = re.search(r"ERROR: <input>:(\d+):(\d+): (.*)", error)
    if not first:
        return None
    if first[3].startswith("Syntax error"):
        lines = expression.split("\n")
        rest = lines[min(int(first[1]), len(lines)) - 1][int(first[2]) - 1 :].strip()
        help = "the operators are `==`, `!=`, `&&`, `||` and `!`; check quotes and brackets too"
        return Refusal(f"it has a syntax error at {quote(shorten(rest, 30)) if rest else 'its end'}", help)
    mismatch = re.match(r"found no matching overload for '(.*)' applied to '(.*)'", first[3])
    if not mismatch or (mismatch[1][0].isalpha() and mismatch[1] not in library.OF_KUBERNETES):
        return None
    is_of_numbers = set(re.findall(r"\w+", mismatch[2])) <= {"int", "uint", "double"}
    if is_of_numbers and mismatch[1] not in (tree.EQUAL, tree.UNEQUAL):  # Kubernetes orders mixed numbers
        return None
    helps = {"quantity": QUANTITY_HELP, "version": VERSION_HELP, "map": _FIELD_HELP}
    help = next((help for word, help in helps.items() if word in mismatch[2]), "compare values of one type")
    return Refusal(f"{quote(mismatch[1].strip('_@'))} does not apply to {quote(mismatch[2])}", help)
