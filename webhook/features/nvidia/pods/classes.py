"""Tells whether a runtime class exists, and has a handler on the nodes."""

from webhook.api.builtin import RUNTIME_CLASS
from webhook.api.context import Context
from webhook.hardware.nvidia.cards import gpu_runtimes
from webhook.hardware.nvidia.gpu_cluster import gpu_cluster_of
from webhook.hardware.nvidia.pod_settings import GpuSettings
from webhook.hardware.nvidia.policy import ClusterPolicy, policy_of

_CDI_CLASS = "nvidia-cdi"


def preferred(context: Context) -> str:
    policy = policy_of(context)
    return GpuSettings.of(context).gpu.runtime_class_name or (policy.runtime_class if policy else "nvidia")


def addable(context: Context) -> str | None:
    """Returns the class for GPU pods that name none, if it is known to do no harm."""
    name = preferred(context)
    if not GpuSettings.of(context).gpu.runtime_class or context.table(RUNTIME_CLASS).stale:
        return None
    return None if is_absent(name, context) or may_lack_handler(name, context) else name


def is_absent(name: str, context: Context) -> bool:
    """Returns whether a class is known not to exist.

    Among files, the operator is expected to create its own, unless it deletes them or has a GPUCluster.
    """
    classes, policy = context.table(RUNTIME_CLASS), policy_of(context)
    if classes.get(name) or classes.is_listed():
        return classes.get(name) is None
    if policy and name in (policy.runtime_class, _CDI_CLASS, "nvidia-legacy"):
        return policy.nri
    return bool(classes or gpu_cluster_of(context))


def may_lack_handler(name: str, context: Context) -> bool:
    """Returns whether the nodes may have no handler for a class.

    On CRI-O without CDI the operator creates its class, but installs an OCI hook in place of a handler.
    """
    policy = policy_of(context)
    if policy is None or name != policy.runtime_class or _has_cdi(policy, context):
        return False
    return policy.toolkit_env.get("CRIO_CONFIG_MODE") != "config" and context.derived(gpu_runtimes) == {"cri-o"}


def _has_cdi(policy: ClusterPolicy, context: Context) -> bool:
    classes = context.table(RUNTIME_CLASS)
    if policy.cdi is None and classes.is_listed():
        return classes.get(_CDI_CLASS) is not None  # the default depends on the operator's version; this shows it
    return policy.cdi is not False
