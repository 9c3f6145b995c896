"""`hwadmit plan` on files: its answers, steps and formats."""

import json

import pytest

from tests.support.plans import BIG, CASES, FOLDER, SMALL, holder, plan, relabelled
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.plan import telling

FLEET = [m.policy(), *(m.node(name, {BIG: "4"}, mig_config="all-3g.20gb") for name in ("n1", "n2", "n3"))]
ALL_SMALL = [relabelled(name, mig_config="all-1g.5gb") for name in ("n1", "n2", "n3")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_case_gets_what_the_real_programs_made_of_it(case):
    result = hwadmit("plan", "--format=json", "--context", case["before"], case["file"], cwd=FOLDER)
    report = json.loads(result.stdout)
    assert {each["name"]: {"when": each["when"], "after": each["after"]} for each in report["nodes"]} == case["nodes"]
    at_risk = {pod for each in report["nodes"] for pod in each["pods_at_risk"]}
    assert set(case["at_risk"]) <= at_risk and at_risk.isdisjoint(case["not_at_risk"])
    assert [each["object"] for each in report["stranded"]] == case["stranded"]
    assert result.returncode == bool(at_risk or case["stranded"]) == (not report["safe"])
    assert report["findings"] == []


def test_equal_nodes_are_drawn_once_and_only_busy_ones_are_drained():
    result = plan([*FLEET, holder("chat", BIG, "n2")], *ALL_SMALL)
    text = telling.text(result, "")
    assert text.startswith(f"n1, n2, n3: at once\n  GPU 0-1   [3g.20gb|3g.20gb]  ->  [{'|'.join(['1g.5gb'] * 7)}]\n")
    assert f"  before    {BIG} x4\n  after     {SMALL} x14\n" in text and "ml/chat on n2: its device may be" in text
    assert [(step.split(";")[0], "drain" in step) for step in result.steps[:2]] == [
        ("(for node in n1 n3", False),
        ("(for node in n2", True),
    ]


def test_a_node_that_was_cordoned_stays_so():
    cordoned = [FLEET[0], FLEET[1] | {"spec": {"unschedulable": True}}]
    assert ["uncordon" in plan(each, ALL_SMALL[0]).steps[0] for each in (FLEET, cordoned)] == [True, False]


def verbs(result):
    return [line.split()[1] for line in "\n".join(result.steps).split("\n") if line.lstrip().startswith("kubectl")]


def test_an_edit_is_made_to_act_after_the_drain_and_with_deny_is_applied_after_it_too():
    present = [m.policy(mig="layouts"), m.mig_config_map(), m.node(mig_config="split"), holder("chat", BIG)]
    edit = m.mig_config_map(m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 4'))
    assert verbs(plan(present, edit))[:5] == ["apply", "cordon", "drain", "label", "delete"]
    assert verbs(plan(present, edit, rules={"gpu-pods-at-risk": "deny"}))[:5] == [
        "cordon",
        "drain",
        "label",
        "apply",
        "delete",
    ]


def test_every_node_is_emptied_before_the_cluster_policy_changes():
    result = plan([*FLEET, holder("chat", BIG, "n2")], m.policy("single"))
    assert verbs(result) == ["cordon", "cordon", "drain", "apply", "wait", "uncordon", "wait", "uncordon"]


def test_users_text_stays_text_in_commands_and_comments():
    name = "a`b|$(c)\x1b```"
    result = plan([m.policy(), m.node(name, mig_config="all-3g.20gb")], relabelled(name, mig_config="all-1g.5gb"))
    comment = telling.markdown(result, "")
    assert f"in '{name}'; do" in result.steps[0] and "\x1b" not in comment + telling.text(result, "")
    assert "| `a'b\\|$(c)\\x1b'''` | at once |" in comment and "\n````sh\n" in comment


def test_a_comment_on_a_large_fleet_fits_on_github():
    names = [f"node-{number:040}" for number in range(1500)]
    present = [each for name in names for each in (m.node(name, mig_config="all-3g.20gb"), holder(name, BIG, name))]
    comment = telling.markdown(
        plan([m.policy(), *present], *(relabelled(n, mig_config="all-1g.5gb") for n in names)), ""
    )
    assert len(comment) < 65_536 and "1500 nodes to change, 1500 pods at risk" in comment


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["new.yaml"], "either --cluster or --context"),
        (["new.yaml", "--context", "policy.yaml"], "has no Node"),
        (["site", "--context", "now.yaml"], "build site/kustomization.yaml"),
        (["new.yaml", "--context", "site"], "build kustomization.yaml"),
        (["bare.yaml", "--context", "now.yaml"], "bare.yaml holds a bare config"),
    ],
)
def test_what_would_give_a_wrong_plan_is_refused(tmp_path, arguments, said):
    (tmp_path / "site").mkdir()
    texts = {"now.yaml": m.text(*FLEET), "new.yaml": m.text(*ALL_SMALL), "policy.yaml": m.text(m.policy())}
    for name, text in (texts | {"bare.yaml": m.MIG, "site/kustomization.yaml": "resources: []\n"}).items():
        (tmp_path / name).write_text(text)
    result = hwadmit("plan", *arguments, cwd=tmp_path)
    assert result.returncode == 2 and said in result.stderr


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_broken_file_is_a_finding_and_gets_no_steps(format):
    broken = m.text(m.mig_config_map(m.MIG.replace('"3g.20gb": 1', '"3g.20gb": 3')))
    result = hwadmit("plan", "-", "--format", format, "--context", FOLDER / "relabel.before.yaml", text=broken)
    assert result.returncode == 1 and "error[mig-capacity]" in result.stdout and "kubectl" not in result.stdout
