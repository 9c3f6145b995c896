"""Holds the defaults of NVIDIA's charts that the requirements rest on, from their values.yaml at each tag."""

from webhook.api.implied import UNKNOWN
from webhook.fields import Json
from webhook.hardware.nvidia.names import GPU
from webhook.hardware.nvidia.versions import numbers

GPU_TOLERATION = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
NFD = "feature.node.kubernetes.io/"
PRESENT = f"{GPU}.present"

_CRITICAL = "system-node-critical"
_DRIVER_FROM = {(26, 7): "595", (25, 3, 3): "580", (25, 3): "570", (23, 9, 2): "550", (23, 6): "535", (23, 3): "525"}
_NEWEST_OPERATOR = (26, 7)


def _role(name: str) -> Json:
    return {"key": f"node-role.kubernetes.io/{name}", "effect": "NoSchedule"}


def _any_label(*pci_names: str) -> Json:
    labels = {f"{NFD}pci-{name}.present": "true" for name in pci_names}
    labels |= {f"{NFD}cpu-model.vendor_id": "NVIDIA", PRESENT: "true"}
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]} for key, value in labels.items()]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def of_operator(version: str) -> Json:
    release = numbers(version)
    roles = ["control-plane", *(["master"] if release < (26, 3) else [])]
    return {
        "cdi": {"enabled": release >= (25, 10) if release else UNKNOWN, "nriPluginEnabled": False},
        "clusterPolicy": {"deployCR": True},
        "daemonsets": {"tolerations": [GPU_TOLERATION], "priorityClassName": _CRITICAL},
        "devicePlugin": {"enabled": True},
        "driver": {"enabled": True, "nvidiaDriverCRD": {"deployDefaultCR": True}},
        "hostPaths": {"driverInstallDir": "/run/nvidia/driver"},
        "migManager": {"enabled": True},
        "nfd": {"enabled": True},
        "node-feature-discovery": {"worker": {"tolerations": [*map(_role, roles), GPU_TOLERATION]}},
        "operator": {"runtimeClass": "nvidia"},
        "psa": {"enabled": False},
        "toolkit": {"enabled": True, "installDir": "/usr/local/nvidia"},
    }


def of_driver(operator_version: str) -> Json:
    release = numbers(operator_version)
    branch = next((branch for first, branch in _DRIVER_FROM.items() if release >= first), None)
    version = f"{branch}.x{' or later' * (release[:2] > _NEWEST_OPERATOR)}" if branch else UNKNOWN
    return {"enabled": True, "repository": "nvcr.io/nvidia", "version": version}


def of_plugin(version: str) -> Json:
    is_early = () < numbers(version) < (0, 15)
    only_as_present = {"key": GPU, "value": "present", "effect": "NoSchedule"}
    return {
        "affinity": {} if is_early else _any_label("10de"),
        "devicePlugin": {"enabled": True},
        "nfd": {"worker": {"tolerations": [_role("master"), only_as_present]}},
        "priorityClassName": _CRITICAL,
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}, GPU_TOLERATION],
    }


OF_DRA_DRIVER: Json = {
    "nvidiaDriverRoot": "/",
    "kubeletPlugin": {
        "affinity": _any_label("10de", "0302_10de", "0300_10de"),
        "priorityClassName": _CRITICAL,
        "tolerations": [GPU_TOLERATION],
    },
}
