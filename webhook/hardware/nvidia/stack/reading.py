"""Finds the installs in each sort of object, and the nodes that each is meant for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from webhook.api.context import Context
from webhook.api.implied import VERSION, Release
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia import drivers
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER, Driver
from webhook.hardware.nvidia.gpu_cluster import GpuCluster, gpu_cluster_of
from webhook.hardware.nvidia.names import DOMAIN
from webhook.hardware.nvidia.policy import ClusterPolicy, policy_of
from webhook.hardware.nvidia.stack import defaults
from webhook.hardware.nvidia.stack.installs import Install, Pods, Program
from webhook.kube.metadata import labels_of
from webhook.model.nodes import NodeInfo

_OPERANDS = Pods(
    "the operator's DaemonSets", "daemonsets", selects=False, tolerations_if_none=[defaults.GPU_TOLERATION]
)
_NFD_WORKER = "the workers of Node Feature Discovery"
_POD_SPEC: FieldPath = ("spec", "template", "spec")
_FOR_NVIDIA = re.compile(r"nvidia|hami|gpushare|nvshare|volcano-(?:vgpu-)?device-plugin")
_NO_PLUGIN = re.compile(r"mps-control-daemon|gpu-feature-discovery|dra-driver|kubevirt|rdma|sriov|mellanox|ascend")


def of_operator_values(release: Release, context: Context) -> Iterator[Install]:
    version = release.version or release.ceiling  # Flux and Argo CD move to the end of a range unasked
    operator = replace(_operator(release.values, (), version, release.namespace), is_whole=release.is_whole)
    if operator.is_on("gpuCluster.deployCR"):
        operator = replace(operator, program=Program.DRA_OPERATOR)
    elif not operator.is_on("clusterPolicy.deployCR"):  # the ClusterPolicy is written elsewhere, and judged there
        return
    worker = [Pods(_NFD_WORKER, "node-feature-discovery.worker")] * operator.is_on("nfd.enabled")
    yield replace(operator, pods=[_OPERANDS, *worker], blamed_if_unwritten={"version": VERSION})
    if not operator.is_on("driver.enabled"):
        return
    driver = replace(_driver_of(operator), blamed_if_unwritten={"version": VERSION})
    if not operator.is_on("driver.nvidiaDriverCRD.enabled"):
        yield driver
    elif operator.is_on("driver.nvidiaDriverCRD.deployDefaultCR"):
        own = {"nodeSelector": dig(release.values, "driver", "nvidiaDriverCRD", "nodeSelector"), "default": True}
        yield _under_the_crd(driver, Driver.of({"spec": own}), context)


def of_policy(policy: ClusterPolicy) -> Iterator[Install]:
    operator = operator_of(policy)
    yield operator
    if operator.is_on("driver.enabled") and not operator.is_on("driver.useNvidiaDriverCRD"):
        yield _driver_of(operator)


def operator_of(policy: ClusterPolicy) -> Install:
    return replace(_operator(policy.spec, ("spec",), policy.version, policy.namespace), is_whole=policy.is_whole)


def of_gpu_cluster(cluster: GpuCluster) -> Iterator[Install]:
    yield replace(_operator(cluster.spec, ("spec",), "", cluster.namespace), program=Program.DRA_OPERATOR)


def of_driver(driver: Driver, context: Context) -> Iterator[Install]:
    operator = _operator({}, (), "", "")
    pods = Pods("the driver's pods", "", selects=False, own_tolerations=[defaults.GPU_TOLERATION])
    install = Install(
        program=Program.DRIVER,
        written=driver.spec,
        root=("spec",),
        defaults=defaults.of_driver(""),
        pods=[pods],
        is_for=partial(takes_a_driver, operator),
    )
    yield _under_the_crd(install, driver, context)


def of_plugin_values(release: Release) -> Iterator[Install]:
    plugin = _of_release(Program.PLUGIN, release, defaults.of_plugin(release.version or release.ceiling))
    switch = plugin.setting("nfd.enabled")
    has_nfd = switch.value is True if switch.is_written else plugin.is_on("gfd.enabled")
    pods = [Pods("the device plugin's pods", ""), *[Pods(_NFD_WORKER, "nfd.worker")] * has_nfd]
    if plugin.is_on("devicePlugin.enabled"):
        yield replace(plugin, pods=pods, labels_nodes=has_nfd or not release.is_whole)


def of_dra_values(release: Release) -> Iterator[Install]:
    driver = _of_release(Program.DRA, release, defaults.OF_DRA_DRIVER)
    yield replace(driver, pods=[Pods("the DRA driver's kubelet plugins", "kubeletPlugin")])


def of_daemon_set(raw: Json) -> Iterator[Install]:
    """Recognises a device plugin for NVIDIA's cards. One that an operator or a cloud manages is left alone."""
    spec, labels = mapping_at(raw, *map(str, _POD_SPEC)), labels_of(raw)
    is_managed = dig(raw, "metadata", "ownerReferences") or "addonmanager.kubernetes.io/mode" in labels
    host_paths = [text_at(volume, "hostPath", "path").rstrip("/") for volume in mappings_at(spec, "volumes")]
    if is_managed or not any(path.endswith("/device-plugins") for path in host_paths):
        return
    programs = {text_at(one, "name"): _program_in(one) for one in mappings_at(spec, "containers")}
    name = next((name for name, program in programs.items() if _FOR_NVIDIA.search(program)), None)
    if name is None or all(map(_NO_PLUGIN.search, programs.values())):
        return
    variables = {"deviceListStrategy": "DEVICE_LIST_STRATEGY", "nvidiaDriverRoot": "NVIDIA_DRIVER_ROOT"}
    yield Install(
        program=Program.PLUGIN,
        written=spec,
        root=_POD_SPEC,
        defaults={},
        namespace=text_at(raw, "metadata", "namespace"),
        renamed={setting: f"containers.{name}.env.{variable}" for setting, variable in variables.items()},
        blamed_if_unwritten={"runtimeClassName": (*_POD_SPEC, "containers")},
        pods=[Pods("the device plugin's pods", "")],
    )


