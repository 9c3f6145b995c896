"""Defines the functions that a feature registers: pure ones, since the server may stop them anywhere.

Each `when` is CEL, in a Helm template, for the writes that the API server is to send us.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic

from webhook.api.context import Context
from webhook.api.cross_object import CrossObjectFinding
from webhook.api.findings import Finding, Rule
from webhook.api.kinds import CheckTarget, Kind, View
from webhook.api.mutation import Mutation
from webhook.fields import Json

Results = Iterable[Finding | CrossObjectFinding]


@dataclass(frozen=True, eq=False)
class Check(Generic[View]):
    run: Callable[[View, Context], Results]
    on: CheckTarget[View]
    rules: tuple[Rule, ...]
    # Pods reach us by their feature's Match alone, and ConfigMaps by the formats' signs, to which this adds more.
    # Every write of another kind reaches us, unless this narrows it.
    when: str = ""


def check(
    *, on: CheckTarget[View], rules: Iterable[Rule], when: str = ""
) -> Callable[[Callable[[View, Context], Results]], Check[View]]:
    """Makes a function a check of one kind, which may report these rules."""
    return lambda run: Check(run, on, tuple(rules), when)


@dataclass(frozen=True, eq=False)
class Mutator:
    """Adds to a new pod. A pod's checks must give the same findings before and after."""

    run: Callable[[Mutation], None]
    rules: tuple[Rule, ...]
    has_policy: bool = False  # an admission policy can stand in for it, so its pods need not wait for us


@dataclass(frozen=True, eq=False)
class Patcher(Generic[View]):
    """Changes something other than a new pod: a WORKLOAD, a pod under DEBUGGING, or a POD_STATUS."""

    run: Callable[[View, Context], list[Json]]
    on: CheckTarget[View]
    when: str
    kinds: tuple[Kind[Any], ...] = ()  # the workloads that it changes as they are created
