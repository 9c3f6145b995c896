"""Designs for tiny fleets of two models with selectors, against brute force."""

import random
import sys
from collections import Counter
from itertools import product
from unittest.mock import Mock

import pytest

from tests.support.layouts import MODELS, every_layout
from webhook.design import program, rebuild, shortfall, staying, together
from webhook.design.flows import Need, Supply
from webhook.design.hosts import Host, LiveCard, disturbed
from webhook.design.shortfall import TooFewGpus
from webhook.design.together import Bundle
from webhook.hardware.nvidia.mig import geometry, profiles
from webhook.hardware.nvidia.names import GPU
from webhook.hardware.nvidia.node_states import Card

# Both have 1g.10gb, but one holds four and the other seven.
KINDS = {MODELS["a100-40gb"]: ("1g.10gb", "3g.20gb"), MODELS["h100-80gb"]: ("1g.10gb", "4g.40gb")}
LAYOUTS = {gpu: every_layout(gpu, [*map(profiles.parse, names)]) for gpu, names in KINDS.items()}
FULL = {
    gpu: [one for one in layouts if not any(Counter(dict(one)) < Counter(dict(other)) for other in layouts)]
    for gpu, layouts in LAYOUTS.items()
}
RESOURCES = {gpu: [GPU, *(f"nvidia.com/mig-{name}" for name in names)] for gpu, names in KINDS.items()}


def devices_of(cards):
    pairs = (((profile.resource, n) for profile, n in card.layout) if card.mig else [(GPU, 1)] for card in cards)
    return sum((Counter(dict(pair)) for pair in pairs), Counter())


def is_served(hosts, fixed, needs, new):
    """Hall's condition: no set of needs wants more than the nodes that any of them may use have."""
    devices = {host.name: devices_of(new.get(host.name) or [live.card for live in host.cards]) for host in hosts}
    devices |= {supply.node: Counter({supply.resource: supply.amount}) for supply in fixed}
    for picks in product((False, True), repeat=len(needs)):
        some = [need for need, is_picked in zip(needs, picks, strict=True) if is_picked]
        usable = {
            (node, need.resource)
            for need in some
            for node in need.nodes
            if node not in new or node in need.if_relabelled
        }
        if sum(need.amount for need in some) > sum(devices[node][resource] for node, resource in usable):
            return False
    return True


def cost(hosts, new):
    lost = [host.cards[at] for host in hosts if host.name in new for at in disturbed(host.cards, new[host.name])]
    return sum(live.is_busy for live in lost), len(lost)


def every_design(hosts):
    def options(host):
        cards = ({live.card, Card(), *(Card(True, layout) for layout in FULL[host.gpu])} for live in host.cards)
        return product(*cards)

    for chosen in product(*map(options, hosts)):
        yield {host.name: cards for host, cards in zip(hosts, chosen, strict=True) if disturbed(host.cards, cards)}


def tiny_fleet(chance):
    hosts = []
    present = {gpu: [Card(), *(Card(True, one) for one in chance.sample(LAYOUTS[gpu], 2))] for gpu in KINDS}
    for at, size in enumerate(chance.choice([(2, 2), (1, 1, 2), (2, 1, 1), (1, 1, 1, 1), (3, 1)])):
        gpu = list(KINDS)[at % 2]
        hosts.append(
            Host(f"n{at}", gpu, [LiveCard(chance.choice(present[gpu]), chance.random() < 0.4) for _ in range(size)])
        )
    fixed, needs = [Supply(chance.choice(RESOURCES[hosts[0].gpu]), chance.randint(1, 2), "fixed")], []
    for _ in range(chance.randint(1, 4)):
        first = chance.choice(hosts)
        resource = chance.choice(RESOURCES[first.gpu])
        names = [host.name for host in hosts if resource in RESOURCES[host.gpu]]
        nodes = [name for name in (*names, "fixed") if name == first.name or chance.random() < 0.6]
        if_relabelled = [name for name in nodes if chance.random() < 0.85]
        amount = chance.randint(1, 6 if "1g" in resource else 2)
        needs.append(Need(resource, amount, frozenset(nodes), frozenset(if_relabelled), ("app",)))
    return hosts, fixed, needs


