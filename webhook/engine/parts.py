"""Finds the pods in an object, however little of a pod its kind keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from webhook.api.carriers import Carrier, Shape
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json, dig, mapping_at, text_at

_CONTAINER: FieldPath = ("spec", "containers", 0)


@dataclass(slots=True)
class Part:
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


def of(subject: KubeObject) -> Iterator[Part]:
    if subject.kind:
        for path, template in subject.templates():
            yield Part(path, template)
        return
    carriers = subject.carriers
    found = [*_templates(subject, carriers), *(part for each in carriers for part in _places(subject, each))]
    yield from (replace(part, may_have_placeholders=True) for part in found)
    taken = {(*part.path, *(() if part.inner else ("spec",))) for part in found}
    for path, holder in subject.mappings:
        is_resources = path and str(path[-1]).lower().endswith("resources") and _asks_for_hardware(holder)
        if is_resources and not any(path[:depth] in taken for depth in range(len(path) + 1)):
            yield _part(path, holder, Shape.RESOURCES, is_fragment=True, is_certain=False)


def _is_fragment(carrier: Carrier, subject: KubeObject) -> bool:
    merging = carrier.fragment_with
    return carrier.is_fragment or bool(merging and any(key in merging for _, each in subject.mappings for key in each))


def _templates(subject: KubeObject, carriers: list[Carrier]) -> Iterator[Part]:
    is_fragment = any(_is_fragment(each, subject) for each in carriers)
    for path, template in subject.templates():
        # Under any other name, or at the root, `spec.containers` may be all that the kind has of a pod.
        is_template = bool(path) and str(path[-1]).lower().endswith("template")
        takes_mutation = is_template and all(each.takes_mutation for each in carriers)
        yield Part(path, template, is_fragment=is_fragment, takes_mutation=takes_mutation)


def has_pod_types(subject: KubeObject) -> bool:
    """Whether its `containers` are known to be a pod's. Another kind's may follow rules of its own."""
    return bool(subject.kind or subject.carriers)


def _places(subject: KubeObject, carrier: Carrier) -> Iterator[Part]:
    is_fragment = _is_fragment(carrier, subject)
    for pattern, shape in carrier.places.items():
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


def _part(path: FieldPath, value: Json, shape: Shape, is_fragment: bool, is_certain: bool = True) -> Part:
    def named(fields: Json) -> Json:
        return {"containers": [{"name": _name(path, shape), **fields}]}

    inner: FieldPath
    if shape is Shape.POD_SPEC:
        spec, inner = value, ("spec",)
    elif shape is Shape.CONTAINER:
        spec, inner = named(value), _CONTAINER
    elif shape is Shape.RESOURCES:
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
    return Part(path, {"spec": spec}, inner, is_fragment, takes_mutation=False, is_certain=is_certain)


def _name(path: FieldPath, shape: Shape) -> str:
    """For a container that has none, the key nearest to it."""
    keys = [step for step in path if isinstance(step, str)]
    return next(reversed(keys if shape is Shape.CONTAINER else keys[:-1]), "main")
