"""The pods of an install are held to the GPU nodes' taints and labels."""

import pytest

from tests.support.stack import (
    DEDICATED,
    GPU_CLUSTER,
    cpu_node,
    dra_release,
    found,
    nfd_worker,
    node,
    nvidia_driver,
    plugin,
    plugin_release,
    policy,
    release,
    said,
)
from tools.harness import judging
from tools.harness import manifests as m
from webhook.engine import overlay
from webhook.engine.objects import KubeObject
from webhook.features.nvidia.stack import mps

ALL = [{"operator": "Exists"}]
TAINTED = node(taints=[DEDICATED])
NFD = "feature.node.kubernetes.io/"
UNLABELLED = node(gpus=0, card={"extensions.talos.dev/nvidia-container-toolkit": "570"})
GPU_TAINT = {"key": m.GPU, "value": "true", "effect": "NoSchedule"}
WORKER = {"node-feature-discovery": {"worker": {"tolerations": ALL}}}
MPS = m.config_map(
    "plugin",
    "kube-system",
    {"a": "version: v1\nsharing:\n  mps:\n    resources:\n    - {name: nvidia.com/gpu, replicas: 4}\n"},
)
MOUNTING = plugin(volumes=[{"name": "config", "configMap": {"name": "plugin"}}])


def paths(*objects):
    return sorted(finding.path for finding in found(*objects))


def test_a_taint_must_be_tolerated_by_the_operands_and_by_discovery():
    operands, worker = sorted(said(TAINTED, release()), key=len)
    assert "the operator's DaemonSets do not tolerate the taint `dedicated` (node `n1`)" in operands
    assert "Node Feature Discovery" in worker
    assert said(TAINTED, release(daemonsets={"tolerations": ALL})) == [worker]
    assert said(TAINTED, release(daemonsets={"tolerations": ALL}, **WORKER)) == []
    assert said(TAINTED, release(daemonsets={"tolerations": ALL}, nfd={"enabled": False})) == []


def test_a_list_of_tolerations_replaces_the_default():
    own = {"tolerations": [{"key": "dedicated", "operator": "Exists"}]}
    assert said(node(taints=[GPU_TAINT]), release()) == []
    assert paths(node(taints=[GPU_TAINT]), policy(daemonsets=own)) == ["spec.daemonsets.tolerations"]
    assert said(node(taints=[GPU_TAINT]), policy(daemonsets={"tolerations": []})) == []
    assert len(said(node(taints=[GPU_TAINT]), plugin_release(tolerations=[]))) == 1


def test_the_plugins_discovery_tolerates_only_one_value_of_the_gpu_taint():
    assert said(node(taints=[GPU_TAINT]), plugin_release()) == []
    [message] = said(node(taints=[GPU_TAINT]), plugin_release(gfd={"enabled": True}))
    assert "Node Feature Discovery" in message
    assert said(node(taints=[GPU_TAINT]), plugin_release(gfd={"enabled": True}, nfd={"enabled": False})) == []


@pytest.mark.parametrize(
    "install", [policy(), GPU_CLUSTER, nvidia_driver("580.126.20"), plugin(), plugin_release(), dra_release()]
)
def test_each_install_is_held_to_the_taints_of_gpu_nodes_alone(install):
    assert [finding.rule for finding in found(TAINTED, install)] == ["stack-misses-nodes"]
    passing = [
        {"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"},
        DEDICATED | {"effect": "PreferNoSchedule"},
    ]
    assert said(node(taints=passing), cpu_node(taints=[DEDICATED]), install) == []
    assert said(cpu_node(taints=[DEDICATED], labels={f"{NFD}a": "b"}), install) == []


def test_a_driver_always_tolerates_the_gpu_taint():
    assert said(node(taints=[GPU_TAINT]), nvidia_driver("580.126.20", tolerations=[{"key": "a"}])) == []


