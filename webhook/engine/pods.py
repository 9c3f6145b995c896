"""Reads a pod or pod template, mutates it, and checks it as it was written."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from webhook.api.builtin import DEBUGGING, POD, WORKLOAD, Debugging, Workload
from webhook.api.context import Context
from webhook.api.cross_object import CrossObjectFinding
from webhook.api.findings import Finding
from webhook.api.mutation import Mutation
from webhook.api.names import Families
from webhook.engine import attribution, embedded_pods, exemptions, matching, pod_types
from webhook.engine.check_index import CheckIndex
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
    judged: list[FieldPath] = field(default_factory=list)  # a workload, or the containers in any other kind
    needs_fresher_cache: bool = False


def examine(subject: KubeObject, part: EmbeddedPod, context: Context, checking: bool, result: Examination) -> None:
    """Adds a pod's findings and patch to `result`. Without `checking`, only what admission changes is worked out."""
    matched = matching.of(part.template, subject.raw if subject.kind else part.template, context, checking)
    if not matched.features:
        return
    try:
        pod = Pod.of(part.template, subject.namespace, subject.raw)
    except DecodeError as failure:
        if checking and matched.is_hardware:  # the types of any other pod are not ours to judge
            _examine_undecodable(subject, part, failure, context, result)
        return
    index = exemptions.checks_for(pod, matched.features, context)
    if index is None:
        return
    if checking or subject.kind is POD:
        _examine_pod(pod, subject, part, index, context, checking, result)
    if subject.kind and matched.is_hardware and (checking or index.has_patchers(WORKLOAD)):
        workload = Workload(subject.kind, subject.raw, part.path, pod)
        result.results += index.check(WORKLOAD, workload, context) if checking else ()
        result.patch += index.patch(WORKLOAD, workload, context)


def _examine_pod(
    pod: Pod,
    subject: KubeObject,
    part: EmbeddedPod,
    index: CheckIndex,
    context: Context,
    checking: bool,
    result: Examination,
) -> None:
    mutation = _mutated(pod, index, context)
    results: list[Finding | CrossObjectFinding] = []
    if checking:
        pod.additions = mutation.additions
        results = attribution.without_explained(index.check(POD, pod, context), REGISTRY.rules)
        result.pods += part.is_request and _names_hardware(pod, context.resources)
        result.judged += [()] if subject.kind else part.places
    if part.takes_mutation:
        results += mutation.findings
        result.needs_fresher_cache |= mutation.needs_fresher_cache
        if subject.kind is POD:
            result.patch += mutation.finish()
        else:
            result.preview += _moved(mutation.finish(), part.path)
    if results:
        result.results += _in_object(results, part)


def with_additions(pod: Pod, context: Context) -> Pod:
    """Gives a pod with what admission would add to it, for the model."""
    features = matching.of(pod.raw, pod.holder, context, to_check=False).features
    index = exemptions.checks_for(pod, features, context)
    if index is None or exemptions.is_exempt_namespace(pod.namespace, context):
        return pod
    return replace(pod, additions=_mutated(pod, index, context).additions)


def _examine_undecodable(
    subject: KubeObject, part: EmbeddedPod, failure: DecodeError, context: Context, result: Examination
) -> None:
    """Reports each wrong type, and then judges the rest, so that one mistake hides no other."""
    type_errors = list(pod_types.undecodable(failure))
    if embedded_pods.has_pod_types(subject):
        result.results += _in_object(type_errors, part)
    elif part.takes_mutation:  # it is called a template, so very likely it is one
        result.results += _in_object([finding.as_warning() for finding in type_errors], part)
    template, is_whole = pod_types.without(part.template, failure)
    rest = replace(part, template=template, takes_mutation=False, is_fragment=part.is_fragment or not is_whole)
    if template is not part.template:
        patched = len(result.patch)
        examine(subject, rest, context, checking=True, result=result)
        del result.patch[patched:]


def _in_object(
    results: Sequence[Finding | CrossObjectFinding], part: EmbeddedPod
) -> Iterator[Finding | CrossObjectFinding]:
    for result in results:
        if isinstance(result, CrossObjectFinding):
            yield from () if part.is_fragment else (result,)
        elif part.may_have_placeholders and _is_at_placeholder(result, part.template):
            continue
        elif result.in_fragments or not part.is_fragment:
            yield part.placed(result)


def _is_at_placeholder(finding: Finding, template: Json) -> bool:
    return any("{{" in text for text in texts_at_stake(finding, template))


def texts_at_stake(finding: Finding, raw: Json) -> Iterator[str]:
    """Yields the names and values that a finding rests on. One about a resource's name holds whatever the amount is."""
    for path in (finding.path, *finding.other_paths):
        key, value = str(path[-1]) if path else "", value_at(raw, path)
        if not (len(path) > 1 and "env" in str(path[-2]).lower()):  # a variable's own name only looks like a marker
            yield key
        if type(value) is str and not ("/" in key and REGISTRY.rules[finding.rule].is_about_name):
            yield value


def _names_hardware(pod: Pod, known: Families) -> bool:
    for _, container in pod.all_containers():
        for name in (*container.resources.limits, *container.resources.requests):
            if name in known or ("/" in name and known.written.fullmatch(name)):
                return True
    return False


def examine_debugging(subject: KubeObject, old: Json, context: Context) -> Examination:
    """Examines the containers that `kubectl debug` adds to a running pod."""
    try:
        pod = Pod.of(subject.raw, subject.namespace)
    except DecodeError:  # the API server's own validation comes next, and explains it
        return Examination()
    index = exemptions.checks_for(pod, REGISTRY.enabled(context.settings), context)  # the new containers may match any
    if index is None:
        return Examination()
    debugging = Debugging(pod, list(pod.new_ephemeral_containers(old)))
    return Examination(index.check(DEBUGGING, debugging, context), index.patch(DEBUGGING, debugging, context))


def _mutated(pod: Pod, index: CheckIndex, context: Context) -> Mutation:
    mutation = Mutation(pod, context)
    for mutator in () if exemptions.is_immutable(pod) else index.mutators:
        mutator.run(mutation)
    return mutation


def _moved(patch: list[Json], path: FieldPath) -> list[Json]:
    prefix = "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
    return [{**operation, "path": prefix + operation["path"]} for operation in patch]
