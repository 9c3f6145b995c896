import ast
import copy
import json
import random

import pytest

from tests.support.doctor import ago, crashing
from tests.support.odd_values import ODD, places
from tests.support.why import CASES, SAMPLES, bound, node, pending, running, why, with_metadata, workload
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.programs import ROOT
from webhook.doctor.ids import MEANINGS
from webhook.engine.registry import RULES
from webhook.why import ids

HELD = CASES / "held-a.yaml"


def run(objects, *arguments):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return hwadmit("why", *arguments, "-n", "ml", "--context=-", text=text)


@pytest.mark.parametrize(
    "target", ["deploy/chat", "deployments.apps/chat", "Deployment.v1.apps/chat", "DEPLOYMENT chat"]
)
def test_kinds_are_spelt_as_for_kubectl(target):
    result = hwadmit("why", *target.split(), "-n", "ml", "--context", HELD)
    assert result.returncode == 1 and result.stdout.startswith(
        "Deployment/ml/chat: it waits for a node (0 of 1 pod ready)\n"
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["deploy/cht", "-n", "ml"], "did you mean `chat`?"),
        (["deploy/chat"], "in the namespace `default`"),
        (["deploymnt/chat"], "did you mean `deployment`?"),
        (["job.batch.volcano.sh/chat"], "no workload kind"),
        (["deploy/ml/chat", "-n", "other"], "name one workload"),
        (["deploy/"], "name one workload"),
        (["deploy/chat", "--kube-context=x"], "takes the cluster's place"),
    ],
)
def test_what_cannot_be_answered_exits_2(arguments, words):
    result = hwadmit("why", *arguments, "--context", HELD)
    assert (result.returncode, result.stdout) == (2, "") and words in result.stderr


def test_an_object_is_taken_as_reports_name_it():
    assert hwadmit("why", "Deployment/ml/chat", "--context", HELD).returncode == 1


def test_files_that_lack_its_pods_do_not_say_that_it_has_none():
    result = run([one for one in m.parse(HELD.read_text()) if one["kind"] != "Pod"], "deploy/chat")
    assert result.returncode == 2 and "cannot tell without the pods" in result.stderr


def test_a_file_as_people_save_it_gives_the_same_answer(tmp_path):
    text, clean = HELD.read_text(), why("deploy/chat", "--context", HELD)
    as_list = json.dumps({"apiVersion": "v1", "kind": "List", "items": m.parse(text)[::-1]})
    for variant in ("\ufeff" + text.replace("\n", "\r\n"), f"---\n---\n{text}\n---\n", as_list):
        (tmp_path / "saved").write_bytes(variant.encode())
        assert why("deploy/chat", "--context", tmp_path / "saved") == clean


def test_the_text_stays_one_screen_however_many_nodes_differ():
    taints = ([{"key": f"team-{n % 40}", "effect": "NoSchedule"}] * (n % 2) for n in range(600))
    nodes = [node(f"n{n}", taints=own) for n, own in enumerate(taints)]
    holders = [running(f"p{n}", {m.GPU: 2}, on=f"n{n}") for n in range(0, 600, 2)]
    text = run([*nodes, *holders, pending()], "app").stdout
    assert sum(len(line) // 120 + 1 for line in text.splitlines()) <= 24
    assert "300, such as n0" in text and "nodes further from fitting" in text


def test_a_containers_words_cannot_forge_a_line():
    text = run([node(), bound(crashing("\x1b[2J\r::error::x\u2028cause[ok]: fine"))], "app").stdout
    assert "\x1b" not in text and [line for line in text.splitlines() if "::" in line or "cause[" in line] == [
        text.splitlines()[2]
    ]


def test_every_id_is_explained_and_is_no_rules():
    sources = (ast.parse(path.read_text()) for path in (ROOT / "webhook/why").glob("*.py") if path.name != "ids.py")
    calls = [
        one for source in sources for one in ast.walk(source) if isinstance(one, ast.Call | ast.Tuple | ast.Assign)
    ]
    given = (one.args[0] for one in calls if isinstance(one, ast.Call) and ast.unparse(one.func) in ("Cause", "_Known"))
    used = {text.value for first in given for text in ast.walk(first) if isinstance(text, ast.Constant)} - {0}
    written = {text.value for one in calls for text in ast.walk(one) if isinstance(text, ast.Constant)}
    assert used <= MEANINGS.keys() and ids.MEANINGS.keys() <= written and ids.MEANINGS.keys().isdisjoint(RULES)
    assert "Other pods hold" in hwadmit("explain", "devices-held").stdout


@pytest.mark.parametrize("case", SAMPLES, ids=lambda case: case["file"])
def test_an_odd_value_anywhere_gives_an_answer_or_a_clear_error(case):
    objects, chance = case["objects"], random.Random(case["file"])
    for _ in range(8):
        changed = copy.deepcopy(objects)
        holder, key = chance.choice(list(places(changed)))
        holder[key] = chance.choice(ODD)
        result = run(changed, case["object"])
        assert result.stdout if result.returncode < 2 else result.stderr.startswith("hwadmit: ")


@pytest.mark.parametrize(("status", "age"), [("True", "for 3 hours"), ("Unknown", "for 10 days")])
def test_ages_in_a_dump_count_up_to_its_last_heartbeat(status, age):
    host, day = node(), 86400
    host["status"]["conditions"] = [{"type": "Ready", "status": status, "lastHeartbeatTime": ago(10 * day - 11000)}]
    waiting = with_metadata(pending(), creationTimestamp=ago(10 * day))
    assert age in run([host, running("old", {m.GPU: 2}, age=10 * day), waiting], "app").stdout


def test_causes_past_the_screen_are_counted_and_the_first_is_always_there():
    taints = [{"key": f"team-{n}-{'x' * 50}", "effect": "NoSchedule"} for n in range(9)]
    text = run([node(taints=taints), pending()], "app").stdout
    assert sum(len(line) // 120 + 1 for line in text.splitlines()) <= 24 and "more causes" in text
    assert text.count("cause[") > 1
    assert "cause[" in run([node(), pending(said="x" * 400, schedulerName="y" * 60)], "app").stdout


def test_a_node_that_is_busy_and_one_that_has_none_are_two_rows():
    text = run([node(), node("cpu-1", 0), running("a", {m.GPU: 2}), pending()], "app").stdout
    assert "\nn1 " in text and "\ncpu-1 " in text


def test_a_workload_whose_pods_were_not_saved_is_not_said_to_lack_them():
    saved = [workload("StatefulSet", {"replicas": 1, "readyReplicas": 1}), running("other")]
    result = hwadmit("why", "sts/app", "-n", "ml", "--context=-", text=m.text(*saved))
    assert result.returncode == 2 and "cannot tell without the pods in `ml`" in result.stderr
