"""The kubelet's static CPU policy, shown a made-up machine: 16 CPUs, 2 NUMA nodes, 2 threads a core.

That proves admission and assignment only, since a container whose CPUs do not exist cannot start. It comes last, as
the node is of no other use afterwards.
"""

import json

import pytest

from tests.e2e.lab import CPU_STATE, sh
from tests.e2e.test_on_a_node import QUICK
from tests.support import manifests as m
from tests.support.processes import eventually
from webhook.kube import cpulist

STATIC = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0,1", "cpuManagerReconcilePeriod": "1s"}
NODES = {
    "TopologyAffinityError": (1, {"topologyManagerPolicy": "single-numa-node", "cpuManagerPolicyOptions": {}}),
    "SMTAlignmentError": (8, {"topologyManagerPolicy": "none", "cpuManagerPolicyOptions": {"full-pcpus-only": "true"}}),
}


@pytest.fixture(scope="module", autouse=True)
def machine(lab):
    lab.helm("upgrade --install --reset-values", {})
    nodes = lab.folder / "numa"
    for cpu in range(16):
        node = nodes / f"node{cpu // 8}"
        (topology := node / f"cpu{cpu}/topology").mkdir(parents=True)
        (topology / "core_id").write_text(f"{cpu % 8 // 2}\n")
        (topology / "physical_package_id").write_text(f"{cpu // 8}\n")
        (node / "hugepages").mkdir(exist_ok=True)
        (node / "meminfo").write_text(f"Node {cpu // 8} MemTotal: 8000000 kB\n")
        (node / "distance").write_text("10 20\n" if cpu < 8 else "20 10\n")
    (online := lab.folder / "online").write_text("0-15\n")
    # Only this mount namespace sees them.
    sh(f"mount --bind {nodes} /sys/devices/system/node && mount --bind {online} /sys/devices/system/cpu/online")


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
