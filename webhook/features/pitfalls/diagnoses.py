"""Diagnoses the pitfalls of GPU pods once they have struck."""

from collections.abc import Iterator
from itertools import combinations

from webhook.api.diagnosis import Diagnosis, Evidence, diagnoser
from webhook.api.findings import Finding
from webhook.features.pitfalls import drivers, products, rollouts
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER, Driver
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import label_of, labels_of
from webhook.kube.pods import Pod
from webhook.text import quote


def _unscheduled(evidence: Evidence) -> list[Json]:
    return [
        raw for raw in evidence.pods if text_at(raw, "status", "phase") == "Pending" and "nodeName" not in raw["spec"]
    ]


def _lacks(pod: Json, evidence: Evidence) -> str | None:
    """Returns the device of which the scheduler found too little."""
    said = " ".join(text_at(condition, "message") for condition in mappings_at(pod, "status", "conditions"))
    lacking = (rest.split()[0].rstrip(".,") for rest in said.split("Insufficient ")[1:] if rest.strip())
    hardware = evidence.registry.resources_with(evidence.settings)
    return next((name for name in lacking if name in hardware), None)


@diagnoser({"rollout-waits-for-device": "A Deployment's new pod waits for a device that its old pod holds."})
def stuck_rollouts(evidence: Evidence) -> Iterator[Diagnosis]:
    waiting = [(pod, name) for pod in _unscheduled(evidence) if (name := _lacks(pod, evidence))]
    for namespace in dict.fromkeys(text_at(pod, "metadata", "namespace") for pod, _ in waiting):
        for deployment in evidence.known(f"/apis/apps/v1/namespaces/{namespace}/deployments") or ():
            replicas, selector = rollouts.kept_running(deployment), mapping_at(deployment, "spec", "selector")
            own = (
                name
                for pod, name in waiting
                if text_at(pod, "metadata", "namespace") == namespace and selects(selector, labels_of(pod))
            )
            if replicas and (dig(deployment, "status", "replicas") or 0) > replicas and (name := next(own, None)):
                cause = f"its new pod waits for {quote(name)}, and no old pod is stopped before that one runs"
                yield Diagnosis("rollout-waits-for-device", label_of(deployment), cause, rollouts.ROLLOUT.fix)


@diagnoser(
    {"pod-selects-no-gpu": "A pod is Pending on a GPU product label that does not suit it."},
    is_symptom=True,
    about="Pod",
)
def unmatched_selectors(evidence: Evidence) -> Iterator[Diagnosis]:
    waiting = _unscheduled(evidence)
    if not waiting:
        return
    context = evidence.context_of_nodes()
    for raw in waiting:
        for finding in products.check_selector.run(Pod.of(raw, ""), context):
            if isinstance(finding, Finding):
                yield Diagnosis("pod-selects-no-gpu", label_of(raw), finding.message, finding.help)


@diagnoser({"gpu-driver-overlap": "Two NVIDIADrivers select the same nodes, so the operator reconciles neither."})
def overlapping_drivers(evidence: Evidence) -> Iterator[Diagnosis]:
    for first, second in combinations(evidence.all(NVIDIA_DRIVER.path()), 2):
        if cause := drivers.overlap(Driver.of(second), Driver.of(first), evidence.context_of_nodes()):
            yield Diagnosis("gpu-driver-overlap", label_of(second), cause, drivers.OVERLAP.fix)
