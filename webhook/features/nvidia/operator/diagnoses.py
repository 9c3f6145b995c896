"""Diagnoses the chain from a card to an offered GPU: driver, toolkit, runtime, device plugin."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.api.leads import is_failing, lead_of
from webhook.features.nvidia.operator import sandboxes, upgrades
from webhook.features.nvidia.operator.node_health import is_leaving
from webhook.features.nvidia.operator.validator import STAGES
from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.nvidia import names, operands
from webhook.hardware.nvidia.cards import gpus_in, has_card
from webhook.hardware.nvidia.gpu_cluster import GPU_CLUSTER
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.kube.status import has_log, is_down, is_ready, unfinished
from webhook.model.nodes import NodeInfo

_HOST_DRIVER = re.compile(r"(?i)already (loaded|installed)|pre-?installed|module nvidia\S* is in use")
_PLUGIN_SWITCH = "nvidia.com/gpu.deploy.device-plugin"
_PLUGIN = "gpu-device-plugin"
_GPU_BY_ANY_NAME = re.compile(r"gpu|cuda")
_PASSED_THROUGH = re.compile(r"nvidia[.]com/[A-Z]")  # KubeVirt names a card by its model, as in `TU104GL_Tesla_T4`
_OTHER_VENDORS = re.compile(r"(?:^|[.])(?:amd|intel)[.]com/")


class _Link(NamedTuple):
    check: str
    cause: str
    next: str
    pod: Json | None = None  # the one at fault
    lacks: tuple[str, ...] = ()


_CONTAINER_NODE = _Link(
    "gpu-node-is-container",
    "the node is itself a container, which sees the card but has no driver of its own",
    "install the driver and toolkit on the host, start the node with the GPUs, and set `driver.enabled: false`",
)


@diagnoser(
    {
        "gpu-node-is-container": "A kind or k3d node sees the host's card, but cannot load a driver of its own.",
        "gpu-driver": "A node offers no GPU because the driver's pod is not ready, or the host has no driver.",
        "gpu-driver-clash": "The operator's driver cannot load, because the host has one already.",
        "gpu-toolkit": "A node offers no GPU because the NVIDIA container toolkit is missing or not ready.",
        "gpu-runtime": "A node offers no GPU because its container runtime has no NVIDIA handler.",
        _PLUGIN: "A node offers no GPU because its device plugin, be it NVIDIA's or another project's, is absent, not "
        "ready, or finds no healthy one.",
        "gpu-dra-driver": "A node is to run NVIDIA's DRA driver and no device plugin, "
        "but no ResourceSlice lists its GPUs.",
    },
    about="Node",
)
def nodes_without_gpus(evidence: Evidence) -> Iterator[Diagnosis]:
    for node in evidence.nodes:
        if is_down(node) or operands.is_changing(node):  # those have diagnosers of their own
            continue
        if not _lacks_gpus(evidence, node) or _serves_otherwise(evidence, node):
            continue
        link, devices = _first_missing_link(evidence, node), Devices(names.DOMAIN, name_of(node))
        excuse = _excuse(evidence, node, link)
        cause = excuse or f"it has an NVIDIA card but offers no GPU: {link.cause}"
        yield Diagnosis(
            link.check,
            label_of(node),
            cause,
            link.next,
            takes_down=devices,
            needs=devices,
            lacks=link.lacks,
            origin=excuse or link.cause.partition(" (")[0],
            is_passing=bool(excuse),
        )


def _lacks_gpus(evidence: Evidence, node: Json) -> bool:
    if not mapping_at(node, "status", "allocatable") or any(gpus_in(node, "allocatable").values()):
        return False
    if has_card(node):
        return True
    # With no label for the card, and a plugin that has been down for minutes, only the resource's name is left.
    return bool(gpus_in(node, "capacity") and _unready_plugin(evidence, node))


def _excuse(evidence: Evidence, node: Json, link: _Link) -> str:
    if is_leaving(node):
        return "it is being removed"
    if link.pod and is_failing(link.pod, evidence.now):
        return ""
    if upgrades.is_under_way(node) and not link.pod:  # the upgrade has paused the operands, and is timed itself
        return upgrades.UNDER_WAY
    is_starting = operands.are_starting(evidence, name_of(node))
    return "it offers no GPU, but the pods that bring them up are still starting" if is_starting else ""


def _serves_otherwise(evidence: Evidence, node: Json) -> bool:
    """Returns whether the node is meant to do without the device plugin, or may be, for all that we can read."""
    labels, name = labels_of(node), name_of(node)
    if labels.get("nvidia.com/gpu.deploy.operands") == "false" or _is_for_machines(evidence, node):
        return True
    has_own_plugin = operands.find(evidence, name, operands.is_plugin)
    has_other_plugin = operands.find(evidence, name, operands.is_other_plugin)
    if (has_other_plugin or not has_own_plugin) and _offers_under_other_names(evidence, node):
        return True
    if has_own_plugin or has_other_plugin:
        return False
    if not (dra := operands.find(evidence, name, operands.is_dra_plugin)):
        return operands.serves_gpus(evidence, node)
    slices = next((found for path in operands.SLICES if (found := evidence.listed(path)) is not None), None)
    return is_ready(dra) if slices is None else operands.publishes(node, slices)


def _offers_under_other_names(evidence: Evidence, node: Json) -> bool:
    """Goes by the resources, since another project's plugin may have any name."""
    offered = [name for name, amount in NodeInfo.of(node).offers or () if amount]
    if any(map(_PASSED_THROUGH.match, offered)) and not _policies(evidence):  # else the operator says what it is for
        return True
    return any(_GPU_BY_ANY_NAME.search(name) and not _OTHER_VENDORS.search(name) for name in offered)


