"""Finds fields and annotations that are misspelt, or written on the wrong object."""

import re
from collections.abc import Iterator

from webhook.api.builtin import POD, WORKLOAD, Workload
from webhook.api.catalog import Catalog
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, error, warning
from webhook.api.names import OWN_PREFIX, WAIVER, Families, waived
from webhook.api.placement import UNSCHEDULABLE
from webhook.fields import mapping_at
from webhook.kube.pods import Pod
from webhook.text import closest, quote, suggest

FIELD = error(
    id="pod-field-misplaced",
    summary="A field that a hardware pod needs is in the wrong place",
    why="Strict validation refuses the manifest. Without it the field is silently dropped, and the pod runs without "
    "its runtime or its GPU.",
    fix="move the field as the finding says",
    explains=(UNSCHEDULABLE,),
    in_fragments=True,
)
ANNOTATION = warning(
    id="pod-annotation-unread",
    summary="An annotation is never read",
    why="Pods take their annotations from the pod template, not from the workload around it. A misspelt name, a label "
    'in place of an annotation, and a switch that is not "true" or "false" do nothing either.',
    fix="correct it, and put it under the pod template's `metadata.annotations`",
)

_POD_FIELDS = ("runtimeClassName", "tolerations", "nodeSelector")
_SIDES = frozenset(("limits", "requests"))
# A container with only these, as most are, has no mapping that an amount could have slipped into.
_USUAL_FIELDS = frozenset(
    ("name", "image", "imagePullPolicy", "command", "args", "env", "ports", "volumeMounts", "resources")
) | {"terminationMessagePath", "terminationMessagePolicy"}
_LIKE_RUNTIME_CLASS = re.compile("runtimeclass", re.IGNORECASE)


@check(on=POD, rules=[FIELD])
def check_fields(pod: Pod, context: Context) -> Iterator[Finding]:
    spec = pod.raw["spec"]
    for path, container in pod.all_containers():
        raw = spec[path[1]][path[2]]
        if raw.keys() <= _USUAL_FIELDS and (raw.get("resources") or {}).keys() <= _SIDES:
            continue
        what = f"container {quote(container.name)}"
        for name in _POD_FIELDS:
            if name in raw:
                yield FIELD.at((*path, name), f"`{name}` is no field of {what}", "move it to the pod's `spec`")
        for holder, place, proper in (
            (raw, path, ("resources", *_POD_FIELDS)),
            (mapping_at(raw, "resources"), (*path, "resources"), _SIDES),
        ):
            for name, value in holder.items():
                if name not in proper and _holds_amount(name, value, context.resources):
                    help = "the amount belongs under `resources.limits`"
                    yield FIELD.at((*place, name), f"{what} requests nothing with {quote(name)} here", help)
    for name in filter(_LIKE_RUNTIME_CLASS.match, spec):
        if name != "runtimeClassName":
            yield FIELD.at(("spec", name), f"a pod has no field {quote(name)}", "did you mean `runtimeClassName`?")


def _holds_amount(name: str, value: object, hardware: Families) -> bool:
    if isinstance(value, dict):
        return any(_holds_amount(key, item, hardware) for key, item in value.items())
    return name in hardware


@check(on=WORKLOAD, rules=[FIELD, ANNOTATION])
def check_workload(workload: Workload, context: Context) -> Iterator[Finding]:
    """Checks the levels between a workload's root and its pod template."""
    raw, template = workload.raw, workload.path
    if not template:
        return
    holder = raw
    for depth, step in enumerate((*template, "spec")):
        path = template[:depth]
        if "runtimeClassName" in holder:
            help = "move it to the pod template's `spec`"
            yield FIELD.at((*path, "runtimeClassName"), "`runtimeClassName` is a field of the pod", help)
        own = mapping_at(holder, "metadata", "annotations") if depth < len(template) else {}
        inner = mapping_at(raw, *map(str, template), "metadata", "annotations")
        for name in context.registry.authors_annotations:
            if name in own and name not in inner:
                message = f"`{name}` is on the {raw['kind']} itself, so it never reaches the pods"
                yield ANNOTATION.at((*path, "metadata", "annotations", name), message)
        holder = mapping_at(holder, str(step))


@check(on=POD, rules=[ANNOTATION])
def check_annotations(pod: Pod, context: Context) -> Iterator[Finding]:
    registry = context.registry
    for name, value in pod.annotations.items():
        path = ("metadata", "annotations", name)
        if name in registry.switches and value not in ("true", "false"):
            yield ANNOTATION.at(path, f"`{name}` is {quote(value)}, which does nothing", 'write "true" or "false"')
        elif name == WAIVER:
            for rule in waived(value):
                if rule not in registry.rules:
                    yield ANNOTATION.at(path, f"there is no rule {quote(rule)} to waive", suggest(rule, registry.rules))
        elif name in registry.annotation_names:
            continue
        elif name.startswith(OWN_PREFIX):
            help = suggest(name, (*registry.switches, WAIVER))
            yield ANNOTATION.at(path, f"hwadmit has no annotation {quote(name)}", help)
        elif meant := _nearly(name, registry):
            yield ANNOTATION.at(path, f"nothing reads {quote(name)}", f"did you mean `{meant}`?")
    for name in registry.switches:
        if name in pod.labels and name not in pod.annotations:
            message = f"`{name}` is a label here, but is read as an annotation"
            yield ANNOTATION.at(("metadata", "labels", name), message)


def _nearly(name: str, registry: Catalog) -> str | None:
    """Finds the annotation that was meant. A vendor has some that we do not know, so only a near miss counts."""
    of_vendor = [known.name for known in registry.foreign_annotations if name.startswith(known.starts)]
    return closest(name, of_vendor, cutoff=0.88) if of_vendor else None