@pytest.mark.slow
def test_every_need_is_served_on_its_own_nodes_at_the_least_cost():
    chance, seen = random.Random(19), Counter()
    for _ in range(200):
        hosts, fixed, needs = case = tiny_fleet(chance)
        designs = sorted(every_design(hosts), key=lambda new: cost(hosts, new))
        best = next((new for new in designs if is_served(hosts, fixed, needs, new)), None)
        seen["too few GPUs" if best is None else min(len(best), 2)] += 1  # by the nodes that change
        if best is None:
            with pytest.raises(TooFewGpus, match="for `app`"):
                rebuild.rebuilt(*case)
            continue
        new = rebuild.rebuilt(*case)
        assert is_served(hosts, fixed, needs, new) and cost(hosts, new) == cost(hosts, best), case
        assert not any(geometry.misfit(host.gpu, card.layout) for host in hosts for card in new.get(host.name, ()))
    assert len(seen) == 4 and min(seen.values()) >= 10, seen


def test_a_fleet_that_serves_its_needs_takes_no_solver(monkeypatch):
    monkeypatch.setitem(sys.modules, "highspy", None)
    hosts = [Host(name, gpu, [LiveCard(Card(), False)]) for name, gpu in zip("ab", KINDS, strict=True)]
    needs = [Need(GPU, 1, frozenset(nodes), frozenset(nodes)) for nodes in ("ab", "a")]
    assert rebuild.rebuilt(hosts, [], needs) == {}


def test_the_cheapest_design_stands_if_there_is_no_time_to_leave_running_pods_in_place(monkeypatch):
    gpu, half = MODELS["a100-40gb"], profiles.parse("3g.20gb")
    halves = Card(True, ((half, 2),))
    cards = {"a": LiveCard(halves, True), "b": LiveCard(halves, False), "c": LiveCard(Card(), False)}
    hosts = [Host(name, gpu, [live]) for name, live in cards.items()]
    running = Need(half.resource, 2, frozenset("abc"), frozenset("abc"), ("on",), "a")
    pending = Need(half.resource, 1, frozenset("ac"), frozenset("ac"), ("web",))
    assert list(staying.rebuilt(hosts, [], [running, pending])[0]) == ["c"]
    monkeypatch.setattr(program, "choose", Mock(side_effect=program.Unproven))
    assert staying.rebuilt(hosts, [], [running, pending]) == ({}, [pending])


def can_be_seated(pods, free):
    if not pods:
        return True
    first, *rest = pods
    return any(
        first <= own and can_be_seated(rest, [*free[:at], own - first, *free[at + 1 :]]) for at, own in enumerate(free)
    )


@pytest.mark.slow
def test_every_pod_finds_its_devices_on_one_node():
    chance, seen, gpu = random.Random(5), Counter(), MODELS["a100-40gb"]
    for _ in range(150):
        present = [Card(), *(Card(True, one) for one in chance.sample(LAYOUTS[gpu], 2))]
        hosts = [Host(name, gpu, [LiveCard(chance.choice(present), False) for _ in range(2)]) for name in "abc"]
        names = frozenset("abc")
        pods = [Counter(chance.choices(RESOURCES[gpu], [1, 4, 2], k=chance.randint(2, 4))) for _ in range(3)]
        bundles = [Bundle([Need(*part, names, names, ("app",)) for part in pod.items()], 1) for pod in pods]
        try:
            new, waiting = together.rebuilt(hosts, [], [], bundles)
        except TooFewGpus:
            assert not all(shortfall.can_hold(pod, gpu, 2) for pod in pods), pods  # or each could have a node
            seen["none"] += 1
            continue
        free = [devices_of(new.get(host.name) or [live.card for live in host.cards]) for host in hosts]
        assert can_be_seated(pods, free) and not waiting, (hosts, pods)
        seen[new == staying.rebuilt(hosts, [], [need for bundle in bundles for need in bundle.totals])[0]] += 1
    assert len(seen) == 3 and min(seen.values()) >= 10, seen
