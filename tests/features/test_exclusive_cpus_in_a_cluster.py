"""The static CPU manager's rules on a real API server: admission, `check --cluster` and the doctor."""

import json
from itertools import product

import pytest

from tests.support import cpu_manager as c
from tests.support.doctor import NODES, PODS, READY, doctor, expect
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from tools.harness.server import calls

NOT_EXCLUSIVE, NO_MEMORY = {("cpu-not-exclusive", "warning")}, c.sized(4, None)
RUNNING, KUBELETS = {"status": {"phase": "Running"}}, "the kubelets' settings"
NEW_KINDS = {"kubeletconfigs", "performanceprofiles", "noderesourcetopologies"}


@pytest.fixture(scope="module", autouse=True)
def server(api, tmp_path_factory):
    c.define_kinds(api)
    api.define("ray.io", "RayCluster", "rayclusters")
    api.apply([m.runtime_class("performance-radio", "high-performance"), m.runtime_class("tuned", "high-performance")])
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        yield running


def store(stage, *objects):
    for raw in objects:
        stage.create(install.collection(raw), raw)


def verdict(api, raw):
    response = install.dry_run(api, raw)
    assert response.is_success or "admission webhook" in response.text, response.text
    return install.verdict_of(response)


SIGNS = [
    c.wanting(NO_MEMORY),
    m.pod(NO_MEMORY, runtimeClassName="performance-radio"),
    m.pod(NO_MEMORY, annotations={"cpu-quota.crio.io": "disable"}, runtimeClassName="tuned"),
]


def test_each_sign_brings_a_pod_or_its_workload_to_one_validating_call(api, server):
    for pod in SIGNS:
        spec = {"headGroupSpec": {"template": {"metadata": pod["metadata"], "spec": pod["spec"]}}}
        for raw in (pod, m.workload("CronJob", pod), m.thing("RayCluster", "ray", "ray.io/v1", spec=spec)):
            before = calls(server)
            assert verdict(api, raw) == NOT_EXCLUSIVE, raw
            assert calls(server) == before + 1


def test_an_ordinary_pod_with_whole_cpus_never_reaches_us_even_on_static_nodes(api, server, stage):
    store(stage, c.node(labels=c.WORKER), c.kubelet_config(**c.STATIC, **c.FULL_CORES))
    eventually(lambda: verdict(api, c.wanting(c.sized(3))) == {("cpu-smt-alignment", "warning")})
    before = calls(server)
    for pod in (
        m.pod(NO_MEMORY),
        m.pod(c.sized(3), annotations={"seccomp-profile.kubernetes.cri-o.io": "a"}),
        m.pod(c.sized(more={"hugepages-2Mi": "2Mi"}), volumes=[{"name": "a", "emptyDir": {"medium": "Memory"}}]),
    ):
        assert verdict(api, pod) == verdict(api, m.workload("Deployment", pod)) == set()
    assert calls(server) == before
    assert "match_condition_evaluation_errors_total{" not in api.http.get("/metrics").text


def test_a_limit_range_is_blamed_before_and_after_the_api_server_applies_it(api, stage):
    defaults = {"default": {"cpu": "200m", "memory": "64Mi"}, "defaultRequest": {"cpu": "100m"}}
    store(stage, m.limit_range(api.namespace("ranged"), **defaults))
    pod = c.wanting(c.sized(), m.container(name="logs"), namespace="ranged")
    for raw in (pod, m.workload("Deployment", pod)):
        eventually(lambda raw=raw: "by a LimitRange" in install.dry_run(api, raw).headers.get("warning", ""))


def test_huge_pages_are_an_error_just_where_the_api_server_refuses_them(api):
    names = ["hugepages-2Mi", "hugepages-1Gi", "hugepages-2M", "hugepages-2MB", "hugepages", "hugepages-0"]
    amounts = [(None, "1Gi"), ("1Gi", "1024Mi"), ("1Gi", "2Gi"), ("1Gi", None), (None, 4), (None, "4M"), (None, 0)]
    refused = 0
    for name, (request, limit), company in product(names, amounts, ({}, {"memory": "64Mi"})):
        resources = {
            "requests": {} if request is None else {name: request},
            "limits": company | ({} if limit is None else {name: limit}),
        }
        pod = m.pod(m.container(resources=resources))
        for raw in (pod, m.workload("Deployment", pod)):
            response = install.dry_run(api, raw)
            assert "admission webhook" not in response.text
            is_error = any(severity == "error" for _, severity in judging.verdict(raw))
            assert is_error != response.is_success, (raw, response.text)
            refused += is_error
    assert 100 < refused < 160


@pytest.mark.parametrize(
    ("defaults", "resources"),
    [
        ({"memory": "64Mi"}, {"limits": {"hugepages-2Mi": "2Mi"}}),
        ({"hugepages-2Mi": "2Mi"}, {"requests": {"hugepages-2Mi": "2Mi", "memory": "64Mi"}}),
    ],
)
def test_a_limit_range_may_complete_a_pods_huge_pages(api, stage, defaults, resources):
    limit_range = m.limit_range(api.namespace("paged"), default=defaults)
    pod = m.pod(m.container(resources=resources), namespace="paged")
    assert judging.verdict(pod) == [("hugepages-amount", "error")] and judging.verdict(limit_range, pod) == []
    store(stage, limit_range)
    eventually(lambda: install.dry_run(api, pod).is_success)


