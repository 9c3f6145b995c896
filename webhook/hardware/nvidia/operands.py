"""Finds the operator's pods on a node, and those of the same programs installed by themselves."""

from collections.abc import Callable

from webhook.api.diagnosis import Evidence
from webhook.fields import Json, mappings_at
from webhook.hardware.nvidia.gpu_labels import MIG_STATE_LABEL
from webhook.kube.metadata import labels_of, name_of
from webhook.kube.status import has_ended, is_ready

Operand = Callable[[Json], bool]


def _app(prefix: str) -> Operand:
    return lambda pod: labels_of(pod).get("app", name_of(pod)).startswith(prefix)


TOOLKIT = _app("nvidia-container-toolkit")
VALIDATOR = _app("nvidia-operator-validator")
MIG_MANAGER = _app("nvidia-mig-manager")


def is_driver(pod: Json) -> bool:
    """Recognises a pod of the driver. Under the NVIDIADriver CRD, `app` holds the node's OS and a hash."""
    return labels_of(pod).get("app.kubernetes.io/component") == "nvidia-driver" or _app("nvidia-driver-daemonset")(pod)


def _is_of_plugin(pod: Json) -> bool:
    """Recognises a pod of the device plugin, whose own chart names its pods after the release."""
    return labels_of(pod).get("app.kubernetes.io/name") == "nvidia-device-plugin" or _app("nvidia-device-plugin")(pod)


def _mentions(pod: Json, word: str) -> bool:
    return any(word in name for name in (name_of(pod), *(c["name"] for c in mappings_at(pod, "spec", "containers"))))


def is_mps_daemon(pod: Json) -> bool:
    return _is_of_plugin(pod) and _mentions(pod, "mps-control-daemon")


def is_plugin(pod: Json) -> bool:
    siblings = ("mps-control-daemon", "gpu-feature-discovery", "-validator")
    return _is_of_plugin(pod) and not any(_mentions(pod, word) for word in siblings)


def reads_sharing_config(pod: Json) -> bool:
    return is_plugin(pod) or is_mps_daemon(pod) or _app("gpu-feature-discovery")(pod)


def is_dra_plugin(pod: Json) -> bool:
    """Recognises a kubelet plugin of the DRA driver.

    The chart has had two names, and its controller may run on any node.
    """
    name = f"{name_of(pod)} {labels_of(pod).get('app.kubernetes.io/name', '')}"
    return "nvidia" in name and "dra-driver" in name and "controller" not in name


def find(evidence: Evidence, node: str, operand: Operand) -> Json | None:
    live = (pod for pod in evidence.pods_on(node) if not has_ended(pod))
    return max(filter(operand, live), key=is_ready, default=None)


def is_changing(node: Json) -> bool:
    """Returns whether a MIG change is under way or has failed, which has diagnosers of its own."""
    return labels_of(node).get(MIG_STATE_LABEL) in ("pending", "rebooting", "failed")
