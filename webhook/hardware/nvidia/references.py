"""Holds what MIG and sharing have in common: the ClusterPolicy names a ConfigMap, and node labels select from it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from webhook.api.builtin import CONFIG_MAP
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.cross_object import AlikeObjectsField, CrossObjectFinding, ObjectField
from webhook.api.findings import Cause, Finding, Help, Rule, error
from webhook.api.formats import ConfigFormat
from webhook.api.kinds import ObjectId
from webhook.fields import FieldPath
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, ClusterPolicy, home_of
from webhook.text import listing, quote, suggest

MISSING_CONFIG_MAP = error(
    id="policy-configmap-missing",
    summary="The ClusterPolicy names a ConfigMap that does not exist",
    why="The operand that mounts it cannot start. In a cluster this is a warning, since the ConfigMap may follow. "
    "Among files it is reported only beside another ConfigMap with that sort of config.",
    fix="create the ConfigMap in the operator's namespace, or correct the name",
)


class Problem(NamedTuple):
    """Holds what goes wrong on a kind of node with the config that it selects."""

    rule: Rule
    text: str  # completes "node `n` selects config `x`, "
    help: Help = None
    certain: bool = True
    cause: Cause = Cause.DISAGREEMENT
    start: int | None = None  # of the part of the config to blame
    repeats: Sequence[ObjectId] = ()
    hidden: Sequence["Problem"] = ()

    def as_finding(
        self, selected: str, places: Callable[["Problem"], Sequence[ObjectField | AlikeObjectsField]]
    ) -> CrossObjectFinding:
        def message(nodes: Sequence[str]) -> str:
            who = f"node {quote(nodes[0])} selects" if len(nodes) == 1 else f"nodes {listing(sorted(nodes), 3)} select"
            return f"{who} {selected}, {self.text}"

        return CrossObjectFinding(
            rule=self.rule,
            places=places(self),
            message=message,
            help=self.help,
            certain=self.certain,
            cause=self.cause,
            repeats=self.repeats,
            hidden=[hidden.as_finding(selected, places) for hidden in self.hidden],
        )


def identity(config_map: ConfigMap) -> ObjectId:
    return CONFIG_MAP.identify(config_map.name, config_map.namespace)


def in_config_map(config_map: ConfigMap, path: FieldPath) -> ObjectField:
    return ObjectField(CONFIG_MAP, config_map.namespace, config_map.name, path)


def in_policy(policy: ClusterPolicy, path: FieldPath) -> ObjectField:
    return ObjectField(CLUSTER_POLICY, "", policy.name, path)


def named_config_map(policy: ClusterPolicy, name: str, format: ConfigFormat, context: Context) -> ConfigMap | None:
    """Returns the ConfigMap that the operator would take for `name`."""
    if not name:
        return None
    table = context.table(CONFIG_MAP)
    at_home = [table.get(name, namespace) for namespace in home_of(policy, context)]
    if table.watched:
        return next(filter(None, at_home), None)
    if found := next(filter(None, [*at_home, table.get(name)]), None):
        return found
    # Files seldom say where the operator runs, so one elsewhere counts if it holds the right sort of config.
    alike = context.derived(_by_name).get(name, ())
    return next((config_map for config_map in alike if context.registry.formats.keys(config_map, format)), None)


def _by_name(context: Context) -> dict[str, list[ConfigMap]]:
    groups = defaultdict(list)
    for config_map in context.table(CONFIG_MAP).values():
        groups[config_map.name].append(config_map)
    return groups


def is_named(config_map: ConfigMap, policy: ClusterPolicy, name: str, format: ConfigFormat, context: Context) -> bool:
    if not name or config_map.name != name:
        return False
    if context.table(CONFIG_MAP).watched:  # the table holds it as it was before this write, if at all
        return config_map.namespace in home_of(policy, context)
    return named_config_map(policy, name, format, context) is config_map


def missing_config_map(
    policy: ClusterPolicy, name: str, format: ConfigFormat, path: FieldPath, context: Context
) -> Iterator[Finding]:
    if not name or named_config_map(policy, name, format, context):
        return
    table = context.table(CONFIG_MAP)
    alike = [config_map.name for config_map in table.values() if context.registry.formats.keys(config_map, format)]
    is_seen = any(table.is_listed(namespace) or table.in_namespace(namespace) for namespace in home_of(policy, context))
    # Files that hold none of this sort say nothing: it may be applied separately.
    if is_seen if table.watched else alike:
        help = suggest(name, alike, "create it in the operator's namespace; the known ConfigMaps are")
        finding = MISSING_CONFIG_MAP.at(path, f"there is no ConfigMap {quote(name)}", help, cause=Cause.DISAGREEMENT)
        yield replace(finding, missing=name)
