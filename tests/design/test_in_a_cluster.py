"""`mig design --cluster`. The tests build on one another's cluster."""

import json
import re

from tools.harness import manifests as m
from tools.harness.command import hwadmit

SMALL, HALF = "nvidia.com/mig-1g.5gb", "nvidia.com/mig-3g.20gb"
POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
PODS, APPS = "/api/v1/namespaces/default/pods", "/apis/apps/v1/namespaces/default"


def design(api, *arguments):
    return hwadmit("mig", "design", "--gpu", "a100-40gb", "--cluster", "--kubeconfig", api.kubeconfig, *arguments)


def owned(raw, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {k: owner["metadata"][k] for k in ("name", "uid")}
    return raw | {"metadata": raw["metadata"] | {"ownerReferences": [reference]}}


def labels_of(made):
    nodes = (raw["metadata"] for raw in m.parse(made) if raw["kind"] == "Node")
    return {node["name"]: node["labels"]["nvidia.com/mig.config"] for node in nodes}


def test_it_serves_workloads_and_pending_pods_on_the_idle_node(api):
    api.namespace("default")
    api.namespace("gpu-operator")
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    api.create(POLICY.rpartition("/")[0], m.policy() | {"status": {"namespace": "gpu-operator"}})
    for node in (
        m.node("busy", {SMALL: "14"}, mig_config="all-1g.5gb"),
        m.node("idle", {SMALL: "14"}, mig_config="all-1g.5gb"),
        m.node("stuck", mig_config="all-balanced", mig_config_state="failed"),
        m.node("by-hand", mig_strategy="mixed"),
        m.node("virtual", mig_capable="false"),
        m.node("other", product="NVIDIA-A30", mig_config="all-balanced"),
    ):
        api.create("/api/v1/nodes", node)
    web = m.gpu_pod({SMALL: 1}, name="web")
    deployment = api.create(f"{APPS}/deployments", m.workload("Deployment", web, replicas=3))
    replica_set = api.create(f"{APPS}/replicasets", owned(m.workload("ReplicaSet", web, replicas=3), deployment))
    for pod in (
        owned(m.gpu_pod({SMALL: 1}, name="web-1", nodeName="busy"), replica_set),
        m.gpu_pod({HALF: 1}, name="pending"),
        m.gpu_pod({SMALL: 1}, name="ended", nodeName="idle") | {"status": {"phase": "Succeeded"}},
        m.gpu_pod(name="elsewhere", nodeName="other"),
        m.gpu_pod(name="choosy", nodeSelector={"pool": "t4"}),
    ):
        api.create(PODS, pod)

    result = design(api)
    made = result.stdout
    assert "Serves 1g.5gb=3 3g.20gb=1 on 4 x a100-40gb. Rebuilds 1 GPU; 0 may be busy." in made
    assert "`stuck`: the MIG state is `failed`" in result.stderr and "`Pod/default/choosy`" in result.stderr
    assert "`by-hand`: labels and configs do not tell" in result.stderr and "`virtual`: it is" in result.stderr
    labels = labels_of(made)
    assert list(labels) == ["idle"]
    report = hwadmit("check", "--cluster", "--format=json", "-", text=made, kubeconfig=api.kubeconfig)
    assert json.loads(report.stdout)["findings"] == []

    api.apply(made)
    again = design(api).stdout
    assert "Rebuilds 0 GPUs" in again and m.parse(again) == m.parse(made)[:1]


def test_it_names_the_busy_gpus_that_it_cannot_spare(api):
    made = design(api, "whole=3").stdout
    assert "Rebuilds 4 GPUs; 2 may be busy" in made and "# On node busy, GPU 0, 1 may be busy." in made


def test_it_exits_1_when_the_cluster_is_too_small(api):
    result = design(api, "whole=4")
    assert (result.returncode, result.stdout) == (1, "") and "compute slices run out" in result.stderr


def test_it_refuses_a_cluster_that_could_not_use_a_design(api):
    def refusal(spec, *arguments):
        api.patch(POLICY, {"spec": spec})
        result = design(api, *arguments)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    assert "the GPU count is 2" in refusal({}, "--count", 8)
    api.apply([m.sharing_config_map()])
    assert "shares the GPUs" in refusal({"devicePlugin": {"config": {"name": "sharing", "default": "any"}}})
    assert "a design needs `mixed`" in refusal({"mig": {"strategy": "single"}})
    assert "`gone` is missing or broken" in refusal({"migManager": {"config": {"name": "gone"}}})
    assert "could not keep it" in refusal({"migManager": {"config": None}})
    assert "turns mig-manager off" in refusal({"migManager": {"enabled": False}})


def test_it_leaves_out_a_pod_that_a_taint_or_its_selector_keeps_from_every_node(api):
    api.patch(POLICY, {"spec": {"mig": {"strategy": "mixed"}, "devicePlugin": None, "migManager": None}})
    taint = {"key": "team", "value": "a", "effect": "NoSchedule"}
    for path in ("/api/v1/nodes/busy", "/api/v1/nodes/idle"):
        api.patch(path, {"metadata": {"labels": {"nvidia.com/mig.config": "all-1g.5gb"}}, "spec": {"taints": [taint]}})
    api.create(PODS, m.gpu_pod({HALF: 1}, name="tolerant", tolerations=[taint]))
    api.create(PODS, m.gpu_pod({HALF: 1}, name="selecting", tolerations=[taint], nodeSelector={"pool": "t4"}))
    result = design(api)
    assert re.search("left out `Pod/default/pending`.*has the taint `team=a:NoSchedule`", result.stderr)
    assert re.search("left out `Pod/default/selecting`.*has no label `pool`", result.stderr)
    assert "tolerant" not in result.stderr and "3g.20gb=1 on" in result.stdout
