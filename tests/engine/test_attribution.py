"""Whom a mistake between objects is told to, and how loudly."""

import json

import pytest

from tools.harness import judging
from tools.harness import manifests as m
from webhook.admission import decide, review

POLICY, LAYOUTS = m.policy(mig="layouts"), m.mig_config_map()
SLIPPED = m.mig_config_map(m.MIG.replace('"3g', ' "3g'))
TYPO, ON_H100 = m.node(mig_config="spilt"), m.node(mig_config="split", product="NVIDIA-H100-80GB-HBM3")


def told(judged, background=()):
    return [(each.object.partition("/")[0], each.rule) for each in judging.findings(*judged, background=background)]


@pytest.mark.parametrize(
    ("judged", "background", "kind"),
    [
        ([POLICY, LAYOUTS, TYPO], [], "Node"),
        ([POLICY, LAYOUTS], [TYPO], "ConfigMap"),
        ([POLICY], [LAYOUTS, TYPO], "ClusterPolicy"),
    ],
)
def test_a_mistake_is_told_once_to_the_best_place_that_is_judged(judged, background, kind):
    assert told(judged, background) == [(kind, "mig-config-missing")]


def test_of_alike_nodes_the_config_map_hears_only_of_those_not_judged():
    found = judging.findings(POLICY, LAYOUTS, TYPO, background=[m.node("n2", mig_config="spilt")])
    assert [each.message.partition(" selects")[0] for each in found] == ["node `n2`", "node `n1`"]


def test_a_broken_config_is_told_to_itself_and_then_hides_nothing():
    assert told([TYPO], [POLICY, SLIPPED]) == [("Node", "mig-config-unusable")]
    assert told([SLIPPED, TYPO], [POLICY]) == [("ConfigMap", "mig-yaml-indent"), ("Node", "mig-config-missing")]


def test_a_request_that_another_rule_explains_in_any_container_is_not_also_unoffered():
    offering = [m.node(offers={m.EXCLUSIVE: 4})]
    pod = m.pod(*(m.container({m.EXCLUSIVE: 3}, name, command=["/app"]) for name in "ab"))
    assert told([pod], offering) == [("Pod", "resource-not-offered")]
    assert told([pod], [*offering, m.pool_config_map()]) == [("Pod", "cpu-pool-too-small")]


@pytest.mark.parametrize(
    ("written", "stored", "dry_run", "outcome"),
    [
        (TYPO, [POLICY, LAYOUTS], False, "denied"),
        (TYPO, [POLICY, LAYOUTS], True, "allowed"),
        (ON_H100, [POLICY, LAYOUTS], True, "denied"),
        (LAYOUTS, [POLICY, TYPO], False, "allowed"),
        (LAYOUTS, [POLICY, ON_H100], False, "denied"),
        (POLICY, [LAYOUTS, ON_H100], False, "allowed"),
    ],
)
def test_in_a_cluster_the_kind_and_the_cause_decide_what_is_refused(written, stored, dry_run, outcome):
    parsed = review.parse(json.dumps(judging.review(written, dryRun=dry_run)).encode())
    answer = decide.answer(decide.Route.VALIDATE, parsed, judging.cluster_of(stored))
    assert len(answer.findings) == 1 and answer.outcome == outcome
    assert (answer.waits_for is decide.LateWrite.COULD_LIFT_DENIAL) == (outcome == "denied")
