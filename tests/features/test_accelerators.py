"""Other vendors' accelerators, and shares of a GPU. Each mistake stands beside a look-alike that is left alone."""

import pytest

from tests.support.accelerators import (
    ADDED,
    AMD,
    CARDS,
    CORES,
    I915,
    MEMORY,
    PERCENTAGE,
    TOPOLOGY,
    TPU,
    VGPU_MEMORY,
    XE,
    tpu_pod,
)
from tests.support.workloads import PRIVILEGED, required
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit

VENDORS = [AMD, "amd.com/cpx_nps4", I915, "habana.ai/gaudi", "aws.amazon.com/neuron", "aws.amazon.com/neuroncore"]


def offering(offers, **labels):
    return m.node(offers=offers, product=None, labels=labels)


def rules(*documents, **settings):
    return [rule for rule, _ in judging.verdict(*documents, **settings)]


@pytest.mark.parametrize("name", VENDORS)
def test_each_vendor_gets_the_amount_and_offer_rules_and_nothing_of_nvidias(name):
    assert judging.verdict(m.gpu_pod({name: "500m"})) == [("resource-amount", "error")]
    assert rules(m.pod(m.container(resources={"requests": {name: 1}}))) == ["resource-request-limit"]
    assert rules(offering({name: "2"}), m.gpu_pod({name: 4})) == ["resource-not-offered"]
    good = m.gpu_pod({name: 2})
    assert rules(offering({name: "2"}), good) == []
    assert judging.mutated(m.runtime_class(), good, recovery={"enabled": True}) == good


def test_recovery_leaves_another_vendors_job_alone():
    job = m.workload("Job", m.gpu_pod({AMD: 1}))
    assert judging.outcome(job, recovery={"enabled": True}).findings == []
    assert judging.mutated(job, recovery={"enabled": True}) == job


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("amd.com/gpus", AMD),
        ("amd.io/gpu", AMD),
        ("amd.com/CPX_NPS4", "amd.com/cpx_nps4"),
        ("amd.com/cpx-nps4", "amd.com/cpx_nps4"),
        ("intel.com/gpu", I915),
        ("gpu.intel.com/i195", I915),
        ("habana.ai/hpu", "habana.ai/gaudi"),
        ("aws.amazon.com/neurondevice", "aws.amazon.com/neuron"),
        ("aws.amazon.com/neuroncores", "aws.amazon.com/neuroncore"),
        ("volcano.sh/vgpu-numbers", CARDS),
    ],
)
def test_a_misspelt_name_gets_the_right_one_unless_a_node_offers_it(written, meant):
    [finding] = judging.findings(m.gpu_pod({written: 1}))
    assert (finding.rule, finding.help) == ("accelerator-resource-name", f"did you mean `{meant}`?")
    assert rules(offering({written: "1"}), m.gpu_pod({written: 1})) == []


@pytest.mark.parametrize(
    "name", ["amd.com/npu", "amd.com/gpu_vf", "intel.com/sriov_netdevice", "vpc.amazonaws.com/efa"]
)
def test_other_resources_of_the_same_makers_are_left_alone(name):
    assert rules(m.gpu_pod({name: 1})) == []


def test_the_other_intel_driver_is_named():
    [finding] = judging.findings(offering({XE: "1"}), m.gpu_pod({I915: 1}))
    assert finding.rule == "resource-not-offered" and XE in finding.help


@pytest.mark.parametrize(
    ("resource", "rule"),
    [
        ("acme.example/npu", "resource-not-offered"),
        ("fpga.example/u250", "resource-not-offered"),
        ("acme.example/npus", "accelerator-resource-name"),
    ],
)
def test_settings_add_resources(tmp_path, resource, rule):
    objects = m.node(offers={m.GPU: "1"}), m.workload("Deployment", m.gpu_pod({resource: 1}))
    assert (rules(*objects), rules(*objects, **ADDED)) == ([], [rule])
    (tmp_path / "app.yaml").write_text(m.text(*objects))
    assert rule not in hwadmit("check", tmp_path).stdout  # a folder's files are sifted before they are parsed
    (tmp_path / ".hwadmit.yaml").write_text(m.text(ADDED))
    assert rule in hwadmit("check", tmp_path).stdout


@pytest.mark.parametrize("added", ["amd.com/gpus", "amd.com/gpu*"])
def test_an_added_name_is_no_misspelling(added):
    assert rules(m.gpu_pod({"amd.com/gpus": 1}), accelerators={"resources": [added]}) == []


@pytest.mark.parametrize("name", ["npu", "acme.example/n.*u", "acme.example/a|b", "acme.example/a'"])
def test_an_added_resource_cannot_be_a_pattern(name):
    with pytest.raises(ValueError, match="should match pattern"):
        judging.outcome(m.gpu_pod(), accelerators={"resources": [name]})


def kai_pod(annotations, limits=None, scheduler="kai-scheduler", **fields):
    named = {"schedulerName": scheduler} if scheduler else {}
    return m.pod(m.container(limits), annotations=annotations, **named, **fields)


