"""Has a Job ignore pods that carry the mark."""

from collections.abc import Iterator

from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.nvidia.operator import names
from webhook.features.recovery.marks import CONDITION
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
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


def uses_devices(pod: Pod) -> bool:
    return any(names.is_hardware(name) for _, container in pod.all_containers() for name in container.amounts(""))


def protect(job: Json, pod: Pod, context: Context) -> list[Json]:
    """The patch for a new Job."""
    patch = Patch(job)
    spec = job["spec"]
    if uses_devices(pod) and not spec.get("podFailurePolicy") and not _obstacle(job, spec, pod, context):
        rule = {"action": "Ignore", "onPodConditions": [{"type": CONDITION, "status": "True"}]}
        patch.put(("spec", "podFailurePolicy"), {"rules": [rule]})
        patch.put(("spec", "podReplacementPolicy"), "Failed")  # it was defaulted before the policy was there
    return patch.operations


def check_job(workload: Json, spec_path: FieldPath, pod: Pod, context: Context) -> Iterator[Finding]:
    spec = mapping_at(workload, *map(str, spec_path))
    if not uses_devices(pod):
        return
    if spec.get("podFailurePolicy"):
        rules = [rule for rule in mappings_at(spec, "podFailurePolicy", "rules") if rule.get("action") == "Ignore"]
        if not any(each.get("type") == CONDITION for rule in rules for each in mappings_at(rule, "onPodConditions")):
            message = "a reboot can fail this Job, as its own `podFailurePolicy` is left alone"
            yield JOB_UNPROTECTED.at((*spec_path, "podFailurePolicy"), message)
    elif obstacle := _obstacle(workload, spec, pod, context):
        path, remedy = obstacle
        help = f"{remedy}, and hwadmit adds the `podFailurePolicy` rule {_RULE_TEXT}"
        yield JOB_UNPROTECTED.at((*spec_path, *path), f"a reboot can fail this Job, because of its `{path[-1]}`", help)


def check_bare_pod(pod: Pod) -> Iterator[Finding]:
    asks_gpu = any(names.is_gpu(name) for container in pod.spec.containers for name in container.amounts(""))
    if asks_gpu and not dig(pod.raw, "metadata", "ownerReferences"):
        yield BARE_POD.at(("kind",), "nothing restarts this GPU pod if a reboot kills it")


def uid_if_defaulting(cron_job: Json) -> str | None:
    """A CronJob's template is stored without defaults, so it shows what its author chose."""
    chosen = dig(cron_job, "spec", "jobTemplate", "spec", "podReplacementPolicy")
    return None if chosen else text_at(cron_job, "metadata", "uid")


def _obstacle(job: Json, spec: Json, pod: Pod, context: Context) -> tuple[FieldPath, str] | None:
    if pod.spec.restart_policy != "Never":
        return ("template", "spec", "restartPolicy"), "use `restartPolicy: Never`"
    replaces_early = spec.get("podReplacementPolicy") == "TerminatingOrFailed"
    if replaces_early and not (job["kind"] == "Job" and _is_surely_the_default(job, context)):
        return ("podReplacementPolicy",), "set `podReplacementPolicy: Failed`"
    return None


def _is_surely_the_default(job: Json, context: Context) -> bool:
    """At admission the default looks like a choice. Only an apply or a CronJob leaves a record of what was written."""
    if any(
        text_at(owner, "uid") in context.defaulting_cron_jobs
        for owner in mappings_at(job, "metadata", "ownerReferences")
    ):
        return True
    managers = mappings_at(job, "metadata", "managedFields")
    if applied := [mapping_at(each, "fieldsV1", "f:spec") for each in managers if each.get("operation") == "Apply"]:
        return not any("f:podReplacementPolicy" in fields for fields in applied)
    last_applied = text_at(job, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
    return bool(managers and last_applied) and '"podReplacementPolicy"' not in last_applied
