"""Resources that are in no pod: in a chart's values, or in a kind that we do not know."""

import pytest

from tools.harness import judging
from tools.harness import manifests as m
from webhook.engine import embedded_pods
from webhook.engine.objects import KubeObject

AMOUNT, NAME = ("resource-amount", "warning"), ("gpu-resource-name", "warning")
GPUS = f"{m.GPU}s"


def at(path, value):
    for step in reversed(path.split(".")):
        value = [value] if step == "0" else {step: value}
    return value


def line_of(finding, *documents):
    return m.text(*documents).splitlines()[finding.line - 1].strip()


PLACES = [
    "resources.limits",
    "server.resources.requests",
    "resourceProfiles.small.limits",
    "hub.profileList.0.override.extra_resource_limits",
    "hub.extra_resource_guarantees",
    "sizes.small.limits",
    "worker.resources",
    "profiles.small",
    "queueWorker.resources.limits",
    "labelStudio.limits",
]


@pytest.mark.parametrize("path", PLACES)
@pytest.mark.parametrize("wrap", [dict, lambda values: m.thing("Any", "x", "example.com/v1", spec=values)])
def test_a_name_and_an_amount_are_judged_wherever_a_mapping_holds_them(path, wrap):
    assert judging.verdict(wrap(at(path, {m.GPU: "1", "cpu": 0.5}))) == []
    for amounts, expected in (({m.GPU: 0.5}, AMOUNT), ({GPUS: 1}, NAME)):
        document = wrap(at(path, amounts))
        [finding] = judging.findings(document)
        assert (finding.rule, finding.severity) == expected
        assert line_of(finding, document).startswith(next(iter(amounts)))


def test_any_vendors_resource_is_judged_and_one_that_the_settings_add():
    assert judging.verdict(at("small", {"amd.com/gpu": 0.5})) == [AMOUNT]
    assert judging.verdict(at("limits", {"google.com/tpus": 4})) == [("accelerator-resource-name", "warning")]
    card = at("small", {"acme.com/card": 0.5})
    assert judging.verdict(card) == []
    assert judging.verdict(card, accelerators={"resources": ["acme.com/*"]}) == [AMOUNT]


@pytest.mark.parametrize(
    "values",
    [
        at("nodeSelector", {m.GPU: "true", GPUS: "1"}),
        at("machine.nodeLabels", {m.GPU: "0.5"}),
        at("podAnnotations", {m.GPU: "0.5"}),
        at("placement", {m.GPU: "present"}),
        at("placement", {f"{m.GPU}.memory": "40960", "amd.com/gpu.vram": "0.5"}),
        at("tolerations.0", {"key": GPUS}),
        at("gpuTaint", GPUS),
        at("quota.resources.limits", {m.GPU: 0.5}),
        at("tenantQuota.limits", {m.GPU: 0.5}),
        at("karpenter.resourceLimits", {m.GPU: 0.5}),
        at("tenants.a", {"requests": {m.GPU: 2}, "limits": {m.GPU: 4}}),
        at("tenants.a.limits", {"nvidia.com/mig-1g.5gb": 7, "nvidia.com/mig-2g.10gb": 3}),
        at("fairSharing.resourceWeights", {m.GPU: 0.5}),
        at("results.0.utilization", {m.GPU: 0.83}),
        at("prices", {m.GPU: 0.95}),
        at("replicated.0", {"rename": GPUS}),
        {"chart": "nvidia/gpu-operator", "from": "nvidia/cuda", "when": f"{m.GPU}.present", "api": "amd.com/v1"},
        {"device": f"{m.GPU}=all", "see": f"https://{GPUS}"},
        m.thing("Queue", "a", "scheduling.volcano.sh/v1beta1", spec=at("capability", {m.GPU: 0.5})),
        m.thing("Provisioner", "a", "karpenter.sh/v1alpha5", spec=at("limits.resources", {m.GPU: 0.5})),
        m.thing("Any", "a", "example.com/v1", status=at("average", {m.GPU: 0.5})),
    ],
    ids=str,
)
def test_what_is_no_request_is_left_alone(values):
    assert judging.verdict(values) == []


def test_a_name_that_is_a_value_is_judged_with_the_amount_beside_it():
    misspelt, half = at("card", {"count": 1, "resource": GPUS}), at("card", {"count": 0.5, "resource": m.GPU})
    for values, rule, line in ((misspelt, NAME, f"resource: {GPUS}"), (half, AMOUNT, "count: 0.5")):
        [finding] = judging.findings(values)
        assert ((finding.rule, finding.severity), line_of(finding, values)) == (rule, line)
    assert judging.verdict(at("card", {"count": 0, "resource": GPUS})) == [NAME]
    assert judging.verdict(at("card", {"count": "", "resource": m.GPU})) == []


