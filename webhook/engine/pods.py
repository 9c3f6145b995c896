"""The one pipeline for a pod or pod template: read it, mutate it, and check it as it was written."""

from dataclasses import dataclass, field

import orjson
from pydantic import ValidationError

from webhook.api.builtin import DEBUGGING, POD, WORKLOAD, Debugging, Workload
from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.mistakes import Mistake
from webhook.api.mutation import Mutation
from webhook.engine import attribution, exemptions, pod_types
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.engine.steps import Steps
from webhook.fields import FieldPath, Json
from webhook.kube.pods import Pod

_HARDWARE_WORDS = [word.encode() for word in {*REGISTRY.resource_words, *REGISTRY.annotation_starts}]


@dataclass(slots=True)
class Examination:
    stated: list[Finding | Mistake] = field(default_factory=list)
    patch: list[Json] = field(default_factory=list)  # what admission changes
    preview: list[Json] = field(default_factory=list)  # what it will change in the pods that come of the templates


def examine(
    subject: KubeObject, path: FieldPath, template: Json, context: Context, checking: bool, result: Examination
) -> None:
    """Adds to `result`. Without `checking`, only what admission changes is worked out."""
    if checking and not _mentions_hardware(subject.raw if subject.kind else template):
        return
    try:
        pod = Pod.of(template, subject.namespace)
    except ValidationError as failure:
        if checking and subject.kind:  # another kind's `containers` may follow rules of its own
            result.stated += (finding.under(path) for finding in pod_types.undecodable(failure))
        return
    steps = exemptions.steps_for(pod, context)
    if steps is None:
        return
    stated = attribution.without_explained(steps.check(POD, pod, context), REGISTRY.rules) if checking else []
    if checking or subject.kind is POD:
        patch, findings = _mutate(pod, steps, context)
        stated += findings
        if subject.kind is POD:
            result.patch += patch
        else:
            result.preview += _moved(patch, path)
    result.stated += (each.under(path) if isinstance(each, Finding) else each for each in stated)
    if subject.kind and (checking or steps.has_patchers(WORKLOAD)):
        workload = Workload(subject.kind, subject.raw, path, pod)
        result.stated += steps.check(WORKLOAD, workload, context) if checking else ()
        result.patch += steps.patch(WORKLOAD, workload, context)


def examine_debugging(subject: KubeObject, old: Json, context: Context) -> Examination:
    """For the containers that `kubectl debug` adds to a running pod."""
    try:
        pod = Pod.of(subject.raw, subject.namespace)
    except ValidationError:  # the API server's own validation comes next, and explains it
        return Examination()
    steps = exemptions.steps_for(pod, context)
    if steps is None:
        return Examination()
    debugging = Debugging(pod, list(pod.new_ephemeral_containers(old)))
    return Examination(steps.check(DEBUGGING, debugging, context), steps.patch(DEBUGGING, debugging, context))


def _mutate(pod: Pod, steps: Steps, context: Context) -> tuple[list[Json], list[Finding]]:
    if exemptions.is_immutable(pod):
        return [], []
    mutation = Mutation(pod, context)
    for mutator in steps.mutators:
        mutator.run(mutation)
    return mutation.finish(), mutation.findings


def _moved(patch: list[Json], path: FieldPath) -> list[Json]:
    prefix = "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
    return [{**operation, "path": prefix + operation["path"]} for operation in patch]


def _mentions_hardware(value: Json) -> bool:
    try:
        text = orjson.dumps(value).lower()
    except orjson.JSONEncodeError:  # nested deeper than it will write
        return True
    return any(word in text for word in _HARDWARE_WORDS)
