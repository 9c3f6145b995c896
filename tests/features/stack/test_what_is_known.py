"""A requirement is applied only as far as the nodes, the versions and the values are known."""

import pytest

from tests.support.snapshots import trimmer_for
from tests.support.stack import (
    K3S,
    V100,
    cpu_node,
    env,
    found,
    image,
    node,
    nvidia_driver,
    plugin,
    plugin_release,
    policy,
    quota,
    release,
    said,
)
from tools.harness import judging
from tools.harness import manifests as m
from webhook.hardware.nvidia.policy import ClusterPolicy
from webhook.hardware.nvidia.stack import faults, reading
from webhook.model.nodes import NodeInfo
from webhook.model.platforms import Platform

BOTTLEROCKET = {"osImage": "Bottlerocket OS 1.31.0 (aws-k8s-1.31)"}
MORE_VALUES = {"valuesFrom": [{"kind": "Secret", "name": "more"}]}
AUTOSCALER = m.thing("Deployment", "cluster-autoscaler", "apps/v1")
NFD = "feature.node.kubernetes.io/system-os_release"


def rules(*objects, **settings):
    return sorted(finding.rule for finding in found(*objects, **settings))


@pytest.mark.parametrize(
    ("raw", "platform"),
    [
        (
            node(osImage="Ubuntu 24.04.2 LTS", **K3S),
            Platform("k3s", "1.33", "ubuntu", "24.04", "containerd", "2.1.4-k3s1"),
        ),
        (node(kubeletVersion="v1.30.0", osImage="Amazon Linux 2"), Platform("plain", "1.30", "amzn", "2")),
        (node(labels={f"{NFD}.ID": "talos", f"{NFD}.VERSION_ID": "v1.9.2"}), Platform(os="talos", os_version="1.9")),
        (node(labels={"cloud.google.com/gke-os-distribution": "cos"}), Platform("gke", os="cos")),
        (node(kubeletVersion=7, osImage=None), Platform()),
    ],
)
def test_a_node_tells_its_platform(raw, platform):
    assert NodeInfo.of(raw).platform == platform


def test_a_file_that_only_labels_a_node_leaves_its_platform():
    assert rules(node(**K3S), m.node(product=None, labels={"a": "b"}), release()) == ["stack-runtime-config"]


def test_without_a_node_a_setting_names_the_platform_and_with_neither_nothing_is_said():
    assert rules(release()) == []
    assert rules(release(), platform="k3s") == rules(node(), release(), platform="k3s") == ["stack-runtime-config"]
    assert rules(release(), platform="talos") == ["stack-driver-image", "stack-node-image"]
    assert rules(node(kubeletVersion="v1.33.0"), release(), platform="k3s") == []


def test_before_any_gpu_node_is_known_a_fault_must_be_on_all_nodes():
    assert rules(cpu_node(**K3S), release()) == ["stack-runtime-config"]
    assert "stack-driver-image" in rules(cpu_node(**BOTTLEROCKET), release())
    assert rules(cpu_node(**BOTTLEROCKET), cpu_node("cpu-2", osImage="Ubuntu 24.04"), release()) == []
    assert rules(cpu_node(**BOTTLEROCKET), node(osImage="Ubuntu 24.04"), release()) == []


def test_an_autoscaler_may_bring_another_system_but_no_other_distribution():
    assert rules(cpu_node(**BOTTLEROCKET), AUTOSCALER, release()) == []
    assert rules(cpu_node(**K3S), AUTOSCALER, release()) == ["stack-runtime-config"]
    assert "stack-driver-image" in rules(node(**BOTTLEROCKET), AUTOSCALER, release())


def test_values_that_another_file_may_add_to_are_judged_for_what_they_say():
    assert rules(node(**K3S), release(spec=MORE_VALUES)) == []
    assert rules(node(**K3S), release(spec=MORE_VALUES, toolkit=env(OTHER="1"))) == ["stack-runtime-config"]
    assert rules(m.namespace("gpu-operator", "baseline"), release(spec=MORE_VALUES)) == []
    bare = {"driver": {"version": "595.91.07"}, "devicePlugin": {"enabled": True}}
    assert rules(node(labels=V100, **K3S), bare) == ["stack-driver-card"]


