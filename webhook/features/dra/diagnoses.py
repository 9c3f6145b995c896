"""Finds pods that wait for a claim, or hold one in vain."""

from collections.abc import Iterator

from webhook.api.context import Context
from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, last_line
from webhook.features.dra import checks, pods
from webhook.fields import Json, mappings_at, text_at
from webhook.hardware.dra import nvidia, references
from webhook.hardware.dra.claims import CLAIM, DEVICE_CLASS, TEMPLATE, Claim
from webhook.hardware.dra.devices import RESOURCE_SLICE
from webhook.hardware.dra.matching import Matcher
from webhook.hardware.nvidia import operands
from webhook.hardware.nvidia.names import DOMAIN, GPU
from webhook.hardware.nvidia.toleration import tolerates
from webhook.kube.metadata import label_of
from webhook.kube.pods import Pod
from webhook.text import quote, shorten

_IDS = {
    "pod-claim-missing": "A pod is Pending because its ResourceClaim or template does not exist.",
    "pod-claim-unsatisfiable": "A pod is Pending on a claim that no node could meet even when idle: by its class, a "
    "selector, a count or a constraint.",
    "pod-claim-not-tolerating": "A pod with a GPU claim is Pending, and does not tolerate the GPU nodes' taint.",
    "pod-claim-not-allocated": "A pod was put on a node past the scheduler, so nothing allocates its claim.",
    "pod-claim-not-prepared": "A DRA driver refuses to prepare a pod's devices, as for a wrong config or a feature "
    "gate that is off.",
    "pod-claim-unused": "A running pod holds a GPU that none of its containers gets.",
}

Fault = tuple[str, str, str]  # the check, the cause and the next step


@diagnoser(_IDS, is_symptom=True, about="Pod")
def claims(evidence: Evidence) -> Iterator[Diagnosis]:
    claiming = [
        Pod.of(raw, text_at(raw, "metadata", "namespace"))
        for raw in evidence.pods
        if mappings_at(raw, "spec", "resourceClaims") and text_at(raw, "status", "phase") in ("Pending", "Running")
    ]
    if not claiming:
        return
    context = evidence.context_of(CLAIM, TEMPLATE, DEVICE_CLASS, RESOURCE_SLICE)
    obstacles: dict[object, Fault | None] = {}  # the pods of one template have the same
    for pod in claiming:
        if text_at(pod.raw, "status", "phase") == "Running":
            faults = (("pod-claim-unused", finding.message, finding.help) for finding in pods.unused(pod, context))
            fault = next(faults, None)
        elif text_at(pod.raw, "spec", "nodeName"):
            fault = _missing(pod, context) or _not_allocated(pod, context) or _not_prepared(pod.raw, evidence)
        else:
            fault = _missing(pod, context) or _unscheduled(pod, context, obstacles) or _tainted(pod, context, evidence)
        if fault:
            needs = Devices(DOMAIN, "") if operands.claims_as_an_operand(pod.raw) else None
            yield Diagnosis(fault[0], label_of(pod.raw), *fault[1:], needs=needs)


def _missing(pod: Pod, context: Context) -> Fault | None:
    for entry, claim in references.resolved(pod, context):
        if entry.kind and context.table(entry.kind).is_listed() and not (claim or entry.is_made):
            told = (finding for finding in pods.missing(pod, context) if finding.missing == entry.target)
            plain = f"there is no {entry.kind.name} {quote(entry.target)}", pods.MISSING.fix
            return "pod-claim-missing", *next(((finding.message, finding.help) for finding in told), plain)
    return None


def _unallocated(pod: Pod, context: Context) -> Iterator[tuple[references.PodClaim, Claim]]:
    statuses = mappings_at(pod.raw, "status", "resourceClaimStatuses")
    made = {text_at(status, "name"): text_at(status, "resourceClaimName") for status in statuses}
    for entry, written in references.resolved(pod, context):
        own = context.table(CLAIM).get(made[entry.name], pod.namespace) if entry.name in made else written
        if own and not own.is_allocated:
            yield entry, written or own


