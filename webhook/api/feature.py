"""All that a feature tells the trunk. docs/development.md says what follows from each field."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from operator import attrgetter
from typing import Any

from webhook.api.assistance import Assistant
from webhook.api.checks import Check, Mutator, Patcher
from webhook.api.context import Context
from webhook.api.controllers import PodCleanup, PolicyParams
from webhook.api.diagnosis import Diagnoser, TrialPod
from webhook.api.findings import Rule
from webhook.api.formats import ConfigFormat
from webhook.api.implied import Chart, ImpliedObjects
from webhook.api.kinds import Kind
from webhook.api.match import PodAnnotation, ResourceFamily
from webhook.api.settings import CoreSettings, FeatureSettings
from webhook.api.update_checks import Supply, UnlistedOffers, UpdateCheck
from webhook.api.watches import LocalSource, Watch
from webhook.api.workload_crds import WorkloadCrd
from webhook.fields import Json


@dataclass(frozen=True, kw_only=True)
class Operator:
    """A vendor's controller. Its writes are never judged, and its namespaces count as system namespaces."""

    namespaces: Callable[[Context], Collection[str]]
    account_prefixes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class PlainPods:
    """When a feature also checks the pods that have no word of any feature. No other feature sees them."""

    are_wanted: Callable[[Context], bool]
    kinds: tuple[Kind[Any], ...]  # one object of one of these is what makes it so


class SystemPods(Enum):
    """What a feature does in kube-system and the operators' namespaces, where pods are otherwise left alone."""

    CLAIMED = auto()  # a pod with its resources or config is judged and mutated there too
    FOLLOWED = auto()  # it judges the pods that another feature claims
    SPARED = auto()


@dataclass(frozen=True, eq=False, kw_only=True)
class Feature:
    settings: type[FeatureSettings] | None = None
    enabled_by: str = ""  # a boolean setting that is false by default; while it is, only its diagnosers run

    kinds: Sequence[Kind[Any]] = ()  # besides those that it checks or watches
    workload_crds: Sequence[WorkloadCrd] = ()
    charts: Sequence[Chart] = ()
    derivers: Sequence[ImpliedObjects] = ()
    resources: Sequence[ResourceFamily] = ()
    resources_added_by: str = ""  # a setting that lists more names, each of which may end in `*`
    supplies: Sequence[Supply] = ()
    unlisted_offers: Sequence[UnlistedOffers] = ()
    annotations: Sequence[PodAnnotation] = ()
    pod_words: Sequence[str] = ()  # besides those two: a pod with none of these in its text is not looked at
    plain_pods: PlainPods | None = None
    file_words: Sequence[str] = ()  # of its kinds: a kustomization or chart with one of these is rendered
    formats: Sequence[ConfigFormat] = ()
    assistants: Sequence[Assistant] = ()

    checks: Sequence[Check[Any]] = ()
    lookouts: Sequence[UpdateCheck] = ()
    rules: Sequence[Rule] = ()  # those that no check, mutator or format reports
    mutators: Sequence[Mutator] = ()
    patchers: Sequence[Patcher[Any]] = ()
    injected_env: Sequence[Json] = ()  # for every container that any feature injects
    system_pods: SystemPods = SystemPods.FOLLOWED
    operators: Sequence[Operator] = ()

    watches: Sequence[Watch] = ()
    local_sources: Sequence[LocalSource[Any]] = ()
    # All that its pod checks and mutators derive. Worked out as the Context changes, so that no pod waits for it.
    summaries: Sequence[Callable[[Context], Any]] = ()
    published: Sequence[PolicyParams] = ()
    sweeps: Sequence[PodCleanup] = ()

    diagnosers: Sequence[Diagnoser] = ()
    trial_pods: Sequence[TrialPod] = ()

    def added_resources(self, settings: CoreSettings) -> list[ResourceFamily]:
        patterns: Sequence[str] = attrgetter(self.resources_added_by)(settings) if self.resources_added_by else ()
        return list(map(ResourceFamily.matching, patterns))

    def is_enabled(self, settings: CoreSettings) -> bool:
        return not self.enabled_by or bool(attrgetter(self.enabled_by)(settings))