@pytest.mark.parametrize(
    "toolkit", ["${TOOLKIT}", {"env": "${ENV}"}, env(CONTAINERD_SOCKET="(left out)"), {"enabled": "${ON}"}]
)
def test_a_value_that_is_not_known_breaks_nothing(toolkit):
    assert rules(node(**K3S), policy(toolkit=toolkit)) == []


def test_of_two_variables_with_one_name_the_last_counts():
    right, wrong = (
        {"name": "CONTAINERD_SOCKET", "value": f"/run/{name}containerd/containerd.sock"} for name in ("k3s/", "")
    )
    assert rules(node(**K3S), policy(toolkit={"env": [wrong, right]})) == []
    assert rules(node(**K3S), policy(toolkit={"env": [right, wrong]})) == ["stack-runtime-config"]


def test_a_variable_from_elsewhere_is_not_known():
    own = {"env": [{"name": "DEVICE_LIST_STRATEGY", "valueFrom": {"configMapKeyRef": {"name": "a", "key": "b"}}}]}
    assert rules(node(containerRuntimeVersion="containerd://1.6.0"), plugin(own=own)) == []


def test_the_operators_version_may_come_from_its_validator_and_is_otherwise_unknown():
    old = node(containerRuntimeVersion="containerd://1.6.39")
    validator = {"repository": "nvcr.io/nvidia", "image": "gpu-operator", "version": "v25.10.1"}
    assert rules(old, policy("main-latest", validator=validator)) == ["stack-cdi"]
    assert rules(old, node("n2", V100), policy(None)) == rules(old, release(version=">=25.0.0 <26.0.0")) == []


def test_the_default_driver_is_blamed_on_the_charts_version():
    [finding] = found(node(labels=V100), release(version="v26.7.0"))
    assert finding.path == "spec.chart.spec.version"


def test_alike_faults_name_their_nodes_once():
    nodes = [node(f"n{number}", {"pool": str(number % 2)}, **K3S) for number in range(5)]
    [message] = said(*nodes, release())
    assert message.endswith("(nodes `n0`, `n1`, `n2` and 2 more)")


def test_an_nvidia_driver_is_held_to_the_nodes_that_it_selects():
    nodes, crd = (
        [node(labels=V100 | {"pool": "old"}), node("n2", {"pool": "new"})],
        {"nvidiaDriverCRD": {"enabled": True}},
    )
    own = nvidia_driver("580.126.20", nodeSelector={"pool": "old"})
    assert rules(*nodes, nvidia_driver("595.91.07")) == ["stack-driver-card"]
    assert rules(*nodes, own, nvidia_driver("595.91.07", "new", nodeSelector={"pool": "new"})) == []
    assert rules(*nodes, own, nvidia_driver("595.91.07", "default", default=True)) == []
    assert rules(*nodes, policy(driver=image("595.91.07", useNvidiaDriverCRD=True))) == []
    assert rules(*nodes, release(version="v26.7.0", driver=crd)) == ["stack-driver-card"]
    assert rules(*nodes, own, release(version="v26.7.0", driver=crd)) == []
    for narrower in ({"deployDefaultCR": False}, {"nodeSelector": {"pool": "new"}}):
        assert (
            rules(*nodes, release(version="v26.7.0", driver={"nvidiaDriverCRD": {"enabled": True, **narrower}})) == []
        )


def test_nvidia_drivers_serve_several_systems():
    assert (
        rules(
            node(osImage="Ubuntu 22.04"),
            node("n2", osImage="Ubuntu 24.04"),
            release(driver={"nvidiaDriverCRD": {"enabled": True}}),
        )
        == []
    )


