"""The images that a ClusterPolicy gives its operands."""

import pytest
import yaml

from tools.harness import judging
from tools.harness import manifests as m

OPERANDS = ("dcgm", "dcgmExporter", "devicePlugin", "driver", "gfd", "nodeStatusExporter", "toolkit")
REQUIRED = (*OPERANDS, "daemonsets", "operator")
HALF = "repository: a, image: b"
SANDBOXES = "sandboxWorkloads: {enabled: true}"


def told(spec, sections=REQUIRED):
    spec = {name: {} for name in sections} | yaml.safe_load(f"{{{spec}}}")
    found = judging.findings(m.thing("ClusterPolicy", "a", "nvidia.com/v1", spec=spec))
    return [f"{each.severity} {each.path.removeprefix('spec.')}" for each in found]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (f"driver: {{{HALF}, version: ''}}", "error driver.version"),
        (f"validator: {{{HALF}}}", "error validator.repository"),
        ("toolkit: {version: v1}", "error toolkit.version"),
        (f"driver: {{manager: {{{HALF}}}}}", "error driver.manager.repository"),
        (f"gds: {{enabled: true, {HALF}}}", "error gds.repository"),
        (f"vfioManager: {{enabled: true, {HALF}}}, {SANDBOXES}", "error vfioManager.repository"),
        (f"sandboxDevicePlugin: {{enabled: true, {HALF}}}, {SANDBOXES}", "error sandboxDevicePlugin.repository"),
        ("gfd: {repository: 'https://a.example', image: b, version: c}", "error gfd.repository"),
        ("gfd: {repository: a/, image: b, version: c}", "error gfd.repository"),
        ("gfd: {repository: a, image: 'b:1', version: c}", "error gfd.image"),
        ("gfd: {repository: a, image: b, version: 'b:1'}", "error gfd.version"),
        (
            f"ccManager: {{enabled: true, {HALF}}}, sandboxWorkloads: {{enabled: true, mode: kata}}",
            "error ccManager.repository",
        ),
        (f"driver: {{useNvidiaDriverCRD: true}}, gfd: {{{HALF}}}", "error gfd.repository"),
        ("gfd: {image: b}", "warning gfd.image"),
        ("driver: {usePrecompiled: true}, gdrcopy: {enabled: true}", "error gdrcopy.enabled"),
    ],
)
def test_an_operand_that_cannot_start_is_reported(spec, expected):
    assert told(spec) == [expected]


@pytest.mark.parametrize(
    "spec",
    [
        "driver: {repository: '', image: '', version: ''}",
        "driver: {image: 'a.example/b:1'}",
        "gfd: {repository: 'A.example:5000/b', image: c/d, version: 'sha256:0a'}",
        f"gfd: {{{HALF}, version: 'v1@sha256:0a'}}",
        "gfd: {repository: '${REGISTRY}', image: b, version: '${TAG}'}",
        f"gfd: {{enabled: false, {HALF}}}",
        f"driver: {{useNvidiaDriverCRD: true, {HALF}}}",
        f"gds: {{{HALF}}}",
        f"driver: {{enabled: false, usePrecompiled: true}}, gds: {{enabled: true, {HALF}}}",
        f"vfioManager: {{enabled: true, {HALF}}}",
        f"ccManager: {{enabled: true, {HALF}}}, {SANDBOXES}",
    ],
)
def test_a_whole_image_or_an_operand_that_does_not_run_is_left_alone(spec):
    assert told(spec) == []


def test_an_excerpt_may_leave_the_repository_to_the_stored_policy():
    assert told("gfd: {version: a}", ()) == []
    assert told("gfd: {version: a, image: b}", ()) == ["warning gfd.version"]
    assert told(f"gfd: {{{HALF}}}", ()) == ["error gfd.repository"]