def _not_allocated(pod: Pod, context: Context) -> Fault | None:
    """Reports a pod that has a node, though its claim is not allocated.

    Pods are read before claims, and the scheduler allocates before it binds, so this is no matter of timing.
    """
    for entry, _ in _unallocated(pod, context):
        cause = f"it has a `nodeName`, and its claim {quote(entry.name)} is not allocated"
        return "pod-claim-not-allocated", cause, pods.NODE_NAME.fix
    return None


def _not_prepared(pod: Json, evidence: Evidence) -> Fault | None:
    started = (
        condition
        for condition in mappings_at(pod, "status", "conditions")
        if condition["type"] == "PodReadyToStartContainers"
    )
    if any(condition["status"] == "True" for condition in started):
        return None
    for event in reversed(evidence.events_of(pod)):
        if event.get("reason") == "FailedPrepareDynamicResources":
            step = "correct the claim's config or the driver's feature gates, and create the claim anew"
            if "not found in the list of registered" in text_at(event, "message") or "not registered" in text_at(
                event, "message"
            ):
                step = "see why the DRA driver's kubelet plugin does not run on that node"
            return "pod-claim-not-prepared", shorten(text_at(event, "message").rpartition("\n")[2], 400), step
    return None


def _unscheduled(pod: Pod, context: Context, obstacles: dict[object, Fault | None]) -> Fault | None:
    for entry, claim in _unallocated(pod, context):
        key = pod.namespace, entry.kind, claim.name
        if key not in obstacles:
            causes = _obstacles(claim, context)
            obstacles[key] = next((("pod-claim-unsatisfiable", *cause) for cause in causes), None)
        if obstacles[key]:
            return obstacles[key]
    said = (
        condition
        for condition in mappings_at(pod.raw, "status", "conditions")
        if condition.get("reason") == "SchedulerError"
    )
    for message in (text_at(condition, "message") for condition in said):
        if "DynamicResources" in message:  # a selector that we cannot evaluate, say
            return "pod-claim-unsatisfiable", last_line(message), "correct the claim, and create it anew"
    return None


def _obstacles(claim: Claim, context: Context) -> Iterator[tuple[str, str]]:
    table = context.table(DEVICE_CLASS)
    for finding in checks.findings_of(claim, context):
        if not finding.rule.startswith("dra-config"):
            yield f"in {quote(claim.name)}: {finding.message}", finding.help
    for name in dict.fromkeys(option.class_name for option in claim.options):
        if device_class := table.get(name):
            if fault := checks.fault_of_selectors(device_class, context, Matcher()):
                yield f"in the class {quote(name)}: {fault.message}", fault.help
        elif table.is_listed():
            step = "install NVIDIA's DRA driver, whose chart has it" if name in nvidia.CLASSES else "create it"
            yield f"there is no DeviceClass {quote(name)}", step


def _tainted(pod: Pod, context: Context, evidence: Evidence) -> Fault | None:
    if any(map(tolerates, pod.spec.tolerations)) or not pods.claiming_nvidia_gpus(pod, context):
        return None
    serving = {
        resource_slice.node
        for resource_slice in context.table(RESOURCE_SLICE).values()
        if resource_slice.pool[0] == nvidia.DRIVER
    }
    nodes = [node for node in evidence.known("/api/v1/nodes") or () if text_at(node, "metadata", "name") in serving]
    taints = ([(taint["key"], taint["effect"]) for taint in mappings_at(node, "spec", "taints")] for node in nodes)
    if not nodes or not all((GPU, "NoSchedule") in own_taints for own_taints in taints):
        return None
    cause = f"every node with its GPUs has the taint `{GPU}`, which it does not tolerate"
    return "pod-claim-not-tolerating", cause, "create the pod anew, now that its claim exists, or add the toleration"
