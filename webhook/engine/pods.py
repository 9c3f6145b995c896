"""The one pipeline for a pod or pod template: read it, mutate it, and check it as it was written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from webhook.api.builtin import DEBUGGING, POD, WORKLOAD, Debugging, Workload
from webhook.api.context import Context
from webhook.api.cross_object import CrossObjectFinding
from webhook.api.findings import Finding
from webhook.api.mutation import Mutation
from webhook.engine import attribution, embedded_pods, exemptions, pod_types
from webhook.engine.check_index import CheckIndex, for_plain_pods
from webhook.engine.embedded_pods import EmbeddedPod
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import FieldPath, Json, value_at
from webhook.kube.decoding import DecodeError
from webhook.kube.pods import Pod


@dataclass(slots=True)
class Examination:
    results: list[Finding | CrossObjectFinding] = field(default_factory=list)
    patch: list[Json] = field(default_factory=list)  # what admission changes
    preview: list[Json] = field(default_factory=list)  # what it will change in the pods that come of the templates
    pods: int = 0  # pods, templates and containers that ask for hardware
    needs_fresher_cache: bool = False


def examine(subject: KubeObject, part: EmbeddedPod, context: Context, checking: bool, result: Examination) -> None:
    """Adds to `result`. Without `checking`, only what admission changes is worked out."""
    if checking and not _mentions_hardware(subject.raw if subject.kind else part.template, context):
        _examine_plain(subject, part, context, result)
        return
    try:
        pod = Pod.of(part.template, subject.namespace, subject.raw)
    except DecodeError as failure:
        if checking:
            _examine_undecodable(subject, part, failure, context, result)
        return
    steps = exemptions.steps_for(pod, context)
    if steps is None:
        return
    results = attribution.without_explained(steps.check(POD, pod, context), REGISTRY.rules) if checking else []
    if part.takes_mutation and (checking or subject.kind is POD):
        patch, findings = _mutate(pod, steps, context, result)
        results += findings
        if subject.kind is POD:
            result.patch += patch
        else:
            result.preview += _moved(patch, part.path)
    if results:
        result.results += _in_object(results, part)
    result.pods += checking and any(name in context.resources for name in _resources_of(pod))
    if subject.kind and (checking or steps.has_patchers(WORKLOAD)):
        workload = Workload(subject.kind, subject.raw, part.path, pod)
        result.results += steps.check(WORKLOAD, workload, context) if checking else ()
        result.patch += steps.patch(WORKLOAD, workload, context)


def _examine_plain(subject: KubeObject, part: EmbeddedPod, context: Context, result: Examination) -> None:
    steps = context.derived(for_plain_pods)
    if steps is None:
        return
    try:
        pod = Pod.of(part.template, subject.namespace, subject.raw)
    except DecodeError:  # it is no hardware pod, so its types are not ours to judge
        return
    if exemptions.steps_for(pod, context):
        result.results += _in_object(steps.check(POD, pod, context), part)


def _examine_undecodable(
    subject: KubeObject, part: EmbeddedPod, failure: DecodeError, context: Context, result: Examination
) -> None:
    """Reports each wrong type, and then judges the rest, so that one slip hides no other."""
    slips = list(pod_types.undecodable(failure))
    if embedded_pods.has_pod_types(subject):
        result.results += _in_object(slips, part)
    elif part.takes_mutation:  # it is called a template, so very likely it is one
        result.results += _in_object([each.as_warning() for each in slips], part)
    template, is_whole = pod_types.without(part.template, failure)
    rest = replace(part, template=template, takes_mutation=False, is_fragment=part.is_fragment or not is_whole)
    if template is not part.template:
        patched = len(result.patch)
        examine(subject, rest, context, checking=True, result=result)
        del result.patch[patched:]


def _in_object(
    results: Sequence[Finding | CrossObjectFinding], part: EmbeddedPod
) -> Iterator[Finding | CrossObjectFinding]:
    for each in results:
        if isinstance(each, CrossObjectFinding):
            yield from () if part.is_fragment else (each,)
        elif part.may_have_placeholders and _is_at_placeholder(each, part.template):
            continue
        elif each.in_fragments or not part.is_fragment:
            finding = each.moved(part.in_object)
            yield finding if part.is_certain else finding.as_warning()


def _is_at_placeholder(finding: Finding, template: Json) -> bool:
    paths = (finding.path, *finding.other_paths)
    return any(
        "{{" in str(each) for path in paths for each in (*path[-1:], value_at(template, path)) if type(each) is str
    )


def _resources_of(pod: Pod) -> Iterator[str]:
    for _, container in pod.all_containers():
        yield from (*container.resources.limits, *container.resources.requests)


def examine_debugging(subject: KubeObject, old: Json, context: Context) -> Examination:
    """For the containers that `kubectl debug` adds to a running pod."""
    try:
        pod = Pod.of(subject.raw, subject.namespace)
    except DecodeError:  # the API server's own validation comes next, and explains it
        return Examination()
    steps = exemptions.steps_for(pod, context)
    if steps is None:
        return Examination()
    debugging = Debugging(pod, list(pod.new_ephemeral_containers(old)))
    return Examination(steps.check(DEBUGGING, debugging, context), steps.patch(DEBUGGING, debugging, context))


def _mutate(pod: Pod, steps: CheckIndex, context: Context, result: Examination) -> tuple[list[Json], list[Finding]]:
    if exemptions.is_immutable(pod):
        return [], []
    mutation = Mutation(pod, context)
    for mutator in steps.mutators:
        mutator.run(mutation)
    result.needs_fresher_cache |= mutation.needs_fresher_cache
    return mutation.finish(), mutation.findings


def _moved(patch: list[Json], path: FieldPath) -> list[Json]:
    prefix = "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
    return [{**operation, "path": prefix + operation["path"]} for operation in patch]


def _mentions_hardware(value: Json, context: Context) -> bool:
    try:
        text = msgspec.json.encode(value).lower()
    except (RecursionError, UnicodeError):  # nested too deeply, or with a lone surrogate
        return True
    return any(map(text.__contains__, context.derived(_hardware_words)))


def _hardware_words(context: Context) -> list[bytes]:
    """The likeliest first, as the search ends with one that is found."""
    mutating = (feature for feature in context.registry.features if feature.mutators)
    likely = {word for feature in mutating for family in feature.resources for word in family.words}
    words = dict.fromkeys((*context.resources.words, *context.registry.pod_words))
    return [word.encode() for word in sorted(words, key=lambda word: word not in likely)]