def test_a_release_that_makes_no_policy_is_not_judged_for_one():
    assert rules(node(**K3S), release(version="v26.7.0", clusterPolicy={"deployCR": False})) == []


def test_a_patch_is_judged_only_for_what_it_says(repository):
    kustomization = {"resources": ["https://example.com/base.yaml"], "patches": [{"path": "patch.yaml"}]}
    for spec, expected in (({"psa": {"enabled": False}}, []), ({"toolkit": env(OTHER="1")}, ["stack-runtime-config"])):
        files = {"kustomization.yaml": m.text(kustomization), "patch.yaml": m.text(policy(**spec))}
        repository.write(files | {".hwadmit.yaml": "platform: k3s\n"})
        assert [finding["rule"] for finding in repository.report()["findings"]] == expected


def test_the_webhook_does_not_know_quotas():
    context = judging.cluster_of([node(kubeletVersion="v1.32.4-gke.1")])
    assert not faults.of(reading.of_policy(ClusterPolicy.of(policy())), context)
    assert rules(node(kubeletVersion="v1.32.4-gke.1"), policy()) == ["stack-pods-refused"]
    assert rules(node(kubeletVersion="v1.32.4-gke.1"), quota("nvidia-gpu-operator"), policy()) == []


def test_another_vendors_chart_with_the_same_keys_is_left_alone():
    values = {"driver": {"enabled": True}, "devicePlugin": {"enabled": True}}
    assert rules(release(**values), platform="talos") and not rules(release("npu-stack", **values), platform="talos")


def test_a_plugin_for_one_host_is_held_to_that_host():
    nodes = [node(name, gpus=0, **K3S) for name in ("n1", "n2", "n3")]
    [message] = said(*nodes, plugin(nodeSelector={"kubernetes.io/hostname": "n2"}))
    assert message.endswith("(node `n2`)")


@pytest.mark.parametrize(
    ("version", "is_dropped"),
    [
        *((version, True) for version in (None, "*", ">=26.3.0", "26.7.x", "v26.x", "~26.7.0", "^26.3.0")),
        *((version, False) for version in ("26.3.x", "~26.3.0", "^25.3.0", "25.*", ">=25.0.0 <26.7.0", "${VERSION}")),
    ],
)
def test_a_range_counts_as_its_latest_version(version, is_dropped):
    assert rules(node(labels=V100), release(version=version)) == ["stack-driver-card"] * is_dropped


def test_a_chart_from_git_or_by_digest_has_no_known_version():
    from_git = {"chart": {"spec": {"chart": "gpu-operator", "sourceRef": {"kind": "GitRepository"}}}}
    assert rules(node(labels=V100), release(spec=from_git)) == []
    by_digest = {"url": "oci://example.com/gpu-operator", "ref": {"digest": "sha256:0a"}}
    source = m.thing("OCIRepository", "chart", "source.toolkit.fluxcd.io/v1", spec=by_digest)
    referring = release() | {"spec": {"chartRef": {"kind": "OCIRepository", "name": "chart"}}}
    assert rules(node(labels=V100), source, referring) == []


@pytest.mark.parametrize(
    ("type", "is_dropped"), [("p3.8xlarge", True), ("p6-b200.48xlarge", False), ("m4.large", False)]
)
def test_an_instance_type_tells_the_card_before_any_driver_has(type, is_dropped):
    bare = cpu_node(labels={"node.kubernetes.io/instance-type": type})
    assert rules(bare, cpu_node("other"), release(version="v26.7.0")) == ["stack-driver-card"] * is_dropped


def test_in_a_cloud_the_system_of_other_pools_says_nothing():
    on_eks = {"kubeletVersion": "v1.33.5-eks-1", **BOTTLEROCKET}
    assert rules(cpu_node(**on_eks), release()) == []
    for type, is_told in (("g5.xlarge", True), ("g4ad.xlarge", False)):
        assert bool(rules(cpu_node(labels={"node.kubernetes.io/instance-type": type}, **on_eks), release())) is is_told


