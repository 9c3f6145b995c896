"""Says which pods are GPU pods, and which may see GPUs that they do not request."""

from webhook.api.context import Context
from webhook.hardware.nvidia import annotations, names
from webhook.hardware.nvidia.pod_settings import GpuSettings
from webhook.kube.pods import Container, Pod

VISIBLE_DEVICES = "NVIDIA_VISIBLE_DEVICES"
VISIBLE_DEVICES_RULE = "gpu-visible-devices"
NO_GPUS = {"name": VISIBLE_DEVICES, "value": "void"}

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


def looks_like_nvidias_own(pod: Pod) -> bool:
    return any(pod.labels.get(label) in values for label, values in _NVIDIA_LABELS.items())


def opts_in(pod: Pod) -> bool:
    return pod.annotations.get(annotations.OPT_IN) == "true"


def is_monitor(pod: Pod, context: Context) -> bool:
    """Says whether it may have every GPU of its node, outside any quota. Only the admin can allow that."""
    return opts_in(pod) and pod.namespace in GpuSettings.of(context).gpu.monitor_namespaces


def open_namespaces(context: Context) -> set[str] | None:
    """Says where a container is not refused for seeing GPUs that it does not request. None: everywhere."""
    settings = context.settings
    if settings.rules.get(VISIBLE_DEVICES_RULE) != "deny":
        return None
    softer = (name for name, mode in settings.namespaces.items() if mode != "deny")
    return {*GpuSettings.of(context).gpu.monitor_namespaces, *softer}


def is_confined(pod: Pod, context: Context) -> bool:
    allowed = open_namespaces(context)
    return allowed is not None and pod.namespace not in allowed
