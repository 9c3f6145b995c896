"""Each row of the table has a case that breaks it alone, and look-alikes that it leaves alone."""

import pytest

from tests.support.snapshots import trimmer_for
from tests.support.stack import (
    COS,
    GPU_CLUSTER,
    K3S,
    V100,
    dra_release,
    env,
    found,
    image,
    node,
    plugin,
    plugin_release,
    policy,
    quota,
    release,
    said,
)
from tools.harness import manifests as m
from webhook.hardware.nvidia.stack.requirements import REQUIREMENTS
from webhook.kube.merging import merged

OFF, ON = {"enabled": False}, {"enabled": True}
NRI = {"cdi": {"nriPluginEnabled": True}}
SOCKET = {"CONTAINERD_SOCKET": "/run/k3s/containerd/containerd.sock"}
K0S_SOCKET, K0S_FILE = {"CONTAINERD_SOCKET": "/run/k0s/containerd.sock"}, "/etc/k0s/containerd.d/nvidia.toml"
SNAP = {
    "CONTAINERD_SOCKET": "/var/snap/microk8s/common/run/containerd.sock",
    "CONTAINERD_CONFIG": "/var/snap/microk8s/current/args/containerd-template.toml",
    "RUNTIME_CONFIG_SOURCE": "file=/var/snap/microk8s/current/args/containerd.toml",
}
GKES = "/home/kubernetes/bin/nvidia"
TEMPLATE = "/var/lib/rancher/rke2/agent/etc/containerd/config.toml.tmpl"
ACCEPT = "ACCEPT_NVIDIA_VISIBLE_DEVICES"

RKE2 = node(**K3S | {"kubeletVersion": "v1.33.5+rke2r1"})
K0S, MICROK8S = node(kubeletVersion="v1.33.5+k0s"), node(labels={"microk8s.io/cluster": "true"})
AL2023 = node(kubeletVersion="v1.33.5-eks-113cf36", osImage="Amazon Linux 2023.9.20251110")
BOTTLEROCKET = node(osImage="Bottlerocket OS 1.31.0 (aws-k8s-1.31-nvidia)")
AKS = {"kubernetes.azure.com/cluster": "mc"}
TALOS, NEW_TALOS = node(osImage="Talos (v1.11.3)"), node(osImage="Talos (v1.13.2)")
UNSERVED_K3S, UNSERVED_TALOS = node(gpus=0, **K3S), node(gpus=0, osImage="Talos (v1.11.3)")
GKE = {"kubeletVersion": "v1.32.4-gke.1000", "osImage": "Ubuntu 24.04.2 LTS"}
GKE_DRIVER, GKE_CARD = "cloud.google.com/gke-gpu-driver-version", {"cloud.google.com/gke-accelerator": "nvidia-l4"}
OLD_CONTAINERD = node(containerRuntimeVersion="containerd://1.6.39")
B200 = node(labels={"nvidia.com/gpu.compute.major": "10", "nvidia.com/gpu.compute.minor": "0"})
HOSTS_OWN = {"driver": OFF, "toolkit": OFF}
FOR_COS = {"driver": OFF, "hostPaths": {"driverInstallDir": GKES}, "toolkit": {"installDir": GKES}}
MOUNTS = {"devicePlugin": env(DEVICE_LIST_STRATEGY="volume-mounts")}


def toolkit(*variables, without="", **more):
    joined = {name: value for each in (*variables, more) for name, value in each.items() if name != without}
    return {"toolkit": env(**joined)}


def runtime(name):
    return node(containerRuntimeVersion=name)


