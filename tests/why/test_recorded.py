"""What a real control plane wrote: see tests/cases/why."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.support.why import ask, why

CASES = Path(__file__).parents[1] / "cases/why"
ANSWERS = json.loads((CASES / "answers.json").read_text())
SCHEDULED = [json.loads(line) for line in (CASES / "scheduler.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", ANSWERS, ids=lambda case: case["file"])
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
