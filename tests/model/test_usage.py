"""What the generated clusters never have: pods that wait for a node or are being resized, and unknown labels."""

import pytest

from tests.support.clusters import HOST, REQUIRED
from tools.harness import manifests as m
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Pod
from webhook.model.fitting import fit
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState
from webhook.model.requests import PodRequest
from webhook.model.usage import Usage

NODES = [NodeInfo.of(m.node(name, {"cpu": "8", "pods": "110"}, {HOST: name})) for name in ("n1", "n2")]
WEB = {"app": "web"}
TERM = {"topologyKey": HOST, "labelSelector": {"matchLabels": WEB}}
INFEASIBLE = {"type": "PodResizePending", "reason": "Infeasible"}


def pod(cpu=1, **fields):
    return m.pod(m.container({"cpu": cpu}), **fields)


def answer(raw, *others, namespaces=None):
    """Says whether n1 takes it."""
    request = PodRequest.of(Pod.of(raw, "default"), UNLIMITED, None)
    found = fit(request, NODES[0], ClusterState(Usage(NODES, others, namespaces)))
    return "yes" if found.is_yes else "no" if found.is_no else "unknown"


@pytest.mark.parametrize(
    ("own", "node", "expected"),
    [({"priority": 5}, "n1", "no"), ({"priority": 6}, "n1", "yes"), ({}, "n1", "yes"), ({"priority": 5}, "n2", "yes")],
)
def test_a_nominated_pod_holds_room_unless_it_may_be_outranked(own, node, expected):
    waiting = pod(8, name="waiting", priority=5) | {"status": {"nominatedNodeName": node}}
    assert answer(pod(**own), waiting) == expected


@pytest.mark.parametrize(
    ("written", "allocated", "running", "conditions", "expected"),
    [
        (1, 1, 1, [], "yes"),
        (1, 1, 8, [], "no"),
        (1, 8, 1, [], "no"),
        (8, 1, 1, [INFEASIBLE | {"reason": "Deferred"}], "no"),
        (8, 1, 1, [INFEASIBLE], "yes"),
    ],
)
def test_a_pod_that_is_being_resized_holds_the_most_that_it_can_have(written, allocated, running, conditions, expected):
    status = {"name": "app", "allocatedResources": {"cpu": allocated}, "resources": {"requests": {"cpu": running}}}
    resized = pod(written, name="resized", nodeName="n1")
    assert answer(pod(), resized | {"status": {"containerStatuses": [status], "conditions": conditions}}) == expected


def spreading(term):
    return {"topologySpreadConstraints": [term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]}


def apart(term):
    return {"affinity": {"podAntiAffinity": {REQUIRED: [term]}}}


@pytest.mark.parametrize("rule", [spreading, apart])
def test_a_label_that_a_controller_is_yet_to_add_leaves_the_answer_unknown(rule):
    neighbour, by_revision = pod(name="old", labels=WEB, nodeName="n1"), {"matchLabelKeys": ["pod-template-hash"]}
    assert answer(pod(labels=WEB, **rule(TERM)), neighbour) == "no"
    assert answer(pod(labels=WEB, **rule(TERM | by_revision)), neighbour) == "unknown"


def test_a_namespace_selector_decides_only_where_the_namespaces_are_known():
    rule, known = apart(TERM | {"namespaceSelector": {"matchLabels": {"team": "a"}}}), {"default": {"team": "a"}}
    for own, others in ((rule, {}), ({}, rule)):
        pods = pod(labels=WEB, **own), pod(name="old", labels=WEB, nodeName="n1", **others)
        assert (answer(*pods, namespaces=known), answer(*pods)) == ("no", "unknown")