def _is_for_machines(evidence: Evidence, node: Json) -> bool:
    labels = labels_of(node)
    if written := labels.get("nvidia.com/gpu.workload.config"):
        return written.startswith("vm-")
    if labels.get("nvidia.com/gpu.deploy.sandbox-device-plugin") == "true":  # which files with no ClusterPolicy show
        return True
    settings = (mapping_at(policy, "spec", "sandboxWorkloads") for policy in _policies(evidence))
    return any(one.get("enabled") and text_at(one, "defaultWorkload").startswith("vm-") for one in settings)


def _policies(evidence: Evidence) -> list[Json]:
    return evidence.known(CLUSTER_POLICY.path()) or []


def _first_missing_link(evidence: Evidence, node: Json) -> _Link:
    name = name_of(node)
    driver, toolkit, validator, plugin = (
        operands.find(evidence, name, operand)
        for operand in (operands.is_driver, operands.TOOLKIT, operands.VALIDATOR, operands.is_any_plugin)
    )
    waiting = next(unfinished(validator or {}), {})
    stage = waiting["name"] if has_log(waiting) else None  # one that never ran has found out nothing
    if driver and not is_ready(driver):
        return _driver(evidence, node, driver)
    if stage == "driver-validation":
        if _is_container(node):
            return _CONTAINER_NODE
        step = "install the driver on the host, or set `driver.enabled: true` in the ClusterPolicy"
        return _Link("gpu-driver", "the validator finds no working driver", step)
    if toolkit and not is_ready(toolkit):
        return _at_pod(evidence, "gpu-toolkit", "the container toolkit's pod is not ready", toolkit)
    refusals = (sandboxes.refusal_of(evidence, pod) for pod in evidence.pods_on(name))
    if any(re.search("no runtime for|runtime handler", refusal) for refusal in refusals):
        step = "point the toolkit at the runtime's real config and socket (k3s and RKE2 keep their own), and restart it"
        return _Link("gpu-runtime", "the container runtime has no NVIDIA handler", step)
    if stage == "toolkit-validation":
        step = "install the NVIDIA container toolkit, or set `toolkit.enabled: true` in the ClusterPolicy"
        return _Link("gpu-toolkit", STAGES[stage], step)
    if _is_container(node) and not (plugin and is_ready(plugin) and validator):
        return _CONTAINER_NODE._replace(pod=plugin)
    return _plugin(evidence, node, _unready_plugin(evidence, node) or plugin) if plugin else _no_plugin(evidence, node)


