"""The workload kinds of other projects. Read from their CRDs; none of their controllers was run."""

from webhook.api.carriers import Carrier, Shape

_KSERVE, _TRAINER, _ARGO = "serving.kserve.io", "trainer.kubeflow.org", "argoproj.io"
_PREDICTORS = (
    *("model", "huggingface", "lightgbm", "onnx", "paddle", "pmml", "pytorch", "sklearn", "tensorflow", "triton"),
    "xgboost",
)
_FRAMEWORKS = ("PyTorch", "TF", "MPI", "XGBoost", "JAX", "Paddle")
_ARGO_CONTAINERS = ("container", "script", "sidecars.*", "initContainers.*", "containerSet.containers.*")


def _plurals(*kinds: str) -> tuple[str, ...]:
    return tuple(f"{kind.lower()}s" for kind in kinds)


def _argo(root: str, *kinds: str) -> Carrier:
    places = {f"{root}.*.{place}": Shape.CONTAINER for place in _ARGO_CONTAINERS}
    merging = ("podSpecPatch", "templateDefaults")
    return Carrier(group=_ARGO, kinds=kinds, plurals=_plurals(*kinds), places=places, fragment_with=merging)


CARRIERS = [
    Carrier(group="ray.io", plurals=_plurals("RayCluster", "RayJob", "RayService")),
    Carrier(group="jobset.x-k8s.io", plurals=("jobsets",)),
    Carrier(group="leaderworkerset.x-k8s.io", plurals=("leaderworkersets",)),
    Carrier(group="batch.volcano.sh", plurals=("jobs",)),
    # Not Katib's kinds, whose templates are text until a trial fills them in.
    Carrier(group="kubeflow.org", plurals=_plurals("Notebook", *(f"{each}Job" for each in _FRAMEWORKS))),
    # By default it refuses all three fields that we add.
    Carrier(group="serving.knative.dev", plurals=("services",), takes_mutation=False),
    Carrier(group=_ARGO, kinds=("Rollout",), plurals=("rollouts",)),
    _argo("templates", "Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate"),
    _argo("workflowSpec.templates", "CronWorkflow"),
    Carrier(
        group=_TRAINER,
        kinds=("TrainingRuntime", "ClusterTrainingRuntime"),
        plurals=("trainingruntimes", "clustertrainingruntimes"),
        is_fragment=True,
    ),
    Carrier(
        group=_TRAINER,
        kinds=("TrainJob",),
        plurals=("trainjobs",),
        places={"trainer.resourcesPerNode": Shape.RESOURCES},
        is_fragment=True,
    ),
    Carrier(
        group=_KSERVE,
        kinds=("InferenceService",),
        plurals=("inferenceservices",),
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
        plurals=("servingruntimes", "clusterservingruntimes"),
        places={"workerSpec": Shape.POD_SPEC},
        is_fragment=True,
        takes_mutation=False,
    ),
    Carrier(
        group=_KSERVE,
        kinds=("LLMInferenceService", "LLMInferenceServiceConfig"),
        plurals=("llminferenceservices", "llminferenceserviceconfigs"),
        places=dict.fromkeys(("template", "worker", "prefill.template", "prefill.worker"), Shape.POD_SPEC),
        is_fragment=True,
    ),
    Carrier(
        group="sparkoperator.k8s.io",
        plurals=("sparkapplications", "scheduledsparkapplications"),
        places={
            f"{root}{role}.gpu": Shape.NAMED_AMOUNT for root in ("", "template.") for role in ("driver", "executor")
        },
    ),
]
