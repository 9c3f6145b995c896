"""The chart's defaults, on a cluster that serves MutatingAdmissionPolicy."""

import pytest

from tests.e2e.test_on_a_node import QUICK, await_state
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.processes import eventually


@pytest.fixture(scope="module", autouse=True)
def chart(lab):
    lab.helm("upgrade --install --reset-values", {})
    lab.namespace("down")


def test_a_gpu_pod_of_the_highest_priority_preempts_no_replica(lab):
    replicas = {pod["metadata"]["uid"] for pod in lab.pods("hwadmit")}
    all_cpus = lab.get("node", "n1")["status"]["allocatable"]["cpu"]
    urgent = m.gpu_pod({m.GPU: 1, "cpu": all_cpus}, name="urgent", namespace="down", priorityClassName="urgent")
    lab.apply([m.thing("PriorityClass", "urgent", "scheduling.k8s.io/v1", value=1_000_000_000)])
    eventually(lambda: lab.apply([urgent], check=False).returncode == 0)
    [unscheduled] = eventually(lambda: lab.pod("down", "urgent")["status"].get("conditions"))
    assert "Insufficient cpu" in unscheduled["message"]
    assert {
        pod["metadata"]["uid"] for pod in lab.pods("hwadmit") if "deletionTimestamp" not in pod["metadata"]
    } == replicas
    lab.kubectl("-n", "down", "delete", "pod", "urgent")


def test_a_gpu_pod_starts_with_its_class_while_no_replica_runs(lab):
    lab.kubectl("-n", "hwadmit", "scale", "deployment/hwadmit", "--replicas=0")
    eventually(lambda: lab.pods("hwadmit") == [], 90)
    sidecar = m.container(name="side", command=["sh", "-c", "echo $NVIDIA_VISIBLE_DEVICES; sleep 999"])
    pod = m.pod(m.container({m.GPU: 1}), sidecar, namespace="down", **QUICK)
    eventually(lambda: install.dry_run(lab, pod).is_success, 60)  # a new kind takes a while
    lab.apply([pod])
    await_state(lab, "down", "app", "running")
    spec = lab.pod("down", "app")["spec"]
    assert spec["runtimeClassName"] == "nvidia" and m.GPU in [each["key"] for each in spec["tolerations"]]
    eventually(lambda: lab.log("down", "app", "side") == "void\n")
    lab.kubectl("-n", "down", "delete", "pod", "app")


def test_a_class_that_is_deleted_meanwhile_is_no_longer_added_and_pods_wait_for_a_replica(lab):
    lab.kubectl("delete", "runtimeclass", "nvidia")
    try:
        eventually(lambda: "failed calling webhook" in install.dry_run(lab, m.gpu_pod(namespace="down")).text, 90)
    finally:
        lab.apply([m.runtime_class()])
        lab.kubectl("-n", "hwadmit", "scale", "deployment/hwadmit", "--replicas=2")
    lab.await_rollout()
    eventually(lambda: "runtimeClass: nvidia" in lab.kubectl("get", "gpufacts", "-o=yaml").stdout)