# Words of the message; the other objects; the operator's settings; then what mends it, laid over those or in place of
# the objects.
OF_THE_OPERATOR = [
    (
        "own on k3s and RKE2",
        [node(**K3S)],
        {},
        toolkit(SOCKET),
        NRI,
        {"toolkit": OFF},
        toolkit(CONTAINERD_SOCKET="/var/run/k3s/containerd/containerd.sock"),
        toolkit(RUNTIME_RESTART_MODE="none"),
        [node(**K3S | {"containerRuntimeVersion": "containerd://2.1.4"})],
        [node(kubeletVersion="v1.33.5")],
    ),
    ("own on k3s and RKE2", [RKE2], toolkit(RUNTIME_SOCKET=SOCKET["CONTAINERD_SOCKET"]), toolkit(SOCKET)),
    (
        "own on k0s",
        [K0S],
        toolkit(CONTAINERD_CONFIG=K0S_FILE),
        toolkit(K0S_SOCKET, CONTAINERD_CONFIG=K0S_FILE),
        [node(kubeletVersion="v1.33.5+k0s", containerRuntimeVersion="docker://24.0.7")],
    ),
    ("own on MicroK8s", [MICROK8S], toolkit(SNAP, without="CONTAINERD_SOCKET"), toolkit(SNAP), NRI),
    (
        "another distribution",
        [node(kubeletVersion="v1.33.5")],
        toolkit(SOCKET),
        [node()],
        {"toolkit": OFF},
        toolkit(CONTAINERD_SOCKET="/run/own/containerd.sock"),
    ),
    (
        "replaces the template",
        [RKE2],
        toolkit(SOCKET, CONTAINERD_CONFIG=TEMPLATE),
        NRI,
        toolkit(SOCKET, CONTAINERD_CONFIG=TEMPLATE.removesuffix(".tmpl")),
    ),
    ("replaces the template", [RKE2], toolkit(SOCKET, RUNTIME_CONFIG=TEMPLATE), toolkit(SOCKET)),
    (
        "reads additions only",
        [K0S],
        toolkit(K0S_SOCKET),
        toolkit(K0S_SOCKET, RUNTIME_CONFIG=K0S_FILE),
        toolkit(K0S_SOCKET, CONTAINERD_CONFIG="/run/k0s/containerd-cri.toml", RUNTIME_DROP_IN_CONFIG=K0S_FILE),
    ),
    (
        "anew from its template",
        [MICROK8S],
        toolkit(SNAP, without="CONTAINERD_CONFIG"),
        toolkit(SNAP, without="CONTAINERD_CONFIG", RUNTIME_CONFIG=SNAP["CONTAINERD_CONFIG"]),
    ),
    ("must be told which file", [MICROK8S], toolkit(SNAP, without="RUNTIME_CONFIG_SOURCE"), {"version": "v25.3.4"}),
    (
        "on GKE 1.33",
        [node(**GKE | {"kubeletVersion": "v1.33.1-gke.1"}), quota()],
        {},
        [node(**GKE), quota()],
        NRI,
        toolkit(RUNTIME_CONFIG_SOURCE="file"),
        toolkit(RUNTIME_CONFIG_SOURCES="file"),
        {"version": "v25.3.4"},
    ),
    (
        "2023 for NVIDIA has a driver",
        [AL2023],
        {"toolkit": OFF},
        HOSTS_OWN,
        [node(kubeletVersion="v1.33.5-eks-113cf36", osImage="Ubuntu 24.04.2 LTS")],
    ),
    (
        "2023 for NVIDIA has the toolkit",
        [AL2023],
        {"driver": OFF},
        HOSTS_OWN,
        [node(kubeletVersion="v1.33.5", osImage="Amazon Linux 2023.9")],
        [node(kubeletVersion="v1.29.0-eks-1", osImage="Amazon Linux 2")],
    ),
    ("Bottlerocket has the toolkit", [BOTTLEROCKET], {"driver": OFF, "devicePlugin": OFF}, HOSTS_OWN),
    ("Bottlerocket has the device plugin", [BOTTLEROCKET], HOSTS_OWN, {"devicePlugin": OFF}),
    (
        "AKS has installed a driver",
        [node(labels=AKS)],
        {"toolkit": OFF},
        [node(labels=AKS, gpus=0)],
        [node(labels=AKS | {"nvidia.com/gpu.deploy.driver": "true"})],
    ),
    ("AKS has installed the toolkit", [node(labels=AKS)], {"driver": OFF}, [node()]),
    ("names its handler", [node(labels=AKS)], HOSTS_OWN, {"operator": {"runtimeClass": "nvidia-container-runtime"}}),
    ("Talos does not let", [TALOS], {"driver": OFF}, HOSTS_OWN),
    ("read-only on Talos", [TALOS], {"driver": OFF, **NRI}, {"toolkit": {"installDir": "/var/lib/nvidia"}}),
    ("from 1.13", [NEW_TALOS], HOSTS_OWN, [TALOS], {"hostPaths": {"driverInstallDir": "/usr/local"}}),
    (
        "GKE installs a driver",
        [node(labels={GKE_DRIVER: "latest"}, **GKE), quota()],
        {},
        {"driver": OFF},
        [node(labels={GKE_DRIVER: "disabled"}, **GKE), quota()],
    ),
    (
        "GKE runs a device plugin",
        [node(labels=GKE_CARD)],
        {},
        {"devicePlugin": OFF},
        [node(labels=GKE_CARD | {"gke-no-default-nvidia-gpu-device-plugin": "true"})],
    ),
    ("read-only on GKE", [node(**COS), quota()], FOR_COS | {"toolkit": {}}, FOR_COS, {"toolkit": OFF}),
    ("has the driver under `/home", [node(**COS), quota()], FOR_COS | {"hostPaths": {}}, FOR_COS),
    (
        "takes a reboot",
        [node(labels={"nvidia.com/mig.config": "all-1g.5gb"}, **COS), quota()],
        FOR_COS,
        {"migManager": env(WITH_REBOOT="true")},
        {"migManager": OFF},
        [node(labels={"nvidia.com/mig.config": "all-disabled"}, **COS), quota()],
    ),
    (
        "no driver image for the system: `debian`",
        [node(osImage="Debian GNU/Linux 12 (bookworm)")],
        {},
        {"driver": OFF},
        {"driver": image("580") | {"repository": "registry.example.com/own"}},
        {"driver": image("sha256:0a1b")},
        [node(osImage="Debian GNU/Linux 12", labels={"nvidia.com/gpu.deploy.driver": "pre-installed"})],
        [node(osImage="Debian GNU/Linux 12", labels={"nvidia.com/gpu.deploy.operands": "false"})],
        [node(osImage="Debian GNU/Linux 12", labels={"nvidia.com/gpu.workload.config": "vm-passthrough"})],
        [node(osImage="Rocky Linux 9.4 (Blue Onyx)")],
    ),
    (
        "run several: `ubuntu22.04, ubuntu24.04`",
        [node(osImage="Ubuntu 22.04.5 LTS"), node("n2", osImage="Ubuntu 24.04 LTS")],
        {},
        [node(osImage="Ubuntu 22.04.5 LTS"), node("n2", osImage="Ubuntu 22.04.1 LTS"), node("n3")],
        [
            node(osImage="Red Hat Enterprise Linux 9.4 (Plow)"),
            node("n2", osImage="Red Hat Enterprise Linux 9.6 (Plow)"),
        ],
        [
            node(osImage="Red Hat Enterprise Linux CoreOS 417.94"),
            node("n2", osImage="Red Hat Enterprise Linux CoreOS 418.94"),
        ],
    ),
    ("Kepler", [node(labels={"nvidia.com/gpu.product": "Tesla-K80"})], {}, {"driver": image("470.256.02")}),
    (
        "Volta: `Tesla-V100-SXM2-32GB`; `driver.version` is `595.x` by default",
        [node(labels=V100)],
        {"version": "v26.7.0"},
        {"version": "v26.3.3"},
        {"driver": image("580.126.20")},
        {"driver": image("sha256:595a")},
        {"driver": OFF},
        [node(labels={"nvidia.com/gpu.product": "Tesla-T4"})],
    ),
    ("`595.x or later` by default", [node(labels={"nvidia.com/gpu.family": "pascal"})], {"version": "v27.3.0"}),
    ("before branch 570", [B200], {"driver": image("550.163.01")}, {"driver": image("570.133.20")}, [node()]),
    ("need a card of Turing", [node(labels=V100)], {"driver": {"kernelModuleType": "open"}}, [node()]),
    (
        "need a card of Turing",
        [node(labels=V100)],
        {"version": "v24.9.2", "driver": {"useOpenKernelModules": True}},
        {"version": "v25.3.0"},
    ),
    (
        "only the open kernel",
        [B200],
        {"driver": {"kernelModuleType": "proprietary"}},
        {"driver": {"kernelModuleType": "auto"}},
    ),
    (
        "only from 1.7: `containerd 1.6.39`",
        [OLD_CONTAINERD],
        {},
        {"cdi": OFF},
        {"version": "v25.3.4", "cdi": ON},
        [runtime("containerd://1.7.0")],
        [runtime("cri-o://1.5.0")],
    ),
    ("needs containerd 1.7.30", [runtime("containerd://1.7.29")], NRI, [runtime("containerd://1.7.30")]),
    ("needs containerd 1.7.30", [runtime("containerd://2.0.5")], NRI, [runtime("containerd://2.1.0")]),
    ("needs CRI-O 1.34", [runtime("cri-o://1.33.2")], NRI, [runtime("cri-o://1.34.0")]),
    (
        "`volume-mounts` alone",
        [],
        MOUNTS,
        {"devicePlugin": env(DEVICE_LIST_STRATEGY="cdi-cri,volume-mounts")},
        {"toolkit": OFF},
        {"devicePlugin": OFF},
        {"version": "v25.3.4", "cdi": ON},
    ),
    ("by volume mounts", [], MOUNTS | {"cdi": OFF}, toolkit({f"{ACCEPT}_AS_VOLUME_MOUNTS": "true"}), {"toolkit": OFF}),
    ("in a variable", [], toolkit({f"{ACCEPT}_ENVVAR_WHEN_UNPRIVILEGED": "false"}) | {"cdi": OFF}, {"cdi": ON}),
    (
        "level of Pod Security: `baseline`",
        [m.namespace("gpu-operator", "baseline")],
        {},
        {"psa": ON},
        [m.namespace("gpu-operator", "privileged")],
        [m.namespace("other", "baseline")],
        [m.namespace("gpu-operator", "restricted"), node(labels={"node.openshift.io/os_id": "rhcos"})],
    ),
    (
        "Talos's default",
        [UNSERVED_TALOS, m.thing("Namespace", "gpu-operator")],
        HOSTS_OWN,
        [UNSERVED_TALOS],
        [UNSERVED_TALOS, m.namespace("gpu-operator", "privileged")],
        [TALOS, m.thing("Namespace", "gpu-operator")],
        [node(gpus=0), m.thing("Namespace", "gpu-operator")],
    ),
    (
        "no ResourceQuota",
        [node(**GKE), quota("other"), quota(priority="high")],
        {},
        [node(**GKE), quota()],
        [node(**GKE), quota(None)],
        {"daemonsets": {"priorityClassName": "own"}},
    ),
]

