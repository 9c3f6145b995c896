"""Mistakes that lie between a ClusterPolicy, a ConfigMap and nodes: whom to tell, and how loudly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum

from webhook.core.configs import ConfigMap
from webhook.core.context import Context
from webhook.core.findings import Finding, Path, Severity, error, error_if
from webhook.core.objects import ClusterPolicy
from webhook.core.text import listing, quote, suggest

MISSING_CONFIG_MAP = error(
    "policy-configmap-missing",
    "The ClusterPolicy names a ConfigMap that does not exist",
    "The operand that mounts it cannot start. In a cluster this is a warning, since the ConfigMap may follow.",
    "create the ConfigMap in the operator's namespace, or correct the name",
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
            elif (other := self.policy if party is Party.POLICY else self.config_map) and (
                (party.value, other.name) in judged
            ):
                return []
        return nodes

    def severity(self, certain: bool) -> Severity:
        """In a cluster, only a node's label and an edit of the named ConfigMap are refused."""
        if not certain or self.policy is None:
            return Severity.WARNING
        edit = self.party is Party.CONFIG_MAP and self.context.editing
        return error_if(self.context.complete or edit or (self.party is Party.NODE and self.config_map is not None))


def nodes_select(nodes: Sequence[str]) -> str:
    return f"node {quote(nodes[0])} selects" if len(nodes) == 1 else f"nodes {listing(sorted(nodes), 3)} select"


def missing_config_map(policy: ClusterPolicy, name: str, path: Path, context: Context) -> Iterator[Finding]:
    if context.knows_config_maps(policy) and not context.named_config_map(policy, name):
        others = [each for group in context.config_maps.values() for each in group]
        help = suggest(name, others, "create it in the operator's namespace; the known ConfigMaps are")
        yield MISSING_CONFIG_MAP.at(path, f"there is no ConfigMap {quote(name)}", help, context.dangling)
