"""`hwadmit plan` on files: its answers, steps and formats."""

import json

import pytest

from tests.support.plans import BIG, CASES, FOLDER, SMALL, holder, plan, relabelled
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.plan import script, telling

CHANGES = FOLDER.with_name("changes")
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


@pytest.mark.parametrize("case", json.loads((CHANGES / "changes.json").read_text()), ids=lambda case: case["file"])
def test_only_a_change_that_is_known_to_be_harmless_is_safe(case):
    result = hwadmit("plan", "--format=json", "--context", case["before"], case["file"], cwd=CHANGES)
    report = json.loads(result.stdout)
    assert (report["safe"], result.returncode) == (case["safe"], not case["safe"])
    assert set(case.get("at_risk", ())) <= {pod for node in report["nodes"] for pod in node["pods_at_risk"]}
    for expected, field in {"stranded": "stranded", "blockers": "blockers", "mention": "unmodelled"}.items():
        assert all(word in json.dumps(report[field]) for word in case.get(expected, ()))


def test_equal_nodes_are_drawn_once():
    text = telling.text(plan([*FLEET, holder("chat", BIG, "n2")], *ALL_SMALL), "", [])
    assert text.startswith(f"n1, n2, n3: at once\n  GPU 0-1   [3g.20gb|3g.20gb]  ->  [{'|'.join(['1g.5gb'] * 7)}]\n")
    assert f"  before    {BIG} x4\n  after     {SMALL} x14\n" in text and "ml/chat on n2: its device may be" in text


def test_the_script_is_one_command_with_the_plans_own_arguments(tmp_path):
    for name, objects in {"now.yaml": FLEET, "-a b.yaml": ALL_SMALL}.items():
        (tmp_path / name).write_text(m.text(*objects))
    arguments = "--format=json", "--context=now.yaml", "--parallel=2", "--wait-for-jobs", "--", "-a b.yaml"
    *comments, command = json.loads(hwadmit("plan", *arguments, cwd=tmp_path).stdout)["steps"]
    assert command == "hwadmit apply --yes --parallel=2 --wait-for-jobs -- '-a b.yaml'"
    assert [line.split(":")[0] for line in comments] == ["# 1. n1, n2, n3", "# 2. n1, n2", "# 3. n3"]


def test_users_text_stays_text_in_commands_and_comments():
    name = "a`b|$(c)\x1b```\nrm"
    result = plan([m.policy(), m.node(name, mig_config="all-3g.20gb")], relabelled(name, mig_config="all-1g.5gb"))
    lines = script.lines(result.steps, ["```"])
    comment = telling.markdown(result, "", lines)
    assert lines[0].startswith("# 1. a?b???c?\\x1b???\\nrm: ") and "\x1b" not in comment + telling.text(
        result, "", lines
    )
    assert "| `a'b\\|$(c)\\x1b'''\\nrm` | at once |" in comment and "\n````sh\n" in comment


def test_a_comment_on_a_large_fleet_fits_on_github():
    names = [f"node-{number:040}" for number in range(1500)]
    present = [each for name in names for each in (m.node(name, mig_config="all-3g.20gb"), holder(name, BIG, name))]
    result = plan([m.policy(), *present], *(relabelled(n, mig_config="all-1g.5gb") for n in names))
    comment = telling.markdown(result, "", script.lines(result.steps, ["new.yaml"]))
    assert len(comment) < 65_536 and "1500 nodes to change, 1500 pods at risk" in comment


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["new.yaml"], "either --cluster or --context"),
        (["new.yaml", "--context", "policy.yaml"], "has no Node"),
        (["site", "--context", "now.yaml"], "cannot plan without the kustomization site: it is not rendered"),
        (["new.yaml", "--context", "site"], "cannot plan without the kustomization site"),
        (["other.yaml", "--context", "now.yaml"], "is not the GPU Operator's values"),
        (["bare.yaml", "--context", "now.yaml"], "bare.yaml holds a bare config"),
        (["linked", "--context", "now.yaml"], "cannot plan without linked/loop.yaml"),
    ],
)
def test_what_would_give_a_wrong_plan_is_refused(tmp_path, arguments, said):
    (tmp_path / "site").mkdir()
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/new.yaml").write_text(m.text(*ALL_SMALL))
    (tmp_path / "linked/loop.yaml").symlink_to("loop.yaml")
    texts = {"now.yaml": m.text(*FLEET), "new.yaml": m.text(*ALL_SMALL), "policy.yaml": m.text(m.policy())}
    for name, text in (
        texts | {"bare.yaml": m.MIG, "other.yaml": "replicaCount: 2\n", "site/kustomization.yaml": "resources: []\n"}
    ).items():
        (tmp_path / name).write_text(text)
    result = hwadmit("plan", *arguments, cwd=tmp_path, PATH="")
    assert result.returncode == 2 and said in result.stderr


@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_broken_file_is_a_finding_and_gets_no_steps(format):
    broken = m.text(m.mig_config_map(m.MIG.replace('"3g.20gb": 1', '"3g.20gb": 3')))
    result = hwadmit("plan", "-", "--format", format, "--context", FOLDER / "relabel.before.yaml", text=broken)
    assert result.returncode == 1 and "error[mig-capacity]" in result.stdout and "hwadmit apply" not in result.stdout