def refusal(name, cpus, reason):
    return m.pod(c.sized(cpus), name=name, nodeName="n1") | {"status": {"phase": "Failed", "reason": reason}}


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([refusal("a", 3, "SMTAlignmentError")], {"pod-smt-alignment": "asks for 3 CPUs for `app`"}),
        ([refusal("a", 8, "SMTAlignmentError")], {"pod-smt-alignment": "too few of them free"}),
        ([refusal("a", 10, "TopologyAffinityError")], {"pod-numa-alignment": "10 CPUs for `app`"}),
        ([refusal("a", 10, "Evicted")], {}),
        ([m.pod(NO_MEMORY, runtimeClassName="tuned") | RUNNING], {"pod-not-pinned": "no memory limit"}),
        ([m.pod(NO_MEMORY, nodeName="n1") | RUNNING, c.node()], {}),
        ([m.pod(NO_MEMORY, nodeName="n1") | RUNNING, c.node(), c.profile()], {"pod-not-pinned": "no memory limit"}),
        ([c.wanting(c.sized(), nodeName="n1") | RUNNING, c.node(), c.profile()], {}),
        ([c.wanting(NO_MEMORY, namespace="kube-system") | RUNNING], {}),
        ([c.node(offers={m.EXCLUSIVE: "2"}), c.profile()], {"pooler-beside-static-policy": "cpusetter"}),
    ],
)
def test_the_doctor_names_pods_without_their_cpus(api, stage, objects, expected):
    store(stage, *objects)
    expect(api, expected)


def ready(node):
    return node | {"status": node["status"] | READY}


def test_the_doctor_asks_only_kubelets_that_matter_and_gives_up_on_silent_ones(api, stage):
    for number in range(6):
        # With nothing reserved a node cannot be static. These have no address, so the API server calls nothing.
        stage.create(NODES, ready(c.node(f"n{number}", reserved=2 if number else 0)))
        stage.create(PODS, m.pod(NO_MEMORY, name=f"p{number}", nodeName=f"n{number}") | RUNNING)
    report = doctor(api)
    silent = [f"the kubelet settings of Node/n{number}" for number in (1, 2)]
    assert report["faults"] == [] and [each["what"] for each in report["unread"]] == [*silent, KUBELETS]


@pytest.fixture(scope="module")
def earlier_account(api):
    """It may read all but the new kinds and `nodes/proxy`."""
    core = ["pods", "nodes", "namespaces", "configmaps", "limitranges", "resourcequotas", "events", "secrets"]
    groups = {each["name"] for each in api.http.get("/apis").json()["groups"]} | {"nvidia.com", "kueue.x-k8s.io"}
    others = [each for each in groups if not each.endswith(("openshift.io", "topology.node.k8s.io"))]
    rules = [
        {"apiGroups": [""], "resources": [*core, "replicationcontrollers", "podtemplates"], "verbs": ["get", "list"]},
        {"apiGroups": others, "resources": ["*"], "verbs": ["get", "list"]},
    ]
    api.apply([m.thing("ClusterRole", "earlier", "rbac.authorization.k8s.io/v1", rules=rules)])
    api.kubectl("create", "serviceaccount", "earlier")
    api.kubectl("create", "clusterrolebinding", "earlier", "--clusterrole=earlier", "--serviceaccount=default:earlier")
    return api.kubeconfig_of("default", "earlier")


def test_without_the_new_rights_the_doctor_passes_and_names_the_gap(api, stage, earlier_account):
    store(stage, ready(c.node()), c.profile(), m.pod(NO_MEMORY, nodeName="n1") | RUNNING)
    report = doctor(api, earlier_account)
    assert report["faults"] == [] and {KUBELETS, "performanceprofiles"} <= {each["what"] for each in report["unread"]}
    store(stage, c.wanting(NO_MEMORY, name="later", nodeName="n1") | RUNNING)
    assert [each["object"] for each in doctor(api, earlier_account)["faults"]] == ["Pod/default/later"]


def looked_at(kubeconfig, *paths):
    result = hwadmit(
        "check", "--cluster", "--format=json", *paths, text=m.text(m.pod(NO_MEMORY)), kubeconfig=kubeconfig
    )
    assert result.returncode == 0, result.stderr
    report = json.loads(result.stdout)
    return [each["rule"] for each in report["findings"]], sorted(each["file"] for each in report["skipped"])


@pytest.mark.parametrize("paths", [[], ["-"]])
def test_without_the_new_rights_a_look_at_the_cluster_passes_and_names_the_gap(api, stage, earlier_account, paths):
    store(stage, c.node(), c.profile(), m.pod(NO_MEMORY))
    assert looked_at(api.kubeconfig, *paths) == (["cpu-not-exclusive"], [])
    assert looked_at(earlier_account, *paths) == ([], sorted(NEW_KINDS))


def test_a_kind_that_the_cluster_lacks_is_no_gap(api, earlier_account):
    api.kubectl("delete", "crd", "performanceprofiles.performance.openshift.io")
    try:
        eventually(lambda: looked_at(earlier_account) == ([], sorted(NEW_KINDS - {"performanceprofiles"})))
    finally:
        c.define_kinds(api)


def test_with_the_webhook_stopped_they_all_go_through(api, server):
    server.daemon.kill()
    try:
        for raw in (*SIGNS, c.profile(), c.kubelet_config(**c.STATIC)):
            assert verdict(api, raw) == set()
    finally:
        server.daemon.start()
        install.await_admission(api)
