"""The verdict on one object."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import orjson
from pydantic import ValidationError

from webhook.api.context import Context
from webhook.api.findings import Finding, Severity
from webhook.api.mistakes import Mistake
from webhook.engine import configmaps, modes, pods
from webhook.engine.attribution import Batch, attribute
from webhook.engine.objects import KubeObject
from webhook.features.nvidia.mig import selection as mig_selection
from webhook.features.nvidia.operator import names
from webhook.features.nvidia.sharing import selection as sharing_selection
from webhook.features.pods import misplaced_fields
from webhook.features.recovery import jobs
from webhook.fields import FieldPath, Json, text_at
from webhook.kube.nodes import ClusterPolicy, Node
from webhook.kube.pods import Pod

_HARDWARE_WORDS = (b"nvid", b"nokia", b"hwadmit.io/", b"nivid", b"nvdia")


@dataclass(slots=True)
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    patch: list[Json] = field(default_factory=list)


def judge(subject: KubeObject, context: Context, batch: Batch) -> Verdict:
    """All findings, and the patch that mutates the object's pod or templates."""
    verdict = _examine(subject, context, batch)
    verdict.findings = _enforced(verdict.findings, subject, context)
    return verdict


def judge_update(subject: KubeObject, old: KubeObject, context: Context, batch: Batch) -> list[Finding]:
    """Refusing what was already wrong would block the controller that removes a finalizer."""
    findings = _examine(subject, context, batch).findings
    if not findings:
        return []
    earlier = Counter(map(_identity, _examine(old, context, batch).findings))
    introduced: list[Finding] = []
    inherited: list[Finding] = []
    for finding in findings:
        earlier[_identity(finding)] -= 1
        (introduced if earlier[_identity(finding)] < 0 else inherited).append(finding)
    if subject.kind in ("Pod", "Node"):  # controllers update these, and nobody reads their warnings
        inherited = []
    reminders = [finding.as_warning() for finding in _enforced(inherited, subject, context)]
    return _enforced(introduced, subject, context) + reminders


def mutate_new(subject: KubeObject, context: Context) -> Verdict:
    """What the cluster changes: a Pod, or under recovery a Job, but never a template."""
    pod = _changeable_pod(subject, context) if subject.kind in ("Pod", "Job") else None
    if pod is None:
        return Verdict()
    if subject.kind == "Job":
        return Verdict(patch=jobs.protect(subject.raw, pod, context) if context.settings.recovery.enabled else [])
    patch, findings = pods.mutate(pod, context)
    return Verdict(_enforced(findings, subject, context), patch)


def judge_ephemeral(subject: KubeObject, old: Json, context: Context) -> Verdict:
    pod = _changeable_pod(subject, context)
    if pod is None:
        return Verdict()
    patch, findings = pods.add_ephemeral(pod, old, context)
    return Verdict(_enforced(findings, subject, context), patch)


def _changeable_pod(subject: KubeObject, context: Context) -> Pod | None:
    if subject.namespace in context.settings.exempt_namespaces:
        return None
    for _, template in subject.templates():
        with suppress(ValidationError):  # the API server's own validation comes next, and explains it
            pod = Pod.of(template, subject.namespace)
            return None if pods.is_exempt(pod, context) else pod
    return None


def _identity(finding: Finding) -> tuple[str, Severity, str]:
    return finding.rule, finding.severity, finding.message


def _enforced(findings: list[Finding], subject: KubeObject, context: Context) -> list[Finding]:
    if not findings:
        return findings
    holders = [subject.raw, *(template for _, template in subject.templates())]
    waived = {rule for each in holders for rule in names.waived(text_at(each, "metadata", "annotations", names.WAIVER))}
    return modes.apply(findings, context.settings, subject.namespace, waived)


def _examine(subject: KubeObject, context: Context, batch: Batch) -> Verdict:
    verdict = Verdict()
    if subject.namespace in context.settings.exempt_namespaces:
        return verdict
    stated: list[Finding | Mistake] = []
    if subject.kind == "Node":
        node = Node.of(subject.raw)
        stated += [*mig_selection.check_node(node, context), *sharing_selection.check_node(node, context)]
    elif subject.kind == "ClusterPolicy":
        policy = ClusterPolicy.of(subject.raw)
        stated += mig_selection.check_policy(policy, context)
        stated += sharing_selection.check_policy(policy, context)
    for path, template in subject.templates():
        _examine_template(subject, path, template, context, verdict)
    for config_map in subject.config_maps:
        stated += configmaps.check(config_map, context)
    verdict.findings = list(attribute([*verdict.findings, *stated], subject.known_kind, batch))
    return verdict


def _mentions_hardware(value: Json) -> bool:
    try:
        text = orjson.dumps(value).lower()
    except orjson.JSONEncodeError:  # nested deeper than it will write
        return True
    return any(word in text for word in _HARDWARE_WORDS)


def _examine_template(subject: KubeObject, path: FieldPath, template: Json, context: Context, verdict: Verdict) -> None:
    if not _mentions_hardware(subject.raw if subject.kind else template):
        return
    try:
        pod = Pod.of(template, subject.namespace)
    except ValidationError as failure:
        if subject.kind:  # another kind's `containers` may follow rules of its own
            verdict.findings += (finding.under(path) for finding in misplaced_fields.undecodable(failure))
        return
    if pods.is_exempt(pod, context):
        return
    patch, findings = pods.mutate(pod, context)
    verdict.findings += (finding.under(path) for finding in (*pods.validate(pod, context), *findings))
    prefix = "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
    verdict.patch += ({**operation, "path": prefix + operation["path"]} for operation in patch)
    if subject.kind and path:
        verdict.findings += misplaced_fields.check_workload(subject.raw, path)
    if context.settings.recovery.enabled:
        verdict.findings += _recovery(subject, path, pod, context)
        verdict.patch += jobs.protect(subject.raw, pod, context) if subject.kind == "Job" else []


def _recovery(subject: KubeObject, path: FieldPath, pod: Pod, context: Context) -> Iterator[Finding]:
    if subject.kind == "Pod":
        yield from jobs.check_bare_pod(pod)
    elif subject.kind in ("Job", "CronJob"):
        yield from jobs.check_job(subject.raw, path[:-1], pod, context)