def test_nodes_for_virtual_machines_need_no_toolkit():
    machines = {"enabled": True, "defaultWorkload": "vm-passthrough"}
    assert rules(node(**K3S), release(sandboxWorkloads=machines)) == []
    assert rules(node(**K3S), release(sandboxWorkloads=machines | {"enabled": False}))
    assert rules(
        node(labels={"nvidia.com/gpu.workload.config": "container"}, **K3S), release(sandboxWorkloads=machines)
    )


def test_a_folder_of_ones_own_or_a_stray_space_is_no_fault():
    own = {
        "driver": {"enabled": False},
        "toolkit": {"enabled": False},
        "hostPaths": {"driverInstallDir": "/var/driver"},
    }
    assert rules(node(osImage="Talos (v1.13.0)"), release(**own)) == []
    assert rules(node(**K3S), release(toolkit=env(CONTAINERD_SOCKET="/run/k3s/containerd/containerd.sock "))) == []


def test_a_fault_that_any_node_would_have_names_none():
    [message] = said(node(), m.namespace("gpu-operator", "baseline"), release())
    assert "n1" not in message
    assert "(node" not in said(release(), platform="k3s")[0]


def test_a_node_of_an_unknown_version_is_no_second_system():
    assert rules(node(osImage="Ubuntu 22.04"), node("n2", osImage="Ubuntu"), release()) == []


def test_a_quota_of_another_scope_is_not_the_one():
    other = quota()
    other["spec"]["scopeSelector"]["matchExpressions"] = [{"scopeName": "BestEffort", "operator": "Exists"}]
    assert rules(node(kubeletVersion="v1.32.4-gke.1"), other, policy()) == ["stack-pods-refused"]


def test_an_nvidia_driver_leaves_a_node_with_its_own():
    own = node(labels=V100 | {"nvidia.com/gpu.deploy.driver": "pre-installed"})
    assert rules(own, nvidia_driver("595.91.07")) == []
    assert rules(node(labels=V100), nvidia_driver("595.91.07", default=True)) == ["stack-driver-card"]


def test_a_node_that_offers_gpus_under_a_ready_policy_disproves_that_policys_fault():
    def told(stored, given, gpus=1, state="ready"):
        return rules(node(gpus=gpus, **K3S), stored | {"status": {"state": state}}, given)

    fault, right = ["stack-runtime-config"], env(CONTAINERD_SOCKET="/run/k3s/containerd/containerd.sock")
    assert told(policy(), release()) == told(policy(), policy(psa={"enabled": False})) == []
    assert set(told(policy(), release(), gpus=0)) == set(told(policy(), release(), state="notReady")) == {*fault}
    assert told(policy(), policy(toolkit=env(CONTAINERD_SOCKET="/run/other.sock"))) == fault
    assert told(policy(toolkit=right), policy() | {"status": {"state": "ready"}}) == fault
    template = policy(toolkit={"env": [*right["env"], *env(CONTAINERD_CONFIG="/a/config.toml.tmpl")["env"]]})
    assert told(template, template)[:1] == fault  # it shows only at the next reboot


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ('"--default-runtime","nvidia"', []),
        ('"--default-runtime=nvidia"', []),
        ('"--default-runtime","nvidia","--default-runtime","crun"', ["stack-runtime-class"]),
        ('"--node-label","runtime=nvidia"', ["stack-runtime-class"]),
    ],
)
def test_a_k3s_node_tells_its_default_runtime_and_a_snapshot_keeps_no_other_flag(flags, expected):
    waiting = node(gpus=0, **K3S)
    waiting["metadata"]["annotations"] = {"k3s.io/node-args": f'["agent","--server","https://inner",{flags}]'}
    saved = trimmer_for([waiting]).trim(waiting)
    assert rules(waiting, plugin_release()) == rules(saved, plugin_release()) == expected
    assert "inner" not in str(saved)
