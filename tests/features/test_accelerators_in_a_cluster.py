"""Other vendors' pods, other projects' workloads, quotas and queues, through a real API server."""

import json

import pytest

from tests.support.accelerators import ADDED, AMD, CARDS, CORES, MEMORY
from tests.support.doctor import PODS, Stage, expect
from tests.support.workloads import PRIVILEGED, PRODUCT, deployment, driver, queue, quota, ray
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from tools.harness.server import calls

DRIVERS, DEPLOYMENTS = "/apis/nvidia.com/v1alpha1/nvidiadrivers", "/apis/apps/v1/namespaces/default/deployments"


@pytest.fixture(scope="module")
def server(api, tmp_path_factory):
    api.define("ray.io", "RayCluster", "rayclusters")
    api.define("serving.kserve.io", "InferenceService", "inferenceservices", version="v1beta1")
    api.define("argoproj.io", "Workflow", "workflows", version="v1alpha1")
    api.define("kueue.x-k8s.io", "ClusterQueue", "clusterqueues", "Cluster", "v1beta2")
    api.define("kueue.x-k8s.io", "Cohort", "cohorts", "Cluster", "v1beta1")
    api.define("nvidia.com", "NVIDIADriver", "nvidiadrivers", "Cluster", "v1alpha1")
    with install.installed(api, tmp_path_factory.mktemp("hwadmit"), {"settings": ADDED}) as running:
        yield running


pytestmark = pytest.mark.usefixtures("server")


@pytest.fixture
def stage(api):
    staged = Stage(api)
    yield staged
    staged.remove()


def verdict(api, raw):
    response = install.dry_run(api, raw)
    assert response.is_success or "admission webhook" in response.text, response.text
    return install.verdict_of(response)


def served(container):
    return m.thing("InferenceService", "chat", "serving.kserve.io/v1beta1", spec={"predictor": {"model": container}})


def workflow(amount, padding=0):
    steps = [{"name": f"step-{n}", "container": m.container(args=["x" * 100])} for n in range(padding)]
    steps += [{"name": "train", "container": m.container({m.GPU: amount})}] if amount else []
    return m.thing("Workflow", "flow", "argoproj.io/v1alpha1", spec={"templates": steps})


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (m.gpu_pod({"amd.com/gpus": 1}), {("accelerator-resource-name", "warning")}),
        (m.gpu_pod({"acme.example/npus": 1}), {("accelerator-resource-name", "warning")}),
        (m.gpu_pod({"acme.example/npu": 1}), set()),
        (ray(m.gpu_pod({m.GPU: "0.5"})), {("resource-amount", "error")}),
        (ray(m.gpu_pod({AMD: 1}, PRIVILEGED)), {("gpu-privileged", "warning")}),
        (ray(m.gpu_pod()), set()),
        (served({"resources": {"limits": {m.GPU: "1.5"}}}), {("resource-amount", "error")}),
        (served({"resources": {"requests": {m.GPU: 1}}}), set()),  # the runtime may have the limit
        (workflow("0.5", padding=2000), {("resource-amount", "error")}),
        (workflow("{{inputs.parameters.gpus}}"), set()),
        (quota({"acme.example/npu": "1"}), {("quota-key-uncounted", "warning")}),
        (queue("nvidia.com/gpus"), {("quota-resource-name", "warning")}),
        (queue("nvidia.com/gpus", "Cohort", "v1beta1"), {("quota-resource-name", "warning")}),
    ],
)
def test_they_are_judged_and_never_changed(api, raw, expected):
    eventually(lambda: verdict(api, raw) == expected)
    assert "hwadmit-" not in json.dumps(install.dry_run(api, raw).json().get("spec"))


@pytest.mark.parametrize(
    "pod",
    [
        m.pod(m.container(), resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}]),
        m.pod(m.container(), annotations={"gpu-memory": "2000"}),
    ],
)
def test_a_sign_that_is_a_key_brings_them_to_us(api, server, pod):
    before = calls(server)
    template = {key: pod[key] for key in ("metadata", "spec")}
    verdict(api, m.thing("RayCluster", "ray", "ray.io/v1", spec={"headGroupSpec": {"template": template}}))
    assert calls(server) == before + 1


def test_their_ordinary_objects_make_no_call(api, server):
    before = calls(server)
    for raw in (ray(m.pod(m.container())), workflow(None, padding=100), quota({"limits.cpu": "1"}), queue("cpu")):
        assert verdict(api, raw) == set()
    assert calls(server) == before
    assert "match_condition_evaluation_errors_total{" not in api.http.get("/metrics").text


def test_a_stored_mistake_does_not_block_its_controller(api, server, stage):
    path = install.collection(broken := ray(m.gpu_pod({m.GPU: "0.5"})))
    stage.create(path, broken)
    before = calls(server)
    api.patch(f"{path}/group", {"metadata": {"labels": {"seen": "yes"}}})
    assert calls(server) == before
    api.patch(f"{path}/group", {"spec": {"suspend": True}})
    assert calls(server) == before + 1


