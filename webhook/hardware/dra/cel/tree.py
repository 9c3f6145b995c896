"""Reads a selector's syntax tree. The library gives it only as protobuf: `ParsedExpr` in cel-spec's syntax.proto."""

import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from webhook.hardware.dra.cel.values import ATTRIBUTES, CAPACITY, LONGEST_VALUE, DeviceField

# No function has such a name.
LITERAL, NAME, LOCAL, SELECT, HAS, LIST, LOOP = "#literal", "#name", "#local", "#select", "#has", "#list", "#loop"
DRIVER, SECTION, DOMAIN = "#driver", "#section", "#domain"
READ, PROBE = "#read", "#probe"  # of a field; a probe, such as `has()`, does not fail where it is absent
DOMAIN_PROBE = "#domain-probe"
AND, OR, CHOICE, EQUAL, UNEQUAL, IN = "_&&_", "_||_", "_?_:_", "_==_", "_!=_", "@in"
TAKING_PATTERNS = ("matches", "find")

_DEEPEST = 60
_HEAVIEST = 200_000
_STEP = 16  # a node weighs as much as this many characters
_NAMESPACES = ("sets", "optional")

_Message = dict[int, list[Any]]


class Unknown(Exception):
    """We cannot tell what Kubernetes makes of the selector."""


class CelNode(NamedTuple):
    op: str  # a function's name, or one of the above
    args: tuple["CelNode", ...]  # a receiver comes first
    value: Any
    weight: int  # bounds both the work of evaluating it, which no timer can stop, and the size of the result
    depth: int

    def walk(self) -> Iterator["CelNode"]:
        yield self
        for argument in self.args:
            yield from argument.walk()

    @property
    def text(self) -> str | None:
        return self.value if self.op == LITERAL and isinstance(self.value, str) else None


def of(serialised: bytes) -> CelNode:
    """Builds the tree, with each `cel.bind` written out.

    Raises Unknown for one that is too deep or too heavy to evaluate.
    """
    parsed = _message(_message(serialised)[2][0])
    return _expression(parsed[2][0], {}, 0)


def _message(data: bytes) -> _Message:
    """Returns each field's values, by its number."""
    fields: _Message = {}
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value: int | bytes
        if tag & 7 == 0:
            value, at = _varint(data, at)
        else:
            size, at = _varint(data, at) if tag & 7 == 2 else (8 if tag & 7 == 1 else 4, at)
            value, at = data[at : at + size], at + size
        fields.setdefault(tag >> 3, []).append(value)
    return fields


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def _text(message: _Message, number: int) -> str:
    return str(message.get(number, [b""])[0].decode())


def _node(op: str, args: tuple[CelNode, ...] = (), value: object = None, weight: int = 0) -> CelNode:
    weight += _STEP + sum(argument.weight for argument in args)
    depth = 1 + max((argument.depth for argument in args), default=0)
    if weight > _HEAVIEST or depth > _DEEPEST:
        raise Unknown
    return CelNode(op, args, value, weight, depth)


def _expression(data: bytes, scope: Mapping[str, CelNode], depth: int) -> CelNode:
    if depth > _DEEPEST:
        raise Unknown
    kind, body = next(((kind, _message(payloads[0])) for kind, payloads in _message(data).items() if kind > 2), (0, {}))

    def children(*numbers: int) -> tuple[CelNode, ...]:
        return tuple(_expression(child, scope, depth + 1) for number in numbers for child in body.get(number, ()))

    match kind:
        case 3:
            return _literal(body)
        case 4:
            return scope.get(_text(body, 1)) or _node(NAME, value=_text(body, 1))
        case 5:
            return _member(children(1)[0], _text(body, 2), is_probe=3 in body)
        case 6:
            return _call(_text(body, 2), children(1, 3))
        case 7:
            return _node(LIST, children(1))
        case 9:
            return _comprehension(body, scope, depth + 1)
    raise Unknown  # such as a map


def _literal(body: _Message) -> CelNode:
    if 6 in body:
        return _node(LITERAL, value=_text(body, 6), weight=len(body[6][0]))
    if 1 in body or 7 in body:  # Go checks null differently, and bytes would pass for a quantity
        raise Unknown
    return _node(LITERAL, value=bool(body[2][0]) if 2 in body else 0)  # of a number, only the type matters here


def _member(holder: CelNode, name: str, is_probe: bool) -> CelNode:
    if holder.op == DOMAIN:
        return _node(
            PROBE if is_probe else READ, value=DeviceField(holder.value[0], holder.value[1], name), weight=LONGEST_VALUE
        )
    if holder.op == SECTION:
        return _node(DOMAIN_PROBE if is_probe else DOMAIN, value=(holder.value, name), weight=LONGEST_VALUE)
    if (holder.op, holder.value) == (NAME, "device") and not is_probe:
        if name in (ATTRIBUTES, CAPACITY):
            return _node(SECTION, value=name)
        return _node(DRIVER, weight=LONGEST_VALUE) if name == "driver" else _node(NAME, value=f"device.{name}")
    return _node(HAS if is_probe else SELECT, (holder,), name)


def _call(function: str, args: tuple[CelNode, ...]) -> CelNode:
    if args and args[0].op == NAME and args[0].value in _NAMESPACES:
        function, args = f"{args[0].value}.{function}", args[1:]
    if len(args) == 2:
        holder, key = reversed(args) if function == IN else args
        is_optional = function in ("_?._", "_[?_]") and holder.op == DOMAIN
        if key.text is not None and holder.op in (SECTION, DOMAIN) and (is_optional or function in ("_[_]", IN)):
            return _member(holder, key.text, is_probe=function != "_[_]")
    return _node(function, args, weight=_own_weight(function, args))


def _own_weight(function: str, args: tuple[CelNode, ...]) -> int:
    if function in ("replace", "join", "sets.contains", "sets.intersects"):
        return int(math.prod(argument.weight for argument in args) // _STEP ** max(len(args) - 2, 0))
    if function not in TAKING_PATTERNS or len(args) != 2:
        return 0
    pattern = args[1].text
    if pattern is None or re.search(r"\\[pP]", pattern):  # a Unicode class takes long to compile
        raise Unknown
    repeats = math.prod(int(count) or 1 for count in re.findall(r"([0-9]{1,4}),?\}", pattern))
    backtracking = args[0].weight ** 3 // 100 if function == "find" else 0
    return int(args[0].weight * len(pattern) * repeats + backtracking)


def _comprehension(body: _Message, scope: Mapping[str, CelNode], depth: int) -> CelNode:
    items, start = (_expression(body[number][0], scope, depth) for number in (2, 4))
    if items.op == LIST and not items.args and _text(body, 1) == "#unused":  # as `cel.bind` is expanded
        result = _expression(body[7][0], {**scope, _text(body, 3): start}, depth)
        return result._replace(weight=_node(LIST, (start, result)).weight)
    is_written_out = items.op == LIST and bool(items.args)
    item = _node(LOCAL, weight=max(item.weight for item in items.args) if is_written_out else items.weight)
    step = _expression(body[6][0], {**scope, _text(body, 3): _node(LOCAL), _text(body, 1): item}, depth)
    return _node(LOOP, (items, step), weight=step.weight * (len(items.args) if is_written_out else items.weight))
