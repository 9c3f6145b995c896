"""`plan --cluster`, its steps, and the warning at admission, on a real API server."""

import json
from contextlib import contextmanager

import pytest

from tests.support import plans
from tests.support.plans import BIG, CASES, FOLDER, SMALL, STATE, holder, relabelled
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.install import path_of, store
from tools.harness.processes import eventually
from webhook.api.update_checks import Replaced
from webhook.cluster import api as client_api
from webhook.cluster import running_pods
from webhook.engine import examples

AT_RISK, UNSEEN = "gpu-pods-at-risk", "gpu-pods-unseen"
WIDER = m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 4')
UNKNOWN = Replaced("/api/v1/nodes", "n1", ())


@pytest.fixture(scope="module", autouse=True)
def _kinds(api):
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    for name in ("default", "ml", "gpu-operator"):
        api.namespace(name)


@contextmanager
def holding(api, objects):
    try:
        for raw in objects:
            if raw["kind"] == "ClusterPolicy":
                api.apply([raw])
            else:
                store(api, raw)
        yield
    finally:
        for raw in objects:
            api.http.delete(path_of(raw), params={"gracePeriodSeconds": 0, "propagationPolicy": "Background"})


@contextmanager
def served(api, folder, values=None):
    with install.installed(api, folder, values or {}) as server:
        yield server
    api.kubectl("delete", install.WEBHOOK_KINDS, "hwadmit")


@pytest.mark.parametrize("before", sorted({case["before"] for case in CASES}))
def test_a_cluster_gives_the_plan_that_its_files_give(api, before):
    with holding(api, m.parse((FOLDER / before).read_bytes())):
        for name in (case["file"] for case in CASES if case["before"] == before):
            live, offline = (
                hwadmit("plan", "--format=json", name, *present, kubeconfig=api.kubeconfig, cwd=FOLDER)
                for present in (["--cluster"], ["--context", before])
            )
            # Files cannot show that no pods exist.
            assert json.loads(live.stdout) == json.loads(offline.stdout) | {"unread": []}
    assert live.returncode == offline.returncode


def site():
    node = m.node(offers={m.GPU: "1", SMALL: "2", BIG: "1"}, labels={STATE: "success"}, mig_config="split")
    return [m.policy(mig="layouts"), m.mig_config_map(), node, holder("chat", BIG), holder("train", m.GPU)]


def tried(api, raw):
    """The verdict on a change, and its words."""
    headers = {"Content-Type": "application/merge-patch+json"}
    response = api.http.patch(path_of(raw), json=raw, params={"dryRun": "All"}, headers=headers)
    return install.verdict_of(response), " ".join(response.headers.get_list("warning"))


def warning_for(api, raw, words):
    def said():
        verdict, text = tried(api, raw)
        return verdict == {(AT_RISK, "warning")} and words in text

    return eventually(said)


def test_admission_names_the_pods_and_the_moment(api, tmp_path):
    spare = m.mig_config_map(WIDER, name="next")
    with holding(api, [*site(), spare]), served(api, tmp_path):
        warning_for(api, relabelled(mig_config="all-disabled"), "at once, and puts the GPUs of 2 running pods at risk")
        warning_for(
            api,
            m.mig_config_map(WIDER),
            "when mig-manager next starts, and puts the GPUs of 1 running pod at risk: `ml/chat`",
        )
        warning_for(api, m.policy(mig="next"), "at once, and puts the GPUs of 1 running pod at risk: `ml/chat`")
        upgrade = m.policy(mig="layouts", driver={"version": "600", "upgradePolicy": {"autoUpgrade": True}})
        warning_for(api, upgrade, "at once, and puts the GPUs of 2 running pods at risk")
        unused = m.mig_config_map(m.MIG + "  spare: [{devices: all, mig-enabled: false}]\n")
        for harmless in (unused, m.policy(mig="layouts", driver={"version": "600"}), m.mig_config_map(name="next")):
            assert tried(api, harmless) == (set(), "")
        api.kubectl("-n", "ml", "delete", "pod", "chat")
        assert tried(api, m.mig_config_map(WIDER)) == (set(), "")


@pytest.mark.parametrize("guessed", ["uid", "resourceVersion", "creationTimestamp"])
def test_a_made_up_review_learns_no_pods_name(api, tmp_path, guessed):
    with holding(api, site()), served(api, tmp_path) as server:
        warning_for(api, relabelled(mig_config="all-disabled"), "at risk: `ml/chat`")
        old = api.get("node", "n1")
        old["metadata"][guessed] = "1"
        forged = judging.review(relabelled(mig_config="all-disabled"), old=old)
        said = server.client(verify=False).post("/validate", json=forged).text
        assert "2 running pods at risk" in said and "ml/" not in said


@pytest.mark.parametrize("rule", [AT_RISK, UNSEEN])
def test_the_examples_hold(api, tmp_path, rule):
    for number, (text, expected) in enumerate(zip(examples.of(rule), ({(rule, "warning")}, set()), strict=True)):
        *present, update = m.parse(text)
        values = {"rbac": {"listPods": b"listPods: false" not in text}, "settings": {"rules": {AT_RISK: "warn"}}}
        with holding(api, present), served(api, tmp_path / str(number), values):
            assert tried(api, update)[0] == expected


def test_with_deny_a_renamed_layout_is_refused_as_it_is_and_goes_through_by_the_steps(api, tmp_path):
    (tmp_path / "new.yaml").write_text(
        m.text(m.mig_config_map(WIDER.replace("split", "wide")), relabelled(mig_config="wide"))
    )
    seen = []

    def repartition():
        names = [pod["metadata"]["name"] for pod in api.get("pods", "-A")["items"]]
        seen.append((names, api.get("node", "n1")["spec"].get("unschedulable")))
        api.patch("/api/v1/nodes/n1/status", {"status": {"allocatable": {SMALL: "4"}}})

    with holding(api, site()), served(api, tmp_path / "server", {"settings": {"rules": {AT_RISK: "deny"}}}):
        assert tried(api, relabelled(mig_config="all-disabled"))[0] == {(AT_RISK, "error")}
        report = hwadmit("plan", "--cluster", "--format=json", "new.yaml", kubeconfig=api.kubeconfig, cwd=tmp_path)
        with plans.mig_manager(api, "wide", repartition):
            result = plans.follow(json.loads(report.stdout)["steps"], api.kubeconfig, tmp_path, "--accept=no-room")
        assert result.returncode == 0 and "]\n" not in result.stderr, result.stderr
        assert seen == [(["train"], True)] and not api.get("node", "n1")["spec"].get("unschedulable")
        assert "split" not in api.get("-n", "gpu-operator", "configmap", "layouts")["data"]["config.yaml"]


def test_a_look_at_pods_is_bounded_and_says_when_it_was_cut_short(api, monkeypatch):
    client = client_api.connect(str(api.kubeconfig))
    with holding(api, [holder("a", BIG), holder("b", BIG, "n2"), holder("c", BIG, "elsewhere")]):
        for nodes in (["n1", "n2"], [f"n{number}" for number in range(30)]):
            found = running_pods.look(client, nodes, UNKNOWN, float("inf"))
            assert ([each.name for each in found.pods], found.obstacle) == (["ml/a", "ml/b"], "")
        assert "too many" in running_pods.look(client, ["n1", "n2"], UNKNOWN, 0).obstacle
        monkeypatch.setattr(running_pods, "_MOST_PODS", 1)
        assert "too many" in running_pods.look(client, ["n1", "n2"], UNKNOWN, float("inf")).obstacle
