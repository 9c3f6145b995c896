"""Finds the operator's pods on a node, and those of the same programs installed by themselves."""

from collections.abc import Callable
from datetime import timedelta

from webhook.api.diagnosis import Evidence
from webhook.api.leads import STARTUP, is_failing
from webhook.fields import Json, mapping_at, mappings_at
from webhook.hardware.dra.nvidia import DRIVER
from webhook.hardware.nvidia import cards, names
from webhook.hardware.nvidia.gpu_labels import MIG_STATE_LABEL
from webhook.kube.metadata import labels_of, name_of
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended, has_log, is_ready, is_recent, last_progress, statuses

Operand = Callable[[Json], bool]

# What some faults withhold, and others lack.
THE_OPERATOR, ALL_OPERANDS = "a running operator", "all of the operator's operands"
DRIVER_STARTUP = timedelta(minutes=21)  # the chart's startup probe allows a driver's build 60 s and 120 tries of 10 s
SLICES = [f"/apis/resource.k8s.io/{version}/resourceslices" for version in ("v1", "v1beta1")]
_REGISTRATION = timedelta(minutes=1)  # from a ready pod to the kubelet's next report of the node
# Words in the names of other projects' plugins for NVIDIA's cards. Volcano's vGPU plugin is kept by HAMi's project.
_OTHER_PLUGINS = {"volcano": "Volcano's", "hami": "HAMi's", "nvidia-gpu-device-plugin": "GKE's"}
_OTHER_VENDORS = ("amd", "intel", "ascend", "hygon", "dcu", "mlu")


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


def is_other_plugin(pod: Json) -> bool:
    """Recognises a device plugin for NVIDIA's cards that is not NVIDIA's own."""
    name = name_of(pod)
    is_for_gpus = any(word in name for word in (*_OTHER_PLUGINS, "gpu", "nvidia"))
    is_for_others = any(part.startswith(_OTHER_VENDORS) for part in name.split("-")[:-1])
    return "device-plugin" in name and is_for_gpus and not (is_for_others or _is_of_plugin(pod))


def is_any_plugin(pod: Json) -> bool:
    return is_plugin(pod) or is_other_plugin(pod)


def plugin_title(pod: Json) -> str:
    if not is_other_plugin(pod):
        return "the device plugin"
    owner = next((owner for word, owner in _OTHER_PLUGINS.items() if word in name_of(pod)), "another project's")
    return f"{owner} device plugin"


def is_operator(pod: Json) -> bool:
    """Recognises the operator's own pod, or its template, from the chart or from OLM."""
    return labels_of(pod).get("app") == "gpu-operator"


def claims_as_an_operand(pod: Json) -> bool:
    """Recognises the validator and DCGM, which claim every GPU under a GPUCluster. The operator restarts them."""
    return VALIDATOR(pod) or _app("nvidia-dcgm")(pod)


def is_managed(pod: Json) -> bool:
    return labels_of(pod).get("app.kubernetes.io/managed-by") == "gpu-operator"


def reads_sharing_config(pod: Json) -> bool:
    return is_plugin(pod) or is_mps_daemon(pod) or _app("gpu-feature-discovery")(pod)


def is_dra_plugin(pod: Json) -> bool:
    """Recognises a kubelet plugin of the DRA driver.

    The chart has had two names, and its controller may run on any node.
    """
    name = f"{name_of(pod)} {labels_of(pod).get('app.kubernetes.io/name', '')}"
    return "nvidia" in name and "dra-driver" in name and "controller" not in name


def are_visible(evidence: Evidence) -> bool:
    """Returns whether the cluster's pods can be read. If not, `find` ends the diagnoser."""
    return evidence.known("/api/v1/pods") is not None


def find(evidence: Evidence, node: str, operand: Operand) -> Json | None:
    live = (pod for pod in evidence.pods_on(node) if not has_ended(pod))
    return max(filter(operand, live), key=is_ready, default=None)


def holding_gpus(evidence: Evidence, node: str) -> list[Json]:
    return [pod for pod in evidence.pods_on(node) if not has_ended(pod) and asks_for_gpus(pod)]


def asks_for_gpus(raw: Json) -> bool:
    asked = (name for _, container in Pod.of(raw, "").all_containers() for name in container.amounts(names.DOMAIN))
    return any(map(names.is_gpu, asked))


def are_starting(evidence: Evidence, node: str) -> bool:
    """Returns whether the chain to a node's GPUs has lately made progress. Each pod waits for those before it."""
    chain = (is_driver, TOOLKIT, VALIDATOR, is_any_plugin, is_mps_daemon, is_dra_plugin)
    pods = (pod for pod in evidence.pods_on(node) if not has_ended(pod) and any(link(pod) for link in chain))
    sound = (pod for pod in pods if not is_failing(pod, evidence.now))
    return any(is_recent(last_progress(pod), patience_with(pod), evidence.now) for pod in sound)


def patience_with(pod: Json) -> timedelta:
    if is_ready(pod):
        return _REGISTRATION
    return DRIVER_STARTUP if is_driver(pod) and any(map(has_log, statuses(pod))) else STARTUP


def serves_gpus(evidence: Evidence, node: Json) -> bool:
    """Returns whether a node offers a GPU, by a device plugin or by DRA."""
    if any(cards.gpus_in(node, "allocatable").values()):
        return True
    return publishes(node, evidence.known(SLICES[0]) or evidence.known(SLICES[1]) or [])


def publishes(node: Json, slices: list[Json]) -> bool:
    specs, own = (mapping_at(one, "spec") for one in slices), (DRIVER, name_of(node))
    return any(spec.get("devices") and (spec.get("driver"), spec.get("nodeName")) == own for spec in specs)


def is_changing(node: Json) -> bool:
    """Returns whether a MIG change is under way or has failed, which has diagnosers of its own."""
    return labels_of(node).get(MIG_STATE_LABEL) in ("pending", "rebooting", "failed")
