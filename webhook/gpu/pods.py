"""Which pods are GPU pods, and which are the operator's own."""

from webhook.core import names
from webhook.core.context import Context
from webhook.core.pods import Container, Pod

VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES"

# The chart's matchConditions list the same signs.
DEPLOY_SELECTOR = "nvidia.com/gpu.deploy."
OPERAND_PREFIXES = (
    *("nvidia-driver-daemonset", "nvidia-container-toolkit-daemonset", "nvidia-device-plugin-daemonset"),
    *("nvidia-device-plugin-mps-control-daemon", "gpu-feature-discovery", "nvidia-mig-manager", "nvidia-dcgm"),
    *("nvidia-node-status-exporter", "nvidia-operator-validator", "nvidia-sandbox-validator"),
    *("nvidia-sandbox-device-plugin-daemonset", "nvidia-kata-sandbox-device-plugin-daemonset"),
    *("nvidia-vgpu-manager-daemonset", "nvidia-vgpu-device-manager", "nvidia-dra-driver-kubelet-plugin"),
    *("nvidia-cuda-validator", "nvidia-device-plugin-validator"),
)
OPERAND_NAMES = ("nvidia-vfio-manager", "nvidia-cc-manager", "nvidia-kata-manager")


def asks(container: Container) -> dict[str, int]:
    amounts = container.amounts("nvidia.com/")
    return amounts and {name: amount for name, amount in amounts.items() if names.is_gpu(name)}


def is_operand(pod: Pod) -> bool:
    """These pods make the GPU ready, so one that waited for it would deadlock its node."""
    labels, selector = pod.labels, pod.spec.node_selector
    return (
        labels.get("app", "").startswith(OPERAND_PREFIXES)
        or labels.get("name") in OPERAND_NAMES
        or labels.get("app.kubernetes.io/managed-by") == "gpu-operator"
        or labels.get("app.kubernetes.io/component") == "nvidia-driver"
        or bool(selector and any(key.startswith(DEPLOY_SELECTOR) for key in selector))
    )


def is_left_alone(pod: Pod, context: Context) -> bool:
    return pod.namespace == "kube-system" or context.is_operator_namespace(pod.namespace)


def class_is_absent(name: str, context: Context) -> bool:
    """Known not to exist. Among files, the operator is expected to create its own, unless it deletes them."""
    classes, policy = context.runtime_classes, context.policy
    if classes is not None and (name in classes or context.live):
        return name not in classes
    if policy:
        operators = name in (policy.runtime_class, "nvidia-cdi", "nvidia-legacy")
        return policy.nri if operators else classes is not None
    return classes is not None