def test_a_mere_name_is_no_pod_to_plan_for():
    subject = KubeObject({"card": {"resource": m.GPU}, "small": {m.GPU: 1}, "app": {"limits": {m.GPU: 1}}})
    assert [part.path for part in embedded_pods.of(subject)] == [("app", "limits")]


@pytest.mark.parametrize("amount", ["$CARDS", "{{ cards }}", "", 0])
def test_an_amount_that_is_yet_to_be_set_hides_no_misspelt_name(amount):
    assert judging.verdict(at("resources.limits", {GPUS: amount})) == [NAME]
    assert judging.verdict(at("resources.limits", {m.GPU: amount})) == []


def test_nor_does_it_in_a_pod_but_a_name_that_is_yet_to_be_set_is_not_judged():
    assert judging.verdict(m.gpu_pod({GPUS: "$CARDS"})) == [NAME]
    assert judging.verdict(m.gpu_pod({"amd.com/gpus": "$CARDS"})) == [("accelerator-resource-name", "warning")]
    assert judging.verdict(m.gpu_pod({"nvidia.com/mig-${PROFILE}": 1})) == judging.verdict(m.gpu_pod({GPUS: 0})) == []
    spark = at("executor.gpu", {"name": "nvidia.com/${CARD}", "quantity": 1})
    assert judging.verdict(m.thing("SparkApplication", "x", "sparkoperator.k8s.io/v1", spec=spark)) == []


def test_a_mistake_on_both_sides_is_told_once():
    for amounts, expected in (({m.GPU: 0.5}, AMOUNT), ({GPUS: 1}, NAME)):
        assert judging.verdict(at("resources", {"limits": amounts, "requests": dict(amounts)})) == [expected]


def test_a_container_that_has_no_name_is_called_by_its_path():
    [finding] = judging.findings(m.thing("Any", "x", "example.com/v1", spec=at("resources.limits", {m.GPU: 0.5})))
    assert finding.message.startswith("`spec.resources` asks for `0.5`")


def test_resources_beside_a_kinds_containers_are_judged_and_those_in_them_only_once():
    spec = {"containers": [m.container({m.GPU: 0.5})], "helper": at("resources.limits", {GPUS: 1})}
    found = judging.verdict(m.thing("Any", "x", "example.com/v1", spec=spec))
    assert found == [("resource-amount", "error"), NAME]


CAPABILITIES, VISIBLE = "NVIDIA_DRIVER_CAPABILITIES", "NVIDIA_VISIBLE_DEVICES"


@pytest.mark.parametrize(
    "variables",
    [
        lambda name, value: {"env": {"TZ": 1, name: value}},
        lambda name, value: {"environment": {name: {"value": value}}},
        lambda name, value: {"extraEnv": [{"name": "A", "valueFrom": {}}, {"name": name, "value": value}]},
    ],
)
@pytest.mark.parametrize("path", ["resources.limits", "extra_resource_limits"])
def test_the_variables_beside_them_are_judged(variables, path):
    def values(name, value, gpus=1):
        return {"app": at(path, {m.GPU: gpus}) | variables(name, value)}

    assert judging.verdict(values(CAPABILITIES, "compute,video")) == judging.verdict(values(VISIBLE, "void")) == []
    assert judging.verdict(values(VISIBLE, "all", gpus=0)) == judging.verdict(values(CAPABILITIES, "${ALL}")) == []
    assert judging.verdict(values(VISIBLE, "all")) == [("gpu-visible-devices", "warning")]
    [finding] = judging.findings(values(CAPABILITIES, "compute,vidoe"))
    assert finding.message.startswith(f"`{CAPABILITIES}` of `app` has `vidoe`")
    assert line_of(finding, values(CAPABILITIES, "compute,vidoe")).endswith("compute,vidoe")


def test_an_image_in_the_values_shows_what_is_needed():
    app = at("resources.limits", {m.GPU: 1}) | {"env": {CAPABILITIES: "compute"}, "image": {"repository": "a/jellyfin"}}
    assert judging.verdict(app) == [("gpu-driver-capabilities", "warning")]


def test_named_profiles_do_not_get_the_variables_beside_them():
    assert judging.verdict({"small": {m.GPU: 1}, "env": {VISIBLE: "all"}}) == []


def test_a_right_name_with_no_amount_asks_for_nothing():
    assert judging.verdict(m.policy("single"), at("resources.limits", {"nvidia.com/mig-1g.5gb": 0})) == []


def test_requests_and_limits_are_one_container_with_one_finding():
    outcome = judging.outcome(at("resources", {"limits": {m.GPU: 1}, "requests": {m.GPU: 0.5}}))
    assert [finding.rule for finding in outcome.findings] == ["resource-request-limit"]
    assert outcome.recognised == {"hardware pod": 1}
