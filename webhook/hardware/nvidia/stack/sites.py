"""Picks the nodes that an install is held to."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from webhook.api import nodes
from webhook.api.context import Context
from webhook.api.settings import FeatureSettings
from webhook.hardware.nvidia import cards, published
from webhook.model.nodes import ANY_LABEL, NodeInfo
from webhook.model.platforms import Platform
from webhook.model.selectors import Requirement

PlatformName = Literal[
    "",
    "k3s",
    "rke2",
    "k0s",
    "microk8s",
    "talos",
    "bottlerocket",
    "eks",
    "eks-al2023",
    "gke",
    "gke-cos",
    "aks",
    "openshift",
]
_CLOUDS = ("eks", "gke", "aks")
_WITH_A_SYSTEM = {
    "talos": Platform(os="talos"),
    "bottlerocket": Platform(os="bottlerocket"),
    "eks-al2023": Platform("eks", os="amzn", os_version="2023"),
    "gke-cos": Platform("gke", os="cos"),
}


class StackSettings(FeatureSettings):
    platform: Annotated[
        PlatformName,
        Field(description="The GPU nodes run this. It counts only where no Node says so, as in most repositories."),
    ] = ""


class Site(NamedTuple):
    node: NodeInfo
    names: Collection[str]  # of the nodes that are like it; none if only the settings tell of it


class Sites(NamedTuple):
    all: list[Site]
    have_cards: bool  # if not, they are the nodes that GPU nodes would join, and a fault counts only if all have it


def of(context: Context, asked: Iterable[Requirement] = ()) -> Sites:
    """Gives groups whose members are also alike in what is `asked` of their labels."""
    name = StackSettings.of(context).platform
    named = _WITH_A_SYSTEM.get(name) or Platform(name)
    known = nodes.node_groups(context)
    groups = [part for group in known.split(asked, {}) for part in published.split(group, known, context)]
    with_cards = [group for group in groups if group.node.derived(cards.may_have_card)]
    # GPU nodes that are yet to come may have another system than those that are here.
    has_pools = any(node.platform.distribution in _CLOUDS for node, _ in groups)
    is_system_open = not with_cards and (has_pools or nodes.is_autoscaled(context))

    def completed(node: NodeInfo) -> NodeInfo:
        own = Platform(node.platform.distribution, node.platform.kubernetes) if is_system_open else node.platform
        platform = own.laid_over(named)
        return node if platform == node.platform else replace(node, platform=platform)

    found = [Site(completed(node), names) for node, names in with_cards or groups]
    return Sites(found or [Site(NodeInfo("", open_labels=ANY_LABEL, platform=named), ())], bool(with_cards))
