"""Nodes that are down or starting, their device plugins, and the pods on them. Each fault has a healthy twin."""

import pytest

from tests.support.doctor import (
    DRIVER,
    LONG_AGO,
    NODES,
    PLUGIN,
    PODS,
    READY,
    Case,
    ago,
    changing,
    crashing,
    not_ready,
    policy,
    state,
    waiting,
)
from tools.harness import manifests as m
from tools.harness.command import hwadmit

pytestmark = pytest.mark.usefixtures("installed")

GPUS, SMALL = {m.GPU: "2"}, "nvidia.com/mig-1g.5gb"
DOWN, NO_PLUGIN, GONE = "gpu-node-not-ready", "gpu-device-plugin", "pod-resource-gone"
UNLABELLED = {"gpu_present": "false", "product": None}
UNHEALTHY = READY | {"capacity": {m.GPU: "4"}}
RUNNING = {"containerStatuses": [state("app", {"running": {}})]}
HAMI, VOLCANO, GKE = "hami-device-plugin-x7k2p", "volcano-device-plugin-b4", "nvidia-gpu-device-plugin-small-cos-c5"


def removal(key="ToBeDeletedByClusterAutoscaler"):
    return {"taints": [{"key": key, "effect": "NoSchedule"}]}


def deleted(stage):
    stage.node(GPUS, status=not_ready("Unknown"))
    stage.api.patch(f"{NODES}/n1", {"metadata": {"finalizers": ["karpenter.sh/termination"]}})
    stage.api.http.delete(f"{NODES}/n1")


def joining(stage):
    stage.node(status=not_ready())
    stage.create(PODS, m.gpu_pod())


def building(stage):
    stage.node()
    stage.operand(DRIVER, RUNNING)
    stage.validator("driver-validation", None)
    stage.operand(PLUGIN, waiting("PodInitializing"))


