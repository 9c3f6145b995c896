"""Kubelet settings and PerformanceProfiles. tests/e2e starts a real kubelet with settings like these."""

import pytest

from tests.support import cpu_manager as c
from tools.harness import judging
from tools.harness import manifests as m

REFUSED, DOUBTED = [("kubelet-setting", "error")], [("kubelet-setting", "warning")]
UNREAD, UNRESERVED = [("kubelet-setting-unread", "warning")], [("kubelet-reserves-nothing", "warning")]
ABSENT, BESIDE = [("reserved-cpus-absent", "warning")], [("pool-beside-static-policy", "warning")]
CPUS, FIELD = [("performance-profile-cpus", "error")], [("performance-profile-field", "error")]
STATIC_FILE, ONLY_STATIC = c.kubelet_file(**c.STATIC), c.kubelet_file(cpuManagerPolicy="static")
SNIPPET, OPTIONS = "kubeletconfig.experimental", "cpuManagerPolicyOptions"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"reservedSystemCPUs": 0}, REFUSED),
        ({"reservedSystemCPUs": "0, 1"}, REFUSED),
        ({"reservedSystemCPUs": "${RESERVED}"}, []),
        ({"topologyManagerPolicy": "single-numa"}, REFUSED),
        ({"topologyManagerPolicy": "restricted", "memoryManagerPolicy": "None"}, []),
        ({"memoryManagerPolicy": "Static"}, UNRESERVED),
        ({"kubeReservedCgroup": "/kube"}, DOUBTED),
        ({OPTIONS: {"full-pcpus-only": True}}, REFUSED),
        ({OPTIONS: ["full-pcpus-only"]}, REFUSED),
        ({OPTIONS: {"full-pcpu-only": "true"}}, REFUSED),
        ({OPTIONS: {"of-a-later-release": "true"}}, DOUBTED),
        ({OPTIONS: {"full-pcpus-only": "true", "distribute-cpus-across-cores": "true"}}, DOUBTED),
        ({OPTIONS: {"full-pcpus-only": "true", "distribute-cpus-across-cores": "false"}}, []),
        ({OPTIONS: {"align-by-socket": "true"}} | c.ONE_NUMA_NODE, DOUBTED),
        ({"cpuManagerPolicy": "none"} | c.FULL_CORES, REFUSED),
        ({"topologyManagerPolcy": "restricted"}, UNREAD),
        ({"reservedSystemCpus": "0"}, UNREAD),
        ({"kubeReserved": {"cpu": "1"}, "cpuCFSQuota": False, "qosReserved": {}}, []),
    ],
)
def test_a_setting_is_refused_only_if_no_kubelet_takes_it(settings, expected):
    assert judging.verdict(STATIC_FILE | settings) == expected


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([ONLY_STATIC | {"kubeReserved": {"cpu": "0", "memory": "1Gi"}}], UNRESERVED),
        ([ONLY_STATIC | {"systemReserved": {"cpu": "100m"}}], []),
        ([ONLY_STATIC, c.kubelet_file(reservedSystemCPUs="0")], []),
        ([ONLY_STATIC, STATIC_FILE], UNRESERVED),
        ([c.kubelet_config(cpuManagerPolicy="static")], []),
        ([c.kubelet_config(cpumanagerpolicy="static")], []),
        ([c.kubelet_file(**c.FULL_CORES)], DOUBTED),
        ([c.kubelet_file(**c.FULL_CORES), STATIC_FILE], []),
    ],
)
def test_a_drop_in_or_openshift_may_supply_what_a_config_lacks(documents, expected):
    assert judging.verdict(*documents) == expected


def test_a_config_that_the_operator_made_of_a_profile_is_left_to_that_profile():
    config = c.kubelet_config(cpuManagerPolicy="Static")
    assert judging.verdict(config) == REFUSED
    config["metadata"]["ownerReferences"] = [{"kind": "PerformanceProfile", "name": "radio"}]
    assert judging.verdict(config) == []


def pages(*entries):
    return {"hugepages": {"defaultHugepagesSize": "1G", "pages": [{"count": 1, **each} for each in entries]}}


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"cpu": {"reserved": "0", "isolated": "1-7", "offlined": "7-9"}}, CPUS),
        ({"cpu": {"reserved": "0", "isolated": "1-7", "offlined": ""}}, []),
        ({"cpu": {"reserved": "", "isolated": "1-7"}}, CPUS),
        ({"cpu": {"reserved": "0"}}, CPUS),
        ({"cpu": {"reserved": "0", "isolated": "7-1"}}, CPUS),
        ({"cpu": {"reserved": 0, "isolated": "1-7"}}, [("performance-profile-cpus", "warning")]),
        ({"cpu": {"reserved": "$reserved", "isolated": "$isolated"}}, []),
        ({"cpu": {}}, []),
        ({"numa": {"topologyPolicy": "single-numa"}}, FIELD),
        ({"nodeSelector": c.RADIO | c.WORKER}, FIELD),
        ({"nodeSelector": c.RADIO | {"$patch": "replace", "gone": None}}, []),
        (pages({"size": "1G"}, {"size": "1G"}), FIELD),
        (pages({"size": "1G"}, {"size": "1G", "node": 0}, {"size": "1G", "node": 1}, {"size": "512M"}), []),
        ({"workloadHints": {"highPowerConsumption": True, "perPodPowerManagement": True}}, FIELD),
        ({"workloadHints": {"realTime": False}, "realTimeKernel": {"enabled": True}}, FIELD),
        ({"workloadHints": {"realTime": False, "highPowerConsumption": True}}, []),
        ({"workloadHints": {"mixedCpus": True}}, FIELD),
        ({"annotations": {SNIPPET: '{"a": 1,}'}}, [("performance-profile-field", "warning")]),
        ({"annotations": {SNIPPET: '{\n"a": {{ .b }}\n}'}}, []),
        ({"annotations": {SNIPPET: '{"cpuManagerPolicyOptions": {"full-pcpus-only": true}}'}}, REFUSED),
    ],
)
def test_a_profile_is_refused_for_what_the_operator_refuses(spec, expected):
    assert judging.verdict(c.profile(**spec)) == expected


HIGH = {"cpu": {"reserved": "0,16", "isolated": "1-7"}}


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([c.profile(**HIGH), c.node()], ABSENT),
        ([c.profile(**HIGH), c.node(labels=c.WORKER)], []),
        ([c.profile(**HIGH, additionalKernelArgs=["nosmt"]), c.node()], []),
        ([c.profile(cpu=HIGH["cpu"] | {"offlined": "8-15"}), c.node()], []),
        ([STATIC_FILE | {"reservedSystemCPUs": "16"}, c.node()], ABSENT),
        ([STATIC_FILE | {"reservedSystemCPUs": "16"}, c.node(), c.node("n2", cpus=32)], []),
        ([STATIC_FILE, m.pool_config_map()], BESIDE),
        ([STATIC_FILE, c.kubelet_file(cpuManagerPolicy="none"), m.pool_config_map()], []),
        ([c.profile(), m.pool_config_map()], []),
        ([c.profile(nodeSelector={"role": "worker"}), m.pool_config_map()], BESIDE),
        ([c.profile(), c.node(labels=c.RADIO | {"role": "worker"}), m.pool_config_map()], BESIDE),
        ([c.profile(), c.node(labels=c.WORKER, offers={m.EXCLUSIVE: "4"})], []),
    ],
)
def test_settings_are_held_only_to_their_own_nodes(documents, expected):
    assert judging.verdict(*documents) == expected
