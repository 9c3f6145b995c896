"""A GPUCluster takes the ClusterPolicy's place, and nothing that the latter would run is expected."""

import json

from tests.support import why
from tests.support.plans import holder, plan, relabelled
from tests.support.stack import GPU_CLUSTER, K3S, V100, found, node, nvidia_driver, policy, release
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.engine import contexts, overlay
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings
from webhook.hardware.nvidia.policy import operator_namespaces, policy_of

AT_HOME = GPU_CLUSTER | {"status": {"state": "ready", "namespace": "accelerators"}}
DRA_MODE = {
    "version": "v26.7.0",
    "clusterPolicy": {"deployCR": False},
    "gpuCluster": {"deployCR": True},
    "driver": {"nvidiaDriverCRD": {"enabled": True}},
}
SLICE = m.thing(
    "ResourceSlice",
    "n1",
    "resource.k8s.io/v1",
    spec={"driver": "gpu.nvidia.com", "nodeName": "n1", "devices": [{"name": "gpu-0"}]},
)


def context_of(*objects):
    return overlay.laid_over(contexts.for_files(Settings()), map(KubeObject, objects))


def faults(*objects):
    result = hwadmit(
        "doctor", "--context=-", "--format=json", text=m.text(*objects, why.running("other", on="elsewhere"))
    )
    return {
        fault["check"]: fault["cause"]
        for fault in json.loads(result.stdout)["faults"]
        if fault["check"].startswith(("gpu-", "operator-"))
    }


def test_the_operators_namespace_comes_from_its_status():
    assert "accelerators" in operator_namespaces(judging.cluster_of([AT_HOME]))
    assert "accelerators" in operator_namespaces(context_of(AT_HOME, GPU_CLUSTER))


def test_no_runtime_class_is_expected():
    assert "runtimeClassName" in judging.mutated(m.gpu_pod())["spec"]
    assert "runtimeClassName" not in judging.mutated(GPU_CLUSTER, m.gpu_pod())["spec"]
    assert "runtimeClassName" in judging.mutated(GPU_CLUSTER, m.runtime_class(), m.gpu_pod())["spec"]


def test_a_mig_label_is_not_checked_and_a_change_of_it_is_not_safe():
    typo = m.node(mig_config="all-1g.5g")
    assert judging.verdict(typo) and not judging.verdict(GPU_CLUSTER, typo)
    present = [m.node(offers={m.GPU: "2"}, mig_config="all-disabled", mig_strategy="mixed"), holder("a", m.GPU)]
    assert plan(present, relabelled(mig_config="all-1g.5gb")).at_risk
    result = plan([*present, AT_HOME], relabelled(mig_config="all-1g.5gb"))
    assert not result.at_risk and result.unmodelled == [("Node/n1", "metadata.labels[nvidia.com/mig.config]")]
    assert plan([*present, AT_HOME], relabelled(mig_config="all-disabled")).is_safe


def test_its_values_need_no_toolkit_but_a_driver_that_runs_the_cards():
    assert [finding.rule for finding in found(node(labels=V100, **K3S), release(**DRA_MODE))] == ["stack-driver-card"]


def test_both_objects_are_told_once():
    assert judging.verdict(node(), GPU_CLUSTER, policy()) == [("stack-two-modes", "warning")]
    assert found(GPU_CLUSTER, policy()) == []  # samples
    assert (
        found(node(), GPU_CLUSTER, release()) == found(node(), policy(), release(**DRA_MODE)) == []
    )  # the files of several clusters


def test_a_part_of_the_values_makes_no_cluster_policy_beside_it():
    part = policy() | {"metadata": {"name": "a", "annotations": {"hwadmit.io/incomplete": "${unknown}"}}}
    assert policy_of(context_of(GPU_CLUSTER, part)) is None


