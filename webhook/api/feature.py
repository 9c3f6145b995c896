"""Defines all that a feature tells the trunk. docs/development.md says what follows from each field."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from operator import attrgetter
from typing import Any

from webhook.api.assistance import Assistant
from webhook.api.builtin import POD, WORKLOAD
from webhook.api.catalog import Part
from webhook.api.checks import Check, Mutator, Patcher
from webhook.api.context import Context
from webhook.api.controllers import PodCleanup, PolicyParams
from webhook.api.diagnosis import Diagnoser, TrialPod
from webhook.api.excerpts import Excerpts
from webhook.api.findings import Rule
from webhook.api.formats import ConfigFormat
from webhook.api.implied import Chart, ImpliedObjects
from webhook.api.kinds import Kind
from webhook.api.match import Match
from webhook.api.mutation import InjectedVariable
from webhook.api.node_models import NodeModel
from webhook.api.settings import CoreSettings, FeatureSettings
from webhook.api.update_checks import UpdateCheck
from webhook.api.watches import Gathering, LocalSource, Watch
from webhook.api.workload_crds import WorkloadCrd


@dataclass(frozen=True, kw_only=True)
class Operator:
    """Describes a vendor's controller. Its writes are never judged, and its namespaces count as system namespaces."""

    namespaces: Callable[[Context], Collection[str]]
    account_prefixes: tuple[str, ...]
    home: Callable[[Context], str]  # the namespace of its configs, if that is known


_NO_POD = Match()


@dataclass(frozen=True, eq=False, kw_only=True)
class Feature:
    match: Match = _NO_POD
    settings: type[FeatureSettings] | None = None
    enabled_by: str = ""  # a boolean setting that is false by default; while it is, only its diagnosers run

    kinds: Sequence[Kind[Any] | WorkloadCrd] = ()  # besides those that it checks or watches
    formats: Sequence[ConfigFormat | Assistant] = ()
    implied: Sequence[Chart | ImpliedObjects] = ()
    watches: Sequence[Watch | LocalSource[Any] | Gathering[Any]] = ()
    # All that its pod checks and mutators derive. Worked out as the Context changes, so that no pod waits for it.
    summaries: Sequence[Callable[[Context], Any]] = ()
    node_models: Sequence[NodeModel] = ()

    checks: Sequence[Check[Any] | UpdateCheck] = ()
    rules: Sequence[Rule] = ()  # those that no check, mutator or format reports
    mutators: Sequence[Mutator | Patcher[Any] | InjectedVariable] = ()
    operators: Sequence[Operator] = ()
    controllers: Sequence[PolicyParams | PodCleanup] = ()
    diagnosers: Sequence[Diagnoser | TrialPod] = ()
    excerpts: Sequence[Excerpts] = ()

    def __post_init__(self) -> None:
        if self.match == _NO_POD and any(check.on in (POD, WORKLOAD) for check in self.all_of(Check)):
            raise ValueError("a feature with a check on pods needs a `match`, or no pod would meet it")

    @cached_property
    def parts(self) -> list[object]:
        listed = (getattr(self, field.name) for field in fields(self))
        own = (part for parts in listed if isinstance(parts, list | tuple) for part in parts)
        return [*own, *self.match.resources, *self.match.annotations, *filter(None, [self.match.every_pod])]

    def all_of(self, sort: type[Part]) -> list[Part]:
        return [part for part in self.parts if isinstance(part, sort)]

    def is_enabled(self, settings: CoreSettings) -> bool:
        return not self.enabled_by or bool(attrgetter(self.enabled_by)(settings))
