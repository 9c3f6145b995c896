"""Wraps cel-expr-python, with the functions that Kubernetes adds. It is imported on first use, and may be absent."""

import re
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

from webhook.hardware.dra.cel import values

OF_KUBERNETES = frozenset(
    "quantity semver compareTo isGreaterThan isLessThan asInteger asApproximateFloat add sub major minor patch".split()  # noqa: SIM905
)
FUNCTIONS = OF_KUBERNETES | frozenset(
    """size contains startsWith endsWith matches find lowerAscii upperAscii split join replace substring trim indexOf
    lastIndexOf charAt int double string orValue hasValue value sets.contains sets.intersects""".split()  # noqa: SIM905
)
OWN_FAILURE = "kubernetes: "  # starts the message of a failure that Kubernetes has too
NO_OVERLOAD = "No matching overloads"


class Environments(NamedTuple):
    checking: Any  # quantities and versions are types of their own here, which the library cannot evaluate
    running: Any


@cache
def environments() -> Environments | None:
    try:
        from cel_expr_python import cel
        from cel_expr_python.ext import ext_bindings, ext_optional, ext_strings
    except ImportError:
        return None
    types = cel.Type

    def environment(quantity: Any, version: Any) -> Any:
        variables = {
            "device.driver": types.STRING,
            "device.attributes": types.Map(types.STRING, types.Map(types.STRING, types.DYN)),
            "device.capacity": types.Map(types.STRING, types.Map(types.STRING, quantity)),
        }
        extensions = [ext_bindings.ExtBindings(), ext_optional.ExtOptional(), ext_strings.ExtStrings()]
        functions = _declarations(cel, quantity, version)
        if quantity == version:
            return cel.NewEnv(variables=variables, extensions=[*extensions, cel.CelExtension("kubernetes", functions)])
        return cel.NewEnv(variables=variables, extensions=extensions, functions=functions)

    checking = environment(types.AbstractType("quantity"), types.AbstractType("version"))
    return Environments(checking, environment(types.BYTES, types.BYTES))


def _declarations(cel: Any, quantity: Any, version: Any) -> list[Any]:
    types = cel.Type
    text, number, truth, items = types.STRING, types.INT, types.BOOL, types.List(types.DYN)
    pairs = [[quantity, quantity], *([] if quantity == version else [[version, version]])]
    sums = [[quantity, quantity], [quantity, number]]

    def declare(
        name: str, result: Any, signatures: list[list[Any]], run: Callable[..., Any], member: bool = True
    ) -> Any:
        overloads = (
            cel.Overload(f"{name}_{n}", result, signature, member, run) for n, signature in enumerate(signatures)
        )
        return cel.FunctionDecl(name, list(overloads))

    return [
        declare("quantity", quantity, [[text]], lambda written: _parsed(values.of_quantity(written)), member=False),
        declare(
            "semver", version, [[text], [text, truth]], lambda *arguments: _parsed(values.of_version(*arguments)), False
        ),
        declare("compareTo", number, pairs, _compare),
        declare("isGreaterThan", truth, pairs, lambda left, right: _compare(left, right) > 0),
        declare("isLessThan", truth, pairs, lambda left, right: _compare(left, right) < 0),
        declare("asInteger", number, [[quantity]], _whole),
        declare("asApproximateFloat", types.DOUBLE, [[quantity]], lambda value: float(_amount(value))),
        declare("add", quantity, sums, lambda left, right: values.of_amount(_amount(left) + _amount(right))),
        declare("sub", quantity, sums, lambda left, right: values.of_amount(_amount(left) - _amount(right))),
        declare("major", number, [[version]], lambda value: _release(value)[0]),
        declare("minor", number, [[version]], lambda value: _release(value)[1]),
        declare("patch", number, [[version]], lambda value: _release(value)[2]),
        declare("find", text, [[text, text]], _find),
        declare("sets.contains", truth, [[items, items]], lambda own, other: all(x in own for x in other), False),
        declare("sets.intersects", truth, [[items, items]], lambda own, other: any(x in own for x in other), False),
    ]


def _require(condition: bool, failure: str = NO_OVERLOAD) -> None:
    if not condition:
        raise ValueError(OWN_FAILURE + failure)


def _parsed(value: bytes | None) -> bytes | None:
    _require(value is not None, "a quantity or version cannot be read")
    return value


def _amount(value: bytes | int) -> Fraction:
    if isinstance(value, int):
        return Fraction(value)
    _require(not values.is_version(value))
    return values.amount_of(value)


def _whole(value: bytes) -> int:
    _require(_amount(value).denominator == 1, "the quantity is no whole number")
    return int(_amount(value))


def _release(value: bytes) -> list[int]:
    _require(values.is_version(value))
    return values.precedence_of(value)[0]


def _compare(left: bytes, right: bytes) -> int:
    _require(values.is_version(left) == values.is_version(right))
    key: Callable[[bytes], Any] = values.precedence_of if values.is_version(left) else values.amount_of
    return int(key(left) > key(right)) - int(key(left) < key(right))


def can_find(pattern: str) -> bool:
    """Returns whether we can run `find` with a pattern.

    `find` runs on Python's engine, so only for patterns that it reads as Go does, and with little backtracking.
    """
    is_plain = re.fullmatch(r"(?a)(?:(?:[\w .-]|\\[d.]|\[\^?(?:\w-\w|[\w .])++\])[+*?]?)++", pattern)
    return bool(is_plain) and len(re.findall("[+*?]", pattern)) <= 2


def _find(text: str, pattern: str) -> str:
    match = re.search(pattern, text, re.ASCII)
    return match[0] if match else ""
