"""Lists the workload kinds of other projects. Read from their CRDs; none of their controllers was run."""

from webhook.api.workload_crds import PodPiece, WorkloadCrd

_KSERVE, _TRAINER, _ARGO = "serving.kserve.io", "trainer.kubeflow.org", "argoproj.io"
_PREDICTORS = (
    *("model", "huggingface", "lightgbm", "onnx", "paddle", "pmml", "pytorch", "sklearn", "tensorflow", "triton"),
    "xgboost",
)
_FRAMEWORKS = ("PyTorch", "TF", "MPI", "XGBoost", "JAX", "Paddle")
_ARGO_CONTAINERS = ("container", "script", "sidecars.*", "initContainers.*", "containerSet.containers.*")


def _plurals(*kinds: str) -> tuple[str, ...]:
    return tuple(f"{kind.lower()}s" for kind in kinds)


def _argo(root: str, *kinds: str) -> WorkloadCrd:
    places = {f"{root}.*.{place}": PodPiece.CONTAINER for place in _ARGO_CONTAINERS}
    merging = ("podSpecPatch", "templateDefaults")
    return WorkloadCrd(group=_ARGO, kinds=kinds, plurals=_plurals(*kinds), places=places, fragment_with=merging)


WORKLOAD_CRDS = [
    WorkloadCrd(group="ray.io", plurals=_plurals("RayCluster", "RayJob", "RayService")),
    WorkloadCrd(group="jobset.x-k8s.io", plurals=("jobsets",)),
    WorkloadCrd(group="leaderworkerset.x-k8s.io", plurals=("leaderworkersets",)),
    WorkloadCrd(group="batch.volcano.sh", plurals=("jobs",)),
    # Not Katib's kinds, whose templates are text until a trial fills them in.
    WorkloadCrd(group="kubeflow.org", plurals=_plurals("Notebook", *(f"{framework}Job" for framework in _FRAMEWORKS))),
    # By default it refuses all three fields that we add.
    WorkloadCrd(group="serving.knative.dev", plurals=("services",), takes_mutation=False),
    WorkloadCrd(group=_ARGO, kinds=("Rollout",), plurals=("rollouts",)),
    _argo("templates", "Workflow", "WorkflowTemplate", "ClusterWorkflowTemplate"),
    _argo("workflowSpec.templates", "CronWorkflow"),
    WorkloadCrd(
        group=_TRAINER,
        kinds=("TrainingRuntime", "ClusterTrainingRuntime"),
        plurals=("trainingruntimes", "clustertrainingruntimes"),
        is_fragment=True,
    ),
    WorkloadCrd(
        group=_TRAINER,
        kinds=("TrainJob",),
        plurals=("trainjobs",),
        places={"trainer.resourcesPerNode": PodPiece.RESOURCES},
        is_fragment=True,
    ),
    WorkloadCrd(
        group=_KSERVE,
        kinds=("InferenceService",),
        plurals=("inferenceservices",),
        places=dict.fromkeys(("predictor", "transformer", "explainer"), PodPiece.POD_SPEC),
        fragment_with=_PREDICTORS,
    ),
    WorkloadCrd(
        group=_KSERVE,
        kinds=("InferenceService",),
        places={"predictor.workerSpec": PodPiece.POD_SPEC}
        | {f"predictor.{predictor}": PodPiece.CONTAINER for predictor in _PREDICTORS},
        is_fragment=True,
    ),
    WorkloadCrd(
        group=_KSERVE,
        kinds=("ServingRuntime", "ClusterServingRuntime"),
        plurals=("servingruntimes", "clusterservingruntimes"),
        places={"workerSpec": PodPiece.POD_SPEC},
        is_fragment=True,
        takes_mutation=False,
    ),
    WorkloadCrd(
        group=_KSERVE,
        kinds=("LLMInferenceService", "LLMInferenceServiceConfig"),
        plurals=("llminferenceservices", "llminferenceserviceconfigs"),
        places=dict.fromkeys(("template", "worker", "prefill.template", "prefill.worker"), PodPiece.POD_SPEC),
        is_fragment=True,
    ),
    WorkloadCrd(
        group="sparkoperator.k8s.io",
        plurals=("sparkapplications", "scheduledsparkapplications"),
        places={
            f"{root}{role}.gpu": PodPiece.NAMED_AMOUNT for root in ("", "template.") for role in ("driver", "executor")
        },
    ),
]
