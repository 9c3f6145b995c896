import json
import subprocess
import sys
import time
import tracemalloc

import pytest

from tests.support import dra as o
from tests.support.dra import ATTRIBUTE, CAPACITY
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import outcome, verdict
from webhook.hardware.dra.cel import library
from webhook.hardware.dra.devices import Slice

MEASURED = json.loads((judging.CASES / "dra/selectors.json").read_text())
FAILS, NO_MATCH, FEW = "dra-selector-fails", "dra-selector-no-match", "dra-count-unavailable"
ONE_GPU = o.resource_slice(o.gpu())
HOPPER = f"{ATTRIBUTE}.architecture == 'Hopper'"


@pytest.mark.parametrize("case", MEASURED["selectors"], ids=lambda case: case["expression"][-60:])
def test_each_measured_selector_gets_the_schedulers_verdict(case):
    expected = {"true": [], "false": [NO_MATCH], "error": [FAILS], "refused": ["dra-selector-invalid"]}[case["result"]]
    claim = o.claim(o.request(case["expression"]))
    assert [rule for rule, _ in verdict(o.resource_slice(MEASURED["device"]), claim)] == expected
    assert expected or verdict(claim) == []


@pytest.mark.parametrize(
    ("expression", "expected", "words"),
    [
        (f"{ATTRIBUTE}.memory.isGreaterThan(quantity('1Gi'))", (FAILS, "error"), f"{CAPACITY}.memory"),
        (f"{ATTRIBUTE}.driverVersion.isGreaterThan(semver('570.86.01'))", (FAILS, "error"), "570.86.1"),
        (f"{ATTRIBUTE}.driverVersion == '570.0.0'", (FAILS, "error"), "semver"),
        (f"{ATTRIBUTE}.productName", (FAILS, "error"), "neither true nor false"),
        (f"cel.bind(g, {ATTRIBUTE}, g.brand == 'Nvidia' && g.parentUUID != '')", (FAILS, "error"), o.MIG),
        (f"{ATTRIBUTE}.productname == 'x'", (FAILS, "warning"), "`productName`"),
        ("device.attributes['nvidia.com'].productName == 'x'", (FAILS, "warning"), ATTRIBUTE),
        (f"{ATTRIBUTE}.type == 'mig'", (NO_MATCH, "error"), o.MIG),
        (f"{ATTRIBUTE}.architecture == 'ampere'", (NO_MATCH, "warning"), "`Ampere`"),
        (f"{ATTRIBUTE}.productName == 'NVIDIA-L4'", (NO_MATCH, "warning"), "spaces"),
    ],
)
def test_with_no_slice_a_selector_is_judged_by_what_nvidia_publishes(expression, expected, words):
    [finding] = judging.findings(o.template(o.request(expression)))
    assert (finding.rule, finding.severity.value) == expected and words in finding.message + finding.help


@pytest.mark.parametrize(
    "expression",
    [
        f"has({ATTRIBUTE}.profile) ? {ATTRIBUTE}.profile == '1g.5gb' : true",
        f"!has({ATTRIBUTE}.profile) || {ATTRIBUTE}.profile == '1g.5gb'",
        f"!({ATTRIBUTE}.profile == 'x' && {ATTRIBUTE}.type == 'mig')",
        f"{ATTRIBUTE}.architecture == 'Rubin' && {ATTRIBUTE}.productName == 'NVIDIA R100'",
        f"{ATTRIBUTE}.index == 0 && {CAPACITY}.memorySlice3 == quantity('1')",
        "device.attributes['resource.kubernetes.io'].somethingNew == 'x'",
    ],
)
def test_with_no_slice_a_selector_that_some_gpu_could_satisfy_is_left_alone(expression):
    assert verdict(o.template(o.request(expression))) == []


def test_the_known_devices_outweigh_what_we_believe_of_the_driver():
    claim = o.claim(o.request(f"{ATTRIBUTE}.profile == 'whole'"))
    assert verdict(claim) == [(FAILS, "error")]
    assert verdict(o.resource_slice(o.gpu(profile="whole")), claim) == []