def registering(stage):
    stage.node()
    stage.operand(PLUGIN, {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": ago(0)}]})


def plugin_after(stage, first, second=None):
    """A plugin whose pod is old, with two init containers."""
    stage.node()
    stages = [first, second or state("second", {"waiting": {"reason": "PodInitializing"}})]
    status = {"startTime": LONG_AGO, "initContainerStatuses": stages}
    stage.operand(PLUGIN, status, initContainers=[m.container(name="first"), m.container(name="second")])


CASES = {
    "not Ready, with GPUs": Case(
        lambda s: s.node(GPUS, status=not_ready(message="PLEG is not healthy")),
        [DOWN],
        r"since 20.*PLEG is not healthy.*still lists GPUs",
    ),
    "silent, with its effects": Case(
        lambda s: (s.node(GPUS, status=not_ready("Unknown")), s.validator("cuda-validation")),
        [f"{DOWN} > validator-stuck"],
    ),
    "two down": Case(lambda s: (s.node(GPUS, status=not_ready()), s.node(GPUS, name="n2", status=not_ready())), [DOWN]),
    "GPUs and no label": Case(lambda s: s.node(GPUS, status=not_ready(), **UNLABELLED), [DOWN]),
    "down with no card": Case(lambda s: s.node(status=not_ready("Unknown"), **UNLABELLED), []),
    "no condition": Case(lambda s: s.node(GPUS, status={}), []),
    "just joined": Case(joining, ["..."], "only just joined"),
    "never came up": Case(joining, [f"{DOWN} > pod-resource-not-offered"], minutes=11),
    "old, and just gone down": Case(lambda s: s.node(status=not_ready(since=ago(-3600))), [DOWN], minutes=60),
    "new and silent": Case(lambda s: s.node(status=not_ready("Unknown")), [DOWN]),
    "scaled down": Case(lambda s: s.node(GPUS, removal(), status=not_ready("Unknown")), ["..."], "being removed"),
    "never removed": Case(lambda s: s.node(GPUS, removal(), status=not_ready("Unknown")), [DOWN], minutes=31),
    "drained by Karpenter": Case(lambda s: s.node(spec=removal("karpenter.sh/disrupted")), ["..."], "being removed"),
    "rebooting for MIG": Case(lambda s: s.node(GPUS, status=not_ready(), mig_config_state="rebooting"), ["..."]),
    "driver being built": Case(building, ["..."], "still starting", minutes=15),
    "driver never built": Case(building, ["gpu-driver > validator-stuck"], minutes=22),
    "driver never started": Case(lambda s: (s.node(), s.operand(DRIVER, waiting())), ["gpu-driver"], minutes=6),
    "crash beside a start": Case(
        lambda s: (s.node(), s.operand(DRIVER, crashing("x")), s.validator("driver-validation", None)), ["gpu-driver"]
    ),
    "plugin just ready": Case(registering, ["..."]),
    "plugin never registers": Case(registering, [NO_PLUGIN], "registers none", minutes=2),
    "a stage just ended": Case(
        lambda s: plugin_after(s, state("first", {"terminated": {"exitCode": 0, "finishedAt": ago(5)}})), ["..."]
    ),
    "a stage just began": Case(lambda s: plugin_after(s, state("first", {"running": {"startedAt": ago(5)}})), ["..."]),
    "a stage just began again": Case(
        lambda s: plugin_after(s, state("first", {"running": {"startedAt": ago(5)}}, restartCount=1)), [NO_PLUGIN]
    ),
    "HAMi crashing": Case(
        lambda s: (s.node(), s.operand(HAMI, crashing("no NVML"))), [NO_PLUGIN], f"HAMi's.*no NVML.*logs {HAMI}"
    ),
    "HAMi crashing beside NVIDIA's": Case(
        lambda s: (s.node(), s.operand(PLUGIN), s.operand(HAMI, crashing("x"))), [NO_PLUGIN], "HAMi's"
    ),
    "HAMi well": Case(lambda s: (s.node({m.GPU: "20"}), s.operand(HAMI)), []),
    "HAMi crashing in the operator's place": Case(
        lambda s: (s.node(gpu_deploy_device_plugin="false"), s.operand(HAMI, crashing("x"))), [NO_PLUGIN], "HAMi's"
    ),
    "HAMi crashing on a node with no label": Case(
        lambda s: (s.node({m.GPU: "0"}, **UNLABELLED), s.operand(HAMI, crashing("x"))), [NO_PLUGIN], "HAMi's"
    ),
    "card taken out": Case(lambda s: (s.node({m.GPU: "0"}, **UNLABELLED), s.operand(PLUGIN)), []),
    "plugin on a node that never had one": Case(lambda s: (s.node(**UNLABELLED), s.operand(PLUGIN, crashing("x"))), []),
    "Volcano crashing": Case(lambda s: (s.node(), s.operand(VOLCANO, crashing("x"))), [NO_PLUGIN], "Volcano's"),
    "Volcano well": Case(lambda s: s.node({"volcano.sh/vgpu-number": "20"}), []),
    "GKE crashing": Case(
        lambda s: (
            s.node(labels={"cloud.google.com/gke-accelerator": "nvidia-l4"}, **UNLABELLED),
            s.operand(GKE, crashing("x")),
        ),
        [NO_PLUGIN],
        "GKE's",
    ),
    "another crashing": Case(
        lambda s: (s.node(), s.operand("gpushare-device-plugin-ds-d6", crashing("x"))), [NO_PLUGIN], "another project's"
    ),
    "another well": Case(
        lambda s: (s.node({"aliyun.com/gpu-mem": "80"}), s.operand("gpushare-device-plugin-ds-d6")), []
    ),
    "another well, under a name of its own": Case(
        lambda s: (s.node({"tencent.com/vcuda-core": "200"}), s.operand("gpu-manager-daemonset-f8")), []
    ),
    "passed through by KubeVirt": Case(lambda s: s.node({"nvidia.com/TU104GL_Tesla_T4": "1"}), []),
    "only other devices offered": Case(
        lambda s: s.node({"gpu.intel.com/i915": "1", "amd.com/gpu": "1", "nvidia.com/hostdev": "8"}),
        [NO_PLUGIN],
        "no device plugin runs there",
        never="another project",
    ),
    "another crashing beside an Intel GPU": Case(
        lambda s: (s.node({"gpu.intel.com/i915": "1"}), s.operand(HAMI, crashing("x"))), [NO_PLUGIN], "HAMi's"
    ),
    "plugins for other devices": Case(
        lambda s: (s.node(), *(s.operand(f"{name}-device-plugin-e7", crashing("x")) for name in ("sriov", "amdgpu"))),
        [NO_PLUGIN],
        "no device plugin runs there; install the GPU Operator",
        never="another project",
    ),
    "no plugin under the operator": Case(lambda s: (s.node(), policy(s)), [NO_PLUGIN], "devicePlugin.enabled"),
    "none allocatable": Case(lambda s: s.node({m.GPU: "0"}, status=UNHEALTHY), [NO_PLUGIN], "unhealthy, or.*stopped"),
    "none allocatable under a plugin": Case(
        lambda s: (s.node({m.GPU: "0"}, status=UNHEALTHY), s.operand(PLUGIN)), [NO_PLUGIN], "every device unhealthy"
    ),
    "plugin long gone": Case(lambda s: s.node({m.GPU: "0"}), [NO_PLUGIN], "its device plugin has stopped"),
    "instance gone": Case(
        lambda s: (s.node(GPUS | {SMALL: "0"}), s.holder({SMALL: 1})), [GONE], "offers now: `nvidia.com/gpu`"
    ),
    "renamed by sharing": Case(lambda s: (s.node({f"{m.GPU}.shared": "8"}), s.holder()), [GONE], "another pod too"),
    "another vendor's": Case(
        lambda s: (s.node(**UNLABELLED), s.holder({"amd.com/gpu": 1})), [GONE], "may keep its device"
    ),
    "held with the plugin down": Case(lambda s: (s.node({m.GPU: "0"}), s.holder()), [f"{NO_PLUGIN} > {GONE}"]),
    "held during a MIG change": Case(lambda s: (changing(s, "pending", 1), s.holder()), ["..."]),
    "still offered": Case(lambda s: (s.node(GPUS), s.holder()), []),
    "holder has ended": Case(lambda s: (s.node(GPUS), s.holder({SMALL: 1}, "Succeeded")), []),
    "holder not yet started": Case(lambda s: (s.node(GPUS), s.holder({SMALL: 1}, "Pending")), []),
    "holder is leaving": Case(
        lambda s: (s.node(GPUS), s.holder({SMALL: 1}), s.api.http.delete(f"{PODS}/training")), []
    ),
    "counted by a scheduler": Case(lambda s: (s.node(GPUS), s.holder({m.GPU: 1, "nvidia.com/gpumem": 3000})), []),
}


@pytest.mark.parametrize("name", CASES)
def test_it_names_the_fault_or_is_quiet(stage, name):
    CASES[name].check(stage)


def test_a_node_that_is_being_deleted_is_no_fault(api, stage):
    try:
        Case(deleted, ["..."], "being removed").check(stage)
    finally:
        api.patch(f"{NODES}/n1", {"metadata": {"finalizers": None}})


@pytest.mark.parametrize(
    ("status", "code"), [({}, 1), ({"extendedResourceClaimStatus": {"resourceClaimName": "a"}}, 0)]
)
def test_a_resource_that_a_dra_driver_serves_is_not_gone(tmp_path, status, code):
    """This reads a file, since the API server drops that field while its feature gate is off."""
    pod = m.gpu_pod({SMALL: 1}, nodeName="n1") | {"status": {"phase": "Running"} | status}
    (tmp_path / "dump.yaml").write_text(m.text(m.node(offers=GPUS), pod))
    assert hwadmit("doctor", "--context", tmp_path / "dump.yaml").returncode == code