def _at_pod(evidence: Evidence, check: str, cause: str, pod: Json) -> _Link:
    lead = lead_of(evidence, pod)
    return _Link(check, cause + lead.aside, lead.next, pod, lead.lacks)


def _unready_plugin(evidence: Evidence, node: Json) -> Json | None:
    plugins = (operands.find(evidence, name_of(node), sort) for sort in (operands.is_plugin, operands.is_other_plugin))
    return next((plugin for plugin in plugins if plugin and not is_ready(plugin)), None)


def _no_plugin(evidence: Evidence, node: Json) -> _Link:
    name = name_of(node)
    if (switch := labels_of(node).get(_PLUGIN_SWITCH, "true")) != "true":
        step = f"unless that is meant, run `kubectl label node {name} --overwrite {_PLUGIN_SWITCH}=true`"
        return _Link(_PLUGIN, f"the label `{_PLUGIN_SWITCH}={switch}` keeps the device plugin away", step)
    if dra := operands.find(evidence, name, operands.is_dra_plugin):
        state = "runs but publishes no GPU" if is_ready(dra) else "is not ready"
        return _at_pod(evidence, "gpu-dra-driver", f"the DRA driver {state}", dra)
    if not _policies(evidence) and evidence.known(GPU_CLUSTER.path()):
        step = "see `kubectl describe gpucluster`, and check the node's taints and its `nvidia.com/gpu.deploy` labels"
        return _Link("gpu-dra-driver", "the operator runs no DRA driver there", step, lacks=(operands.THE_OPERATOR,))
    look = "look for the plugin's DaemonSet in `kubectl get daemonsets -A`, and check the node's labels and taints"
    if capacity := gpus_in(node, "capacity"):  # only a plugin puts a resource there
        if any(capacity.values()):
            cause = "its devices are all unhealthy, or its device plugin has stopped"
            return _Link(_PLUGIN, cause, f"look for Xid errors in the node's `dmesg`; {look}")
        return _Link(_PLUGIN, "its device plugin has stopped", look)
    if _policies(evidence) or any(map(operands.is_managed, evidence.pods_on(name))):
        step = f"check that the ClusterPolicy has `devicePlugin.enabled`; {look}"
        return _Link(_PLUGIN, "no device plugin runs there", step, lacks=(operands.THE_OPERATOR,))
    return _Link(_PLUGIN, "no device plugin runs there", "install the GPU Operator, or check the node's taints")


def _plugin(evidence: Evidence, node: Json, plugin: Json) -> _Link:
    if (mps := operands.find(evidence, name_of(node), operands.is_mps_daemon)) and not is_ready(mps):
        return _at_pod(evidence, _PLUGIN, "the MPS daemon, which the plugin needs, is not ready", mps)
    has_unhealthy = any(gpus_in(node, "capacity").values())
    running = "runs, but has marked every device unhealthy" if has_unhealthy else "runs but registers none"
    state = running if is_ready(plugin) else "is not ready"
    return _at_pod(evidence, _PLUGIN, f"{operands.plugin_title(plugin)} {state}", plugin)


def _is_container(node: Json) -> bool:
    return text_at(node, "spec", "providerID").startswith("kind://") or name_of(node).startswith("k3d-")


def _driver(evidence: Evidence, node: Json, driver: Json) -> _Link:
    if _is_container(node):
        return _CONTAINER_NODE._replace(pod=driver)
    lead = lead_of(evidence, driver)
    if _HOST_DRIVER.search(lead.words) or labels_of(node).get("nvidia.com/gpu.deploy.driver") == "pre-installed":
        step = "set `driver.enabled: false` in the ClusterPolicy, or remove the host's driver and reboot"
        return _Link("gpu-driver-clash", "a preinstalled driver clashes with the operator's", step, driver)
    return _at_pod(evidence, "gpu-driver", "the driver's pod is not ready", driver)