def test_no_plan_of_its_values_is_safe():
    for given in (
        {"dcgmExporter": {"version": "5"}},
        release(**DRA_MODE),
        {key: DRA_MODE[key] for key in ("clusterPolicy", "gpuCluster")},
    ):
        result = plan([node(gpus=0), AT_HOME, release(**DRA_MODE)], given)
        assert result.unmodelled and not result.at_risk


def test_a_new_driver_puts_claims_at_risk():
    pod = holder("a", "cpu", resourceClaims=[{"name": "gpu", "resourceClaimName": "a"}])
    assert plan([node(gpus=0), AT_HOME, nvidia_driver("580.95.05"), pod], nvidia_driver("580.126.20")).at_risk


def test_the_doctor_looks_for_the_dra_driver_and_reads_the_state():
    assert faults(node(gpus=0, **K3S), AT_HOME, SLICE) == {}
    assert "no DRA driver" in faults(node(gpus=0), AT_HOME)["gpu-dra-driver"]
    unready = GPU_CLUSTER | {"status": {"state": "notReady"}}
    assert list(faults(node(gpus=0), unready, SLICE)) == ["operator-not-ready"]


def published(name, product="Tesla V100-SXM2-16GB", capability="7.0.0", level="13.0.0", driver="gpu.nvidia.com"):
    versions = {"cudaComputeCapability": capability, "cudaDriverVersion": level, "driverVersion": "580.126.20"}
    attributes = {key: {"version": value} for key, value in versions.items()} | {"productName": {"string": product}}
    spec = {
        "driver": driver,
        "nodeName": name,
        "pool": {"name": name},
        "devices": [{"name": "a", "attributes": attributes}],
    }
    return m.thing("ResourceSlice", name, "resource.k8s.io/v1", spec=spec)


def test_the_cards_are_known_by_their_slices():
    nodes = [node(name, gpus=0) for name in ("n1", "n2", "n3", "n4")]
    slices = published("n1", "NVIDIA L4", "8.9.0"), published("n2"), published("n3", driver="other.example.com")
    [finding] = found(*nodes, *slices, nvidia_driver("595.91.07"))
    assert "`Tesla-V100-SXM2-16GB`" in finding.message and finding.message.endswith("(node `n2`)")


def test_an_image_is_held_to_the_best_gpu_that_is_published():
    def said(*slices, claims=({"name": "gpu"},), **spec):
        container = m.container(image="nvidia/cuda:13.0.1", resources={"claims": list(claims)})
        pod = m.pod(container, resourceClaims=[{"name": "gpu", "resourceClaimName": "a"}], **spec)
        return [one.message for one in judging.findings(*slices, pod) if one.rule == "gpu-image-cuda"]

    old = published("n1", "NVIDIA L4", "8.9.0", "12.4.0")
    assert "only up to CUDA 12" in said(old)[0] and "before Turing" in said(published("n1"))[0]
    assert said() == said(old, published("n2", "NVIDIA L4", "8.9.0")) == said(old, claims=()) == []


def test_the_operators_own_claims_are_not_at_risk():
    claims = [{"name": "gpu", "resourceClaimName": "a"}]
    own = [
        holder(app, "cpu", resourceClaims=claims) for app in ("nvidia-operator-validator", "nvidia-dcgm-exporter-dra")
    ]
    assert plan([node(gpus=0), AT_HOME, nvidia_driver("580.95.05"), *own], nvidia_driver("580.126.20")).is_safe


def test_operands_that_wait_for_their_claims_are_an_effect():
    waiting = why.pending(
        {"cpu": 1}, name="nvidia-dcgm-exporter-dra", resourceClaims=[{"name": "a", "resourceClaimName": "a"}]
    )
    other = m.thing("ResourceClaim", "b", "resource.k8s.io/v1", "ml", spec={})
    result = hwadmit("doctor", "--context=-", "--format=json", text=m.text(node(gpus=0), AT_HOME, waiting, other))
    told = {fault["check"]: fault["is_effect"] for fault in json.loads(result.stdout)["faults"]}
    assert told == {"gpu-dra-driver": False, "pod-claim-missing": True}
