"""Fields and annotations that are misspelt, or written on the wrong object."""

from collections.abc import Iterator

from pydantic import ValidationError

from webhook.api import grammar
from webhook.api.findings import REGISTRY, Finding, error, warning
from webhook.features.nvidia.operator import names
from webhook.fields import FieldPath, Json, mapping_at
from webhook.kube.pods import Pod
from webhook.text import closest, quote, suggest

FIELD = error(
    id="pod-field-misplaced",
    summary="A field that a hardware pod needs is in the wrong place",
    why="Strict validation refuses the manifest. Without it the field is silently dropped, and the pod runs without "
    "its runtime or its GPU.",
    fix="move the field as the finding says",
)
TYPE = error(
    id="pod-field-type",
    summary="A field of a hardware pod has the wrong type",
    why="The API server cannot decode it. Most often it is a number or boolean in `env` or `args` that needs quotes.",
    fix="put text in quotes, and check the dashes and indentation around the field",
)
ANNOTATION = warning(
    id="pod-annotation-unread",
    summary="An annotation is never read",
    why="Pods take their annotations from the pod template, not from the workload around it. A misspelt name, a label "
    'in place of an annotation, and a switch that is not "true" or "false" do nothing either.',
    fix="correct it, and put it under the pod template's `metadata.annotations`",
)

_POD_FIELDS = ("runtimeClassName", "tolerations", "nodeSelector")
_POD_ANNOTATIONS = (names.CPUS_ANNOTATION, *names.SWITCHES)
_EXPECTED = {"string_type": "text", "tuple_type": "a list"}


def undecodable(failure: ValidationError) -> Iterator[Finding]:
    seen: set[FieldPath] = set()
    for problem in failure.errors(include_url=False):
        # A quantity may be of several types, and each that fails is named after the field.
        is_amount = len(problem["loc"]) > 2 and problem["loc"][-3] in ("limits", "requests")
        path = problem["loc"][:-1] if is_amount else problem["loc"]
        if path not in seen:
            seen.add(path)
            expected = "a quantity" if is_amount else _EXPECTED.get(problem["type"], "a mapping")
            name = quote(path[-1]) if isinstance(path[-1], str) else f"an item of {quote(path[-2])}"
            given = problem["input"]
            opening = next(iter(given), "") if isinstance(given, dict) else given
            help = grammar.syntax_help(opening[:80]) if isinstance(opening, str) else None
            yield TYPE.at(path, f"{name} must be {expected}", help)


def check_pod(pod: Pod) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        raw = pod.raw["spec"][path[1]][path[2]]
        what = f"container {quote(container.name)}"
        for name in _POD_FIELDS:
            if name in raw:
                yield FIELD.at((*path, name), f"`{name}` is no field of {what}", "move it to the pod's `spec`")
        for holder, place, proper in (
            (raw, path, ("resources", *_POD_FIELDS)),
            (mapping_at(raw, "resources"), (*path, "resources"), ("limits", "requests")),
        ):
            for name, value in holder.items():
                if name not in proper and _holds_amount(name, value):
                    help = "the amount belongs under `resources.limits`"
                    yield FIELD.at((*place, name), f"{what} requests nothing with {quote(name)} here", help)
    for name in pod.raw["spec"]:
        if name != "runtimeClassName" and name.lower().startswith("runtimeclass"):
            yield FIELD.at(("spec", name), f"a pod has no field {quote(name)}", "did you mean `runtimeClassName`?")
    yield from _annotations(pod)


def _holds_amount(name: str, value: object) -> bool:
    if isinstance(value, dict):
        return any(_holds_amount(key, item) for key, item in value.items())
    return names.is_hardware(name)


def check_workload(raw: Json, template: FieldPath) -> Iterator[Finding]:
    """The levels between a workload's root and its pod template."""
    holder = raw
    for depth, step in enumerate((*template, "spec")):
        path = template[:depth]
        if "runtimeClassName" in holder:
            help = "move it to the pod template's `spec`"
            yield FIELD.at((*path, "runtimeClassName"), "`runtimeClassName` is a field of the pod", help)
        own = mapping_at(holder, "metadata", "annotations") if depth < len(template) else {}
        inner = mapping_at(raw, *map(str, template), "metadata", "annotations")
        for name in _POD_ANNOTATIONS:
            if name in own and name not in inner:
                message = f"`{name}` is on the {raw['kind']} itself, so it never reaches the pods"
                yield ANNOTATION.at((*path, "metadata", "annotations", name), message)
        holder = mapping_at(holder, str(step))


def _annotations(pod: Pod) -> Iterator[Finding]:
    for name, value in pod.annotations.items():
        path = ("metadata", "annotations", name)
        if name in names.SWITCHES and value not in ("true", "false"):
            yield ANNOTATION.at(path, f"`{name}` is {quote(value)}, which does nothing", 'write "true" or "false"')
        elif name == names.WAIVER:
            for rule in names.waived(value):
                if rule not in REGISTRY:
                    yield ANNOTATION.at(path, f"there is no rule {quote(rule)} to waive", suggest(rule, REGISTRY))
        elif name.startswith("hwadmit.io/") and name not in (*names.SWITCHES, names.ADDED_CLASS):
            help = suggest(name, (*names.SWITCHES, names.WAIVER))
            yield ANNOTATION.at(path, f"hwadmit has no annotation {quote(name)}", help)
        elif name.startswith("nokia") and name != names.CPUS_ANNOTATION and closest(name, _POD_ANNOTATIONS, 0.88):
            yield ANNOTATION.at(path, f"nothing reads {quote(name)}", f"did you mean `{names.CPUS_ANNOTATION}`?")
    for name in names.SWITCHES:
        if name in pod.labels and name not in pod.annotations:
            message = f"`{name}` is a label here, but is read as an annotation"
            yield ANNOTATION.at(("metadata", "labels", name), message)
