"""Finds mistakes in pods that use NVIDIA GPUs."""

import re
from collections.abc import Iterator

from webhook.api import builtin
from webhook.api.builtin import DEBUGGING, POD, Debugging
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.match import CONTAINERS, EACH, PodField
from webhook.api.nodes import node_groups
from webhook.features.nvidia.pods import classes
from webhook.fields import FieldPath, mappings_at, text_at
from webhook.hardware.nvidia import annotations, gpu_pods, names
from webhook.hardware.nvidia.gpu_labels import GpuLabels, gpu_labels_of
from webhook.hardware.nvidia.pod_settings import GpuSettings
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.sharing import selected
from webhook.kube.pods import Container, Pod
from webhook.text import quote

SHARED_REQUEST = warning(
    id="gpu-shared-request",
    summary="A container requests several replicas of a shared GPU",
    why="With `failRequestsGreaterThanOne`, which is the default under MPS, the kubelet fails the pod with "
    "`UnexpectedAdmissionError`. More replicas never mean more of the GPU.",
    fix="request 1",
)
VISIBLE_DEVICES = warning(
    id=gpu_pods.VISIBLE_DEVICES_RULE,
    summary="A container chooses its GPUs with `NVIDIA_VISIBLE_DEVICES`",
    why="The variable overrides the device plugin's choice, so the container reaches GPUs that the scheduler counts "
    'as free or has given to others. A monitor that needs every GPU can set `hwadmit.io/gpu: "true"`, in one '
    "of `gpu.monitor_namespaces`.",
    fix="remove it and request `nvidia.com/gpu`",
)
MONITOR_NAMESPACE = warning(
    id="gpu-monitor-namespace",
    summary="A pod asks to see every GPU in a namespace where the admin has not allowed it",
    why='With `hwadmit.io/gpu: "true"`, a pod that requests no GPU would get the runtime class and the toleration, and '
    "so every GPU of its node, outside any quota. hwadmit adds those only in `gpu.monitor_namespaces`.",
    fix="request `nvidia.com/gpu`, or have the admin add the namespace to hwadmit's setting `gpu.monitor_namespaces`",
)
INIT_CONTAINER = warning(
    id="gpu-init-container",
    summary="An init container requests a GPU",
    why="After a plain kubelet restart, a running pod whose finished init container held a device can be killed with "
    "`UnexpectedAdmissionError`.",
    fix="remove the request; hwadmit's readiness container waits for the driver without one",
)
RUNTIME_CLASS = warning(
    id="gpu-runtime-class-missing",
    summary="An NVIDIA runtime class does not exist, or has no handler",
    why="The API server refuses a pod whose class is missing; with `cdi.nriPluginEnabled` the operator deletes its "
    "classes. On CRI-O without CDI the class exists, but a pod that names it never starts.",
    fix="remove `runtimeClassName`; hwadmit adds it where it exists",
)
HOST_PATH = warning(
    id="gpu-hostpath-forbidden",
    summary="A GPU pod has a hostPath volume that its namespace forbids",
    why="Pod Security `baseline` and `restricted` refuse hostPath, which the usual wait-for-GPU recipe needs. The "
    "workload is accepted, and no pod is created.",
    fix="remove the volume; hwadmit's readiness container needs none",
)

_DEVICE_IDS = re.compile(r"(?:(?:\d+(?::\d+)?|GPU-[^,]+|MIG-[^,]+|[\w.-]+/[\w.-]+=[^,]+)(?:,|$))+")
_NO_DEVICES = ("", "void", "none")
_AGENTS_VARIABLES = ("NVIDIA_MIG_MONITOR_DEVICES", "NVIDIA_MIG_CONFIG_DEVICES")
_AGENTS_FOLDERS = ("/var/lib/kubelet/device-plugins", "/var/lib/kubelet/pod-resources")
_CHOOSES_GPUS = f"""x.name == '{gpu_pods.VISIBLE_DEVICES}' &&
  (has(x.valueFrom) || !(x.?value.orValue('') in {list(_NO_DEVICES)}))"""
FIELDS = [
    PodField(("spec", "runtimeClassName"), contains="nvidia"),
    PodField(("spec", "volumes", EACH, "hostPath", "path"), starts="/run/nvidia"),
    PodField(("spec", CONTAINERS, "env", EACH, "name"), starts=gpu_pods.VISIBLE_DEVICES, sent_if=_CHOOSES_GPUS),
]