def of_nfd_worker(raw: Json, context: Context) -> Iterator[Install]:
    """Recognises the DaemonSet without which the operator never learns that a node has a card."""
    if _runs("nfd-worker|^worker .*node-feature-discovery", raw) and (policy_of(context) or gpu_cluster_of(context)):
        spec, pods = mapping_at(raw, *map(str, _POD_SPEC)), [Pods(_NFD_WORKER, "")]
        yield replace(_operator(spec, _POD_SPEC, "", ""), program=Program.DISCOVERY, defaults={}, pods=pods)


def runs_mps_daemon(raw: Json) -> bool:
    return _runs("mps-control", raw)


def _runs(program: str, raw: Json) -> bool:
    return any(
        re.search(program, _program_in(container)) for container in mappings_at(raw, *map(str, _POD_SPEC), "containers")
    )


def _program_in(container: Json) -> str:
    return " ".join(str(container.get(field, "")) for field in ("name", "image", "command", "args")).lower()


def _of_release(program: Program, release: Release, own_defaults: Json) -> Install:
    return Install(
        program=program,
        written=release.values,
        root=(),
        defaults=own_defaults,
        is_whole=release.is_whole,
        namespace=text_at(release.values, "namespaceOverride") or release.namespace,
    )


def _operator(written: Json, root: FieldPath, version: str, namespace: str) -> Install:
    sandboxes = mapping_at(written, "sandboxWorkloads")
    usual_workload = text_at(sandboxes, "defaultWorkload") if sandboxes.get("enabled") is True else ""
    return Install(
        program=Program.OPERATOR,
        written=written,
        root=root,
        defaults=defaults.of_operator(version),
        version=version,
        namespace=namespace,
        pods=[_OPERANDS],
        is_for=partial(_is_for_containers, usual_workload),
    )


def _driver_of(operator: Install) -> Install:
    return Install(
        program=Program.DRIVER,
        written=mapping_at(operator.written, "driver"),
        root=(*operator.root, "driver"),
        defaults=defaults.of_driver(operator.version),
        is_whole=operator.is_whole,
        version=operator.version,
        prefix="driver.",
        has_one_image=True,
        is_for=partial(takes_a_driver, operator),
    )


def _under_the_crd(install: Install, driver: Driver, context: Context) -> Install:
    """Narrows a driver to the nodes that it selects. The default leaves those that another selects."""
    others = [other for other in context.table(NVIDIA_DRIVER).values() if driver.is_default and not other.is_default]

    def is_for(node: NodeInfo) -> bool:
        is_taken = any(drivers.selects(other.spec, node) for other in others)
        return install.is_for(node) and drivers.selects(driver.spec, node) and not is_taken

    return replace(install, has_one_image=False, is_for=is_for)


def takes_a_driver(operator: Install, node: NodeInfo) -> bool:
    return operator.is_for(node) and node.label(f"{DOMAIN}gpu.deploy.driver") not in ("false", "pre-installed")


def _is_for_containers(usual_workload: str, node: NodeInfo) -> bool:
    workload = node.label(f"{DOMAIN}gpu.workload.config") or usual_workload
    return node.label(f"{DOMAIN}gpu.deploy.operands") != "false" and not workload.startswith("vm-")
