"""What MIG and sharing have in common: the ClusterPolicy names a ConfigMap, and node labels select from it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from webhook.api.configs import ConfigMap
from webhook.api.context import Context, Holds
from webhook.api.findings import Cause, Finding, Help, Rule, error
from webhook.api.kinds import CLUSTER_POLICY, CONFIG_MAP, ObjectId
from webhook.api.mistakes import Group, Mistake, Place
from webhook.fields import FieldPath
from webhook.kube.nodes import ClusterPolicy
from webhook.text import listing, quote, suggest

MISSING_CONFIG_MAP = error(
    id="policy-configmap-missing",
    summary="The ClusterPolicy names a ConfigMap that does not exist",
    why="The operand that mounts it cannot start. In a cluster this is a warning, since the ConfigMap may follow. "
    "Among files it is reported only beside another ConfigMap with that sort of config.",
    fix="create the ConfigMap in the operator's namespace, or correct the name",
)


class Problem(NamedTuple):
    """What goes wrong on a kind of node with the config that it selects."""

    rule: Rule
    text: str  # completes "node `n` selects config `x`, "
    help: Help = None
    certain: bool = True
    cause: Cause = Cause.DISAGREEMENT
    start: int | None = None  # of the part of the config to blame
    repeats: Sequence[ObjectId] = ()
    hidden: Sequence["Problem"] = ()

    def as_mistake(self, selected: str, places: Callable[["Problem"], Sequence[Place | Group]]) -> Mistake:
        def message(nodes: Sequence[str]) -> str:
            who = f"node {quote(nodes[0])} selects" if len(nodes) == 1 else f"nodes {listing(sorted(nodes), 3)} select"
            return f"{who} {selected}, {self.text}"

        return Mistake(
            rule=self.rule,
            places=places(self),
            message=message,
            help=self.help,
            certain=self.certain,
            cause=self.cause,
            repeats=self.repeats,
            hidden=[each.as_mistake(selected, places) for each in self.hidden],
        )


def identity(config_map: ConfigMap) -> ObjectId:
    return CONFIG_MAP.identify(config_map.name, config_map.namespace)


def in_config_map(config_map: ConfigMap, path: FieldPath) -> Place:
    return Place(CONFIG_MAP, config_map.namespace, config_map.name, path)


def in_policy(policy: ClusterPolicy, path: FieldPath) -> Place:
    return Place(CLUSTER_POLICY, "", policy.name, path)


def missing_config_map(
    policy: ClusterPolicy, name: str, holds: Holds, path: FieldPath, context: Context
) -> Iterator[Finding]:
    if context.named_config_map(policy, name, holds):
        return
    alike = [each.name for group in context.config_maps.values() for each in group.values() if holds(each)]
    # Files that hold none of this sort say nothing: it may be applied separately.
    if any(each in context.config_maps for each in context.operator_namespaces(policy)) if context.live else alike:
        help = suggest(name, alike, "create it in the operator's namespace; the known ConfigMaps are")
        yield MISSING_CONFIG_MAP.at(path, f"there is no ConfigMap {quote(name)}", help, cause=Cause.DISAGREEMENT)
