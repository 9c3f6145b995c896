"""Diagnoses the chain from a card to an offered GPU: driver, toolkit, runtime, device plugin."""

import re
from collections.abc import Iterator

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser, last_line, logs_command
from webhook.features.nvidia.operator.cards import has_card
from webhook.features.nvidia.operator.sandboxes import sandbox_failures
from webhook.features.nvidia.operator.validator import STAGES
from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.nvidia import names, operands
from webhook.hardware.nvidia.operands import is_changing
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.kube.status import is_ready, unfinished
from webhook.model.nodes import NodeInfo

_HOST_DRIVER = re.compile(r"(?i)already (loaded|installed)|pre-?installed|module nvidia\S* is in use")
_DRA_DRIVER = "gpu.nvidia.com"
_PLUGIN_SWITCH = "nvidia.com/gpu.deploy.device-plugin"


@diagnoser(
    {
        "gpu-node-not-ready": "A node with an NVIDIA card offers no GPU, and is not Ready.",
        "gpu-node-is-container": "A kind or k3d node sees the host's card, but cannot load a driver of its own.",
        "gpu-driver": "A node offers no GPU because the driver's pod is not ready, or the host has no driver.",
        "gpu-driver-clash": "The operator's driver cannot load, because the host has one already.",
        "gpu-toolkit": "A node offers no GPU because the NVIDIA container toolkit is missing or not ready.",
        "gpu-runtime": "A node offers no GPU because its container runtime has no NVIDIA handler.",
        "gpu-device-plugin": "A node offers no GPU because its device plugin is absent, not ready, or finds none.",
        "gpu-dra-driver": "A node runs NVIDIA's DRA driver and no device plugin, but no ResourceSlice lists its GPUs.",
    },
    about="Node",
)
def nodes_without_gpus(evidence: Evidence) -> Iterator[Diagnosis]:
    for node in filter(has_card, evidence.nodes):
        if any(amount and names.is_gpu(name) for name, amount in NodeInfo.of(node).offers or ()):
            continue
        if not (is_changing(node) or serves_otherwise(evidence, node)):
            check, cause, step = _first_missing_link(evidence, node)
            cause = f"it has an NVIDIA card but offers no GPU: {cause}"
            yield Diagnosis(check, label_of(node), cause, step, takes_down=Devices(names.DOMAIN, name_of(node)))


def serves_otherwise(evidence: Evidence, node: Json) -> bool:
    """Returns whether the node is meant to do without the device plugin."""
    labels, name = labels_of(node), name_of(node)
    if labels.get("nvidia.com/gpu.deploy.operands") == "false" or _workload(evidence, node).startswith("vm-"):
        return True
    if operands.find(evidence, name, operands.is_plugin):
        return False
    versions = (evidence.all(f"/apis/resource.k8s.io/{version}/resourceslices") for version in ("v1", "v1beta1"))
    slices = [resource_slice["spec"] for resource_slice in next(filter(None, versions), [])]
    return any(spec.get("devices") and (spec["driver"], spec.get("nodeName")) == (_DRA_DRIVER, name) for spec in slices)


def _workload(evidence: Evidence, node: Json) -> str:
    if written := labels_of(node).get("nvidia.com/gpu.workload.config"):
        return written
    sandboxes = (mapping_at(policy, "spec", "sandboxWorkloads") for policy in evidence.all(CLUSTER_POLICY.path()))
    return next((text_at(sandbox, "defaultWorkload") for sandbox in sandboxes if sandbox.get("enabled")), "")


