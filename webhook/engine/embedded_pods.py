"""Finds the pods in an object, however little of a pod its kind keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from webhook.api.workload_crds import PodPiece, WorkloadCrd
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json, dig, mapping_at, text_at

_CONTAINER: FieldPath = ("spec", "containers", 0)


@dataclass(slots=True)
class EmbeddedPod:
    path: FieldPath
    template: Json  # as a pod template, which for less than one is made up around it
    inner: FieldPath = ()  # where in `template` the object's own part is
    is_fragment: bool = False
    takes_mutation: bool = True
    is_certain: bool = True  # if not, we only guess that it ends up in a pod as it is, and so only warn
    may_have_placeholders: bool = False  # `{{...}}`, which the kind's controller fills in

    def in_object(self, path: FieldPath) -> FieldPath:
        own = path[len(self.inner) :] if path[: len(self.inner)] == self.inner else ()
        return self.path + own


def of(subject: KubeObject) -> Iterator[EmbeddedPod]:
    if subject.kind:
        for path, template in subject.templates():
            yield EmbeddedPod(path, template)
        return
    crds = subject.crds
    found = [*_templates(subject, crds), *(part for crd in crds for part in _places(subject, crd))]
    yield from (replace(part, may_have_placeholders=True) for part in found)
    taken = {(*part.path, *(() if part.inner else ("spec",))) for part in found}
    for path, holder in subject.mappings:
        is_resources = path and str(path[-1]).lower().endswith("resources") and _asks_for_hardware(holder)
        if is_resources and not any(path[:depth] in taken for depth in range(len(path) + 1)):
            yield _part(path, holder, PodPiece.RESOURCES, is_fragment=True, is_certain=False)


def _is_fragment(crd: WorkloadCrd, subject: KubeObject) -> bool:
    merging = crd.fragment_with
    return crd.is_fragment or bool(
        merging and any(key in merging for _, mapping in subject.mappings for key in mapping)
    )


def _templates(subject: KubeObject, crds: list[WorkloadCrd]) -> Iterator[EmbeddedPod]:
    is_fragment = any(_is_fragment(crd, subject) for crd in crds)
    for path, template in subject.templates():
        # Under any other name, or at the root, `spec.containers` may be all that the kind has of a pod.
        is_template = bool(path) and str(path[-1]).lower().endswith("template")
        takes_mutation = is_template and all(crd.takes_mutation for crd in crds)
        yield EmbeddedPod(path, template, is_fragment=is_fragment, takes_mutation=takes_mutation)


def has_pod_types(subject: KubeObject) -> bool:
    """Returns whether its `containers` are known to be a pod's. Another kind's may follow rules of its own."""
    return bool(subject.kind or subject.crds)


def _places(subject: KubeObject, crd: WorkloadCrd) -> Iterator[EmbeddedPod]:
    is_fragment = _is_fragment(crd, subject)
    for pattern, shape in crd.places.items():
        for path, value in _matches(subject.raw.get("spec"), pattern.split("."), ("spec",)):
            yield _part(path, value, shape, is_fragment)


def _matches(value: Any, steps: list[str], path: FieldPath) -> Iterator[tuple[FieldPath, Json]]:
    if not steps:
        yield from [(path, value)] if isinstance(value, dict) else ()
    elif steps[0] == "*" and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _matches(item, steps[1:], (*path, index))
    elif isinstance(value, dict) and steps[0] in value:
        yield from _matches(value[steps[0]], steps[1:], (*path, steps[0]))


def _asks_for_hardware(resources: Json) -> bool:
    names = (name.lower() for side in ("limits", "requests") for name in mapping_at(resources, side))
    return any(name.startswith(REGISTRY.resources.words) for name in names)


def _part(path: FieldPath, value: Json, shape: PodPiece, is_fragment: bool, is_certain: bool = True) -> EmbeddedPod:
    def named(fields: Json) -> Json:
        return {"containers": [{"name": _name(path, shape), **fields}]}

    inner: FieldPath
    if shape is PodPiece.POD_SPEC:
        spec, inner = value, ("spec",)
    elif shape is PodPiece.CONTAINER:
        spec, inner = named(value), _CONTAINER
    elif shape is PodPiece.RESOURCES:
        # An empty amount in a chart's values is there to be filled in.
        sides = {side: {k: v for k, v in mapping_at(value, side).items() if v != ""} for side in ("limits", "requests")}
        spec, inner = named({"resources": sides}), (*_CONTAINER, "resources")
    else:
        name = text_at(value, "name")
        spec, inner = (
            named({"resources": {"limits": {name: dig(value, "quantity")}}}),
            (*_CONTAINER, "resources", "limits", name),
        )
        path = (*path, "quantity")
    return EmbeddedPod(path, {"spec": spec}, inner, is_fragment, takes_mutation=False, is_certain=is_certain)


def _name(path: FieldPath, shape: PodPiece) -> str:
    """Names a container that has no name after the key nearest to it."""
    keys = [step for step in path if isinstance(step, str)]
    return next(reversed(keys if shape is PodPiece.CONTAINER else keys[:-1]), "main")
