"""Real kubectl and API server, with the shipped webhook configurations and RBAC."""

import json

import pytest

from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.judging import CASES
from tools.harness.processes import eventually
from tools.harness.server import calls

READY = "hwadmit-gpu-ready"


@pytest.fixture(scope="module")
def server(api, tmp_path_factory):
    api.apply([m.runtime_class()])
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        yield running


pytestmark = pytest.mark.usefixtures("server")


def test_a_shifted_line_is_refused_and_quoted_and_accepted_once_corrected(api):
    broken = (CASES / "mig/001-indent-second-entry-one-left.yaml").read_text()
    refused = api.apply(broken, check=False)
    assert refused.returncode == 1
    assert "data[config.yaml] line 13" in refused.stderr and "13 |    - devices: [1]\n" in refused.stderr
    assert api.apply(judging.fixed(broken.encode()).decode()).stderr == ""


def test_pools_are_validated_in_kube_system_and_the_pod_is_stored_wrapped(api):
    pools = (CASES / "cpu/cm-three-pools.yaml").read_text()
    assert "pool-cpu-list" in api.apply(pools.replace("2,3", "2, 3"), check=False).stderr
    assert api.apply(pools).stderr == ""
    try:
        for namespace in ("default", "kube-system"):
            assert api.apply((CASES / "cpu/pod-three-pools.yaml").read_text(), "-n", namespace).stderr == ""
            shared, exclusive, plain = api.get("pod", "three-pools", "-n", namespace)["spec"]["containers"]
            assert (exclusive["command"][0], exclusive["resources"]["limits"]["cpu"]) == ("/hwadmit/starter", "1100m")
            assert (shared["command"][0], shared["resources"]["limits"]["cpu"]) == ("/bin/sh", "160m")
            assert "env" not in plain
    finally:
        api.kubectl("delete", "-f", "-", text=pools)


@pytest.mark.parametrize("user", [None, 0])
def test_a_gpu_pod_is_completed_in_a_restricted_namespace_with_a_full_quota(api, user):
    namespace = api.namespace(f"strict-{user}".lower(), "restricted" if user is None else "baseline")
    hard = {"limits.cpu": "2", "requests.cpu": "2", "limits.memory": "1Gi", "requests.memory": "1Gi"}
    status = {"hard": hard, "used": dict.fromkeys(hard, "0")}
    api.create(
        f"/api/v1/namespaces/{namespace}/resourcequotas",
        m.thing("ResourceQuota", "q", spec={"hard": hard}, status=status),
    )
    control = m.pod(m.container(securityContext=m.RESTRICTED), namespace=namespace)
    eventually(lambda: "failed quota" in install.dry_run(api, control).text)
    limits = {m.GPU: 1, "cpu": "2", "memory": "1Gi"}
    pod = m.gpu_pod(limits, {"securityContext": m.RESTRICTED}, namespace=namespace, securityContext={"runAsUser": user})
    api.apply([pod])
    stored = api.get("pod", "app", "-n", namespace)
    [ready] = stored["spec"]["initContainers"]
    assert (stored["spec"]["runtimeClassName"], ready["name"], stored["status"]["qosClass"]) == (
        "nvidia",
        READY,
        "Guaranteed",
    )
    assert m.GPU not in str(ready["resources"]) and ready["securityContext"]["runAsUser"] > 0
    assert api.get("quota", "q", "-n", namespace)["status"]["used"] == hard


def test_a_best_effort_pod_stays_so_and_a_pinned_one_passes_restricted(api):
    assert install.dry_run(api, m.gpu_pod()).json()["status"]["qosClass"] == "BestEffort"
    pinned = m.pinned_pod(own={"securityContext": m.RESTRICTED}, namespace=api.namespace("strict", "restricted"))
    assert install.dry_run(api, pinned).json()["spec"]["initContainers"][0]["name"] == "hwadmit-starter"


def test_without_the_runtime_class_the_pod_gets_the_rest(api):
    api.kubectl("delete", "runtimeclass", "nvidia")
    try:
        eventually(lambda: install.dry_run(api, m.gpu_pod()).is_success)
        api.apply([m.gpu_pod(name="classless")])
        spec = api.get("pod", "classless")["spec"]
        assert "runtimeClassName" not in spec and spec["initContainers"][0]["name"] == READY
    finally:
        api.apply([m.runtime_class()])
        eventually(lambda: "runtimeClassName" in install.dry_run(api, m.gpu_pod()).json()["spec"])


