"""The doctor on the operator's objects, under their real names. Each fault stands beside a healthy twin."""

import pytest

from tests.support.doctor import (
    CONFIG_MAPS,
    NODES,
    OPERANDS,
    PODS,
    changing,
    crashing,
    expect,
    policy,
    resource_slice,
)
from tools.harness import manifests as m

PLUGIN, MPS = "nvidia-device-plugin-daemonset", "nvidia-device-plugin-mps-control-daemon"
DRA = "dra-driver-nvidia-gpu-kubelet-plugin-x7k2p"
CHART = {"app.kubernetes.io/name": "nvidia-device-plugin"}
SERVING = {m.GPU: "2"}
GENERATED = "version: v1\nmig-configs:\n  all-1g.5gb: [{devices: all, mig-enabled: true, mig-devices: {1g.5gb: 7}}]\n"


pytestmark = pytest.mark.usefixtures("installed")


def machines(stage, enabled=True, **labels):
    policy(stage, sandboxWorkloads={"enabled": enabled, "defaultWorkload": "vm-passthrough"})
    stage.node({"nvidia.com/GA100_A100_SXM4_40GB": "2"}, **labels)


def terminating(stage):
    stage.operand(PLUGIN)
    stage.api.http.delete(f"{OPERANDS}/{PLUGIN}")  # no kubelet is here to finish that


def failed(stage, name, phase=None, strategy="mixed"):
    policy(stage, strategy=strategy)
    published = m.mig_config_map(GENERATED + "  all-balanced: [{devices: all, mig-enabled: true}]\n", "n1-mig-config")
    published["metadata"]["labels"] = {"nvidia.com/node-name": "n1"}
    stage.create(CONFIG_MAPS, published)
    stage.node(SERVING | {SMALL: "1"}, mig_config=name, mig_config_state="failed")
    if phase:
        holder = m.gpu_pod({"nvidia.com/mig-1g.5gb": 1}, name="training", nodeName="n1")
        stage.create(PODS, holder | {"status": {"phase": phase}})


def offering(stage, offers, capacity=None, spec=None, **labels):
    stage.create(CONFIG_MAPS, m.mig_config_map())
    stage.create(CONFIG_MAPS, m.sharing_config_map())
    policy(stage, **spec or {"mig": "layouts", "sharing": "sharing"})
    stage.node(offers, **{"mig_config": "all-disabled", "mig_config_state": "success"} | labels)
    if capacity:
        stage.api.patch(f"{NODES}/n1/status", {"status": {"capacity": capacity}})


