"""Finds the hardware workloads that are stuck, and has `why` say why."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import timedelta

from webhook.api.diagnosis import Devices, Diagnosis
from webhook.api.match import resource_names
from webhook.cluster.evidence import ClusterEvidence
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import condition_of, is_live, is_older
from webhook.model.usage import namespace_of
from webhook.why import autoscalers, controllers, creation, errors, follow, hearsay, refusals, scheduling, starting
from webhook.why.answer import Cause
from webhook.why.family import Family
from webhook.why.holders import owner_of
from webhook.why.ids import MEANINGS
from webhook.why.pending import Pending
from webhook.why.reads import Reads

_MOST_HELD_TO_NODES = 20  # each takes a walk of all nodes; the others get the scheduler's own word
_MOST_LOGS = 50
_PATIENCE = timedelta(minutes=2)  # with a scheduler that has said nothing yet
_MAKERS = ("ReplicaSet", "StatefulSet", "DaemonSet", "Job")
# What is wrong with a node is told of that node.
_OF_PODS = (
    *MEANINGS,
    "pod-resource-not-offered",
    "pod-claim-unsatisfiable",
    "pod-claim-missing",
    "rollout-waits-for-device",
)


def stuck(evidence: ClusterEvidence, told: Collection[str]) -> Iterator[Diagnosis]:
    """Leaves out the objects of which a fault has been `told`."""
    reads, by_owner = Reads(evidence), defaultdict(list)
    for pod in evidence.pods:
        by_owner[owner_of(pod) if owner_of(pod)[1] else (namespace_of(pod), "Pod", name_of(pod))].append(pod)
    waiting, failing = [], []
    for pods in by_owner.values():
        unwell = [pod for pod in pods if is_live(pod) and not follow.is_well(reads, pod)]
        untold = [pod for pod in unwell if not _is_told(pod, told) and _is_for_hardware(pod, evidence)]
        waiting.append([pod for pod in untold if _is_unschedulable(pod, evidence)])
        failing += [pod for pod in untold if text_at(pod, "spec", "nodeName")]
    for number, pods in enumerate(filter(None, waiting)):
        if cause := _why_waiting(reads, pods[0], by_nodes=number < _MOST_HELD_TO_NODES):
            # It is an effect of any fault that withholds one of its devices, unless other pods plainly hold those.
            lacks = (
                ()
                if cause.id.startswith("devices-")
                else tuple(name for name in resource_names(pods[0]) if "/" in name)
            )
            yield from (replace(_fault(pod, cause), lacks=lacks) for pod in pods)
    yield from _failing(reads, failing)
    for kind in _MAKERS:
        for controller in reads.all(kind) or ():
            own = by_owner[namespace_of(controller), kind, name_of(controller)]
            yield from _not_created(reads, controller, own)


def _is_told(pod: Json, told: Collection[str]) -> bool:
    namespace, kind, owner = owner_of(pod)
    return label_of(pod) in told or (
        kind == "ReplicaSet" and f"Deployment/{namespace}/{owner.rpartition('-')[0]}" in told
    )


def _is_for_hardware(pod: Json, evidence: ClusterEvidence) -> bool:
    hardware = evidence.registry.resources_with(evidence.settings)
    return bool(mappings_at(pod, "spec", "resourceClaims")) or any(name in hardware for name in resource_names(pod))


def _is_unschedulable(pod: Json, evidence: ClusterEvidence) -> bool:
    """A pod that is gated, or that has been promised a node, waits as it should."""
    if (
        text_at(pod, "spec", "nodeName")
        or mappings_at(pod, "spec", "schedulingGates")
        or text_at(pod, "status", "nominatedNodeName")
    ):
        return False
    is_late = is_older(text_at(pod, "metadata", "creationTimestamp"), _PATIENCE, evidence.now)
    return condition_of(pod, "PodScheduled").get("status") == "False" or is_late


def _why_waiting(reads: Reads, pod: Json, by_nodes: bool) -> Cause | None:
    pending = Pending(reads, pod)
    if autoscalers.is_node_coming(pending):
        return None
    if not by_nodes and pending.said:
        return hearsay.verbatim(pending)
    causes = scheduling.of(reads, pod, with_doctor=False).causes
    return next((cause for cause in causes if cause.id in _OF_PODS), None)


def _failing(reads: Reads, pods: list[Json]) -> Iterator[Diagnosis]:
    """Tells only the errors of the GPU stack. Why any other program fails is its owner's business."""
    if len(pods) > _MOST_LOGS:
        reads.evidence.unread[f"the logs of {len(pods) - _MOST_LOGS} more pods that are not ready"] = (
            "there are too many"
        )
    for pod in pods[:_MOST_LOGS]:
        _, (cause, *_) = starting.own_causes(reads, pod)
        if cause.id in errors.IDS:
            needs = Devices("", text_at(pod, "spec", "nodeName")) if cause.id in errors.MAY_BE_THE_NODES else None
            yield replace(_fault(pod, cause), needs=needs)


def _not_created(reads: Reads, controller: Json, pods: list[Json]) -> Iterator[Diagnosis]:
    wanted = controllers.wanted(controller, Family(controller, [controller], pods))
    is_short = wanted > sum(map(is_live, pods)) and not mapping_at(controller, "spec").get("suspend")
    if (
        is_short
        and _is_for_hardware(mapping_at(controller, "spec", "template"), reads.evidence)
        and (said := creation.refusal_of(reads, controller, pods))
    ):
        yield from (_fault(controller, cause) for cause in refusals.explained(reads, controller, said))


def _fault(raw: Json, cause: Cause) -> Diagnosis:
    return Diagnosis(cause.id, label_of(raw), cause.message, cause.next)
