"""Defines a row of the table of requirements, and the tests that its facts are put to."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from webhook.api.findings import Rule
from webhook.hardware.nvidia.stack.installs import Program
from webhook.hardware.nvidia.versions import numbers

Test = Callable[[str], bool]


@dataclass(frozen=True, eq=False, kw_only=True)
class Requirement:
    """Describes a fault. `where` and `unless` ask about the install's settings, and the names of `facts.py`."""

    rule: Rule
    of: tuple[Program, ...]
    where: Mapping[str, Test]  # each is known, and passes
    unless: Mapping[str, Test] = field(default_factory=dict)  # none is known to pass
    setting: str = ""  # the one to change; the fault is there if it fails `must`
    must: Test = lambda _value: False
    says: str
    fix: str
    source: str
    shows: str = ""  # a fact that the message quotes
    missing: str = ""  # an object whose absence it rests on
    is_hidden: bool = False  # a node that has this fault may still offer its GPUs


def like(pattern: str) -> Test:
    return lambda value: bool(re.fullmatch(pattern, value))


def unlike(pattern: str) -> Test:
    return lambda value: not re.fullmatch(pattern, value)


def since(first: str) -> Test:
    return lambda value: numbers(value) >= numbers(first)


def before(first: str) -> Test:
    return lambda value: () < numbers(value) < numbers(first)


def otherwise(test: Test) -> Test:
    """Negates a test of versions, so that a digest passes."""
    return lambda value: not test(value)


OPERATOR, DRA_OPERATOR = (Program.OPERATOR,), (Program.DRA_OPERATOR,)
DRIVER, PLUGIN, DRA = (Program.DRIVER,), (Program.PLUGIN,), (Program.DRA,)
ON, OFF, SET = like("true"), like("false"), like(".+")
ON_GKE, ON_TALOS = {"node.distribution": like("gke")}, {"node.os": like("talos")}
