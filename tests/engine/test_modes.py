import pytest

from tools.harness import judging
from tools.harness import manifests as m

ERROR, WARNING = "resource-amount", "gpu-resource-name"


def pod(**fields):
    return m.gpu_pod({m.GPU: "0.5", "nvidia.com/gpus": 1}, namespace="ml", **fields)


@pytest.mark.parametrize(
    ("settings", "of_error", "of_warning"),
    [
        ({}, "error", "warning"),
        ({"mode": "warn"}, "warning", "warning"),
        ({"mode": "audit"}, "audit", "audit"),
        ({"mode": False}, None, None),
        ({"rules": {ERROR: "off", WARNING: "deny"}}, None, "error"),
        ({"mode": "audit", "rules": {ERROR: "deny"}}, "error", "audit"),
        ({"mode": "audit", "namespaces": {"ml": "deny"}}, "error", "warning"),
        ({"namespaces": {"ml": "warn"}, "rules": {ERROR: "deny", WARNING: "off"}}, "warning", None),
        ({"namespaces": {"other": "off"}}, "error", "warning"),
        ({"exempt_namespaces": ["ml"]}, None, None),
    ],
)
def test_modes_for_everything_a_rule_and_a_namespace(settings, of_error, of_warning):
    found = dict(judging.verdict(pod(), **settings))
    assert (found.get(ERROR), found.get(WARNING)) == (of_error, of_warning)


def test_an_object_can_waive_a_warning_but_not_a_denial():
    waiving = pod(annotations={"hwadmit.io/waive": f"{ERROR}, {WARNING}"})
    assert judging.verdict(waiving) == [(ERROR, "error")]
    assert judging.verdict(m.workload("Job", waiving)) == [(ERROR, "error")]
    assert (WARNING, "error") in judging.verdict(waiving, rules={WARNING: "deny"})
