"""Mutated GPU pods under the kubelet's static CPU policy, on a made-up machine."""

import json

import pytest

from tests.e2e.lab import CPU_STATE
from tests.e2e.machine import made_up_machine
from tests.e2e.test_on_a_node import QUICK
from tools.harness import manifests as m
from tools.harness.processes import eventually
from webhook.kube import cpulist

STATIC = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0,1", "cpuManagerReconcilePeriod": "1s"}
NODES = {
    "TopologyAffinityError": (1, {"topologyManagerPolicy": "single-numa-node", "cpuManagerPolicyOptions": {}}),
    "SMTAlignmentError": (8, {"topologyManagerPolicy": "none", "cpuManagerPolicyOptions": {"full-pcpus-only": "true"}}),
}


@pytest.fixture(scope="module", autouse=True)
def machine(lab):
    lab.helm("upgrade --install --reset-values", {})
    with made_up_machine(lab):
        yield


def fate(lab, pod):
    """The kubelet's reason for refusing the pod, or else the number of CPUs that each container has to itself."""
    lab.apply([pod])
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    stored = eventually(lambda: "startTime" in (seen := lab.pod(namespace, name))["status"] and seen, 60)
    entries = json.loads(CPU_STATE.read_text()).get("entries", {}).get(stored["metadata"]["uid"], {})
    lab.kubectl("-n", namespace, "delete", "pod", name)
    pinned = {container: cpulist.parse(cpus).mask.bit_count() for container, cpus in entries.items()}
    return stored["status"].get("reason") or pinned, [each["name"] for each in stored["spec"].get("initContainers", [])]


@pytest.mark.parametrize("refusal", NODES)
def test_the_kubelet_admits_the_mutated_pod_as_it_admits_the_plain_one(lab, refusal):
    cpus, fields = NODES[refusal]
    lab.configure_kubelet(**STATIC, **fields)
    lab.restart_kubelet()
    lab.start_plugin(NUMA_NODE="1")
    eventually(lambda: lab.get("node", "n1")["status"]["allocatable"]["cpu"] == "14")
    size = {"cpu": cpus, "memory": "64Mi"}

    def pod(name, **more):
        return m.gpu_pod({m.GPU: 1, **size}, name=name, namespace=lab.namespace("static"), **QUICK, **more)

    unmutated = {"annotations": {"hwadmit.io/gpu": "false"}}
    assert fate(lab, pod("plain", **unmutated)) == ({"app": cpus}, [])
    assert fate(lab, pod("mutated")) == ({"app": cpus}, ["hwadmit-gpu-ready"])
    assert fate(lab, pod("control", initContainers=[m.container(size, "whole")], **unmutated)) == (refusal, ["whole"])
