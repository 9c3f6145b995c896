"""Pods and containers inside other projects' kinds, and amounts in the values of charts that we do not know."""

import pytest

from tools.harness import judging
from tools.harness import manifests as m

KSERVE, ARGO, TRAINER = "serving.kserve.io/v1", "argoproj.io/v1", "trainer.kubeflow.org/v1"
HALF, ONE, REQUEST_ONLY = {"limits": {m.GPU: 0.5}}, {"limits": {m.GPU: 1}}, {"requests": {m.GPU: 1}}


def container(resources):
    return {"resources": resources}


def spec(resources):
    return {"containers": [m.container(resources=resources)]}


def nested(path, value):
    for step in reversed(path.split(".")):
        value = [value] if step == "0" else {step: value}
    return value


def thing(version, kind, path, value):
    return m.thing(kind, "x", version, spec=nested(path, value))


# Each with whether it is only half of a merge.
PLACES = [
    (KSERVE, "InferenceService", "predictor.model", container, True),
    (KSERVE, "InferenceService", "predictor.triton", container, True),
    (KSERVE, "InferenceService", "predictor", spec, False),
    (KSERVE, "InferenceService", "transformer", spec, False),
    (KSERVE, "InferenceService", "predictor.workerSpec", spec, True),
    (KSERVE, "ServingRuntime", "workerSpec", spec, True),
    (KSERVE, "LLMInferenceService", "prefill.template", spec, True),
    (TRAINER, "TrainJob", "trainer.resourcesPerNode", dict, True),
    (ARGO, "Workflow", "templates.0.script", container, False),
    (ARGO, "WorkflowTemplate", "templates.0.containerSet.containers.0", container, False),
    (ARGO, "CronWorkflow", "workflowSpec.templates.0.sidecars.0", container, False),
    ("serving.knative.dev/v1", "Service", "template.spec", spec, False),
]


@pytest.mark.parametrize(("version", "kind", "path", "shape", "is_fragment"), PLACES)
def test_each_place_is_judged_at_its_line_and_never_mutated(version, kind, path, shape, is_fragment):
    text = m.text(thing(version, kind, path, shape(HALF)))
    [finding] = judging.findings(text)
    assert (finding.rule, finding.severity) == ("resource-amount", "error")
    assert text.splitlines()[finding.line - 1].strip() == f"{m.GPU}: 0.5"
    lacking = judging.verdict(thing(version, kind, path, shape(REQUEST_ONLY)))
    assert lacking == ([] if is_fragment else [("resource-request-limit", "error")])
    sound = thing(version, kind, path, shape(ONE))
    assert judging.verdict(sound) == [] and judging.mutated(sound) == sound


def test_a_serving_runtime_is_not_given_fields_that_it_lacks_but_a_ray_template_is():
    runtime = m.thing("ServingRuntime", "x", KSERVE, spec=spec(ONE))
    assert judging.mutated(runtime) == runtime
    ray = judging.mutated(thing("ray.io/v1", "RayCluster", "headGroupSpec.template.spec", spec(ONE)))
    assert ray["spec"]["headGroupSpec"]["template"]["spec"]["runtimeClassName"] == "nvidia"


def test_a_workflow_with_a_pod_spec_patch_may_get_its_limit_from_there():
    step = {"container": container(REQUEST_ONLY), "podSpecPatch": "{}"}
    assert judging.verdict(thing(ARGO, "Workflow", "templates.0", step)) == []


def test_sparks_named_amount():
    def spark(name, quantity):
        return thing(
            "sparkoperator.k8s.io/v1", "SparkApplication", "executor.gpu", {"name": name, "quantity": quantity}
        )

    assert [each.path for each in judging.findings(spark(m.GPU, 0.5))] == ["spec.executor.gpu.quantity"]
    assert judging.verdict(spark("nvidia.com/gpus", 1)) == [("gpu-resource-name", "warning")]
    assert judging.verdict(spark(m.GPU, 1)) == []


@pytest.mark.parametrize(
    ("resources", "rules"),
    [
        (HALF, ["resource-amount"]),
        ({"limits": {"nvidia.com/gpus": 1}}, ["gpu-resource-name"]),
        (ONE | {"requests": {m.GPU: 2}}, ["resource-request-limit"]),
        (REQUEST_ONLY, []),
        ({"limits": {m.GPU: None}}, []),
        ({"limits": {m.GPU: ""}}, []),
        ({"limits": {m.GPU: {"base": 0}}}, []),
    ],
)
def test_an_unknown_charts_values_only_warn_and_only_of_what_they_say(resources, rules):
    assert judging.verdict(nested("server.resources", resources)) == [(rule, "warning") for rule in rules]


@pytest.mark.parametrize(
    ("version", "holder", "slip"),
    [
        ("ray.io/v1", "template", [("pod-field-type", "error")]),
        ("example.com/v1", "podTemplate", [("pod-field-type", "warning")]),
        ("example.com/v1", "own", []),
    ],
)
def test_a_type_slip_in_a_template_hides_no_other_mistake(version, holder, slip):
    pod = {"nodeSelector": {"cards": 4}} | spec(REQUEST_ONLY)
    assert judging.verdict(thing(version, "Any", f"{holder}.spec", pod)) == [*slip, ("resource-request-limit", "error")]


def test_a_field_that_has_to_be_left_out_is_not_then_missed():
    assert judging.verdict(m.pinned_pod(own={"command": "/app"})) == [("pod-field-type", "error")]
