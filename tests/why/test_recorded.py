"""What a real control plane wrote. A kubelet's and Kueue's parts are staged, and the answers are model-labelled."""

import json
import re
from collections import Counter

import pytest

from tests.support.why import CASES, SAMPLES, SCENARIOS, ask, ids, why

SCHEDULED = [json.loads(line) for line in (CASES / "scheduler.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", SAMPLES, ids=lambda case: case["file"])
def test_the_first_cause_names_what_is_concerned(case):
    answer = why(case["object"], "--context", CASES / case["file"], namespace=case["namespace"])
    assert answer["stage"] == case["stage"]
    assert [one for one in case["mention"] if not re.search(one, json.dumps(answer["causes"][:1]), re.I)] == []


@pytest.mark.parametrize("case", SCHEDULED, ids=lambda case: case["seed"])
def test_each_node_has_the_schedulers_verdict(case):
    nodes = ask(case["objects"], case["pod"])["nodes"]
    assert sum(node["fits"] is True for node in nodes) == case["feasible"]
    if not case["scheduled_on"]:
        assert Counter(node["reasons"][0]["filter"] for node in nodes) == case["first_failures"]


@pytest.mark.parametrize("case", SCENARIOS, ids=lambda case: case["name"])
def test_a_scenario_with_all_objects_and_with_a_namespaces_alone(case):
    answer = ask(case["objects"], case["object"])
    assert (answer["stage"], ids(answer)) == (case["stage"], case["ids"])
    assert [one for one in case["mention"] if not re.search(one, json.dumps(answer["causes"]), re.I)] == []
    tenants = ask([raw for raw in case["objects"] if raw["metadata"].get("namespace") == "ml"], case["object"])
    assert (tenants["stage"], ids(tenants)) == (case["stage"], case["tenants_ids"])