def test_another_drivers_class_is_not_held_to_nvidias_attributes_but_to_its_literals():
    own = o.device_class("fpga", "device.driver == 'fpga.example.com'")
    memory = "device.capacity['fpga.example.com'].memory.isLessThan(quantity('{}'))"
    assert verdict(own, ONE_GPU, o.claim(o.request(memory.format("4Gi"), of="fpga"))) == []
    assert verdict(own, o.claim(o.request(memory.format("4GB"), of="fpga"))) == [(FAILS, "error")]


def test_the_clause_that_leaves_no_device_is_named_with_what_those_devices_have():
    devices = o.gpu("80Gi"), o.gpu("20Gi", architecture="Hopper")
    expression = f"{HOPPER} &&\n  {CAPACITY}.memory.isGreaterThan(quantity('30Gi')) && true"
    [finding] = judging.findings(o.resource_slice(*devices), o.claim(o.request(expression)))
    assert finding.message.startswith("`memory.isGreaterThan(quantity('30Gi'))` is true of no")
    assert finding.help == "the devices have `memory` `20Gi`"


@pytest.mark.parametrize("expression", ["[2, 1].isSorted()", f"{ATTRIBUTE}.uuid == 'GPU-1'", "${SELECTOR}"])
def test_what_we_cannot_evaluate_is_no_finding(expression):
    assert verdict(o.resource_slice(o.gpu(uuid="GPU-2")), o.claim(o.request(expression))) == []


def skips(*documents):
    return [skip.why for skip in outcome(*documents).skipped]


def test_a_selector_that_was_not_evaluated_is_a_skip():
    unknown = "[2, 1].isSorted()"
    for raw in (o.claim(o.request(unknown)), o.template(o.request(HOPPER, unknown)), o.device_class("own", unknown)):
        [why] = skips(raw)
        assert "cannot evaluate, on line " in why
    assert skips(o.claim(o.request(HOPPER, "1 +")), o.stock_class()) == []


def test_without_the_library_only_selectors_go_unjudged(monkeypatch):
    claim = o.claim(o.request(HOPPER, "1 +"), config=[o.config(sharing={})])
    assert len(verdict(ONE_GPU, claim)) == 3
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    monkeypatch.setattr(library, "environments", library.environments.__wrapped__)
    assert verdict(ONE_GPU, claim) == [("dra-config-value", "error")]
    assert "cel-expr-python is not installed" in skips(claim)[0]


@pytest.mark.process
def test_the_library_is_imported_only_for_a_selector(tmp_path):
    def imports(*documents):
        (tmp_path / "a.yaml").write_text(m.text(*documents))
        command = [sys.executable, "-X", "importtime", "-m", "webhook", "check", tmp_path / "a.yaml"]
        return "cel_expr_python" in subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert not imports(m.gpu_pod(), o.template(), o.pod(name="claiming"))
    assert imports(o.template(o.request(HOPPER)))


def test_alternatives_are_tried_in_order_and_only_warn():
    absent, broken = o.option(HOPPER), o.option(f"{ATTRIBUTE}.profile == 'x'")
    assert verdict(ONE_GPU, o.claim(o.first_available(o.option(), broken))) == []
    assert verdict(ONE_GPU, o.claim(o.first_available(o.option(of=o.MIG), o.option(count=2), o.option()))) == []
    assert verdict(ONE_GPU, o.claim(o.first_available(absent, o.option(of="unseen")))) == []
    unreached = o.option(HOPPER, f"{ATTRIBUTE}.profile == 'x'")
    assert verdict(ONE_GPU, o.claim(o.first_available(unreached, o.option()))) == []
    assert verdict(ONE_GPU, o.claim(o.first_available(broken, o.option()))) == [(FAILS, "warning")]
    assert verdict(ONE_GPU, o.claim(o.first_available(absent, o.option(count=2)))) == [
        (NO_MATCH, "warning"),
        (FEW, "warning"),
    ]
    assert verdict(o.claim(o.first_available(o.option(count=40), o.option(count=32)))) == []


def test_counts_are_of_one_node_with_what_it_can_reach():
    two, both = o.claim(o.request(count=2)), o.claim(o.request(), o.request(name="other"))
    for claim in (two, both):
        assert verdict(ONE_GPU, o.resource_slice(o.gpu(), node="n2"), claim) == [(FEW, "warning")]
        assert verdict(ONE_GPU, o.resource_slice(o.gpu(), name="more"), claim) == []
        assert verdict(ONE_GPU, o.resource_slice(o.gpu(), node=None), claim) == []
    assert verdict(ONE_GPU, o.resource_slice(o.gpu(), name="newer", generation=2), two) == [(FEW, "warning")]
    assert verdict(o.resource_slice(o.gpu() | {"allowMultipleAllocations": True}), both) == []
    assert verdict(o.claim(o.request(count=20), o.request(name="b", count=13))) == [("dra-count-limit", "error")]


