"""Whether a runtime class exists, and has a handler on the nodes."""

from webhook.api.context import Context
from webhook.kube.nodes import ClusterPolicy

_CDI_CLASS = "nvidia-cdi"


def preferred(context: Context) -> str:
    return context.settings.gpu.runtime_class_name or (context.policy.runtime_class if context.policy else "nvidia")


def addable(context: Context) -> str | None:
    """The class for GPU pods that name none, if it is known to do no harm."""
    name = preferred(context)
    usable = context.settings.gpu.runtime_class and not context.classes_stale and not is_absent(name, context)
    return name if usable and not may_lack_handler(name, context) else None


def is_absent(name: str, context: Context) -> bool:
    """Known not to exist. Among files, the operator is expected to create its own, unless it deletes them."""
    classes, policy = context.runtime_classes, context.policy
    if classes is not None and (name in classes or context.live):
        return name not in classes
    if policy:
        operators = name in (policy.runtime_class, _CDI_CLASS, "nvidia-legacy")
        return policy.nri if operators else classes is not None
    return classes is not None


def may_lack_handler(name: str, context: Context) -> bool:
    """On CRI-O without CDI the operator creates its class, but installs an OCI hook in place of a handler."""
    policy = context.policy
    if policy is None or name != policy.runtime_class or _has_cdi(policy, context):
        return False
    return policy.toolkit_env.get("CRIO_CONFIG_MODE") != "config" and context.fleet.gpu_runtimes == {"cri-o"}


def _has_cdi(policy: ClusterPolicy, context: Context) -> bool:
    if policy.cdi is None and context.live and context.runtime_classes is not None:
        return _CDI_CLASS in context.runtime_classes  # the default depends on the operator's version; this shows it
    return policy.cdi is not False
