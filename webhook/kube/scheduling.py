"""Which nodes a pod may run on, and what a running pod holds there."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from webhook.fields import FieldPath, Json, mapping_at, mappings_at, text_at
from webhook.kube import quantity
from webhook.kube.label_selectors import meets
from webhook.kube.metadata import name_of

_REQUIRED = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution", "nodeSelectorTerms")


class DevicePod(NamedTuple):
    name: str  # with its namespace
    node: str
    resources: tuple[str, ...]  # the extended ones

    @classmethod
    def of(cls, pod: Json) -> "DevicePod | None":
        node = text_at(pod, "spec", "nodeName")
        if not node or text_at(pod, "status", "phase") in ("Succeeded", "Failed"):
            return None
        containers = [*mappings_at(pod, "spec", "containers"), *mappings_at(pod, "spec", "initContainers")]
        limits = (limit for each in containers for limit in mapping_at(each, "resources", "limits").items())
        held = tuple({name: None for name, amount in limits if "/" in name and quantity.whole(amount)})
        return cls(f"{text_at(pod, 'metadata', 'namespace') or 'default'}/{name_of(pod)}", node, held) if held else None


def constraints(spec: Json) -> Json:
    """All of a pod's spec that `suits` reads."""
    terms = mappings_at(spec, *_REQUIRED)
    return {name: spec.get(name) for name in ("nodeName", "nodeSelector", "tolerations")} | {"terms": terms}


def labels_named(spec: Json) -> set[str]:
    """The node labels that a pod's selector or required affinity asks about."""
    required = (each for term in mappings_at(spec, *_REQUIRED) for each in mappings_at(term, "matchExpressions"))
    return {*mapping_at(spec, "nodeSelector"), *(text_at(each, "key") for each in required)}


def values_wanted(spec: Json, label: str) -> list[tuple[FieldPath, str]]:
    """The values of which a node must have one for this label, each with its place. Empty if any may do."""
    if value := text_at(spec, "nodeSelector", label):
        return [(("spec", "nodeSelector", label), value)]
    by_term = [
        [
            (("spec", *_REQUIRED, index, "matchExpressions", number, "values", position), str(value))
            for number, each in enumerate(mappings_at(term, "matchExpressions"))
            if (each.get("key"), each.get("operator")) == (label, "In") and isinstance(each.get("values"), list)
            for position, value in enumerate(each["values"])
        ]
        for index, term in enumerate(mappings_at(spec, *_REQUIRED))
    ]
    return [each for wanted in by_term for each in wanted] if all(by_term) else []


def has_been_scheduled(pod: Json) -> bool:
    """Then its `nodeName` is the scheduler's, and not its author's."""
    return bool(mappings_at(pod, "status", "conditions"))


def suits(wanted: Json, name: str, labels: Mapping[str, str], taints: Sequence[Json]) -> bool:
    """`wanted` comes from `constraints`."""
    if text_at(wanted, "nodeName") not in ("", name):
        return False
    if any(labels.get(key) != value for key, value in mapping_at(wanted, "nodeSelector").items()):
        return False
    if wanted["terms"] and not any(_meets_term(term, name, labels) for term in wanted["terms"]):
        return False
    tolerations = mappings_at(wanted, "tolerations")
    return all(any(_tolerates(each, taint) for each in tolerations) for taint in taints if _keeps_away(taint))


def _meets_term(term: Json, name: str, labels: Mapping[str, str]) -> bool:
    by_label, by_field = mappings_at(term, "matchExpressions"), mappings_at(term, "matchFields")
    return (
        bool(by_label or by_field)
        and all(meets(each, labels.get(text_at(each, "key"))) for each in by_label)
        and all(meets(each, name) for each in by_field)
    )


def _keeps_away(taint: Json) -> bool:
    """Kubernetes' own taints, such as a cordon's, pass."""
    return taint.get("effect") != "PreferNoSchedule" and not text_at(taint, "key").startswith("node.kubernetes.io/")


def _tolerates(toleration: Json, taint: Json) -> bool:
    return (
        text_at(toleration, "effect") in ("", taint.get("effect"))
        and text_at(toleration, "key") in ("", taint.get("key"))
        and (toleration.get("operator") == "Exists" or text_at(toleration, "value") == text_at(taint, "value"))
    )
