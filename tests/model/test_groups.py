"""Groups give the answers that the nodes would give one by one."""

import random

import pytest

from tests.support import clusters
from tools.harness import manifests as m
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Pod
from webhook.model.fitting import alike_for, fit
from webhook.model.groups import NodeGroups
from webhook.model.nodes import NodeInfo
from webhook.model.requests import PodRequest

STAMP = "nvidia.com/gfd.timestamp"
KIB = 16_500_000


def twin(number, of=None):
    """Differs from its siblings as real machines of one type do."""
    raw = of or m.node(offers={m.GPU: "8"})
    labels = raw["metadata"]["labels"] | {clusters.HOST: f"n-{number}", STAMP: str(number)}
    status = {"allocatable": raw["status"]["allocatable"] | {"memory": f"{KIB + number}Ki"}}
    return NodeInfo.of(raw | {"metadata": {"name": f"n-{number}", "labels": labels}, "status": status})


def request(raw):
    return PodRequest.of(Pod.of(raw, "ml"), UNLIMITED, None)


def taking(raw, groups):
    asked = request(raw)
    return sorted(name for node, names in alike_for(asked, groups) if not fit(asked, node).is_no for name in names)


def test_machines_of_one_type_are_one_group():
    [group] = NodeGroups().changed(map(twin, range(200)))
    assert len(group.names) == 200


def test_a_label_that_a_forecast_reads_is_never_a_nodes_own():
    assert len(list(NodeGroups(frozenset([STAMP])).changed(map(twin, range(40))))) == 40


@pytest.mark.parametrize(
    ("pod", "numbers"),
    [
        (m.gpu_pod(nodeSelector={STAMP: "31"}), [31]),
        (m.gpu_pod(nodeSelector={clusters.HOST: "n-5"}), [5]),
        (m.gpu_pod(nodeName="n-6"), [6]),
        (m.gpu_pod({"memory": f"{KIB + 38}Ki"}), [38, 39]),
    ],
)
def test_a_pod_that_tells_members_apart_gets_each_ones_answer(pod, numbers):
    assert taking(pod, NodeGroups().changed(map(twin, range(40)))) == [f"n-{number}" for number in numbers]


@pytest.mark.parametrize("seed", range(3))
def test_after_any_events_groups_answer_as_their_nodes_do(seed):
    generator = clusters.Generator(chance := random.Random(seed), size=60)
    sorts = [generator.node("n") for _ in range(6)]
    nodes, groups, split_answers = {}, NodeGroups(), 0
    for _ in range(150):
        node = twin(chance.randrange(60), chance.choice(sorts))
        if chance.random() < 0.25 and node.name in nodes:
            groups = groups.changed((), [nodes.pop(node.name)])
        else:
            nodes[node.name], groups = node, groups.changed([node])
        assert sorted(name for group in groups for name in group.names) == sorted(nodes)
        assert all(group.node is nodes[group.node.name] for group in groups)
        raw = generator.newcomer("new")
        if chance.random() < 0.2:
            raw["spec"]["affinity"] = {
                "nodeAffinity": {clusters.REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [later_than(30)]}]}}
            }
        expected = sorted(name for name, one in nodes.items() if not fit(request(raw), one).is_no)
        assert taking(raw, groups) == expected
        split_answers += 0 < len(expected) < len(nodes)
    assert split_answers > 30 and len(list(groups)) <= len(sorts)


def later_than(stamp):
    return {"key": STAMP, "operator": "Gt", "values": [str(stamp)]}
