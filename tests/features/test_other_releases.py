"""What we do not know is an error only as a typo or in the wrong place. Each case is such a pair."""

import pytest

from tests.support import dra
from tools.harness import manifests as m
from tools.harness.judging import verdict


def configured(kind="GpuConfig", of=dra.NVIDIA, **parameters):
    return dra.claim(dra.request(of=of), config=[dra.config(kind, **parameters)])


def mps(**fields):
    return configured(sharing={"strategy": "MPS", "mpsConfig": fields})


def mig_sharing(strategy, **fields):
    return configured("MigDeviceConfig", dra.MIG, sharing={"strategy": strategy, **fields})


def plugin(flag, value):
    return m.sharing_config_map(f"{m.SHARING}flags:\n  plugin:\n    {flag}: {value}\n")


def plugin_values(**values):
    spec = {"chart": {"spec": {"chart": "nvidia-device-plugin"}}, "values": values}
    return m.thing("HelmRelease", "plugin", "helm.toolkit.fluxcd.io/v2", spec=spec)


def kubelet(**settings):
    return {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", **settings}


def pages(size):
    spec = {"cpu": {"reserved": "0-1", "isolated": "2-7"}, "hugepages": {"defaultHugepagesSize": size}}
    return m.thing("PerformanceProfile", "a", "performance.openshift.io/v2", spec=spec)


def layout(profile):
    entry = {"devices": "all", "device-filter": "0x20B010DE", "mig-enabled": True, "mig-devices": {profile: 1}}
    return m.mig_config_map(m.text({"version": "v1", "mig-configs": {"a": [entry]}}))


TOO_MUCH = {"defaultActiveThreadPercentage": 150}
PAIRS = {
    "DRA key": (mps(multiUsers=True), mps(defaultPinnedHostMemoryLimit="1Gi")),
    "DRA key's place": (mps(interval="Long"), mps(priority=1)),
    "DRA key of another kind": (configured(iommu={}), configured(clocks={})),
    "DRA kind": (configured("GpuConfigs"), configured("VgpuDeviceConfig")),
    "DRA version": (
        configured(apiVersion="resource.nvidia.io/v1beta1"),
        configured(apiVersion="gpu.nvidia.com/v1alpha1"),
    ),
    "DRA strategy": (configured(sharing={"strategy": "time-slicing"}), configured(sharing={"strategy": "Fractional"})),
    "DRA strategy's type": (configured(sharing={"strategy": 1}), configured(sharing={"strategy": "Spatial"})),
    "unread MPS block": (mig_sharing("MPS", mpsConfig=TOO_MUCH), mig_sharing("TimeSlicing", mpsConfig=TOO_MUCH)),
    "allocation mode": (dra.claim(dra.request(allocationMode="all")), dra.claim(dra.request(allocationMode="AtLeast"))),
    "sort of request": (dra.claim({"name": "gpu"}), dra.claim({"name": "gpu", "bestEffort": dra.option()})),
    "field of a device": (dra.claim(dra.request("device.drivr == 'a'")), dra.claim(dra.request("device.pool == 'a'"))),
    "attribute as such a field": (
        dra.claim(dra.request("device.productName == 'a'")),
        dra.claim(dra.request("device.health == 'a'")),
    ),
    "attribute of another type": (
        dra.claim(dra.request(f"{dra.ATTRIBUTE}.profile == '1g.5gb'")),
        dra.claim(dra.request(f"{dra.ATTRIBUTE}.deviceID == '0x20b0'")),
    ),
    "list strategy": (plugin("deviceListStrategy", "envvars"), plugin("deviceListStrategy", "nri")),
    "a list that stands still": (plugin("deviceIDStrategy", "serial"), plugin("sharedDevicesAllocationPolicy", "numa")),
    "plugin's values": (plugin_values(deviceListStrategy="cdi_cri"), plugin_values(deviceListStrategy="nri")),
    "memory manager": (kubelet(memoryManagerPolicy="static"), kubelet(memoryManagerPolicy="Dynamic")),
    "page size": (pages("2Mi"), pages("16M")),
    "MIG suffix": (layout("1g.5gb+mee"), layout("1g.5gb+video")),
    "MIG size": (layout("1g.6gb+video"), layout("2g.10gb+video")),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_typo_is_an_error_and_what_another_release_may_know_is_a_warning(name):
    assert [[severity for _, severity in verdict(raw)] for raw in PAIRS[name]] == [["error"], ["warning"]]


def test_a_node_may_select_what_another_release_may_know():
    unfiltered = m.mig_config_map(m.MIG.replace("1g.5gb", "1g.5gb+video"))
    background = [m.policy(mig="layouts"), unfiltered]
    assert verdict(m.node(mig_config="split"), background=background) == [("mig-config-unusable", "warning")]
    background = [m.policy(sharing="sharing"), plugin("sharedDevicesAllocationPolicy", "numa")]
    assert verdict(m.node(device_plugin_config="any"), background=background) == []


def test_a_fallback_of_a_later_chart_may_find_the_default():
    def judged(fallback):
        return verdict(
            plugin_values(config={"map": {"a": m.SHARING, "b": m.SHARING}, "fallbackStrategies": [fallback]})
        )

    assert (judged("singel"), judged("first")) == ([("values-plugin-refused", "error")], [])


def test_a_limit_range_supplies_a_pods_missing_limit_but_not_a_templates():
    refused = [("resource-request-limit", "error")]
    pod = m.pod(m.container(resources={"requests": {m.GPU: 1}}))
    assert verdict(m.limit_range(default={m.GPU: 1}), pod) == verdict(m.limit_range(max={m.GPU: 1}), pod) == []
    assert (
        verdict(m.limit_range(default={m.GPU: 2}), pod)
        == verdict(m.limit_range("other", default={m.GPU: 1}), pod)
        == refused
    )
    assert verdict(m.limit_range(default={m.GPU: 1}), m.workload("Deployment", pod)) == refused
    assert verdict(m.workload("Deployment", pod)) == refused


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"kind": "ConfigMap", "targetPath": "mig.strategy"}, []),
        ({"kind": "Secret", "targetPath": "mig.strategy"}, []),
        ({"kind": "ConfigMap", "targetPath": "operator.runtimeClass"}, [("mig-strategy", "error")]),
    ],
    ids=str,
)
def test_fluxs_target_path_beats_inline_values(source, expected):
    spec = {"chart": {"spec": {"chart": "gpu-operator"}}, "values": {"mig": {"strategy": "single"}}}
    spec["valuesFrom"] = [source | {"name": "site", "valuesKey": "strategy"}]
    release = m.thing("HelmRelease", "gpu-operator", "helm.toolkit.fluxcd.io/v2", "gpu-operator", spec=spec)
    site = m.config_map("site", "gpu-operator", {"strategy": "mixed"})
    assert verdict(site, release, m.node(mig_config="all-balanced")) == expected
