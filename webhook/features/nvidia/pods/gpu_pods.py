"""Which pods are GPU pods, which are left alone, and which may see GPUs that they do not request."""

from webhook.api.context import Context
from webhook.api.settings import Settings
from webhook.features.nvidia.operator import names
from webhook.kube.pods import Container, Pod

VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES"
VISIBLE_DEVICES_RULE = "gpu-visible-devices"

# Any tenant can set these, so they only ever spare a pod a warning.
_NVIDIA_LABELS = {
    "app.kubernetes.io/name": ("nvidia-device-plugin", "gpu-feature-discovery"),
    "app.kubernetes.io/managed-by": ("gpu-operator",),
    "app.kubernetes.io/component": ("nvidia-driver",),
    "app": (
        *("nvidia-container-toolkit-daemonset", "nvidia-device-plugin-daemonset", "gpu-feature-discovery"),
        *("nvidia-device-plugin-mps-control-daemon", "nvidia-mig-manager", "nvidia-dcgm", "nvidia-dcgm-exporter"),
        *("nvidia-node-status-exporter", "nvidia-operator-validator", "nvidia-cuda-validator"),
    ),
}


def asks(container: Container) -> dict[str, int]:
    amounts = container.amounts("nvidia.com/")
    return amounts and {name: amount for name, amount in amounts.items() if names.is_gpu(name)}


def is_left_alone(pod: Pod, context: Context) -> bool:
    """The operator's pods make the GPU ready, so one that waited for it would deadlock its node."""
    return pod.namespace == "kube-system" or context.is_operator_namespace(pod.namespace)


def looks_like_nvidias_own(pod: Pod) -> bool:
    return any(pod.labels.get(label) in values for label, values in _NVIDIA_LABELS.items())


def open_namespaces(settings: Settings) -> set[str] | None:
    """Where a pod may choose to see GPUs that it does not request. None: everywhere."""
    if settings.rules.get(VISIBLE_DEVICES_RULE) != "deny":
        return None
    return {*settings.gpu.monitor_namespaces, *(name for name, mode in settings.namespaces.items() if mode != "deny")}


def is_confined(pod: Pod, context: Context) -> bool:
    allowed = open_namespaces(context.settings)
    return allowed is not None and pod.namespace not in allowed
