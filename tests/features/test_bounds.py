"""Our errors on a template's resources, against what the real API server does with it and with its pod."""

import random
from collections import Counter

import pytest

from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually

NIC = "example.com/nic"
RANGES = {
    "free": [],
    "defaults": [{"default": {"cpu": "2", "memory": "2Gi", NIC: 1}, "defaultRequest": {"cpu": "1"}}],
    "capped": [{"max": {"cpu": "4", m.GPU: 2}, "min": {"memory": "2Gi"}}],
    "ratio": [{"maxLimitRequestRatio": {"cpu": "2"}, "default": {"cpu": "4"}}],
    "pods": [{"type": "Pod", "max": {m.GPU: 3}}],
    "two": [{"default": {"memory": "2Gi"}}, {"max": {m.GPU: 2}}],
}
AMOUNTS = {"cpu": ["500m", 1, 2, 4, 8], "memory": ["1Gi", "2Gi", "8Gi"], NIC: [1, 1, 1, 1, 2, "500m"]}


def container(chance, name):
    def some(share):
        return {name: chance.choice(amounts) for name, amounts in AMOUNTS.items() if chance.random() < share}

    limits = some(0.4) | {m.GPU: chance.choice([1, 1, 1, 2, 2, 4])}
    return m.container(name=name, resources={"limits": limits, "requests": some(0.25)})


def ranges_of(namespace):
    return [m.limit_range(namespace, name=f"range-{n}", **fields) for n, fields in enumerate(RANGES[namespace])]


def test_an_error_is_what_the_api_server_refuses(api):
    for namespace in RANGES:
        api.namespace(namespace)
    api.apply([limit_range for namespace in RANGES for limit_range in ranges_of(namespace)])
    eventually(lambda: not install.dry_run(api, m.gpu_pod({m.GPU: 4}, namespace="two")).is_success)
    chance, figures, wrong = random.Random(1), Counter(), []
    for _ in range(400):
        namespace = chance.choice(list(RANGES))
        pod = m.pod(*(container(chance, name) for name in "ab"[: chance.choice([1, 1, 2])]), namespace=namespace)
        written = chance.choice([pod, m.workload("Deployment", pod)])
        refusals = [answer.text for raw in (written, pod) if not (answer := install.dry_run(api, raw)).is_success]
        errors = [rule for rule, severity in judging.verdict(*ranges_of(namespace), written) if severity == "error"]
        figures[bool(refusals)] += 1
        if bool(errors) != bool(refusals):
            wrong.append((errors, refusals, written))
    assert not wrong, f"{len(wrong)} differ, such as {wrong[0]}"
    assert min(figures.values()) > 100


def test_defaults_on_which_limit_ranges_disagree_decide_nothing():
    low, high = (m.limit_range(name=size, default={"memory": size}) for size in ("1Gi", "8Gi"))
    pod = m.pod(m.container(resources={"requests": {"memory": "4Gi"}, "limits": {m.GPU: 1}}))
    assert judging.verdict(low, pod) == [("resource-out-of-bounds", "error")]
    assert judging.verdict(low, high, pod) == judging.verdict(high, low, pod) == []


def test_a_stored_pod_may_be_older_than_its_limit_range():
    pod, limit_range = m.gpu_pod({m.GPU: 4}), m.limit_range(max={m.GPU: 2})
    assert judging.verdict(limit_range, pod) == [("resource-out-of-bounds", "error")]
    pod["metadata"]["resourceVersion"] = "7"
    assert judging.verdict(limit_range, pod) == []


@pytest.mark.parametrize(
    ("resources", "rule"),
    [
        ({"limits": {"cpu": 1, NIC: 0.5}}, "resource-amount"),
        ({"requests": {NIC: 1}}, "resource-request-limit"),
        ({"limits": {"example.com/a+b": 1}}, "resource-name"),
        ({"limits": {NIC: 1}}, None),
        ({"limits": {"cpu": 1}, "requests": {"cpu": 2}}, None),  # an ordinary pod is not ours to judge
    ],
)
def test_any_extended_resource_is_judged_in_a_folder(resources, rule, tmp_path):
    (tmp_path / "app.yaml").write_text(m.text(m.workload("Deployment", m.pod(m.container(resources=resources)))))
    result = hwadmit("check", tmp_path)
    assert result.returncode == bool(rule) and (rule or "") in result.stdout


def test_one_finding_has_the_amounts_as_people_write_them():
    resources = {"requests": {"cpu": 4}, "limits": {"cpu": 2, "memory": "16Gi"}}
    pod = m.pod(m.container(resources=resources), annotations={"hwadmit.io/exclusive-cpus": "true"})
    assert [finding.message for finding in judging.findings(m.limit_range(max={"memory": "8192Mi"}), pod)] == [
        "container `app` requests `4` of `cpu`, above its limit of `2`",
        "container `app` has `16Gi` of `memory`, but a LimitRange allows at most `8Gi`",
    ]


def test_a_pod_that_only_mentions_hardware_is_not_ours_to_judge():
    resources = {"requests": {"cpu": 4}, "limits": {"cpu": 2}}
    assert judging.verdict(m.pod(m.container(image="nvidia/cuda", resources=resources))) == []