def test_a_deployment_with_a_bad_annotation_is_refused_and_a_good_one_is_stored_as_written(api):
    refused = api.apply((CASES / "cpu/deployment-exclusive-over-double.yaml").read_text(), check=False)
    assert refused.returncode == 1 and "cpu-exclusive-sum" in refused.stderr
    api.apply((CASES / "cpu/deployment-annotated-template.yaml").read_text())
    assert "hwadmit" not in json.dumps(api.get("deployment", "router")["spec"])


def test_a_running_pod_can_be_relabelled_but_not_given_a_bad_annotation(api):
    api.apply([m.pinned_pod(name="running", annotations=m.cpus(m.process()))])
    api.kubectl("annotate", "pod", "running", "nokia.k8s.io/cpusets-configured=true")
    refused = api.kubectl("annotate", "--overwrite", "pod", "running", "nokia.k8s.io/cpus=[", check=False)
    assert "cpu-annotation-syntax" in refused.stderr


ORDINARY = [
    m.pod(m.container({"cpu": "1"}), name="ordinary"),
    m.gpu_pod({m.GPU: 0, "acme.example/fpga": 1}, name="no-gpu"),
    m.workload("CronJob", m.pod(m.container())),
    m.workload("Deployment", m.pod(m.container())),
    m.config_map("ordinary", "gpu-operator", {"config.yaml": "version: v1\nport: 80\n"}),
    m.config_map("huge", "default", {"text": "sharing " + "x" * 1_048_000}),
    m.config_map("many-keys", "default", {f"k{n}": "x" for n in range(20_000)}),
    m.thing("ConfigMap", "empty"),
    m.node(product=None),
    m.gpu_pod(name="system", namespace="kube-system"),
    m.gpu_pod(name="validator", namespace="gpu-operator"),
]


def test_nothing_unrelated_reaches_us_or_fails_a_condition(api, server):
    before = calls(server)
    for raw in ORDINARY:
        response = api.http.post(install.collection(raw), json=raw)
        assert response.is_success, response.text
        path = f"{install.collection(raw)}/{raw['metadata']['name']}"
        api.patch(path, {"metadata": {"labels": {"touched": "yes"}}})
        api.http.delete(path)
    assert calls(server) == before
    errors = [
        line
        for line in api.http.get("/metrics").text.splitlines()
        if "match_condition_evaluation_errors_total{" in line
    ]
    assert errors == []


@pytest.mark.parametrize("pod", [m.gpu_pod(), m.pinned_pod()], ids=["gpu", "pinned"])
def test_a_hardware_pod_costs_one_call_to_mutate_and_one_to_validate(api, server, pod):
    before = calls(server)
    assert install.dry_run(api, pod).is_success
    assert calls(server) == before + 2


def test_a_full_config_map_is_still_judged(api):
    config = m.MIG.replace("v1", "v2") + "#" * 1_040_000
    assert install.verdict_of(install.dry_run(api, m.mig_config_map(config))) == {("mig-version", "error")}


def test_the_service_account_can_do_no_more_than_it_needs(api):
    def may(*action):
        return api.kubectl(
            "auth", "can-i", "--as=system:serviceaccount:hwadmit:hwadmit", *action, check=False
        ).stdout.startswith("yes")

    assert may("update", "secrets/hwadmit-tls", "-n", "hwadmit") and may("list", "pods", "-A")
    for action in (
        "get secrets/other -n hwadmit",
        "list secrets -A",
        "watch pods -A",
        "get pods --subresource=log",
        "delete pods",
        "update configmaps",
        "patch nodes",
        "patch mutatingwebhookconfigurations/other",
    ):
        assert not may(*action.split()), action


def test_with_the_webhook_stopped_only_hardware_pods_are_refused(api, server):
    server.daemon.kill()
    try:
        api.apply([m.pod(m.container(), name="unaffected"), m.config_map("unaffected", "default", {"a": "b"})])
        for raw in [*ORDINARY, m.mig_config_map(), m.pinned_pod(namespace="kube-system")]:
            assert install.dry_run(api, raw).is_success
        for raw in (m.gpu_pod(), m.pinned_pod()):
            assert "failed calling webhook" in install.dry_run(api, raw).text
    finally:
        server.daemon.start()
        install.await_admission(api)
