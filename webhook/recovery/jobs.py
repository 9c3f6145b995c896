"""Has a Job ignore pods that carry the mark."""

from collections.abc import Iterator

from webhook.core import names
from webhook.core.findings import Finding, Json, Path, warning
from webhook.core.objects import dig, mapping_at, mappings_at, text_at
from webhook.core.patch import Patch
from webhook.core.pods import Pod
from webhook.recovery.marks import CONDITION

_RULE_TEXT = f"`{{action: Ignore, onPodConditions: [{{type: {CONDITION}}}]}}`"
JOB_UNPROTECTED = warning(
    "recovery-job-unprotected",
    "Reboot recovery cannot protect a Job",
    "Reported only when recovery is on. A `podFailurePolicy` needs `restartPolicy: Never` and "
    "`podReplacementPolicy: Failed`. It is immutable, so adding to the author's own would make the next apply fail.",
    f"add {_RULE_TEXT} to `podFailurePolicy.rules`",
)
BARE_POD = warning(
    "recovery-bare-pod",
    "A GPU pod has no controller",
    "Reported only when recovery is on. After a reboot the kubelet may refuse the pod for good.",
    "run it from a Job, Deployment or StatefulSet",
)


def uses_devices(pod: Pod) -> bool:
    return any(names.is_hardware(name) for _, container in pod.all_containers() for name in container.amounts(""))


def protect(job: Json, pod: Pod) -> list[Json]:
    """The patch for a new Job."""
    patch = Patch(job)
    spec = job["spec"]
    if uses_devices(pod) and not spec.get("podFailurePolicy") and not _obstacle(job, spec, pod):
        rule = {"action": "Ignore", "onPodConditions": [{"type": CONDITION, "status": "True"}]}
        patch.put(("spec", "podFailurePolicy"), {"rules": [rule]})
        patch.put(("spec", "podReplacementPolicy"), "Failed")  # it was defaulted before the policy was there
    return patch.operations


def check_job(workload: Json, spec_path: Path, pod: Pod) -> Iterator[Finding]:
    spec = mapping_at(workload, *map(str, spec_path))
    if not uses_devices(pod):
        return
    if spec.get("podFailurePolicy"):
        rules = [rule for rule in mappings_at(spec, "podFailurePolicy", "rules") if rule.get("action") == "Ignore"]
        if not any(each.get("type") == CONDITION for rule in rules for each in mappings_at(rule, "onPodConditions")):
            message = "a reboot can fail this Job, as its own `podFailurePolicy` is left alone"
            yield JOB_UNPROTECTED.at((*spec_path, "podFailurePolicy"), message)
    elif obstacle := _obstacle(workload, spec, pod):
        path, remedy = obstacle
        help = f"{remedy}, and hwadmit adds the `podFailurePolicy` rule {_RULE_TEXT}"
        yield JOB_UNPROTECTED.at((*spec_path, *path), f"a reboot can fail this Job, because of its `{path[-1]}`", help)


def check_bare_pod(pod: Pod) -> Iterator[Finding]:
    asks_gpu = any(names.is_gpu(name) for container in pod.spec.containers for name in container.amounts(""))
    if asks_gpu and not dig(pod.raw, "metadata", "ownerReferences"):
        yield BARE_POD.at(("kind",), "nothing restarts this GPU pod if a reboot kills it")


def _obstacle(job: Json, spec: Json, pod: Pod) -> tuple[Path, str] | None:
    if pod.spec.restart_policy != "Never":
        return ("template", "spec", "restartPolicy"), "use `restartPolicy: Never`"
    replaces_early = job["kind"] == "Job" and spec.get("podReplacementPolicy") == "TerminatingOrFailed"
    if replaces_early and _author_chose_replacement(job):
        return ("podReplacementPolicy",), "remove `podReplacementPolicy`"
    return None


def _author_chose_replacement(job: Json) -> bool:
    """At admission the default looks the same, but a value that was applied would be applied again, and refused."""
    managers = mappings_at(job, "metadata", "managedFields")
    applied = [mapping_at(each, "fieldsV1", "f:spec") for each in managers if each.get("operation") == "Apply"]
    last_applied = text_at(job, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
    return (
        not managers
        or '"podReplacementPolicy"' in last_applied
        or any("f:podReplacementPolicy" in fields for fields in applied)
    )
