import pytest

from tests.support import dra as o
from tools.harness import judging
from tools.harness.judging import verdict

VALUE, KEY, KIND = "dra-config-value", "dra-config-unknown-key", "dra-config-kind"


def mps(**fields):
    return o.config(sharing={"strategy": "MPS", "mpsConfig": fields})


def slicing(**fields):
    return o.config(sharing={"strategy": "TimeSlicing", **fields})


@pytest.mark.parametrize(
    ("config", "rule", "words"),
    [
        (o.config(sharing={}), VALUE, "no `strategy`"),
        (o.config(sharing={"Strategy": "MPS"}), KEY, "did you mean `strategy`"),
        (o.config(sharing={"strategy": "mps"}), VALUE, "did you mean `MPS`"),
        (o.config(sharing="MPS"), VALUE, "must be a mapping"),
        (o.config(strategy="MPS"), KEY, "belongs in `sharing`"),
        (o.config("GPUConfig"), VALUE, "did you mean `GpuConfig`"),
        (o.config(apiVersion="nvidia.com/v1beta1"), VALUE, "resource.nvidia.com/v1beta1"),
        (slicing(timeSlicingConfig={}), VALUE, "no `interval`"),
        (slicing(mpsConfig={}), VALUE, "cannot be used"),
        (mps(defaultActiveThreadPercentage=101), VALUE, "0 to 100"),
        (mps(defaultActiveThreadPercentage="50"), VALUE, "0 to 100"),
        (mps(defaultPinnedDeviceMemoryLimit="10GB"), VALUE, "quantity"),
        (mps(defaultPerDevicePinnedMemoryLimit={"first": "1Gi"}), VALUE, "index or UUID"),
        (mps(multiUser="true"), VALUE, "`true` or `false`"),
        (o.config("MigDeviceConfig", requests=["gpu"]), KIND, "`kind: GpuConfig`"),
    ],
)
def test_a_config_that_the_driver_refuses_is_an_error_in_a_claim(config, rule, words):
    [finding] = judging.findings(o.claim(config=[config]))
    assert (finding.rule, finding.severity) == (rule, "error") and words in finding.message + finding.help


@pytest.mark.parametrize(
    "config",
    [
        o.config(),
        o.config(sharing=None),
        slicing(),
        mps(defaultActiveThreadPercentage=0, defaultPinnedDeviceMemoryLimit=2**20, multiUser=True),
        mps(defaultPerDevicePinnedMemoryLimit={"0": "1Gi", "GPU-3f2a": "2G"}),
        o.config(driver="gpu.example.com", apiVersion="gpu.resource.example.com/v1alpha1", anything=1),
    ],
)
def test_a_config_that_works_is_left_alone(config):
    assert verdict(o.claim(config=[config])) == verdict(o.stock_class(config=[config])) == []


def test_a_class_has_its_configs_judged_too():
    assert verdict(o.stock_class(config=[o.config(sharing={})])) == [(VALUE, "error")]


def test_a_config_that_may_work_or_is_never_applied_only_warns():
    assert verdict(o.claim(config=[o.config(sharing={}), slicing()])) == [(VALUE, "warning")]
    assert verdict(o.claim(config=[o.config(sharng={}), slicing()])) == [(KEY, "error")]  # all are decoded
    assert verdict(o.claim(config=[o.config(apiVersion="resource.nvidia.com/v1", new=1)])) == [(VALUE, "warning")]
    assert verdict(o.claim(config=[o.config("MigDeviceConfig")])) == [(KIND, "warning")]


def test_unnamed_configs_of_two_kinds_each_find_their_devices():
    requests = o.request(), o.request(name="slice", of=o.MIG)
    assert verdict(o.claim(*requests, config=[o.config(), o.config("MigDeviceConfig")])) == []


def test_a_fork_of_the_driver_may_take_nvidias_kinds():
    fork = o.device_class("fork", "device.driver == 'fork.example.com'")
    assert verdict(fork, o.claim(o.request(of="fork"), config=[o.config(driver="fork.example.com")])) == []


def test_a_later_release_of_the_compute_domain_controller_is_not_refused():
    def judged(kind="ComputeDomainChannelConfig", **fields):
        request = o.request(of="compute-domain-default-channel.nvidia.com")
        return verdict(o.template(request, config=[o.config(kind, "compute-domain.nvidia.com", **fields)]))

    assert judged(domainID="a", allocationMode="All") == []
    assert judged(domainID="a", somethingNew=1) == [(KEY, "warning")]
    assert judged("ComputeDomainNewConfig") == [(VALUE, "warning")]
    assert judged() == [(VALUE, "error")]
