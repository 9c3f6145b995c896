"""A changed field is modelled, known to be harmless, or named."""

import json

import pytest

from tests.support.plans import plan, relabelled
from tests.support.sites import TAINT
from tools.harness import manifests as m
from webhook.kube.merging import merged

NODE = m.node(offers={m.GPU: "2"})
POLICY = m.policy(driver={"enabled": False, "version": "580"}, cdi={"enabled": False})
KUBELET = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "reservedSystemCPUs": "0"}
STATIC = KUBELET | {"cpuManagerPolicy": "static"}
CLASS = m.thing("DeviceClass", "gpu", "resource.k8s.io/v1", spec={})
CLUSTER = m.thing("GPUCluster", "gpus", "nvidia.com/v1alpha1", spec={"a": 1})
DRIVER = m.thing("NVIDIADriver", "d", "nvidia.com/v1alpha1", spec={"version": "580"})
PROFILE = m.thing(
    "PerformanceProfile", "p", "performance.openshift.io/v2", spec={"cpu": {"reserved": "0", "isolated": "1"}}
)
PRESENT = [NODE, POLICY, KUBELET, CLASS, CLUSTER, DRIVER, PROFILE, m.runtime_class(), m.pool_config_map()]


def spec(raw, **fields):
    return merged(raw, {"spec": fields})


def variable(name, value):
    return spec(POLICY, devicePlugin={"env": [{"name": name, "value": value}]})


@pytest.mark.parametrize(
    ("given", "path"),
    [
        (spec(POLICY, cdi={"enabled": True}), "spec.cdi.enabled"),
        (spec(POLICY, toolkit={"version": "v2"}), "spec.toolkit.version"),
        (spec(POLICY, nextYear={"enabled": False}), "spec.nextYear.enabled"),
        (spec(POLICY, driver={"version": None}), "spec.driver.version"),
        (variable("PASS_DEVICE_SPECS", "false"), "spec.devicePlugin.env"),
        (spec(CLUSTER, a=2), "spec.a"),
        (spec(DRIVER, kernelModuleType="open"), "spec.kernelModuleType"),
        (spec(CLASS, extendedResourceName="a.example/b"), "spec.extendedResourceName"),
        (spec(PROFILE, numa={"topologyPolicy": "restricted"}), "spec.numa.topologyPolicy"),
        (m.runtime_class(handler="other"), "handler"),
        (KUBELET | {"topologyManagerPolicy": "restricted"}, "topologyManagerPolicy"),
        (m.pool_config_map(m.POOLS.replace("4-7", "4-6")), "data[poolconfig-a.yaml]"),
        (relabelled(gpu_deploy_operands="false"), "metadata.labels[nvidia.com/gpu.deploy.operands]"),
        (relabelled() | {"spec": {"taints": [TAINT | {"effect": "NoExecute"}]}}, "spec.taints"),
        (relabelled("typo"), "metadata.name"),
        ({"operator": {"version": "v27"}}, "operator.version"),
    ],
)
def test_what_we_cannot_foresee_is_named_and_not_safe(given, path):
    result = plan(PRESENT, given)
    assert [field.path for field in result.unmodelled] == [path] and not result.is_safe


@pytest.mark.parametrize(
    "given",
    [
        *PRESENT,
        spec(POLICY, dcgmExporter={"version": "5"}, toolkit={"env": []}, driver={"version": 580}),
        variable("MIG_STRATEGY", "mixed"),
        KUBELET | {"containerLogMaxSize": "20Mi", "reservedSystemCPUs": "0"},
        m.runtime_class("another"),
        m.runtime_class(overhead={"podFixed": {"cpu": "1m"}}),
        relabelled(labels={"team": "a"}) | {"spec": {"taints": [TAINT]}},
        {"dcgmExporter": {"version": "5"}, "driver": {"version": "580"}},
    ],
)
def test_what_is_the_same_or_harmless_is_safe(given):
    assert plan(PRESENT, given).is_safe


def test_a_kind_of_which_the_files_show_nothing_may_be_there():
    assert not plan([NODE], m.runtime_class()).is_safe


def test_a_config_is_not_followed_without_the_operator():
    assert plan([NODE, m.sharing_config_map()], m.sharing_config_map(m.SHARING.replace("4", "8"))).unmodelled
    assert plan([NODE, m.sharing_config_map()], m.sharing_config_map()).is_safe


@pytest.mark.parametrize(
    ("old", "new", "is_blocked"),
    [
        (KUBELET, STATIC, True),
        (STATIC, KUBELET, True),
        (STATIC, STATIC | {"reservedSystemCPUs": "0-1"}, True),
        (KUBELET, KUBELET | {"reservedSystemCPUs": "0-1"}, False),
    ],
)
def test_a_kubelet_does_not_start_on_another_cpu_policy(old, new, is_blocked):
    assert ["cpu_manager_state" in blocker.why for blocker in plan([NODE, old], new).blockers] == [True] * is_blocked


def test_a_stored_object_loses_only_the_fields_that_its_last_manifest_had():
    def unmodelled(last_applied):
        annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(last_applied)}
        stored = merged(POLICY, {"metadata": {"resourceVersion": "1", "annotations": annotations}})
        return [field.path for field in plan([NODE, stored], spec(POLICY, cdi=None)).unmodelled]

    assert (unmodelled(POLICY), unmodelled(spec(POLICY, cdi=None))) == (["spec.cdi.enabled"], [])


@pytest.mark.parametrize("is_on", [True, False])
def test_mig_changes_are_modelled_only_under_the_operators_mig_manager(is_on):
    text = "version: v1\nmig-configs:\n  all-disabled:\n  - {devices: all, mig-enabled: false}\n"
    more = text + "  more:\n  - {devices: all, mig-enabled: false}\n"
    policy = spec(m.policy(), migManager={"enabled": is_on, "config": {"name": "own"}})
    old, new = (m.config_map("own", "gpu-operator", {"config.yaml": data}) for data in (text, more))
    result = plan([NODE, policy, old], new, relabelled(mig_config="more"))
    assert [one.object for one in result.unmodelled] == ([] if is_on else ["ConfigMap/gpu-operator/own", "Node/n1"])