QUEUED = {"kueue.x-k8s.io/queue-name": "team"}
HALF = {"gpu-fraction": "0.5"}
MISTAKES = {
    "tpu with no topology": (tpu_pod(topology=None), "tpu-selectors", "warning", TOPOLOGY),
    "part of a tpu node": (tpu_pod(1), "tpu-selectors", "warning", "request 4"),
    "a whole tpu slice": (tpu_pod(16, "4x4"), "tpu-selectors", "warning", "request 4"),
    "hami memory with a unit": (m.gpu_pod({MEMORY: "4Gi"}), "gpu-share-amount", "error", "`4096`"),
    "hami percentage": (m.gpu_pod({PERCENTAGE: 101}), "gpu-share-amount", "error", "at most 100"),
    "hami cores": (m.gpu_pod({CORES: 101}), "gpu-share-amount", "warning", "at most 100"),
    "hami memory twice": (m.gpu_pod({MEMORY: 1, PERCENTAGE: 5}), "gpu-share-amount", "warning", "wins"),
    "hami privileged": (m.gpu_pod({m.GPU: 1, CORES: 5}, PRIVILEGED), "gpu-share-hami-pod", "warning", "privileged"),
    "hami on a node": (m.gpu_pod({CORES: 5}, nodeName="n1"), "gpu-share-hami-pod", "warning", "nodeName"),
    "hami under volcano": (m.gpu_pod({CORES: 5}, schedulerName="volcano"), "gpu-share-scheduler", "warning", "HAMi"),
    "volcano unnamed": (m.gpu_pod({CARDS: 1}), "gpu-share-scheduler", "warning", "schedulerName: volcano"),
    "volcano no card": (m.gpu_pod({VGPU_MEMORY: 1}, schedulerName="volcano"), "gpu-share-amount", "warning", CARDS),
    "kai unnamed": (kai_pod(HALF, scheduler=None), "gpu-share-scheduler", "warning", "kai-scheduler"),
    "kai whole": (kai_pod({"gpu-fraction": "1"}), "gpu-share-kai", "error", "below 1"),
    "kai nan": (kai_pod({"gpu-fraction": "nan"}), "gpu-share-kai", "error", "below 1"),
    "kai unit": (kai_pod({"gpu-memory": "4Gi"}), "gpu-share-kai", "error", "no unit"),
    "kai both": (kai_pod(HALF | {"gpu-memory": "100"}), "gpu-share-kai", "error", "beside"),
    "kai and limit": (kai_pod(HALF, {m.GPU: 1}), "gpu-share-kai", "error", m.GPU),
    "kai count alone": (kai_pod({"gpu-fraction-num-devices": "2"}), "gpu-share-kai", "error", "no size"),
    "kai container": (kai_pod(HALF | {"gpu-fraction-container-name": "ap"}), "gpu-share-kai", "warning", "`app`"),
}
SCHEDULED = {"status": {"conditions": [{"type": "PodScheduled", "status": "True"}]}}
LOOK_ALIKES = {
    "tpu": [tpu_pod()],
    "one tpu chip": [tpu_pod(1, "1x1")],
    "a large tpu host": [tpu_pod(8, "2x4")],
    "tpu by affinity": [tpu_pod(topology=None, affinity=required(TOPOLOGY, "2x2x1"))],
    "tpu queued": [tpu_pod(topology=None, labels=QUEUED)],
    "tpu job queued": [m.workload("Job", tpu_pod(topology=None)) | {"metadata": {"name": "j", "labels": QUEUED}}],
    "tpu by compute class": [tpu_pod(nodeSelector={"cloud.google.com/compute-class": "tpu"})],
    "tpu outside gke": [offering({TPU: "4"}), m.gpu_pod({TPU: 4})],
    "hami": [m.node(offers={m.GPU: "10"}), m.gpu_pod({m.GPU: 1, MEMORY: "3k", CORES: 100})],
    "hami with no card": [m.gpu_pod({PERCENTAGE: 100})],
    "hami by another name": [m.gpu_pod({CORES: 5}, schedulerName="hami-scheduler")],
    "hami running": [m.gpu_pod({CORES: 5}, nodeName="n1") | SCHEDULED],
    "volcano": [offering({CARDS: "10"}), m.gpu_pod({CARDS: 1, VGPU_MEMORY: 3000}, schedulerName="volcano")],
    "kai": [kai_pod(HALF | {"gpu-fraction-num-devices": "2", "gpu-fraction-container-name": "app"})],
    "kai memory": [kai_pod({"gpu-memory": "2000"})],
    "a note of one's own": [kai_pod({"gpu-memory": "80Gi"}, {m.GPU: 1}, scheduler=None)],
    "run:ai by namespace": [kai_pod(HALF, scheduler=None, namespace="runai-team")],
    "run:ai's own range": [kai_pod({"gpu-fraction": "1"}, scheduler="runai-scheduler")],
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_trap_is_named(name):
    pod, rule, severity, words = MISTAKES[name]
    [finding] = judging.findings(pod)
    assert (finding.rule, finding.severity.value) == (rule, severity)
    assert words in f"{finding.message} {finding.help}"


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_is_left_alone(name):
    assert judging.verdict(*LOOK_ALIKES[name]) == []


def test_a_container_with_another_plugins_gpu_is_not_hidden_from_it():
    others = [m.container({CARDS: 1}, "share"), m.container({"vpc.amazonaws.com/efa": 1}, "network")]
    pod = m.pod(m.container({m.GPU: 1}), *others, schedulerName="volcano")
    _, share, network = judging.mutated(m.runtime_class(), pod)["spec"]["containers"]
    assert "env" not in share and network["env"] == [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"}]