SMALL = "nvidia.com/mig-1g.5gb"
SPLIT = {SMALL: "2", "nvidia.com/mig-3g.20gb": "1", m.GPU: "1"}
MISMATCH, MISSING, SLICED = "gpu-offers-mismatch", "gpu-devices-missing", {"gpu_sharing-strategy": "time-slicing"}
DRIVER = "nvidia-gpu-driver-ubuntu24.04-5d8c7b", {"app.kubernetes.io/component": "nvidia-driver"}
ERROR = {"type": "Error", "status": "True", "message": "states not ready: [state-driver]"}
STAGED = {
    "driver of the CRD": (
        lambda s: (s.node(), s.operand(DRIVER[0], crashing("no kernel headers"), labels=DRIVER[1])),
        {"gpu-driver": "no kernel headers"},
    ),
    "plugin down beside its MPS daemon": (
        lambda s: (s.node(), s.operand(MPS), s.operand(PLUGIN, crashing("x"))),
        {"gpu-device-plugin": f"logs {PLUGIN}"},
    ),
    "MPS daemon down": (
        lambda s: (s.node(), s.operand(MPS, crashing("x")), s.operand(PLUGIN)),
        {"gpu-device-plugin": f"logs {MPS}"},
    ),
    "stand-alone plugin": (
        lambda s: (
            s.node(),
            s.operand("nvdp-nvidia-device-plugin-gpu-feature-discovery-b4", labels=CHART),
            s.operand("nvdp-nvidia-device-plugin-mps-control-daemon-c5", labels=CHART),
            s.operand("nvdp-nvidia-device-plugin-d6", crashing("x"), labels=CHART),
        ),
        {"gpu-device-plugin": "logs nvdp-nvidia-device-plugin-d6"},
    ),
    "healthy operands": (
        lambda s: (
            s.node(SERVING),
            s.operand(DRIVER[0], labels=DRIVER[1]),
            s.operand(MPS),
            s.operand("nvdp-nvidia-device-plugin-d6", labels=CHART),
        ),
        {},
    ),
    "plugin left paused": (
        lambda s: s.node(gpu_deploy_device_plugin="paused-for-mig-change", mig_config_state="success"),
        {"gpu-device-plugin": "keeps the device plugin away"},
    ),
    "operands switched off": (lambda s: s.node(gpu_deploy_operands="false"), {}),
    "healthy DRA": (lambda s: (s.node(), s.operand(DRA), resource_slice(s)), {}),
    "DRA with no GPUs here": (
        lambda s: (
            s.node(),
            s.operand(DRA),
            resource_slice(s, "compute-domain.nvidia.com"),
            resource_slice(s, node="n2"),
        ),
        {"gpu-dra-driver": "publishes no GPU"},
    ),
    "DRA controller alone": (
        lambda s: (s.node(), s.operand("nvidia-dra-driver-gpu-controller-5f")),
        {"gpu-device-plugin": "no device plugin"},
    ),
    "machines by default": (machines, {}),
    "that default switched off": (lambda s: machines(s, False), {"gpu-device-plugin": "no device plugin"}),
    "containers by label": (
        lambda s: machines(s, gpu_workload_config="container"),
        {"gpu-device-plugin": "no device plugin"},
    ),
    "policy not ready": (lambda s: policy(s, "notReady", [ERROR]), {"operator-not-ready": "state-driver"}),
    "MIG ConfigMap gone": (lambda s: policy(s, mig="layouts"), {"operator-config-missing": "`layouts`"}),
    "one of two ConfigMaps gone": (
        lambda s: (policy(s, mig="layouts", sharing="sharing"), s.create(CONFIG_MAPS, m.mig_config_map())),
        {"operator-config-missing": "`sharing`"},
    ),
    "both ConfigMaps there": (
        lambda s: (
            policy(s, mig="layouts", sharing="sharing"),
            s.create(CONFIG_MAPS, m.mig_config_map()),
            s.create(CONFIG_MAPS, m.sharing_config_map()),
        ),
        {},
    ),
    "ConfigMaps that nothing needs": (
        lambda s: policy(s, mig="default-mig-parted-config", dcgmExporter={"enabled": False, "config": {"name": "x"}}),
        {},
    ),
    "ignored policy": (lambda s: policy(s, "ignored", mig="layouts"), {}),
    "change under way": (lambda s: changing(s, "pending", 1), {}),
    "change given up": (lambda s: changing(s, "pending", 7), {"mig-stuck": "the device plugin is paused"}),
    "change held up": (lambda s: (changing(s, "pending", 7), terminating(s)), {"mig-stuck": f"`{PLUGIN}` cannot"}),
    "change with no manager": (lambda s: changing(s, "pending", 1, False), {"mig-stuck": "no ready mig-manager"}),
    "reboot under way": (lambda s: changing(s, "rebooting", 7, False), {}),
    "reboot overdue": (lambda s: changing(s, "rebooting", 30), {"mig-stuck": "still `rebooting`"}),
    "mistyped label": (lambda s: failed(s, "all-1g.6gb", "Running"), {"mig-failed": "did you mean `all-1g.5gb`?"}),
    "busy instance": (lambda s: failed(s, "all-1g.5gb", "Running"), {"mig-failed": "by `Pod/default/training`"}),
    "busy under another strategy": (
        lambda s: failed(s, "all-balanced", "Running", "single"),
        {"mig-failed": "in use by"},
    ),
    "layout as labelled": (lambda s: offering(s, SPLIT, mig_config="split"), {}),
    "layout not applied": (lambda s: offering(s, SERVING, mig_config="split"), {MISMATCH: f"2 of `{SMALL}`"}),
    "sharing as labelled": (lambda s: offering(s, {m.GPU: "8"}, device_plugin_config="any"), {}),
    "sharing not applied": (lambda s: offering(s, SERVING, device_plugin_config="any"), {MISMATCH: "come to 8 of"}),
    "sharing not ended": (lambda s: offering(s, {m.GPU: "8"}, **SLICED), {MISMATCH: "come to 2 of"}),
    "shared by another plugin": (
        lambda s: offering(s, {m.GPU: "8"}, spec={"devicePlugin": {"enabled": False}}, **SLICED),
        {},
    ),
    "two models": (lambda s: offering(s, {m.GPU: "3"}), {}),
    "unhealthy GPU": (lambda s: offering(s, {m.GPU: "1"}, SERVING, product=None), {MISSING: "only 1 of"}),
    "vanished GPU": (lambda s: offering(s, {m.GPU: "1"}), {MISSING: "it has 2 of"}),
    "unhealthy instances": (
        lambda s: offering(s, SPLIT | {SMALL: "0"}, SPLIT, mig_config="split"),
        {MISSING: f"2 of `{SMALL}`"},
    ),
    "rest of an earlier layout": (lambda s: offering(s, SERVING | {SMALL: "0"}, {SMALL: "14"}), {}),
    "holder finished": (lambda s: failed(s, "all-1g.5gb", "Succeeded"), {"mig-failed": "found nothing wrong"}),
}


@pytest.mark.parametrize("name", STAGED)
def test_it_names_the_fault_or_is_quiet(api, stage, name):
    prepare, expected = STAGED[name]
    prepare(stage)
    expect(api, expected)