def test_the_beta_layouts_are_read():
    beta1, beta2 = "resource.k8s.io/v1beta1", "resource.k8s.io/v1beta2"
    old_slice, flat = o.resource_slice({"basic": o.gpu()}, version=beta1), {"name": "gpu", **o.option(HOPPER)}
    assert verdict(old_slice, o.template(flat, version=beta1)) == [(NO_MATCH, "warning")]
    assert verdict(old_slice, o.template(o.request(HOPPER), version=beta2)) == [(NO_MATCH, "warning")]
    assert verdict(old_slice, o.template({"name": "gpu", **o.option()}, version=beta1)) == []
    assert verdict(o.template(version=beta1)) == verdict(o.template(flat, version=beta2)) == [("dra-invalid", "error")]
    assert verdict(o.template(flat, version="resource.k8s.io/v1alpha3")) == []


def test_a_class_is_not_blamed_for_hardware_that_is_absent():
    assert verdict(ONE_GPU, o.stock_class("mig"), o.device_class("nic", "device.driver == 'nic.nvidia.com'")) == []
    assert verdict(o.device_class("own", "device.driver == 'gpu.nvida.com'")) == [(NO_MATCH, "warning")]
    assert verdict(ONE_GPU, o.claim(o.request(of=o.MIG))) == [(NO_MATCH, "warning")]
    assert verdict(o.device_class("gpu-40gb"), o.claim(o.request(of="gpu-80gb"))) == []


NESTED = "".join(f"[1,2,3,4,5,6,7,8,9,10].all(v{n}, " for n in range(9)) + "true" + ")" * 9
DOUBLING = "".join(f"cel.bind(v{n + 1}, v{n} + v{n}, " for n in range(26)) + "v26 == ''" + ")" * 26


@pytest.mark.parametrize(
    "expression",
    [
        NESTED,
        f"cel.bind(v0, 'aaaaaaaa', {DOUBLING})",
        f"{ATTRIBUTE}.productName != ''",
        " && ".join([f"{ATTRIBUTE}.productName != 'a'"] * 30),
    ],
    ids=["loops", "doubling", "short", "long"],
)
def test_the_work_for_one_claim_is_bounded_and_what_is_left_is_unknown(expression):
    slices = [o.resource_slice(*(o.gpu(productName=f"{n} {k}") for k in range(8)), node=f"n{n}") for n in range(300)]
    requests = [o.request(*(f"{expression} && {n + 1}{k} != 0" for k in range(1, 33)), name=f"r{n}") for n in range(8)]
    requests[-1]["exactly"]["selectors"][-1]["cel"]["expression"] = HOPPER
    began = time.process_time()
    assert verdict(json.dumps(o.claim(*requests)), background=slices) == []
    assert time.process_time() - began < 3


def test_the_slices_of_5000_nodes_take_little_memory():
    def of_node(n):
        devices = [o.gpu(uuid=f"GPU-{n}-{k}", **{"resource.kubernetes.io/pcieRoot": f"pci{k}"}) for k in range(8)]
        return o.resource_slice(*devices, node=f"node-{n}")

    tracemalloc.start()
    views = [Slice.of(of_node(n)) for n in range(500)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(views) * 5000 < 10 * 2**20 and len({id(view.stock) for view in views}) == 1


def test_a_request_that_fails_on_some_devices_is_reported_if_the_scheduler_comes_to_one():
    def judged(*devices, **fields):
        return verdict(o.resource_slice(*devices), o.claim(o.request(f"{ATTRIBUTE}.addressingMode == 'HMM'", **fields)))

    having, lacking = o.gpu(addressingMode="HMM"), o.gpu()
    assert judged(having, lacking) == []
    assert judged(lacking, having) == judged(having, lacking, having, count=2) == [(FAILS, "warning")]
    assert judged(having, lacking, allocationMode="All") == [(FAILS, "warning")]
