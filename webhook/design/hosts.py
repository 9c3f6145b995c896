"""Describes a cluster's nodes as a design sees them: GPUs that it may rebuild, or a fixed supply of devices."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from webhook.design.flows import Supply
from webhook.hardware.nvidia.mig.gpus import Gpu
from webhook.hardware.nvidia.names import GPU
from webhook.hardware.nvidia.node_states import Card


class LiveCard(NamedTuple):
    card: Card
    is_busy: bool  # a pod on the node holds a resource that this card offers


LiveNode = Sequence[LiveCard]


class Host(NamedTuple):
    """A node whose layout a design may change."""

    name: str
    gpu: Gpu
    cards: LiveNode


def disturbed(before: LiveNode, after: Sequence[Card]) -> list[int]:
    """Lists the GPUs whose pods `plan` calls at risk. A change of one's mode clears or resets them all."""
    pairs = [(live.card, new) for live, new in zip(before, after, strict=True)]
    switches = any(old.mig != new.mig for old, new in pairs)
    return [index for index, (old, new) in enumerate(pairs) if switches or old != new]


def offers(cards: Iterable[Card]) -> Counter[str]:
    """Counts the devices under the strategy `mixed`."""
    total: Counter[str] = Counter()
    for card in cards:
        total.update({profile.resource: amount for profile, amount in card.layout} if card.mig else {GPU: 1})
    return total


def supplies(node: str, devices: Mapping[str, int], is_relabelled: bool = False) -> list[Supply]:
    return [Supply(resource, amount, node, is_relabelled) for resource, amount in devices.items() if amount > 0]


def gpus_in_words(hosts: Iterable[Host]) -> str:
    counts = Counter(host.gpu.name for host in hosts for _ in host.cards)
    return " and ".join(f"{count} x {model}" for model, count in sorted(counts.items()))