@pytest.mark.parametrize(
    ("taint", "labels", "is_told"),
    [
        ({"key": "sku", "value": "gpu"}, {}, True),
        (DEDICATED, {"accelerator": "nvidia-a100"}, True),
        ({"key": "amd.com/gpu"}, {}, False),
        (DEDICATED, {"gpu": "false"}, False),
        (DEDICATED, {"pool": "non-gpu"}, False),
        (DEDICATED, {"kubernetes.io/hostname": "gpu-cluster-control"}, False),
    ],
)
def test_a_node_that_no_program_has_reached_is_known_by_its_admins_words(taint, labels, is_told):
    assert bool(said(cpu_node(taints=[taint | {"effect": "NoSchedule"}], labels=labels), policy())) is is_told


def test_a_node_that_is_left_out_on_purpose_is_not_told():
    assert said(node(taints=[DEDICATED], labels={"nvidia.com/gpu.deploy.operands": "false"}), policy()) == []
    assert said(TAINTED, node("n2", {"pool": "b"}), plugin(nodeSelector={"pool": "b"})) == []


def test_a_runtime_class_may_bring_the_toleration():
    classed = plugin(runtimeClassName="nvidia")
    assert said(TAINTED, m.runtime_class(scheduling={"tolerations": ALL}), classed) == []
    assert len(said(TAINTED, m.runtime_class(), classed)) == 1


def test_a_node_pool_with_gpus_counts_as_a_node():
    nvidia = [{"key": "karpenter.k8s.aws/instance-gpu-manufacturer", "operator": "In", "values": ["nvidia"]}]
    [message] = said(m.node_pool("a", taints=[DEDICATED], requirements=nvidia), policy())
    assert message.endswith("(NodePool `a`)")
    assert said(m.node_pool("a", taints=[DEDICATED]), policy()) == []


@pytest.mark.parametrize("tolerations", ["${TOLERATIONS}", [{"key": "${KEY}"}], 7])
def test_tolerations_that_cannot_be_read_are_not_judged(tolerations):
    assert said(TAINTED, policy(daemonsets={"tolerations": tolerations})) == []


def test_values_that_another_file_may_add_to_are_not_blamed_for_defaults():
    more = {"spec": {"valuesFrom": [{"kind": "Secret", "name": "more"}]}}
    assert said(TAINTED, release(**more)) == said(UNLABELLED, plugin_release(**more)) == []
    assert said(node(gpus=0, card={f"{NFD}pci-0302_10de.present": "true"}), dra_release(**more)) == []


def test_the_charts_affinity_needs_a_label_that_something_sets():
    [message] = said(UNLABELLED, plugin_release())
    assert "pci-10de.present" in message and "`affinity`" in message
    assert said(UNLABELLED, plugin_release(affinity={})) == [message]  # Helm merges mappings
    for values in (
        {"affinity": None},
        {"affinity": {"nodeAffinity": None}},
        {"gfd": {"enabled": True}},
        {"version": "0.14.5"},
    ):
        assert said(UNLABELLED, plugin_release(**values)) == [], values
    for labeller in (release("node-feature-discovery", "0.18.0"), policy("v25.3.4"), GPU_CLUSTER):
        assert said(UNLABELLED, labeller, plugin_release()) == []


def test_discovery_with_its_own_defaults_sets_another_label_than_the_plugin_needs():
    discovered, nfd = (
        node(gpus=0, card={f"{NFD}pci-0302_10de.present": "true"}),
        release("node-feature-discovery", "0.18.0"),
    )
    assert len(said(discovered, nfd, plugin_release())) == 1
    assert said(discovered, nfd, dra_release()) == said(discovered, policy("v25.3.4"), plugin_release()) == []


def test_a_plugin_for_nodes_that_are_yet_to_come_is_left_alone():
    for_later = plugin("later", nodeSelector={"pool": "b"})
    assert paths(node(gpus=0), for_later) == ["spec.template.spec.nodeSelector.pool"]
    assert said(node(), for_later) == said(node(gpus=0), plugin(), for_later) == said(cpu_node(), for_later) == []


def test_without_a_gpu_node_the_affinity_is_told_only_if_nothing_labels_nodes():
    assert len(said(cpu_node(), plugin_release())) == 1
    assert said(cpu_node(labels={f"{NFD}cpu-cpuid.AVX": "true"}), plugin_release()) == []
    assert said(cpu_node(), m.node_pool("cpu"), plugin_release()) == said(plugin_release()) == []