CLASSED = {"runtimeClassName": "nvidia"}
NO_PLUGIN = {"devicePlugin": OFF}
# Words of the message; the objects; then sets like them that are right.
OF_OTHERS = [
    (
        "a device plugin already",
        [BOTTLEROCKET, plugin()],
        [AL2023, plugin()],
        [BOTTLEROCKET, plugin(nodeSelector={"os": "other"})],
    ),
    (
        "has the driver under `/home",
        [node(**COS), quota("devices"), dra_release()],
        [node(**COS), quota("devices"), dra_release(nvidiaDriverRoot=GKES)],
    ),
    (
        "looks for it on the host",
        [release(**NO_PLUGIN), dra_release()],
        [release(driver=OFF), dra_release()],
        [release(), dra_release(nvidiaDriverRoot="/run/nvidia/driver")],
        [dra_release()],
        [release(spec={"valuesFrom": [{"kind": "Secret", "name": "more"}]}), dra_release()],
        [node(labels={"nvidia.com/gpu.deploy.driver": "pre-installed"}), release(), dra_release()],
    ),
    (
        "only from 1.7",
        [OLD_CONTAINERD, plugin_release(deviceListStrategy="cdi-cri")],
        [OLD_CONTAINERD, plugin_release(deviceListStrategy="envvar,cdi-cri")],
        [OLD_CONTAINERD, plugin_release()],
    ),
    ("only from 1.7", [OLD_CONTAINERD, GPU_CLUSTER], [node(), GPU_CLUSTER]),
    (
        "leaves runc the default",
        [policy(**NO_PLUGIN), plugin()],
        [policy(**NO_PLUGIN), plugin(**CLASSED)],
        *(
            [policy(**spec), plugin()]
            for spec in (NRI, {"cdi": OFF}, {"toolkit": OFF}, {"version": "v25.3.4", "cdi": ON}, {"version": None})
        ),
        [policy(**toolkit(NVIDIA_RUNTIME_SET_AS_DEFAULT="true")), plugin()],
        [policy(), plugin(own=env(NVIDIA_DRIVER_ROOT="/run/nvidia/driver"))],
        [policy(), plugin(own=env(DEVICE_LIST_STRATEGY="cdi-cri"))],
    ),
    (
        "default runtime on k3s",
        [UNSERVED_K3S, plugin_release()],
        [node(**K3S), plugin_release()],
        [UNSERVED_K3S, plugin_release(**CLASSED)],
        [UNSERVED_K3S, plugin_release(**NO_PLUGIN)],
        [node(gpus=0, **K3S | {"containerRuntimeVersion": "docker://27.0.0"}), plugin_release()],
        [UNSERVED_K3S, node("n2", {"pool": "b"}, **K3S), plugin_release(nodeSelector={"pool": "b"})],
    ),
    ("default runtime on Talos", [UNSERVED_TALOS, plugin()], [TALOS, plugin()]),
    (
        "level of Pod Security",
        [m.namespace("devices", "restricted"), plugin_release()],
        [m.namespace("devices", "restricted"), plugin_release(namespaceOverride="other")],
        [m.namespace("kube-system", "restricted"), plugin()],
    ),
    (
        "no ResourceQuota",
        [node(**GKE), plugin_release()],
        [node(**GKE), plugin_release(namespace="kube-system")],
        [node(**GKE), plugin(namespace="devices")],
        [node(**GKE), plugin_release(priorityClassName=None)],
    ),
    ("no ResourceQuota", [node(**GKE), dra_release()], [node(**GKE), quota("devices"), dra_release()]),
]


def with_operator(form, others, settings, *mends):
    sets = [
        [*mend, form(**settings)] if isinstance(mend, list) else [*others, form(**merged(settings, mend))]
        for mend in mends
    ]
    return [*others, form(**settings)], *sets


CASES = [(words, *with_operator(form, *rest)) for form in (release, policy) for words, *rest in OF_THE_OPERATOR]
CASES += OF_OTHERS


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}, {case[1][-1]['kind']}")
def test_a_fault_is_told_once_and_its_look_alikes_are_not(case):
    words, wrong, *right = case
    [message] = said(*wrong)
    assert words in message
    assert [said(*objects) for objects in right] == [[]] * len(right)


def test_each_requirement_has_a_case_and_a_source():
    told = [finding for _, wrong, *_ in CASES for finding in found(*wrong)]
    for row in REQUIREMENTS:
        assert row.source.startswith("https://")
        assert any(row.says in finding.message and row.fix == finding.help for finding in told), row.says


def test_a_snapshot_keeps_what_the_requirements_read():
    for _, *sets in CASES:
        for objects in (objects for objects in sets if all(raw["kind"] != "HelmRelease" for raw in objects)):
            assert said(*map(trimmer_for(objects).trim, objects)) == said(*objects)
