"""Mutates and validates one pod or pod template."""

from collections.abc import Iterator

from webhook.api.context import Context
from webhook.api.findings import Finding
from webhook.api.mutation import Mutation
from webhook.features.cpu_pooler import mutate as cpu_mutate
from webhook.features.cpu_pooler import pod_checks as cpu_rules
from webhook.features.cpu_pooler import pools
from webhook.features.nvidia.operator import names
from webhook.features.nvidia.pods import checks as gpu_rules
from webhook.features.nvidia.pods import classes, gpu_pods
from webhook.features.nvidia.pods import mutate as gpu_mutate
from webhook.features.pods import misplaced_fields, resources
from webhook.fields import Json
from webhook.kube.patch import Patch
from webhook.kube.pods import Pod

_MIRROR = "kubernetes.io/config.mirror"


def prepare(context: Context) -> None:
    """Work out all that pods are judged by, so that no pod's review parses a config or walks the nodes."""
    for summary in (pools.known, classes.addable, gpu_rules.limited_to_one):
        context.derived(summary)


def is_exempt(pod: Pod, context: Context) -> bool:
    """By the namespace alone, since a tenant can set any label or annotation."""
    if gpu_pods.is_left_alone(pod, context):
        return not _is_pinned(pod)
    return pod.namespace == context.settings.namespace


def _is_pinned(pod: Pod) -> bool:
    return names.CPUS_ANNOTATION in pod.annotations or any(
        name.startswith(names.POOL_PREFIXES) for _, each in pod.all_containers() for name in each.resources.limits
    )


def mutate(pod: Pod, context: Context) -> tuple[list[Json], list[Finding]]:
    if _MIRROR in pod.annotations:  # it only depicts a static pod, which no patch would reach
        return [], []
    mutation = Mutation(pod, context)
    if context.settings.cpu.mutate:
        cpu_mutate.mutate(mutation)
    if context.settings.gpu.mutate:  # second, so that its init container ends up first, with the new cpu limits
        gpu_mutate.mutate(mutation)
    return mutation.finish(), mutation.findings


def validate(pod: Pod, context: Context) -> Iterator[Finding]:
    """The same before and after mutation, so a template is judged as written and its lines are the user's."""
    findings = [*misplaced_fields.check_pod(pod), *resources.check_amounts(pod), *cpu_rules.check(pod, context)]
    if not gpu_pods.is_left_alone(pod, context):
        findings += gpu_rules.check(pod, context)
    yield from findings
    explained = (gpu_rules.RESOURCE_NAME.id, cpu_rules.UNKNOWN_POOL.id, cpu_rules.TOO_SMALL.id)
    yield from resources.check_offers(pod, context, {each.path for each in findings if each.rule in explained})


def add_ephemeral(pod: Pod, old: Json, context: Context) -> tuple[list[Json], list[Finding]]:
    """The patch and the findings for the containers that `kubectl debug` adds to a running pod."""
    if gpu_pods.is_left_alone(pod, context):
        return [], []
    added, patch = list(pod.new_ephemeral_containers(old)), Patch(pod.raw)
    if context.settings.gpu.mutate and gpu_mutate.our_class(pod):
        gpu_mutate.hide_gpus(patch, added)
    findings = [finding for path, each in added for finding in gpu_rules.visible_devices(pod, path, each, context)]
    return patch.operations, findings
