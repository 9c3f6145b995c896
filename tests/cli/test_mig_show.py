"""`mig show`, for a whole node."""

import json
import re

import pytest

from tools.harness import manifests as m
from tools.harness.command import hwadmit


def findings(*objects):
    return json.loads(hwadmit("check", "--format=json", "-", text=m.text(*objects)).stdout)["findings"]


def entry(devices, layout):
    return {"devices": devices, "mig-enabled": layout is not None} | ({} if layout is None else {"mig-devices": layout})


@pytest.mark.parametrize(
    ("others", "verdict"),
    [
        ([entry([1], {"1g.5gb": 3})], "nvidia.com/gpu x7"),
        ([entry([1], {"3g.20gb": 2})], "refused, as the node has several profiles"),
        ([entry([1], None)], "refused, as MIG is on for only some GPUs"),
        ([entry([1], {})], "refused, as a GPU has MIG on and no instances"),
        ([], "refused, as MIG is on for only some GPUs"),
        ([entry([1], {"1g.5gb": 3}), entry([2], None)], "nvidia.com/gpu x7"),
    ],
)
def test_show_agrees_with_check_about_single(others, verdict):
    configs = {"all-disabled": [entry("all", None)], "own": [entry([0], {"1g.5gb": 7}), *others]}
    objects = m.mig_config_map(m.text({"version": "v1", "mig-configs": configs})), m.node(mig_config="own")
    shown = hwadmit("mig", "show", "--name", "own", "-", text=m.text(*objects)).stdout
    first, *_, of_node = re.findall("strategy single: (.*)", shown)
    is_refused = any(each["rule"] == "mig-strategy" for each in findings(*objects, m.policy("single", "layouts")))
    assert shown.startswith("own, on node `n1`\n  GPU 0 (a100-40gb)\n")
    assert (first, of_node) == (verdict, "refused" if is_refused else "nvidia.com/gpu x10")
    assert verdict.startswith("refused") == is_refused


def test_show_judges_entries_together_without_a_node():
    shown = hwadmit("mig", "show", "-", text=m.MIG.replace('        "3g.20gb": 1\n', "")).stdout
    assert "strategy single: refused, as MIG is on for only some GPUs" in shown


def test_show_lists_the_models_that_a_name_begins():
    result = hwadmit("mig", "show", "--gpu", "h100", "-", text=m.MIG)
    assert result.returncode == 2 and "`h100-64gb`, `h100-80gb`" in result.stderr
