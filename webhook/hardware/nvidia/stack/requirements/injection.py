"""Requires that the runtime, the toolkit and the device plugin agree on how a GPU reaches a container."""

from functools import partial

from webhook.hardware.nvidia.stack import rules
from webhook.hardware.nvidia.stack.requirements import sources
from webhook.hardware.nvidia.stack.requirements.row import (
    DRA,
    DRA_OPERATOR,
    OFF,
    ON,
    ON_TALOS,
    OPERATOR,
    PLUGIN,
    SET,
    Requirement,
    before,
    like,
    since,
    unlike,
)

_STRATEGY, _ACCEPT = "devicePlugin.env.DEVICE_LIST_STRATEGY", "ACCEPT_NVIDIA_VISIBLE_DEVICES"
_NATIVE = {"operator.release": since("25.10")}  # before it, NVIDIA's runtime did the work of CDI
_OWN_PLUGIN = {"devicePlugin.enabled": ON, "toolkit.enabled": ON}
_CONTAINERD = {"node.runtime": like("containerd")}
_WITHOUT_CDI = {**_CONTAINERD, "node.runtime_version": before("1.7")}

_row = partial(Requirement, rule=rules.CDI, of=OPERATOR, is_hidden=True)
_old_containerd = partial(
    _row,
    where=_WITHOUT_CDI,
    says="containers start without their GPUs, as containerd has CDI only from 1.7",
    source=sources.CONTAINERD_REPORT,
    shows="node.runtime_name",
)
_no_nri = partial(
    _row,
    setting="cdi.nriPluginEnabled",
    must=unlike("true"),
    fix="upgrade the runtime, or set `cdi.nriPluginEnabled: false`",
    source=sources.CDI,
    shows="node.runtime_name",
    is_hidden=False,
)
_no_class = partial(
    Requirement,
    rule=rules.RUNTIME_CLASS,
    of=PLUGIN,
    # With either setting, a plugin mounts the driver's folder, and loads the libraries from there.
    unless={"nvidiaDriverRoot": SET, "deviceListStrategy": like(".*cdi-.*"), "node.runtime": like("docker")},
    setting="runtimeClassName",
    must=SET,
    fix="set `runtimeClassName: nvidia`",
)

ROWS = [
    _old_containerd(
        where={**_WITHOUT_CDI, **_NATIVE},
        setting="cdi.enabled",
        must=OFF,
        fix="upgrade containerd, or set `cdi.enabled: false`",
    ),
    _old_containerd(
        of=PLUGIN,
        setting="deviceListStrategy",
        must=unlike("(cdi-[a-z]+,? *)+"),
        fix="upgrade containerd, or use the strategy `envvar`",
    ),
    _old_containerd(of=DRA + DRA_OPERATOR, fix="upgrade containerd, which DRA needs"),
    _no_nri(
        where={
            **_CONTAINERD,
            "node.runtime_version": lambda version: before("1.7.30")(version) or version.startswith("2.0."),
        },
        says="the NRI plugin needs containerd 1.7.30, or 2.1 and later",
    ),
    _no_nri(
        where={"node.runtime": like("cri-o"), "node.runtime_version": before("1.34")},
        says="the NRI plugin needs CRI-O 1.34 or later",
    ),
    _row(
        where={**_NATIVE, "cdi.enabled": ON, **_OWN_PLUGIN},
        setting=_STRATEGY,
        must=unlike("volume-mounts"),
        says="under CDI, `volume-mounts` alone gives containers their devices without the driver's libraries",
        fix="remove `DEVICE_LIST_STRATEGY`, or set it to `cdi-cri,cdi-annotations,volume-mounts`",
        source=sources.MOUNTS_REPORT,
    ),
    _row(
        where={"cdi.enabled": OFF, **_OWN_PLUGIN, _STRATEGY: like("volume-mounts")},
        setting=f"toolkit.env.{_ACCEPT}_AS_VOLUME_MOUNTS",
        must=like("(?i)true|t|1"),
        says="the device plugin names GPUs by volume mounts, which the toolkit ignores",
        fix=f'set `{_ACCEPT}_AS_VOLUME_MOUNTS` to `"true"` under `toolkit.env`',
        source=sources.TOOLKIT,
    ),
    _row(
        where={"cdi.enabled": OFF, **_OWN_PLUGIN, _STRATEGY: like("|envvar")},
        setting=f"toolkit.env.{_ACCEPT}_ENVVAR_WHEN_UNPRIVILEGED",
        must=unlike("false"),
        says="the device plugin names GPUs in a variable, which the toolkit ignores unless a container is privileged",
        fix=f"set the plugin's `DEVICE_LIST_STRATEGY` to `volume-mounts`, "
        f"and the toolkit's `{_ACCEPT}_AS_VOLUME_MOUNTS`",
        source=sources.TOOLKIT,
    ),
    _no_class(
        where={"operator.keeps_runc": ON},
        says="the device plugin finds no driver, as the operator leaves runc the default runtime from v25.10",
        source=sources.CDI,
    ),
    # An admin may have changed the default, also in a template that we cannot see. GPUs on offer show that.
    _no_class(
        where={"node.distribution": like("k3s"), "node.offers_gpus": OFF, "node.defaults_to_nvidia": OFF},
        says="the device plugin finds no driver, as runc is the default runtime on k3s without `default-runtime`",
        source=sources.K3S,
    ),
    _no_class(
        where={**ON_TALOS, "node.offers_gpus": OFF},
        says="the device plugin finds no driver, as runc is the default runtime on Talos",
        source=sources.EARLIER_TALOS,
    ),
]