@pytest.mark.parametrize(
    "other",
    [
        plugin(own={"image": "rocm/k8s-device-plugin"}),
        plugin(own={"image": "nvcr.io/nvidia/mellanox/k8s-rdma-shared-dev-plugin"}),
        plugin(own={"command": ["mps-control-daemon"]}),
        plugin() | {"metadata": {"name": "a", "labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}}},
        plugin() | {"metadata": {"name": "a", "ownerReferences": [{"kind": "ClusterPolicy"}]}},
        m.workload("DaemonSet", m.pod(m.container(image="nvcr.io/nvidia/k8s/dcgm-exporter"))),
    ],
)
def test_other_daemon_sets_are_left_alone(other):
    assert said(TAINTED, other) == []


def test_mps_needs_its_daemon_beside_a_plugin_that_mounts_the_config():
    assert [finding.rule for finding in found(MPS, MOUNTING)] == ["stack-mps-daemon"]
    elsewhere = MPS | {"metadata": {"name": "plugin", "namespace": "other"}}
    slicing = m.config_map("plugin", "kube-system", {"a": MPS["data"]["a"].replace("mps", "timeSlicing")})
    assert said(MPS) == said(MPS, plugin()) == said(elsewhere, MOUNTING) == said(slicing, MOUNTING) == []


def test_mps_is_quiet_beside_its_daemon_and_where_daemon_sets_are_not_known():
    assert said(MPS, MOUNTING, plugin("mps", own={"command": ["mps-control-daemon"]})) == []
    beside_a_cluster = overlay.laid_over(judging.cluster_of([]), [KubeObject(MOUNTING)])
    assert not list(mps.check_daemon.run(KubeObject(MPS).view, beside_a_cluster))


def test_only_an_install_of_discovery_is_taken_for_one():
    assert len(said(UNLABELLED, m.thing("Namespace", "nfd"), plugin_release())) == 1


def test_the_fix_suits_what_selects():
    own = {"key": "pool", "operator": "In", "values": ["b"]}
    affinity = {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [own]}]}
        }
    }
    installs = plugin_release(), plugin(affinity=affinity), plugin(nodeSelector={f"{NFD}pci-10de.present": "true"})
    assert [found(UNLABELLED, install)[0].help.split()[0] for install in installs] == ["install", "label", "label"]


def test_the_dra_driver_is_needed_beside_a_device_plugin():
    assert len(said(node(card={}), dra_release())) == 1


def test_a_plugin_that_was_judged_is_recognised_and_no_skip():
    outcome = judging.outcome(plugin(tolerations=[{"key": m.GPU, "operator": "Exists"}]))
    assert (dict(outcome.recognised), outcome.skipped) == ({"device plugin DaemonSet": 1}, [])


def test_a_taint_with_many_values_is_told_once():
    nodes = [node(f"n{number}", taints=[DEDICATED | {"value": str(number)}]) for number in range(3)]
    assert len(said(*nodes, policy())) == 1


def test_a_worker_of_discovery_must_reach_the_nodes_that_the_operator_is_for():
    operator = policy(daemonsets={"tolerations": ALL})
    [message] = said(TAINTED, operator, nfd_worker())
    assert "Node Feature Discovery" in message
    assert said(TAINTED, operator, nfd_worker(tolerations=ALL)) == said(TAINTED, nfd_worker()) == []


def test_a_broken_config_is_told_for_itself():
    assert said(m.config_map("plugin", "kube-system", {"a": MPS["data"]["a"] + "  - ]["}), MOUNTING) == []


def test_what_is_certain_is_told_beside_what_is_not_known():
    selector = {"kubernetes.io/arch": "arm64", "pool": "b"}
    cut_down = m.node(offers={}, product=None, labels={"accelerator": "nvidia"})
    assert "`pool`" in said(cut_down, plugin(nodeSelector=selector))[0]


def test_a_plugin_that_cannot_be_read_may_serve_any_node():
    assert said(node(gpus=0), plugin("a", nodeSelector={"pool": "${POOL}"}), plugin(nodeSelector={"pool": "b"})) == []
