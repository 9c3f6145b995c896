"""Has a Job ignore pods that carry the mark."""

from collections.abc import Iterator

from webhook.api.builtin import POD, WORKLOAD, Workload
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.workloads import CRON_JOB, JOB
from webhook.features.recovery.marks import CONDITION
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia import names
from webhook.kube.metadata import LAST_APPLIED
from webhook.kube.patch import Patch
from webhook.kube.pods import Pod

_RULE_TEXT = f"`{{action: Ignore, onPodConditions: [{{type: {CONDITION}}}]}}`"
JOB_UNPROTECTED = warning(
    id="recovery-job-unprotected",
    summary="Reboot recovery cannot protect a Job",
    why="Reported only when recovery is on. A `podFailurePolicy` needs `restartPolicy: Never` and "
    "`podReplacementPolicy: Failed`. It is immutable, so adding to the author's own would make the next apply "
    "fail.",
    fix=f"add {_RULE_TEXT} to `podFailurePolicy.rules`",
)
BARE_POD = warning(
    id="recovery-bare-pod",
    summary="A GPU pod has no controller",
    why="Reported only when recovery is on. After a reboot the kubelet may refuse the pod for good.",
    fix="run it from a Job, Deployment or StatefulSet",
)

UNPROTECTED = '!has(object.spec.podFailurePolicy) && {{ include "hwadmit.cel.hardware" "object.spec.template" }}'


def _uses_devices(pod: Pod, context: Context) -> bool:
    asked = (name for _, container in pod.all_containers() for name in container.amounts(""))
    return any(name in context.registry.mutated_resources for name in asked)


def protect(workload: Workload, context: Context) -> list[Json]:
    """Returns the patch for a new Job."""
    job, pod = workload.raw, workload.pod
    if workload.kind is not JOB or not _uses_devices(pod, context):
        return []
    patch, spec = Patch(job), job["spec"]
    if not spec.get("podFailurePolicy") and not _obstacle(job, spec, pod, context):
        rule = {"action": "Ignore", "onPodConditions": [{"type": CONDITION, "status": "True"}]}
        patch.put(("spec", "podFailurePolicy"), {"rules": [rule]})
        patch.put(("spec", "podReplacementPolicy"), "Failed")  # it was defaulted before the policy was there
    return patch.operations


@check(on=WORKLOAD, rules=[JOB_UNPROTECTED])
def check_job(workload: Workload, context: Context) -> Iterator[Finding]:
    if workload.kind not in (JOB, CRON_JOB) or not _uses_devices(workload.pod, context):
        return
    spec_path = workload.path[:-1]
    spec = mapping_at(workload.raw, *map(str, spec_path))
    if spec.get("podFailurePolicy"):
        rules = [rule for rule in mappings_at(spec, "podFailurePolicy", "rules") if rule.get("action") == "Ignore"]
        if not any(
            condition.get("type") == CONDITION for rule in rules for condition in mappings_at(rule, "onPodConditions")
        ):
            message = "a reboot can fail this Job, as its own `podFailurePolicy` is left alone"
            yield JOB_UNPROTECTED.at((*spec_path, "podFailurePolicy"), message)
    elif obstacle := _obstacle(workload.raw, spec, workload.pod, context):
        path, remedy = obstacle
        help = f"{remedy}, and hwadmit adds the `podFailurePolicy` rule {_RULE_TEXT}"
        yield JOB_UNPROTECTED.at((*spec_path, *path), f"a reboot can fail this Job, because of its `{path[-1]}`", help)


@check(on=WORKLOAD, rules=[BARE_POD])
def check_bare_pod(workload: Workload, _: Context) -> Iterator[Finding]:
    pod = workload.pod
    asks_gpu = any(names.is_gpu(name) for container in pod.spec.containers for name in container.amounts(""))
    if workload.kind is POD and asks_gpu and not dig(pod.raw, "metadata", "ownerReferences"):
        yield BARE_POD.at(("kind",), "nothing restarts this GPU pod if a reboot kills it")


def _obstacle(job: Json, spec: Json, pod: Pod, context: Context) -> tuple[FieldPath, str] | None:
    if pod.spec.restart_policy != "Never":
        return ("template", "spec", "restartPolicy"), "use `restartPolicy: Never`"
    replaces_early = spec.get("podReplacementPolicy") == "TerminatingOrFailed"
    if replaces_early and not (job["kind"] == "Job" and _is_surely_the_default(job, pod, context)):
        return ("podReplacementPolicy",), "set `podReplacementPolicy: Failed`"
    return None


def _is_surely_the_default(job: Json, pod: Pod, context: Context) -> bool:
    """Returns whether a Job's author surely left `podReplacementPolicy` to its default.

    At admission the default looks like a choice. Only an apply or a CronJob leaves a record of what was written.
    """
    for owner in mappings_at(job, "metadata", "ownerReferences"):
        cron_job = context.table(CRON_JOB).get(text_at(owner, "name"), pod.namespace)
        if cron_job and cron_job.uid and cron_job.uid == owner.get("uid") and not cron_job.chooses_replacement:
            return True
    managers = mappings_at(job, "metadata", "managedFields")
    if applied := [
        mapping_at(manager, "fieldsV1", "f:spec") for manager in managers if manager.get("operation") == "Apply"
    ]:
        return not any("f:podReplacementPolicy" in fields for fields in applied)
    last_applied = text_at(job, "metadata", "annotations", LAST_APPLIED)
    return bool(managers and last_applied) and '"podReplacementPolicy"' not in last_applied
