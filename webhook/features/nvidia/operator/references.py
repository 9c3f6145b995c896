"""Mistakes that lie between a ClusterPolicy, a ConfigMap and nodes: whom to tell, and how loudly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from webhook.api.configs import ConfigMap
from webhook.api.context import Context, Holds
from webhook.api.findings import Finding, Severity, error, error_if
from webhook.fields import FieldPath
from webhook.kube.objects import ClusterPolicy
from webhook.text import listing, quote, suggest

MISSING_CONFIG_MAP = error(
    id="policy-configmap-missing",
    summary="The ClusterPolicy names a ConfigMap that does not exist",
    why="The operand that mounts it cannot start. In a cluster this is a warning, since the ConfigMap may follow. "
    "Among files it is reported only beside another ConfigMap with that sort of config.",
    fix="create the ConfigMap in the operator's namespace, or correct the name",
)


class Party(Enum):
    NODE = "Node"
    CONFIG_MAP = "ConfigMap"
    POLICY = "ClusterPolicy"


@dataclass(frozen=True)
class Audience:
    """The object being judged, as one of the parties to a selection."""

    party: Party
    context: Context
    policy: ClusterPolicy | None
    config_map: ConfigMap | None

    def nodes_to_name(self, nodes: Sequence[str], order: Sequence[Party]) -> Sequence[str]:
        """The nodes whose mistake is told here. It goes to the first party in `order` that is being judged."""
        judged = self.context.judged
        for party in order[: order.index(self.party)]:
            if party is Party.NODE:
                nodes = [name for name in nodes if (party.value, name) not in judged]
            elif self.is_judged(party):
                return []
        return nodes

    def is_judged(self, party: Party) -> bool:
        """Whether the policy, or the ConfigMap, gets findings of its own."""
        if party is Party.POLICY:
            return self.policy is not None and (party.value, self.policy.name) in self.context.judged
        return self.config_map is not None and self.config_map.identity in self.context.judged

    def severity(self, certain: bool, unusable: bool = False) -> Severity:
        """`unusable`: the config is unreadable or does not fit the cards. Otherwise two objects merely disagree.

        In a cluster objects arrive one at a time, so the next write may settle a disagreement. A node's label is
        still refused for one, as it acts at once and can always go last; but a dry run stores nothing before it.
        """
        if not certain or self.policy is None:
            return Severity.WARNING
        if self.context.complete:
            return Severity.ERROR
        if unusable:
            return error_if(self.party is not Party.POLICY)
        return error_if(self.party is Party.NODE and not self.context.dry_run)


def nodes_select(nodes: Sequence[str]) -> str:
    return f"node {quote(nodes[0])} selects" if len(nodes) == 1 else f"nodes {listing(sorted(nodes), 3)} select"


def missing_config_map(
    policy: ClusterPolicy, name: str, holds: Holds, path: FieldPath, context: Context
) -> Iterator[Finding]:
    if context.named_config_map(policy, name, holds):
        return
    alike = [each.name for group in context.config_maps.values() for each in group.values() if holds(each)]
    # Files that hold none of this sort say nothing: it may be applied separately.
    if any(each in context.config_maps for each in context.operator_namespaces(policy)) if context.live else alike:
        help = suggest(name, alike, "create it in the operator's namespace; the known ConfigMaps are")
        yield MISSING_CONFIG_MAP.at(path, f"there is no ConfigMap {quote(name)}", help, context.dangling)
