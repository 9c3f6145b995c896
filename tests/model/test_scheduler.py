"""`fit` against the real kube-scheduler, node by node.

FIT_SEED and FIT_CLUSTERS choose other clusters, or more; `-s` shows the figures.
"""

import json
import os
import random
from collections import Counter

import pytest

from tests.support import clusters, scheduler
from tools.harness import install, judging
from webhook.api import placement
from webhook.kube.pods import Pod
from webhook.model.fitting import fit
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState
from webhook.model.storage import Storage
from webhook.model.usage import Usage

RECORDED = [json.loads(line) for line in (judging.CASES / "why/scheduler.jsonl").read_text().splitlines()]
FILTERS = [
    "NodeUnschedulable",
    "TaintToleration",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "VolumeRestrictions",
    "NodeVolumeLimits",
    "VolumeBinding",
    "VolumeZone",
    "PodTopologySpread",
    "InterPodAffinity",
]


def state_of(objects, namespaces=None):
    nodes = [NodeInfo.of(raw) for raw in objects if raw["kind"] == "Node"]
    return ClusterState(Usage(nodes, [raw for raw in objects if raw["kind"] == "Pod"], namespaces), Storage(objects))


def fits(raw, state, context):
    request = placement.request_of(Pod.of(raw, raw["metadata"]["namespace"]), context)
    return {name: fit(request, node, state) for name, node in state.usage.nodes.items()}


@pytest.mark.parametrize("case", RECORDED, ids=lambda case: case["seed"])
def test_a_recorded_cluster_has_the_same_nodes_and_first_failures(case):
    pod = next(raw for raw in case["objects"] if raw["metadata"]["name"] == case["pod"])
    pod["metadata"]["resourceVersion"] = "1"  # the record leaves it out
    answers = fits(pod, state_of(case["objects"]), judging.cluster_of([]))
    assert sum(answer.is_yes for answer in answers.values()) == case["feasible"]
    if case["scheduled_on"]:
        assert answers[case["scheduled_on"]].is_yes
    else:
        assert Counter(answer.reasons[0].filter for answer in answers.values()) == case["first_failures"]


def create(api, raw):
    """Returns the stored object, or None for a pod that the API server finds invalid."""
    response = api.http.post(install.collection(raw), json=raw)
    if response.status_code == 422 and raw["kind"] == "Pod":
        return None
    assert response.is_success, response.text
    return response.json()


def build(api, generator):
    """Replaces the nodes and pods, and returns what is stored."""
    for path in ("nodes", *(f"namespaces/{name}/pods" for name in clusters.NAMESPACES)):
        api.http.delete(f"/api/v1/{path}?gracePeriodSeconds=0").raise_for_status()
    stored = [create(api, raw) for raw in generator.storage()]
    for raw in map(generator.node, generator.names):
        create(api, raw)
        # Admission has added the taint `not-ready`.
        stored += [
            api.patch(f"/api/v1/nodes/{raw['metadata']['name']}", {"spec": {"taints": raw["spec"].get("taints")}})
        ]
    for number in range(25):
        if pod := create(api, generator.resident(f"old-{number}")):
            path = f"{install.collection(pod)}/old-{number}"
            if number % 8 == 0:
                pod = api.patch(f"{path}/status", {"status": {"phase": "Succeeded"}})
            elif number % 8 == 1:
                pod = api.http.delete(path).json()  # with no kubelet, it stays as terminating
            stored.append(pod)
    return stored


def test_fit_agrees_with_the_scheduler_on_each_node(api):
    chance = random.Random(int(os.environ.get("FIT_SEED", "1")))
    for name, labels in clusters.NAMESPACES.items():
        api.patch(f"/api/v1/namespaces/{api.namespace(name)}", {"metadata": {"labels": labels}})
    api.apply(clusters.SETTING)
    figures, sole_reasons, wrong = Counter(), Counter(), []
    for number in range(int(os.environ.get("FIT_CLUSTERS", "4"))):
        generator = clusters.Generator(chance, f"c{number}")
        objects = [*clusters.SETTING, *build(api, generator)]
        written = [generator.newcomer(f"new-{index}") for index in range(120)]
        pairs = [(raw, stored) for raw in written if (stored := create(api, raw))]
        state, context = state_of(objects, clusters.NAMESPACES), judging.cluster_of(objects)
        feasible = scheduler.feasible_nodes(api)
        for raw, stored in pairs:
            real = feasible[raw["metadata"]["name"]]
            as_written = fits(raw, state, context)
            for node, answer in fits(stored, state, context).items():
                figures["yes" if node in real else "no"] += 1
                filters = {reason.filter for reason in answer.reasons}
                sole_reasons.update(filters if len(filters) == 1 else ())
                if (answer.is_yes, answer.is_no) != (node in real, node not in real):
                    wrong.append(("stored", node, node in real, answer[1:], raw))
                early = as_written[node]
                figures["unknown as written"] += not (early.is_yes or early.is_no)
                if early.is_no if node in real else early.is_yes:
                    wrong.append(("as written", node, node in real, early[1:], raw))
            misfits = placement.misfits(Pod.of(raw, raw["metadata"]["namespace"]), context)
            figures["pods that no empty node takes"] += bool(misfits)
            if real and misfits:
                wrong.append(("on empty nodes", real, raw))
    print(figures, sole_reasons)
    assert not wrong, f"{len(wrong)} differ, such as {wrong[:2]}"
    assert figures["yes"] > figures["no"] / 8 > figures["unknown as written"]
    assert figures["pods that no empty node takes"] > 10
    assert sorted(sole_reasons) == sorted(FILTERS)  # so no filter can be dropped unnoticed
