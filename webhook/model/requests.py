"""The pod that a template will become, as far as the scheduler cares."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.limit_ranges import UNLIMITED, LimitRange
from webhook.kube.pods import Pod
from webhook.kube.runtime_classes import RuntimeClass
from webhook.model import amounts, selectors
from webhook.model.nodes import Taint, counted
from webhook.model.selectors import NAME, Requirement, Terms
from webhook.text import quote

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
_BUILT_IN = ("", "v1", "apps/v1", "batch/v1")
_ANY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    port: int
    protocol: str
    address: str
    path: FieldPath

    def clashes_with(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (
            self.address == other.address or _ANY_ADDRESS in (self.address, other.address)
        )


@dataclass(frozen=True, slots=True, eq=False)
class PodRequest:
    pod: Pod
    amounts: Mapping[str, int]  # as `nodes.counted`
    node_name: str
    selector: Sequence[Requirement]
    terms: Terms
    tolerations: Sequence[Json]
    may_gain_any_toleration: bool  # a controller or a class that we cannot see has yet to complete it
    may_gain_own_tolerations: bool  # ExtendedResourceToleration, which no object shows, adds one for each resource
    uncounted: frozenset[str] = frozenset()  # resources that something other than the scheduler may serve

    @classmethod
    def of(cls, pod: Pod, defaults: LimitRange, runtime_class: RuntimeClass | None) -> "PodRequest":
        """Applies defaults, a LimitRange, the RuntimeClass and our own mutation. A stored pod has had them."""
        spec, is_new = pod.raw["spec"], not is_stored(pod)
        selector, terms = selectors.of_pod(spec)
        tolerations, overhead = [*pod.spec.tolerations, *pod.additions.tolerations], mapping_at(spec, "overhead")
        if runtime_class and is_new:
            owner = f"the RuntimeClass {quote(pod.runtime_class)}"
            added = selectors.of_labels(runtime_class.node_selector, owner=owner)
            selector += [requirement._replace(path=("spec", "runtimeClassName")) for requirement in added]
            tolerations += runtime_class.tolerations
            overhead = runtime_class.overhead or overhead
        is_completed_later = (
            bool(pod.spec.runtime_class and not runtime_class)
            or QUEUE_LABEL in pod.labels
            or QUEUE_LABEL in mapping_at(pod.holder, "metadata", "labels")
            or text_at(pod.holder, "apiVersion") not in _BUILT_IN
        )
        return cls(
            pod,
            amounts.of_pod(pod, defaults if is_new else UNLIMITED, pod.additions.cpu_requests, overhead),
            text_at(spec, "nodeName"),
            selector,
            terms,
            tolerations,
            may_gain_any_toleration=(is_new and is_completed_later) or bool(spec.get("schedulingGates")),
            may_gain_own_tolerations=is_new,
        )

    @property
    def spec(self) -> Json:
        return mapping_at(self.pod.raw, "spec")

    @property
    def namespace(self) -> str:
        return self.pod.namespace or "default"

    @property
    def requirements(self) -> list[Requirement]:
        """Lists all that it asks of a node's name and labels."""
        named = [Requirement(NAME, "In", (self.node_name,), ("spec", "nodeName"))] if self.node_name else []
        return [*named, *self.selector, *(requirement for term in self.terms for requirement in term)]

    def without_hopes(self) -> "PodRequest":
        """Counts on nothing that we cannot see, for a caller that must never call a pod safe by mistake."""
        return replace(self, may_gain_any_toleration=False, may_gain_own_tolerations=False)

    def tolerates(self, taint: Taint) -> bool | None:
        """Gives None if it does not yet, but may when it reaches the scheduler."""
        answers = {_tolerates(toleration, taint) for toleration in self.tolerations}
        if True in answers:
            return True
        is_own = self.may_gain_own_tolerations and taint.key in self.amounts and taint.effect == "NoSchedule"
        return None if None in answers or is_own or self.may_gain_any_toleration else False

    def place_of(self, resource: str) -> FieldPath:
        return next(self.places_of(resource), ())

    def places_of(self, resource: str) -> Iterator[FieldPath]:
        """Finds where the author asks for a resource, the largest amount of a native one first."""
        sides = ("limits", "requests") if "/" in resource else ("requests", "limits")
        holders: list[tuple[FieldPath, Json]] = [(("spec",), mapping_at(self.spec, "resources"))]
        for path, container in self.pod.all_containers():
            holders.append((path, {"limits": container.resources.limits, "requests": container.resources.requests}))
        places = []
        for path, resources in holders:
            if side := next((side for side in sides if resource in mapping_at(resources, side)), None):
                amount = counted(resource, resources[side][resource]) or 0
                places += [(0 if "/" in resource else -amount, (*path, "resources", side, resource))] * bool(amount)
        return (path for _, path in sorted(places, key=lambda place: place[0]))

    def host_ports(self) -> Iterator[HostPort]:
        """Lists those of containers and sidecars. With `hostNetwork`, each container port is one."""
        for field in ("containers", "initContainers"):
            for index, container in enumerate(mappings_at(self.spec, field)):
                is_lasting = field == "containers" or container.get("restartPolicy") == "Always"
                for number, raw in enumerate(mappings_at(container, "ports") if is_lasting else ()):
                    key = "containerPort" if self.spec.get("hostNetwork") and not raw.get("hostPort") else "hostPort"
                    if type(port := raw.get(key)) is int and port > 0:
                        path = ("spec", field, index, "ports", number, key)
                        yield HostPort(
                            port, text_at(raw, "protocol") or "TCP", text_at(raw, "hostIP") or _ANY_ADDRESS, path
                        )


def is_stored(pod: Pod) -> bool:
    """Says whether admission is behind it. A new pod has a UID too, but no version."""
    return pod.holder.get("kind", "Pod") == "Pod" and bool(dig(pod.raw, "metadata", "resourceVersion"))


def _tolerates(toleration: Json, taint: Taint) -> bool | None:
    if text_at(toleration, "effect") not in ("", taint.effect) or text_at(toleration, "key") not in ("", taint.key):
        return False
    operator = text_at(toleration, "operator")
    if operator not in ("", "Equal", "Exists"):  # later releases compare numbers, behind a feature gate
        return None
    return operator == "Exists" or text_at(toleration, "value") == taint.value
