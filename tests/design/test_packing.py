"""The two searches of `mig design`, against brute force."""

import random
import sys
from collections import Counter
from functools import cache
from itertools import product

import pytest

from tests.support.layouts import MODELS, every_layout
from webhook.design import needs, packing, program, rebuild
from webhook.design.demand import Demand
from webhook.design.hosts import Host, LiveCard, disturbed
from webhook.errors import UserError
from webhook.hardware.nvidia.mig import geometry, profiles
from webhook.hardware.nvidia.node_states import Card

A30, SMALL, HALF = MODELS["a30"], profiles.parse("1g.6gb"), profiles.parse("2g.12gb")


def total(layouts):
    return sum((Counter(dict(layout)) for layout in layouts), Counter())


def fewest_by_brute_force(gpu, wanted):
    layouts = [Counter(dict(each)) for each in every_layout(gpu, list(wanted))]

    @cache
    def fewest(left):
        rest = Counter(dict(left))
        return 1 + min(fewest(frozenset((rest - each).items())) for each in layouts if each <= rest) if left else 0

    return fewest(frozenset(wanted.items()))


@pytest.mark.parametrize("model", ["a30", "a100-40gb", "rtx-pro-6000", "rtx-pro-5000-48gb"])
def test_packing_takes_as_few_gpus_as_brute_force(model):
    gpu, chance = MODELS[model], random.Random(model)
    for _ in range(40):
        names = chance.sample(list(gpu.shapes), chance.randint(1, 4))
        wanted = Counter({profiles.parse(name): chance.randint(1, 5) for name in names})
        layouts = packing.pack(gpu, wanted)
        assert total(layouts) == wanted and not any(geometry.misfit(gpu, each) for each in layouts)
        assert len(layouts) == fewest_by_brute_force(gpu, wanted), wanted


def test_the_search_goes_on_where_the_relaxation_is_too_hopeful():
    # Two triangles: half of each side covers all six corners with three, but whole sides take four.
    sides = [tuple(int(at in pair) for at in range(6)) for pair in [(0, 1), (1, 2), (0, 2), (3, 4), (4, 5), (3, 5)]]
    assert packing._Search(sides).fewest((1,) * 6).total() == 4


def test_a_thousand_full_gpus_are_packed_into_a_thousand():
    gpu = MODELS["h100-80gb"]
    full = [
        each
        for each in every_layout(gpu, [*map(profiles.parse, gpu.shapes)])
        if geometry.used_slices(gpu, each)[0] == 7
    ]
    wanted = total(random.Random(1).choices(full, k=1000))
    layouts = packing.pack(gpu, wanted)
    assert (len(layouts), total(layouts)) == (1000, wanted)


def test_too_many_layouts_are_refused(monkeypatch):
    monkeypatch.setattr(packing, "_MOST_LAYOUTS", 3)
    with pytest.raises(UserError, match="more than 3 layouts"):
        packing.pack(A30, {SMALL: 1})


def serves(cards, demand):
    return sum(not card.mig for card in cards) >= demand.whole and total(c.layout for c in cards) >= demand.instances


def rebuilt(demand, nodes):
    hosts = [Host(f"n{at}", A30, cards) for at, cards in enumerate(nodes)]
    new = rebuild.rebuilt(hosts, [], needs.of_amounts(demand, hosts))
    return [new.get(host.name) or [live.card for live in host.cards] for host in hosts]


def cost(before, after):
    lost = [old[index] for old, new in zip(before, after, strict=True) for index in disturbed(old, new)]
    return sum(each.is_busy for each in lost), len(lost)


def test_a_mode_change_disturbs_the_nodes_other_gpus_and_a_new_layout_does_not():
    small, half = Card(True, ((SMALL, 4),)), Card(True, ((HALF, 2),))
    node = [LiveCard(card, True) for card in (small, small, Card(), Card())]
    assert disturbed(node, [small, half, Card(), Card()]) == [1]
    assert disturbed(node, [small, small, half, Card()]) == [0, 1, 2, 3]


def test_a_busy_whole_gpu_is_not_reset_while_another_node_is_idle():
    idle, busy = LiveCard(Card(), False), LiveCard(Card(), True)
    after = rebuilt(Demand(Counter({SMALL: 1})), [[idle, busy], [idle] * 4])
    assert [[card.mig for card in cards] for cards in after] == [[False] * 2, [True, False, False, False]]


@pytest.mark.slow
def test_rebuilding_disturbs_as_few_gpus_as_brute_force():
    chance = random.Random(2)
    choices = [Card(), *(Card(True, each) for each in [((SMALL, 4),), ((SMALL, 2), (HALF, 1)), ((HALF, 2),)])]
    for _ in range(120):
        present = chance.sample([*choices, Card(), Card(True), Card(True, ((SMALL, 1),))], chance.randint(1, 3))
        cards = [LiveCard(chance.choice(present), chance.random() < 0.4) for _ in range(4)]
        split = chance.randint(1, 3)
        nodes, target = [cards[:split], cards[split:]], chance.choices(choices, k=chance.randint(1, 4))
        demand = Demand(total(card.layout for card in target), target.count(Card()))
        options = product(*({*choices, live.card} for live in cards))
        best = min(cost(nodes, [each[:split], each[split:]]) for each in options if serves(each, demand))
        after = rebuilt(demand, nodes)
        assert serves([*after[0], *after[1]], demand) and cost(nodes, after) == best, (nodes, demand)


def test_without_the_solver_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "highspy", None)
    with pytest.raises(UserError, match="pip install highspy"):
        rebuilt(Demand(Counter({SMALL: 1})), [[LiveCard(Card(), False)]])


def test_an_unproven_design_is_not_given(monkeypatch):
    monkeypatch.setattr(program, "_LONGEST_SECONDS", 0)
    with pytest.raises(UserError, match="no provably best design"):
        rebuilt(Demand(Counter({SMALL: 5, HALF: 3})), [[LiveCard(Card(), at > 2)] for at in range(6)])
