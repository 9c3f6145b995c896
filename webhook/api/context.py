"""What a rule may know besides the object before it."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import reduce
from typing import Any, TypeVar

from webhook.api.configs import ConfigMap
from webhook.api.settings import Settings
from webhook.kube.limit_ranges import UNLIMITED, LimitRange
from webhook.kube.nodes import ClusterPolicy, Fleet, RuntimeClass

Derived = TypeVar("Derived")
Holds = Callable[[ConfigMap], bool]  # whether a ConfigMap holds a config of some sort


@dataclass(frozen=True, eq=False)
class Context:
    """An unchanging snapshot, from the other files given or from the watch cache. None means unknown, not absent."""

    settings: Settings
    fleet: Fleet = field(default_factory=lambda: Fleet({}))
    pod_security: Mapping[str, str] = field(default_factory=dict)  # the enforced level, by namespace
    runtime_classes: Mapping[str, RuntimeClass] | None = None
    classes_stale: bool = False  # their watch is failing, so any of them may be gone
    limit_ranges: Mapping[str, Mapping[str, LimitRange]] | None = None  # by namespace, then name
    policy: ClusterPolicy | None = None
    config_maps: Mapping[str, Mapping[str, ConfigMap]] = field(default_factory=dict)  # by namespace, then name
    pool_maps: tuple[ConfigMap, ...] = ()
    defaulting_cron_jobs: frozenset[str] = frozenset()  # uids of those that set no `podReplacementPolicy`
    live: bool = False  # it describes a real cluster, where tenants write too
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def derived(self, compute: Callable[["Context"], Derived]) -> Derived:
        """A summary of this snapshot, computed once."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        summary: Derived = self._derived[compute]
        return summary

    def limit_range(self, namespace: str) -> LimitRange | None:
        """None only for a cluster that we cannot see. Files are taken to hold all there are."""
        if self.limit_ranges is None and self.live:
            return None
        group = self.limit_ranges and self.limit_ranges.get(namespace)
        return reduce(LimitRange.joined, group.values()) if group else UNLIMITED

    def operator_namespaces(self, policy: ClusterPolicy | None) -> tuple[str, ...]:
        known = (policy and policy.namespace) or (self.policy and self.policy.namespace)
        return (known,) if known else self.settings.operator_namespaces

    def is_operator_namespace(self, namespace: str) -> bool:
        return namespace in self.settings.operator_namespaces or namespace in self.operator_namespaces(None)

    def named_config_map(self, policy: ClusterPolicy, name: str, holds: Holds) -> ConfigMap | None:
        own = self.operator_namespaces(policy)
        for namespace in own if self.live else (*own, ""):
            if name and (found := self.config_maps.get(namespace, {}).get(name)):
                return found
        # Files seldom say where the operator runs, so one elsewhere counts if it holds the right sort of config.
        elsewhere = () if self.live or not name else self.config_maps.values()
        return next((group[name] for group in elsewhere if name in group and holds(group[name])), None)

    def is_named(self, config_map: ConfigMap, name: str, holds: Holds) -> bool:
        """Whether the operator would take this ConfigMap for `name`."""
        if not name or config_map.name != name or not self.policy:
            return False
        if self.live:
            return config_map.namespace in self.operator_namespaces(self.policy)
        return self.named_config_map(self.policy, name, holds) is config_map

    def __reduce__(self) -> tuple[Any, ...]:
        """With its summaries, so that a worker parses no config for a pod either."""
        values = tuple(getattr(self, each.name) for each in fields(self) if each.init)
        return Context, values, {"_derived": dict(self._derived)}


class Snapshots:
    """The server's current Context. Watchers replace it whole, so a request reads it without a lock."""

    def __init__(self, first: Context, prepare: Callable[[Context], None] = lambda _: None) -> None:
        """`prepare` runs in the writer's thread, before any request sees the new snapshot."""
        self.current, self._prepare = first, prepare
        self._writing = threading.Lock()

    def update(self, change: Callable[[Context], Mapping[str, Any]]) -> None:
        with self._writing:
            changed = replace(self.current, **change(self.current))
            try:
                self._prepare(changed)
            finally:
                self.current = changed