@check(on=POD, rules=[INIT_CONTAINER, SHARED_REQUEST])
def check_requests(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        for resource, amount in gpu_pods.asks(container).items():
            place, what = (*path, "resources", "limits", resource), f"container {quote(container.name)}"
            if path[1] == "initContainers" and container.restart_policy != "Always":
                yield INIT_CONTAINER.at(place, f"init {what} requests a GPU, so a kubelet restart can kill the pod")
            if amount > 1 and resource in context.derived(limited_to_one):
                message = f"{what} requests {amount} of {quote(resource)}"
                yield SHARED_REQUEST.at(place, f"{message}, but every node that offers it shares it and allows only 1")


@check(on=POD, rules=[HOST_PATH])
def check_host_paths(pod: Pod, context: Context) -> Iterator[Finding]:
    level = builtin.pod_security(context, pod.namespace)
    if level not in ("baseline", "restricted"):
        return
    is_gpu_pod = any(gpu_pods.asks(container) for _, container in pod.all_containers())
    for index, volume in enumerate(pod.spec.volumes):
        host_path = text_at(volume, "hostPath", "path")
        if host_path.startswith("/run/nvidia") or (host_path and is_gpu_pod):
            message = f"Pod Security `{level}` refuses the hostPath {quote(host_path)}, so no pod is created"
            yield HOST_PATH.at(("spec", "volumes", index, "hostPath"), message)


@check(on=POD, rules=[RUNTIME_CLASS])
def check_runtime_class(pod: Pod, context: Context) -> Iterator[Finding]:
    name, path, policy = pod.spec.runtime_class or "", ("spec", "runtimeClassName"), policy_of(context)
    if "nvidia" in name and classes.is_absent(name, context):
        cause = ", as the operator deletes it when the NRI plugin is on" if policy and policy.nri else ""
        yield RUNTIME_CLASS.at(path, f"there is no RuntimeClass {quote(name)}{cause}")
    elif policy and policy.toolkit and classes.may_lack_handler(name, context):  # else the admin may have made one
        message = f"CRI-O has no handler for the RuntimeClass {quote(name)} while CDI is off, so the pod never starts"
        yield RUNTIME_CLASS.at(path, message, "remove `runtimeClassName`; the operator's OCI hook needs none")


@check(on=POD, rules=[VISIBLE_DEVICES, MONITOR_NAMESPACE])
def check_visible_devices(pod: Pod, context: Context) -> Iterator[Finding]:
    containers = pod.all_containers()
    found = [finding for path, container in containers for finding in _visible_devices(pod, path, container, context)]
    yield from found
    if found or not gpu_pods.opts_in(pod) or gpu_pods.is_monitor(pod, context):
        return
    if not any(names.is_gpu(name) for _, container in containers for name in container.resources.limits):
        message = f"`{annotations.OPT_IN}` adds nothing to a pod that requests no GPU, outside `gpu.monitor_namespaces`"
        yield MONITOR_NAMESPACE.at(("metadata", "annotations", annotations.OPT_IN), message)


@check(
    on=DEBUGGING,
    rules=[VISIBLE_DEVICES],
    when=f"object.spec.?ephemeralContainers.orValue([]).exists(c, c.?env.orValue([]).exists(x, {_CHOOSES_GPUS}))",
)
def check_debuggers(debugging: Debugging, context: Context) -> Iterator[Finding]:
    for path, container in debugging.containers:
        yield from _visible_devices(debugging.pod, path, container, context)


def _visible_devices(pod: Pod, path: FieldPath, container: Container, context: Context) -> Iterator[Finding]:
    found = container.variable(gpu_pods.VISIBLE_DEVICES)
    if not found:
        return
    index, variable = found
    value = variable.value or ""
    if value in _NO_DEVICES and not variable.source:
        return
    confined = gpu_pods.is_confined(pod, context)
    what = f"`{gpu_pods.VISIBLE_DEVICES}` of container {quote(container.name)}"
    help = None
    if variable.source or "$(" in value:
        if not confined:
            return
        message = f"{what} is only known on the node, so it may name any GPU"
    elif value != "all" and not _DEVICE_IDS.fullmatch(value.replace(" ", "")):
        message = f"{what} is {quote(value)}, which is no device index or UUID"
    elif container.amounts("nvidia.com/"):
        message = f"{what} is {quote(value)}, which overrides the GPUs that it is allocated"
    elif confined or not _means_to_see_all(pod, context):
        message = f"{what} is {quote(value)}, so it uses GPUs that the scheduler counts as free"
        way = f'can set `{annotations.OPT_IN}: "true"`'
        if pod.namespace not in GpuSettings.of(context).gpu.monitor_namespaces:
            way = "must run in a namespace that the admin has added to hwadmit's setting `gpu.monitor_namespaces`"
        help = f"{VISIBLE_DEVICES.fix}; a monitor that needs every GPU {way}"
    else:
        return
    finding = VISIBLE_DEVICES.at((*path, "env", index, "value"), message, help)
    finding.in_fragments = help is None  # the other half of a merge may hold the request
    yield finding


def _means_to_see_all(pod: Pod, context: Context) -> bool:
    has_claims = bool(pod.raw["spec"].get("resourceClaims"))
    return (
        gpu_pods.is_monitor(pod, context) or has_claims or gpu_pods.looks_like_nvidias_own(pod) or _is_node_agent(pod)
    )


def _is_node_agent(pod: Pod) -> bool:
    """Recognises a DaemonSet that watches or shares out its node's GPUs, by what only such a program needs."""
    owners = (pod.holder, *mappings_at(pod.raw, "metadata", "ownerReferences"))
    if not any(owner.get("kind") == "DaemonSet" for owner in owners):
        return False
    containers = [container for _, container in pod.all_containers()]
    return any(container.variable(name) for container in containers for name in _AGENTS_VARIABLES) or any(
        text_at(volume, "hostPath", "path").startswith(_AGENTS_FOLDERS) for volume in pod.spec.volumes
    )


def limited_to_one(context: Context) -> set[str]:
    """Returns the resources of which no node gives a container more than one."""
    kinds = {(gpu_labels_of(node), node.offers) for node, _ in node_groups(context) if node.offers}
    offered = {(hardware, name) for hardware, offers in kinds for name, amount in offers if amount}
    unlimited = {name for hardware, name in offered if not _allows_one(hardware, name, context)}
    return {name for _, name in offered} - unlimited


def _allows_one(hardware: GpuLabels, resource: str, context: Context) -> bool:
    method = selected.method_of(hardware, context)
    if method is None:
        return hardware.sharing_strategy == "mps"
    suffix = ".shared" if method.rename else ""
    return method.only_one and any(shared.name + suffix == resource for shared in method.resources)