def test_check_reads_the_queues_of_either_version(api, stage):
    for raw in (queue("nvidia.com/gpus"), queue("nvidia.com/gpus", "Cohort", "v1beta1")):
        stage.create(install.collection(raw), raw)
    assert hwadmit("check", "--cluster", kubeconfig=api.kubeconfig).stdout.count("[quota-resource-name]") == 2


def test_a_role_for_the_first_release_can_still_check_the_cluster(api):
    rules = [
        {"apiGroups": [""], "resources": ["nodes", "namespaces", "configmaps", "pods", "replicationcontrollers"]},
        {"apiGroups": ["apps", "batch", "node.k8s.io"], "resources": ["*"]},
        {"apiGroups": ["nvidia.com"], "resources": ["clusterpolicies"]},
    ]
    rbac, account = "rbac.authorization.k8s.io", {"kind": "ServiceAccount", "name": "default", "namespace": "default"}
    role = m.thing("ClusterRole", "ci", f"{rbac}/v1", rules=[rule | {"verbs": ["get", "list"]} for rule in rules])
    reference = {"apiGroup": rbac, "kind": "ClusterRole", "name": "ci"}
    api.apply([role, m.thing("ClusterRoleBinding", "ci", f"{rbac}/v1", roleRef=reference, subjects=[account])])
    result = hwadmit("check", "--cluster", "--format", "json", kubeconfig=api.kubeconfig_of("default", "default"))
    assert result.returncode == 0, result.stderr
    skipped = {each["file"] for each in json.loads(result.stdout)["skipped"]}
    assert {"resourcequotas", "clusterqueues", "nvidiadrivers"} <= skipped


ONLY_WAITS = {"scheduler-said": "the scheduler"}  # the doctor passes that on, and finds no mistake in the pod


def stage_an_open_node(stage, raw):
    stage.create("/api/v1/nodes", raw)
    stage.api.patch("/api/v1/nodes/n1", {"spec": {"taints": None}})  # admission has added `not-ready`


def waiting(pod, why="Insufficient nvidia.com/gpu."):
    condition = {"type": "PodScheduled", "status": "False", "message": f"0/1 nodes are available: 1 {why}"}
    return pod | {"status": {"phase": "Pending", "conditions": [condition]}}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({}, {"rollout-waits-for-device": "Recreate"}),
        ({"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}, ONLY_WAITS),
    ],
)
def test_the_doctor_sees_a_rollout_that_waits(api, stage, spec, expected):
    stage_an_open_node(stage, m.node(offers={AMD: "1"}, product=None))
    stage.create(DEPLOYMENTS, deployment({AMD: 1}, **spec) | {"status": {"replicas": 2}})
    pod = m.gpu_pod({AMD: 1}, labels={"app": "app"})
    pod["metadata"]["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app-1", "uid": "1"}]
    stage.create(PODS, waiting(pod, f"Insufficient {AMD}."))
    expect(api, expected)


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (m.gpu_pod(nodeSelector={PRODUCT: m.A100}), {"pod-selects-no-gpu": "-SHARED"}),
        (m.gpu_pod(nodeSelector={PRODUCT: f"{m.A100}-SHARED"}), ONLY_WAITS),
        (m.gpu_pod({MEMORY: "4Gi"}), {"pod-gpu-share": "4096"}),
        (m.gpu_pod({CARDS: 1}), {"pod-gpu-share": "schedulerName: volcano"}),
        (m.gpu_pod({MEMORY: "4096", CORES: 200}), ONLY_WAITS),
    ],
)
def test_the_doctor_explains_a_pending_pod(api, stage, pod, expected):
    stage_an_open_node(stage, m.node(offers={m.GPU: "8", CARDS: "8"}, product=f"{m.A100}-SHARED"))
    stage.create(PODS, waiting(pod))
    expect(api, expected)


@pytest.mark.parametrize(("pool", "expected"), [("a", {"gpu-driver-overlap": "the same nodes"}), ("b", {})])
def test_the_doctor_sees_overlapping_drivers(api, stage, pool, expected):
    stage.create(DRIVERS, driver("stable", {"pool": "a"}))
    stage.create(DRIVERS, driver("trial", {"pool": pool}))
    expect(api, expected)


def test_with_no_replica_they_are_admitted(api, server):
    server.__exit__(None)
    for raw in (m.gpu_pod({AMD: 1}), m.gpu_pod({MEMORY: 1}), ray(m.gpu_pod({m.GPU: "0.5"})), quota({m.GPU: "1"})):
        assert install.dry_run(api, raw).is_success
    assert "failed calling webhook" in install.dry_run(api, m.pinned_pod()).text
