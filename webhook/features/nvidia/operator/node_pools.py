"""Reads the labels that select configs from what will put them on nodes, since nobody commits Nodes."""

from collections.abc import Iterator

from webhook.api.implied import ImpliedObject, ImpliedObjects
from webhook.fields import FieldPath, Json, mapping_at, mappings_at, value_at
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, SHARING_LABEL
from webhook.kube.metadata import name_of

_SELECTING = (MIG_LABEL, SHARING_LABEL)
_LABELS: FieldPath = ("metadata", "labels")


def _node(raw: Json, labels: Json, sources: dict[FieldPath, FieldPath], number: int = 0) -> Iterator[ImpliedObject]:
    # NFD fills in a value that starts with `@` from the node's features.
    known = {name: value for name, value in labels.items() if not str(value).startswith("@")}
    if any(name in known for name in _SELECTING):
        name = f"{raw['kind']}/{name_of(raw)}" + (f"#{number + 1}" if number else "")
        yield ImpliedObject({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": known}}, sources)


def _labelled_at(raw: Json, path: FieldPath, number: int = 0) -> Iterator[ImpliedObject]:
    return _node(raw, mapping_at(value_at(raw, path)), {(): path, _LABELS: path}, number)


def _karpenter(raw: Json) -> Iterator[ImpliedObject]:
    """Derives nodes from a Karpenter node pool.

    A requirement with a list of values gives each node one of them as a label.
    """
    labels: FieldPath = ("spec", "template", "metadata", "labels")
    yield from _labelled_at(raw, labels)
    choices = [
        (requirement["key"], value, ("spec", "template", "spec", "requirements", index, "values", position))
        for index, requirement in enumerate(mappings_at(raw, "spec", "template", "spec", "requirements"))
        if requirement.get("key") in _SELECTING
        and requirement.get("operator") == "In"
        and isinstance(requirement.get("values"), list)
        for position, value in enumerate(requirement["values"])
    ]
    others = {name: value for name, value in mapping_at(value_at(raw, labels)).items() if name not in _SELECTING}
    for number, (key, value, path) in enumerate(choices, 1):
        yield from _node(raw, others | {key: value}, {(): path, (*_LABELS, key): path}, number)


def _feature_rules(raw: Json) -> Iterator[ImpliedObject]:
    for index in range(len(mappings_at(raw, "spec", "rules"))):
        yield from _labelled_at(raw, ("spec", "rules", index, "labels"), index)


def _machine_set(raw: Json) -> Iterator[ImpliedObject]:
    return _labelled_at(raw, ("spec", "template", "spec", "metadata", "labels"))


IMPLIED = [
    ImpliedObjects((("karpenter.sh", "NodePool"),), _karpenter),
    ImpliedObjects((("nfd.k8s-sigs.io", "NodeFeatureRule"), ("nfd.openshift.io", "NodeFeatureRule")), _feature_rules),
    ImpliedObjects((("machine.openshift.io", "MachineSet"),), _machine_set),
]
