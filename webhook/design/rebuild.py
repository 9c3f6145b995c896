"""Gives a fleet's nodes the cards that serve its needs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from webhook.design import flows, packing, program, shortfall
from webhook.design.demand import Demand
from webhook.design.flows import Need, Supply
from webhook.design.hosts import Host, offers, supplies
from webhook.design.program import Choice, Position
from webhook.hardware.nvidia.node_states import Card

NewCards = Mapping[str, tuple[Card, ...]]  # by node, for those that change


def rebuilt(hosts: Sequence[Host], fixed: Sequence[Supply], needs: Iterable[Need]) -> NewCards:
    """Raises `TooFewGpus` if no design serves the needs. `fixed` is what the nodes that cannot change have free."""
    wanted = flows.merged(needs)
    before = {(host.name, index): live.card for host in hosts for index, live in enumerate(host.cards)}
    if not flows.share(wanted, [*fixed, *_supplies(before, set())]).unserved:
        return {}
    shortfall.check_each_model(hosts, fixed, wanted)
    choices = program.choose(hosts, fixed, wanted)
    if choices is None:
        raise shortfall.of_fleet(hosts, program.least_unserved(hosts, fixed, wanted))
    cards = dict(before)
    for choice, rest in zip(choices, _left_to_build(choices, before, fixed, wanted), strict=True):
        new = [Card(True, layout) for layout in packing.pack(choice.gpu, rest.instances)]
        # A cleared GPU that is left over stays as it is, and whole ones are the last to be split.
        cleared = sorted(choice.cleared, key=lambda position: not before[position].mig)
        cards.update(zip([*choice.changed, *cleared], new, strict=False))
        cards.update(dict.fromkeys(cleared[::-1][: rest.whole], Card()))
    changing = {node for (node, index), card in cards.items() if card != before[node, index]}
    return {
        host.name: tuple(cards[host.name, index] for index in range(len(host.cards)))
        for host in hosts
        if host.name in changing
    }


def _left_to_build(
    choices: list[Choice], cards: Mapping[Position, Card], fixed: Sequence[Supply], needs: Sequence[Need]
) -> list[Demand]:
    """Gives each pool only the demand that the untouched GPUs and the fixed nodes do not serve."""
    freed = {position for choice in choices for position in (*choice.changed, *choice.cleared)}
    untouched = {position: card for position, card in cards.items() if position not in freed}
    present = [*fixed, *_supplies(untouched, {node for choice in choices for node in choice.nodes})]
    room = [
        (at, supply)
        for at, choice in enumerate(choices)
        if choice.nodes
        for supply in supplies(choice.nodes[0], choice.room, is_relabelled=True)
    ]
    used = flows.share(needs, [*present, *(supply for _, supply in room)]).used[len(present) :]
    rests = [Demand() for _ in choices]
    for (at, supply), amount in zip(room, used, strict=True):
        rests[at].add(choices[at].gpu, {supply.resource: amount}, 1)
    return rests


def _supplies(cards: Mapping[Position, Card], relabelled: set[str]) -> list[Supply]:
    devices: dict[str, Counter[str]] = defaultdict(Counter)
    for (node, _), card in cards.items():
        devices[node] += offers([card])
    return [supply for node, amounts in devices.items() for supply in supplies(node, amounts, node in relabelled)]
