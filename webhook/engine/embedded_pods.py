"""Finds the pods in an object, however little of a pod its kind keeps."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from webhook.api.findings import Finding
from webhook.api.implied import ImpliedObject
from webhook.api.names import Families
from webhook.api.workload_crds import PodPiece, WorkloadCrd
from webhook.engine import loose_resources
from webhook.engine.loose_resources import LooseResources
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json, dig, mapping_at, path_text, text_at
from webhook.text import quote

_CONTAINER: FieldPath = ("spec", "containers", 0)
_NAMELESS = "<nameless>"
_UNNAMED = re.compile(r"container `(?:\$_*)?`")  # in a patch, or by a template's directive
_STEPS_SHOWN = 4


@dataclass(slots=True)
class EmbeddedPod:
    path: FieldPath
    template: Json  # as a pod template, which for less than one is made up around it
    sources: Mapping[FieldPath, FieldPath] = field(default_factory=dict)  # where the parts of a made-up one are written
    name_at: FieldPath = ()  # of its one resource, where that is written as a value
    is_fragment: bool = False
    takes_mutation: bool = True
    is_certain: bool = True  # if not, we only guess that it ends up in a pod as it is, and so only warn
    is_request: bool = True  # if not, it may only be a name to choose from
    may_have_placeholders: bool = False  # `{{...}}`, which the kind's controller fills in

    def _in_object(self, path: FieldPath) -> FieldPath:
        if not self.sources:
            return self.path + path
        return ImpliedObject(self.template, {(): self.path, **self.sources}).source_of(path)

    @property
    def places(self) -> list[FieldPath]:
        """Lists where its containers, or what it has of one, are in the object."""
        if self.sources and ("spec",) not in self.sources:
            return [*self.sources.values(), *([self.name_at] if self.name_at else ())]
        return [self._in_object(("spec", name)) for name in ("containers", "initContainers")]

    def placed(self, finding: Finding) -> Finding:
        """Moves a finding into the object. A container that has no name is called by its path."""
        finding = finding.moved(self._in_object)
        if self.name_at and REGISTRY.rules[finding.rule].is_about_name:
            finding.path = self.name_at
        if _NAMELESS in finding.message:
            place = quote(path_text(self.path[-_STEPS_SHOWN:])) if self.path else "the top level"
            finding.message = finding.message.replace(f"container {quote(_NAMELESS)}", place)
        finding.message = _UNNAMED.sub("a container", finding.message)
        return finding if self.is_certain else finding.as_warning()


def of(subject: KubeObject) -> Iterator[EmbeddedPod]:
    return (part for part in with_mere_names(subject, REGISTRY.resources) if part.is_request)


def with_mere_names(subject: KubeObject, resources: Families) -> Iterator[EmbeddedPod]:
    """Also makes a pod of each resource that is named where it need not be a request."""
    if subject.kind:
        for path, template in subject.templates():
            yield EmbeddedPod(path, template)
        return
    crds = subject.crds
    found = [*_templates(subject, crds), *(part for crd in crds for part in _places(subject, crd))]
    yield from (replace(part, may_have_placeholders=True) for part in found)
    taken = {place for part in found for place in part.places}
    yield from map(_of_loose, loose_resources.of(subject, resources, taken))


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


def _around(container: Json) -> Json:
    return {"spec": {"containers": [{"name": _NAMELESS, **container}]}}


def _of_loose(loose: LooseResources) -> EmbeddedPod:
    return EmbeddedPod(
        loose.path,
        _around(loose.fields),
        {_CONTAINER + own: written for own, written in loose.sources.items()},
        loose.name_at,
        is_fragment=True,
        takes_mutation=False,
        is_certain=False,
        is_request=loose.is_request,
    )


def _part(path: FieldPath, value: Json, shape: PodPiece, is_fragment: bool) -> EmbeddedPod:
    part = partial(EmbeddedPod, path, is_fragment=is_fragment, takes_mutation=False)
    if shape is PodPiece.POD_SPEC:
        return part({"spec": value}, {("spec",): path})
    if shape is PodPiece.CONTAINER:
        return part(_around(value), {_CONTAINER: path})
    if shape is PodPiece.RESOURCES:
        sides = {side: mapping_at(value, side) for side in ("limits", "requests")}
        return part(_around({"resources": sides}), {(*_CONTAINER, "resources"): path})
    name = text_at(value, "name")
    return part(
        _around({"resources": {"limits": {name: dig(value, "quantity")}}}),
        {(*_CONTAINER, "resources", "limits", name): (*path, "quantity")},
        (*path, "name"),
    )
