"""Gives the verdict on one object."""

from collections import Counter
from dataclasses import dataclass, field

from webhook.api.builtin import CONFIG_MAP, NODE, POD, POD_STATUS
from webhook.api.context import Context
from webhook.api.findings import Finding, Severity
from webhook.engine import check_index, embedded_pods, exemptions, modes, pods
from webhook.engine.attribution import Batch, attribute
from webhook.engine.objects import KubeObject
from webhook.engine.pods import Examination
from webhook.fields import FieldPath, Json

_ALONE = Batch()


@dataclass(slots=True)
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    patch: list[Json] = field(default_factory=list)  # what admission changes
    preview: list[Json] = field(default_factory=list)  # what it will change in the pods that come of the templates
    pods: int = 0
    judged: list[FieldPath] = field(default_factory=list)
    needs_fresher_cache: bool = False  # an object that a watch is about to bring could change the patch


def judge(subject: KubeObject, context: Context, batch: Batch) -> Verdict:
    """Returns all findings and patches for a new object."""
    return _verdict(_examine(subject, context, checking=True), subject, context, batch)


def judge_before_modes(subject: KubeObject, context: Context, batch: Batch) -> Verdict:
    """Judges an object of a file, where the modes depend on which file a finding turns out to be in."""
    result = _examine(subject, context, checking=True)
    findings = list(attribute(result.results, subject.kind, batch))
    return Verdict(findings, result.patch, result.preview, result.pods, result.judged)


def mutate_new(subject: KubeObject, context: Context) -> Verdict:
    """Returns only what admission changes, and the findings about that."""
    return _verdict(_examine(subject, context, checking=False), subject, context, _ALONE)


def judge_update(subject: KubeObject, old: KubeObject, context: Context, batch: Batch) -> list[Finding]:
    """Refuses only what an update introduces, or it would block the controller that removes a finalizer."""

    def findings_of(version: KubeObject) -> list[Finding]:
        return list(attribute(_examine(version, context, checking=True).results, version.kind, batch))

    findings = findings_of(subject)
    if not findings:
        return []
    earlier = Counter(map(_identity, findings_of(old)))
    introduced: list[Finding] = []
    inherited: list[Finding] = []
    for finding in findings:
        earlier[_identity(finding)] -= 1
        (introduced if earlier[_identity(finding)] < 0 else inherited).append(finding)
    if subject.kind in (POD, NODE):  # controllers update these, and nobody reads their warnings
        inherited = []
    reminders = [finding.as_warning() for finding in _enforced(inherited, subject, context)]
    return _enforced(introduced, subject, context) + reminders


def judge_debugging(subject: KubeObject, old: Json, context: Context) -> Verdict:
    if exemptions.is_exempt_namespace(subject.namespace, context):
        return Verdict()
    return _verdict(pods.examine_debugging(subject, old, context), subject, context, _ALONE)


def mutate_status(subject: KubeObject, context: Context) -> Verdict:
    return Verdict(patch=context.derived(check_index.enabled).patch(POD_STATUS, subject.raw, context))


def _examine(subject: KubeObject, context: Context, checking: bool) -> Examination:
    result = Examination()
    if exemptions.is_exempt_namespace(subject.namespace, context):
        return result
    for part in embedded_pods.with_mere_names(subject, context.resources):
        pods.examine(subject, part, context, checking, result)
    if checking:
        enabled, target = context.derived(check_index.enabled), subject.target
        if target and target not in (POD, CONFIG_MAP) and enabled.has_checks(target):
            result.results += enabled.check(target, subject.view, context)
        for config_map in subject.config_maps:
            result.results += enabled.check(CONFIG_MAP, config_map, context)
    return result


def _verdict(result: Examination, subject: KubeObject, context: Context, batch: Batch) -> Verdict:
    findings = (
        _enforced(list(attribute(result.results, subject.kind, batch)), subject, context) if result.results else []
    )
    return Verdict(findings, result.patch, result.preview, needs_fresher_cache=result.needs_fresher_cache)


def _identity(finding: Finding) -> tuple[str, Severity, str]:
    return finding.rule, finding.severity, finding.message


def _enforced(findings: list[Finding], subject: KubeObject, context: Context) -> list[Finding]:
    return modes.apply(findings, context.settings, subject.namespace, subject.waived)
