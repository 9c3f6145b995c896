"""Defines what a running server writes to the cluster for a feature."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from webhook.api.context import Context
from webhook.api.kinds import Kind
from webhook.fields import Json


@dataclass(frozen=True, kw_only=True)
class PolicyParams:
    """Describes the parameter object of an admission policy, which is kept in step with the Context."""

    kind: Kind[Any]
    name: str
    noun: str
    is_wanted: Callable[[Context], bool]
    chart_condition: str  # the same, as a Helm pipeline
    build: Callable[[Context, Collection[str]], Json]  # it is given the namespaces to leave alone


@dataclass(frozen=True, kw_only=True)
class PodCleanup:
    """Describes failed pods of ReplicaSets, to be deleted."""

    is_dead: Callable[[Json, Context], bool]
    grace_seconds: Callable[[Context], int]
    why: str  # completes "Deleted pod x, "
