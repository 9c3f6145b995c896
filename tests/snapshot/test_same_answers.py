"""Each command says of a snapshot what it said of the cluster."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import dra, fleet
from tests.support.doctor import Stage, crashing
from tests.support.plans import BIG, SMALL, relabelled
from tests.support.snapshots import answer, both_answers, event, kubelet, same_answer, take, tenant
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually

TOO_OLD = "CUDA driver version is insufficient for CUDA runtime version"
LOGS = {"old-driver": f"{TOO_OLD}\n", "talker": "my own words\n", "nvidia-dcgm-exporter": "no DCGM here\n"}
PROXY = {"name": "HTTPS_PROXY", "value": "https://me:hunter2@proxy"}


def policy(proxy=PROXY, **changes):
    raw = fleet.policy()
    raw["spec"]["toolkit"] = {"env": [proxy], "version": "v1"}
    raw["spec"]["devicePlugin"] = {"env": [{"name": "DEVICE_ID_STRATEGY", "value": "index"}]}
    return raw | {"spec": {key: value for key, value in (raw["spec"] | changes).items() if value}}


def workloads():
    server = {"args": ["--api-key", "hunter2", "--tensor-parallel-size", "4"], "env": [PROXY]}
    yield m.workload("Deployment", m.gpu_pod({m.GPU: 2}, server, name="large", namespace="ml"))
    yield fleet.service("chat", 3)
    yield fleet.guard("chat", maxUnavailable=0)
    yield fleet.service("lost", 1, nodeSelector={"nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40G"})
    yield fleet.service("classless", 1, runtimeClassName="absent")
    yield m.workload("Job", m.gpu_pod({BIG: 1}, name="held", namespace="ml"), suspend=True)
    yield dra.claim(dra.request(f"{dra.ATTRIBUTE}.prodctName == 'x'"), namespace="ml")
    yield m.mig_config_map(m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 9'), "impossible")
    yield m.config_map("unrelated", "ml", {"a": "b"})
    yield m.thing("Lab", "lab", "example.com/v1", "ml", spec={"suspend": False})


@pytest.fixture(scope="module")
def cluster(api):
    api.define("example.com", "Lab", "labs")
    with fleet.control_plane(api), kubelet(api, LOGS) as address:
        stage = Stage(api)
        api.apply([policy(), fleet.layouts(halves=fleet.HALVES, varied=fleet.VARIED)])
        offers = {BIG: "2", "pods": "110", "memory": "64Gi"}
        stage.node(offers, count=1, mig_config="halves", mig_config_state="success", mig_capable="true")
        stage.node(name="n2", count=1, mig_config="halves", mig_config_state="failed")
        api.patch("/api/v1/nodes/n1/status", {"status": address})
        api.patch("/api/v1/nodes/n1", {"spec": {"taints": None}})
        api.apply(list(workloads()))
        stage.operand("nvidia-dcgm-exporter", crashing())
        stage.refused("refused")
        lab = {"apiVersion": "example.com/v1", "kind": "Lab", "name": "lab", "controller": True}
        lab["uid"] = api.get("-n", "ml", "lab", "lab")["metadata"]["uid"]
        for name in ("old-driver", "talker", "unstarted"):
            raw = m.pod(m.container(env=[PROXY]), name=name, namespace="ml", nodeName="n1")
            raw["metadata"]["ownerReferences"] = [lab] * (name == "old-driver")
            status = {"phase": "Pending"} if name == "unstarted" else {"phase": "Running"} | crashing()
            stored = api.create(install.collection(raw), raw | {"status": status})
        api.apply([event(stored, "FailedCreatePodSandBox", 'no runtime for "nvidia" is configured', "sandbox")])

        def has_settled():
            pods, events = (api.get("-n", "ml", kind)["items"] for kind in ("pods", "events"))
            tried = [pod for pod in pods if "ownerReferences" in pod["metadata"] and pod["status"].get("conditions")]
            return len(tried) == 5 and any(one["reason"] == "FailedCreate" for one in events)

        eventually(has_settled, 60)
        accounts = {"admin": api.kubeconfig, "tenant": tenant(api, "ml")}
        yield accounts


@pytest.fixture(scope="module")
def snapshots(cluster, tmp_path_factory):
    return {name: (config, take(config, tmp_path_factory.mktemp(name), "-n", "ml")) for name, config in cluster.items()}


@pytest.fixture
def admin(snapshots):
    return snapshots["admin"]


def saved(folder, *objects):
    (folder / "new.yaml").write_text(m.text(*objects))
    return folder / "new.yaml"


def rules_in(report):
    return {finding["rule"] for finding in report["findings"]}


def test_check_of_what_runs(admin):
    assert rules_in(same_answer(*admin, "check")) >= {"gpu-parallelism", "resource-not-offered"}


def test_check_of_files(admin, tmp_path):
    file = saved(tmp_path, m.gpu_pod({SMALL: 1}), relabelled(mig_config="halfs"), m.policy(mig="layout"))
    assert len(rules_in(same_answer(*admin, "check", file))) > 1


def test_mutate_takes_it_too(admin, tmp_path):
    result = hwadmit("mutate", saved(tmp_path, m.gpu_pod({SMALL: 1})), "--context", admin[1])
    assert "resource-not-offered" in result.stderr and "hwadmit-gpu-ready" in result.stdout


def test_doctor(admin):
    found = {fault["check"] for fault in same_answer(*admin, "doctor")["faults"]}
    assert found >= {"webhook-not-registered", "mig-failed", "dcgm-exporter-failing"}


@pytest.mark.parametrize(
    "given",
    [
        [relabelled(mig_config="varied")],
        [fleet.layouts(halves=fleet.VARIED)],
        [fleet.layouts("new", halves=fleet.HALVES)],
        [policy(toolkit=None)],  # which kubectl applied, and so would remove
        [policy(toolkit={"env": [PROXY, {"name": "A", "value": "b"}], "version": "v1"})],
        [fleet.service("chat", 3, {SMALL: 1})],
    ],
)
def test_plan(admin, tmp_path, given):
    assert same_answer(*admin, "plan", saved(tmp_path, *given))["steps"]


@pytest.mark.parametrize("value", [PROXY["value"], "another"])
def test_plan_neither_trusts_nor_applies_a_value_that_it_cannot_compare(admin, tmp_path, value):
    live, offline = both_answers(*admin, "plan", saved(tmp_path, policy(PROXY | {"value": value})))
    assert bool(live[1]["steps"]) == (value == "another")
    assert offline[1]["unmodelled"] == [{"object": "ClusterPolicy/cluster-policy", "path": "spec.toolkit.env"}]
    assert (offline[0], offline[1]["safe"], offline[1]["steps"]) == (1, False, [])


@pytest.mark.parametrize("raw", [m.config_map("unrelated", "ml", {"a": "b"}), m.thing("Secret", "s", namespace="ml")])
def test_what_it_does_not_hold_is_unread_and_not_absent(admin, tmp_path, raw):
    steps = answer("plan", saved(tmp_path, raw), "--context", admin[1])[1]["steps"]
    assert "cannot read" in " ".join(steps)


@pytest.mark.parametrize("command", ["check", "plan", "doctor"])
def test_a_tenant_is_refused_the_same(snapshots, tmp_path, command):
    paths = [saved(tmp_path, m.gpu_pod())] * (command != "doctor")
    assert "forbidden" in str(same_answer(*snapshots["tenant"], command, *paths))


def test_a_tenants_snapshot_has_its_namespace_and_says_what_it_lacks(cluster):
    result = hwadmit("snapshot", "-n", "ml", kubeconfig=cluster["tenant"])
    header, *objects = json.loads(result.stdout)["items"]
    assert {raw["metadata"].get("namespace") for raw in objects} == {"ml"}
    assert header["refused"]["/api/v1/nodes"]["status"] == 403
    notes = dict(line.partition(": ")[::2] for line in result.stderr.splitlines())
    assert "pods" in notes["read only in the namespace ml"] and "nodes" in notes["could not read"]


def test_having_read_nothing_is_an_error(cluster, tmp_path):
    result = hwadmit("snapshot", "-o", tmp_path / "s.json", kubeconfig=cluster["tenant"])
    assert (result.returncode, list(tmp_path.iterdir())) == (2, []) and "--namespace" in result.stderr


@pytest.mark.parametrize("account", ["admin", "tenant"])
@pytest.mark.parametrize(
    ("workload", "stage"),
    [
        *((f"deploy/{name}", "scheduling") for name in ("large", "chat", "lost")),
        ("deployment/classless", "creation"),
        ("job/held", "queue"),
        ("pod/unstarted", "start"),
        ("pod/old-driver", "crash"),
    ],
)
def test_why(snapshots, account, workload, stage):
    assert same_answer(*snapshots[account], "why", workload, "-n", "ml")["stage"] == stage


def test_why_of_a_kind_that_owns_a_pod(admin):
    assert same_answer(*admin, "why", "lab/lab", "-n", "ml")["causes"][0]["id"] == "cuda-driver-too-old"


def test_why_means_the_namespace_that_it_was_taken_for(admin):
    assert answer("why", "job/held", "--context", admin[1])[1]["object"] == "Job/ml/held"


def test_why_says_that_a_programs_own_words_were_left_out(admin, tmp_path):
    (_, live), (_, offline) = both_answers(*admin, "why", "talker", "-n", "ml")
    assert "my own words" in str(live["causes"]) and offline["causes"][0]["id"] == live["causes"][0]["id"]
    assert "--logs" in offline["unread"][0]["why"] and live["unread"] == []
    assert same_answer(admin[0], take(admin[0], tmp_path, "--logs"), "why", "talker", "-n", "ml") == live


def test_ages_are_counted_up_to_when_it_was_taken(admin, tmp_path):
    whole = json.loads(admin[1].read_text())
    whole["items"][0]["taken"] = (datetime.now(UTC) + timedelta(days=19, hours=1)).isoformat()
    (tmp_path / "later.json").write_text(json.dumps(whole))
    assert "19 days" in str(answer("why", "job/held", "--context", tmp_path / "later.json"))
