"""Requires that an install makes do with what a node's image already has."""

from functools import partial

from webhook.hardware.nvidia.stack import rules
from webhook.hardware.nvidia.stack.requirements import sources
from webhook.hardware.nvidia.stack.requirements.row import (
    DRA,
    DRA_OPERATOR,
    DRIVER,
    OFF,
    ON,
    ON_TALOS,
    OPERATOR,
    PLUGIN,
    SET,
    Requirement,
    like,
    since,
    unlike,
)

_AL2023 = {"node.distribution": like("eks"), "node.os": like("amzn"), "node.os_version": like("2023.*")}
_BOTTLEROCKET, _COS = {"node.os": like("bottlerocket")}, {"node.os": like("cos")}
_AKS = {"node.distribution": like("aks")}
_AKS_WITH_DRIVER = {**_AKS, "node.has_own_driver": ON}  # no label says how the pool was created
_GKE_FOLDER = "/home/kubernetes/bin/nvidia"
_NO_DEFAULT = unlike("/|/run/nvidia/driver/?")  # whoever names another folder has put the driver there

_row = partial(Requirement, rule=rules.NODE_IMAGE, of=OPERATOR)
_no_driver = partial(_row, of=DRIVER, setting="enabled", must=OFF, fix="set `driver.enabled: false`")
_no_toolkit = partial(_row, setting="toolkit.enabled", must=OFF, fix="set `toolkit.enabled: false`")
_in_gkes_folder = partial(
    _row,
    where=_COS,
    must=_NO_DEFAULT,
    says=f"GKE's Container-Optimized OS has the driver under `{_GKE_FOLDER}`, so it is not found",
    source=sources.GKE,
)

ROWS = [
    _no_driver(
        where=_AL2023,
        says="EKS's Amazon Linux 2023 for NVIDIA has a driver already, and the operator installs another",
        source=sources.EKS,
    ),
    _no_toolkit(
        where=_AL2023,
        says="EKS's Amazon Linux 2023 for NVIDIA has the toolkit already, and the operator installs another",
        source=sources.EKS,
    ),
    _no_toolkit(
        where=_BOTTLEROCKET,
        says="Bottlerocket has the toolkit already, and the operator installs another",
        source=sources.EKS,
    ),
    _row(
        where=_BOTTLEROCKET,
        setting="devicePlugin.enabled",
        must=OFF,
        says="Bottlerocket has the device plugin already, and the operator runs another",
        fix="set `devicePlugin.enabled: false`",
        source=sources.EKS,
    ),
    _row(
        of=PLUGIN,
        where=_BOTTLEROCKET,
        says="Bottlerocket has a device plugin already, and this is another",
        fix="keep this plugin from those nodes, or turn Bottlerocket's own off",
        source=sources.EKS,
    ),
    _no_driver(
        where=_AKS_WITH_DRIVER,
        says="AKS has installed a driver already, and the operator installs another",
        source=sources.AKS,
    ),
    _no_toolkit(
        where=_AKS_WITH_DRIVER,
        says="AKS has installed the toolkit already, and the operator installs another",
        source=sources.AKS,
    ),
    _row(
        where={**_AKS, "driver.enabled": OFF, "toolkit.enabled": OFF},
        setting="operator.runtimeClass",
        must=like("nvidia-container-runtime"),
        says="the toolkit of AKS's image names its handler `nvidia-container-runtime`, "
        "so the operator's pods do not start",
        fix="set `operator.runtimeClass: nvidia-container-runtime`",
        source=sources.AKS,
    ),
    _no_toolkit(
        where={**ON_TALOS, "cdi.nriPluginEnabled": OFF},
        says="Talos does not let the toolkit change containerd's config",
        fix="set `toolkit.enabled: false`; from Talos 1.15, whose extension has no toolkit, set "
        "`cdi.nriPluginEnabled: true` instead",
        source=sources.TALOS,
    ),
    _row(
        where={**ON_TALOS, "toolkit.enabled": ON, "cdi.nriPluginEnabled": ON},
        setting="toolkit.installDir",
        must=unlike("/usr/.*"),
        says="`/usr` is read-only on Talos, so the toolkit cannot be installed there",
        fix="set `toolkit.installDir: /var/lib/nvidia`",
        source=sources.TALOS,
    ),
    _row(
        of=OPERATOR + DRA_OPERATOR,
        where={**ON_TALOS, "node.os_version": since("1.13")},
        setting="hostPaths.driverInstallDir",
        must=_NO_DEFAULT,
        says="from 1.13, Talos has the driver under `/usr/local`, so it is not found",
        fix="set `hostPaths.driverInstallDir: /usr/local`, with operator v26.3.1 or later",
        source=sources.TALOS,
    ),
    _no_driver(
        where={"node.os": like("ubuntu"), "node.label.cloud.google.com/gke-gpu-driver-version": like("default|latest")},
        says="GKE installs a driver already, and the operator installs another",
        fix="set `driver.enabled: false`, or create the pool with `gpu-driver-version=disabled`",
        source=sources.GKE,
    ),
    _row(
        where={
            "node.label.cloud.google.com/gke-accelerator": SET,
            "node.label.gke-no-default-nvidia-gpu-device-plugin": unlike("true"),
        },
        setting="devicePlugin.enabled",
        must=OFF,
        says="GKE runs a device plugin already, and the operator runs another",
        fix="give the node pool the label `gke-no-default-nvidia-gpu-device-plugin=true`",
        source=sources.GKE,
    ),
    _row(
        where={**_COS, "toolkit.enabled": ON},
        setting="toolkit.installDir",
        must=unlike("/usr/.*"),
        says="`/usr` is read-only on GKE's Container-Optimized OS, so the toolkit cannot be installed there",
        fix=f"set `toolkit.installDir: {_GKE_FOLDER}`",
        source=sources.GKE,
    ),
    _in_gkes_folder(
        of=OPERATOR + DRA_OPERATOR,
        setting="hostPaths.driverInstallDir",
        fix=f"set `hostPaths.driverInstallDir: {_GKE_FOLDER}`",
    ),
    _in_gkes_folder(of=DRA, setting="nvidiaDriverRoot", fix=f"set `nvidiaDriverRoot: {_GKE_FOLDER}`"),
    _row(
        where={**_COS, "migManager.enabled": ON, "node.label.nvidia.com/mig.config": unlike("|all-disabled")},
        setting="migManager.env.WITH_REBOOT",
        must=ON,
        says="on GKE's Container-Optimized OS, turning MIG on takes a reboot",
        fix='set `WITH_REBOOT` to `"true"` under `migManager.env`',
        source=sources.GKE,
    ),
    _row(
        of=DRA,
        where={"node.operator_runs_driver": ON},
        setting="nvidiaDriverRoot",
        must=unlike("/"),
        says="the operator runs the driver in a container, and the DRA driver looks for it on the host",
        fix="set `nvidiaDriverRoot: /run/nvidia/driver`",
        source=sources.DRA_CHART,
    ),
]