def _first_missing_link(evidence: Evidence, node: Json) -> tuple[str, str, str]:
    name = name_of(node)
    driver, toolkit, validator, plugin = (
        operands.find(evidence, name, operand)
        for operand in (operands.is_driver, operands.TOOLKIT, operands.VALIDATOR, operands.is_plugin)
    )
    stage = next(unfinished(validator), {}).get("name") if validator else None
    if not is_ready(node):
        return "gpu-node-not-ready", "the node is not Ready", f"see `kubectl describe node {name}`"
    if driver and not is_ready(driver):
        return _driver(evidence, node, driver)
    if stage == "driver-validation":
        if _is_container(node):
            return _CONTAINER_NODE
        step = "install the driver on the host, or set `driver.enabled: true` in the ClusterPolicy"
        return "gpu-driver", "the validator finds no working driver", step
    if toolkit and not is_ready(toolkit):
        return "gpu-toolkit", "the container toolkit's pod is not ready", f"see {logs_command(toolkit)}"
    on_node = (event for pod, event in sandbox_failures(evidence) if text_at(pod, "spec", "nodeName") == name)
    if any(re.search("no runtime for|runtime handler", event["message"]) for event in on_node):
        step = "point the toolkit at the runtime's real config and socket (k3s and RKE2 keep their own), and restart it"
        return "gpu-runtime", "the container runtime has no NVIDIA handler", step
    if stage == "toolkit-validation":
        step = "install the NVIDIA container toolkit, or set `toolkit.enabled: true` in the ClusterPolicy"
        return "gpu-toolkit", STAGES[stage], step
    if _is_container(node) and not (plugin and is_ready(plugin) and validator):
        return _CONTAINER_NODE
    return _plugin(evidence, node, plugin) if plugin else _no_plugin(evidence, node)


def _no_plugin(evidence: Evidence, node: Json) -> tuple[str, str, str]:
    name = name_of(node)
    if (switch := labels_of(node).get(_PLUGIN_SWITCH, "true")) != "true":
        step = f"unless that is meant, run `kubectl label node {name} --overwrite {_PLUGIN_SWITCH}=true`"
        return "gpu-device-plugin", f"the label `{_PLUGIN_SWITCH}={switch}` keeps the device plugin away", step
    if dra := operands.find(evidence, name, operands.is_dra_plugin):
        state = "runs but publishes no GPU" if is_ready(dra) else "is not ready"
        return "gpu-dra-driver", f"the DRA driver {state}", f"see {logs_command(dra)}"
    return "gpu-device-plugin", "no device plugin runs there", "install the GPU Operator, or check the node's taints"


def _plugin(evidence: Evidence, node: Json, plugin: Json) -> tuple[str, str, str]:
    if (mps := operands.find(evidence, name_of(node), operands.is_mps_daemon)) and not is_ready(mps):
        return "gpu-device-plugin", "the MPS daemon, which the plugin needs, is not ready", f"see {logs_command(mps)}"
    state = "runs but registers none" if is_ready(plugin) else "is not ready"
    return "gpu-device-plugin", f"the device plugin {state}", f"see {logs_command(plugin)}"


_CONTAINER_NODE = (
    "gpu-node-is-container",
    "the node is itself a container, which sees the card but has no driver of its own",
    "install the driver and toolkit on the host, start the node with the GPUs, and set `driver.enabled: false`",
)


def _is_container(node: Json) -> bool:
    return text_at(node, "spec", "providerID").startswith("kind://") or name_of(node).startswith("k3d-")


def _driver(evidence: Evidence, node: Json, driver: Json) -> tuple[str, str, str]:
    if _is_container(node):
        return _CONTAINER_NODE
    status = next(unfinished(driver), None)
    words = evidence.last_words(driver, status) if status else ""
    if _HOST_DRIVER.search(words) or labels_of(node).get("nvidia.com/gpu.deploy.driver") == "pre-installed":
        step = "set `driver.enabled: false` in the ClusterPolicy, or remove the host's driver and reboot"
        return "gpu-driver-clash", "a preinstalled driver clashes with the operator's", step
    cause = "the driver's pod is not ready" + (f" ({last_line(words)})" if words else "")
    return "gpu-driver", cause, f"see {logs_command(driver, status)}"
