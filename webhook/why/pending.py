"""Holds a pod that has no node to every node, as the cluster is now."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from webhook.api import placement
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.engine.overlay import laid_over
from webhook.fields import FieldPath, Json, mappings_at, text_at
from webhook.hardware.dra import references
from webhook.hardware.dra.claims import CLAIM
from webhook.hardware.dra.node_filter import NAME as DYNAMIC_RESOURCES
from webhook.hardware.dra.occupancy import Occupancy
from webhook.kube.pods import Pod
from webhook.kube.status import condition_of
from webhook.model import fitting
from webhook.model.fitting import Fit
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState, Reason
from webhook.model.requests import PodRequest, is_stored
from webhook.model.storage import Storage
from webhook.model.usage import Usage, namespace_of
from webhook.why.reads import Reads
from webhook.why.wording import pod_name

DEFAULT_SCHEDULER = "default-scheduler"


class Pending:
    def __init__(self, reads: Reads, raw: Json) -> None:
        self.reads, self.raw, self.namespace, self.name = reads, raw, namespace_of(raw), pod_name(raw)
        self.scheduler = text_at(raw, "spec", "schedulerName") or DEFAULT_SCHEDULER

    @cached_property
    def said(self) -> str:
        """Gives the scheduler's last word on the pod."""
        condition = condition_of(self.raw, "PodScheduled")
        if (
            condition.get("status") == "False"
            and condition.get("reason") != "SchedulingGated"
            and condition.get("message")
        ):
            return text_at(condition, "message")
        events = (one for one in reversed(self.reads.evidence.events_of(self.raw)) if not is_karpenters(one))
        return next((text_at(one, "message") for one in events if one.get("reason") == "FailedScheduling"), "")

    @cached_property
    def request(self) -> PodRequest:
        pod, reads = Pod.of(self.raw, self.namespace), self.reads
        kinds = {} if is_stored(pod) else {"LimitRange": self.namespace, "RuntimeClass": ""}
        known = [raw for kind, namespace in kinds.items() for raw in reads.all(kind, namespace) or ()]
        request = placement.request_of(
            pod, laid_over(contexts.for_files(reads.evidence.settings), map(KubeObject, known))
        )
        return replace(request, uncounted=frozenset(filter(self._may_be_uncounted, request.amounts)))

    def _may_be_uncounted(self, resource: str) -> bool:
        """Says whether a resource that no node lists may be served all the same, by DRA or by another scheduler."""
        nodes = (node for node, _ in (self.reads.nodes or {}).values())
        if (
            "/" not in resource
            or f"Insufficient {resource}" in self.said
            or any(node.allocatable(resource) for node in nodes)
        ):
            return False
        hardware = self.reads.evidence.registry.resources_with(self.reads.evidence.settings)
        if resource in hardware and not hardware.family_of(resource).is_on_nodes:
            return True
        return any(
            text_at(raw, "spec", "extendedResourceName") == resource for raw in self.reads.all("DeviceClass") or ()
        )

    @cached_property
    def usage(self) -> Usage:
        return self.reads.usage(self.raw)

    @cached_property
    def storage(self) -> Storage | None:
        """Gives None where it is not known well enough to tell a claim that cannot bind from one that waits."""
        uses = list(Storage(()).uses(self.request))
        if not uses or (claims := self.reads.all("PersistentVolumeClaim", self.namespace)) is None:
            return None
        waiting = (
            use.claim for use in Storage(claims).uses(self.request) if not text_at(use.claim, "spec", "volumeName")
        )
        classes = self.reads.all("StorageClass") if any(waiting) else []
        if classes is None and "unbound immediate" not in self.said:
            return None
        limits = self.reads.all("CSINode") or ()
        everyones = (self.reads.all("PersistentVolumeClaim") if limits else None) or claims
        return Storage([*everyones, *(classes or ()), *limits, *(self.reads.all("PersistentVolume") or ())])

    @cached_property
    def claims(self) -> dict[FieldPath, Json | None]:
        """Finds its ResourceClaims by their place in the pod. One that is not known, or not made yet, is None."""
        made = {
            one.get("name"): text_at(one, "resourceClaimName")
            for one in mappings_at(self.raw, "status", "resourceClaimStatuses")
        }
        return {
            entry.path: self.reads.named(
                "ResourceClaim", entry.target if entry.kind is CLAIM else made.get(entry.name, ""), self.namespace
            )
            for entry in references.entries(self.request.pod)
        }

    @cached_property
    def occupancy(self) -> Occupancy | None:
        slices, classes, claims = map(self.reads.all, ("ResourceSlice", "DeviceClass", "ResourceClaim"))
        if slices is None or classes is None:
            return None
        known = self.reads.all("ResourceClaim", self.namespace) if claims is None else claims
        return Occupancy(slices, classes, known or [], knows_all=claims is not None)

    @cached_property
    def fits(self) -> list[Fit]:
        state, filters = ClusterState(self.usage, self.storage), (*fitting.FILTERS, self._devices)
        found = (fitting.fit(self.request, node, state, filters) for node in self.usage.nodes.values())
        return list(found if self.reads.knows_all_pods else map(_without_all_pods, found))

    def _devices(self, _request: PodRequest, node: NodeInfo, _state: ClusterState) -> Iterator[Reason]:
        for path, claim in self.claims.items():
            if claim and self.occupancy:
                yield from self.occupancy.reasons(claim, path, node)
            if not (claim and self.occupancy) or len(self.claims) > 1:  # two claims may want the same device
                yield Reason(DYNAMIC_RESOURCES, "may have no device for the pod's claims", path, is_certain=False)


def _without_all_pods(fit: Fit) -> Fit:
    """Adds a doubt: pods that we may not list can take room, or be those that this one must be near."""
    wanting = [reason for reason in fit.reasons if "podAffinity" in reason.path]
    unseen = Reason("NodeResourcesFit", "may be filled by pods that could not be read", is_certain=False)
    return Fit(fit.node, [reason for reason in fit.reasons if reason not in wanting], [*fit.doubts, *wanting, unseen])


def is_karpenters(event: Json) -> bool:
    return "karpenter" in (text_at(event, "reportingComponent") or text_at(event, "source", "component"))
