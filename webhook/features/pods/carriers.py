"""The workload kinds of other projects. Read from their CRDs; none of their controllers was run."""

from webhook.api.carriers import Carrier, Shape

_KSERVE, _TRAINER, _ARGO = "serving.kserve.io", "trainer.kubeflow.org", "argoproj.io"
_PREDICTORS = (
    *("model", "huggingface", "lightgbm", "onnx", "paddle", "pmml", "pytorch", "sklearn", "tensorflow", "triton"),
    "xgboost",
)
_ARGO_CONTAINERS = ("container", "script", "sidecars.*", "initContainers.*", "containerSet.containers.*")


def _argo(root: str, *kinds: str) -> Carrier:
    places = {f"{root}.*.{place}": Shape.CONTAINER for place in _ARGO_CONTAINERS}
    return Carrier(group=_ARGO, kinds=kinds, places=places, fragment_with=("podSpecPatch", "templateDefaults"))


CARRIERS = [
    *(Carrier(group=group) for group in ("ray.io", "jobset.x-k8s.io", "leaderworkerset.x-k8s.io", "batch.volcano.sh")),
    Carrier(group="kubeflow.org"),
    Carrier(group="serving.knative.dev", takes_mutation=False),  # by default it refuses all three fields that we add
    Carrier(group=_ARGO, kinds=("Rollout",)),
    _argo("templates", "Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate"),
    _argo("workflowSpec.templates", "CronWorkflow"),
    Carrier(group=_TRAINER, kinds=("TrainingRuntime", "ClusterTrainingRuntime"), is_fragment=True),
    Carrier(
        group=_TRAINER, kinds=("TrainJob",), places={"trainer.resourcesPerNode": Shape.RESOURCES}, is_fragment=True
    ),
    Carrier(
        group=_KSERVE,
        kinds=("InferenceService",),
        places=dict.fromkeys(("predictor", "transformer", "explainer"), Shape.POD_SPEC),
        fragment_with=_PREDICTORS,
    ),
    Carrier(
        group=_KSERVE,
        kinds=("InferenceService",),
        places={"predictor.workerSpec": Shape.POD_SPEC}
        | {f"predictor.{each}": Shape.CONTAINER for each in _PREDICTORS},
        is_fragment=True,
    ),
    Carrier(
        group=_KSERVE,
        kinds=("ServingRuntime", "ClusterServingRuntime"),
        places={"workerSpec": Shape.POD_SPEC},
        is_fragment=True,
        takes_mutation=False,
    ),
    Carrier(
        group=_KSERVE,
        kinds=("LLMInferenceService", "LLMInferenceServiceConfig"),
        places=dict.fromkeys(("template", "worker", "prefill.template", "prefill.worker"), Shape.POD_SPEC),
        is_fragment=True,
    ),
    Carrier(
        group="sparkoperator.k8s.io",
        places={
            f"{root}{role}.gpu": Shape.NAMED_AMOUNT for root in ("", "template.") for role in ("driver", "executor")
        },
    ),
]
