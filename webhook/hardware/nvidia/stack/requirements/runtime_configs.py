"""Requires that the toolkit is told where each distribution keeps containerd."""

from functools import partial

from webhook.hardware.nvidia.stack import rules
from webhook.hardware.nvidia.stack.requirements import sources
from webhook.hardware.nvidia.stack.requirements.row import (
    OFF,
    ON,
    ON_GKE,
    OPERATOR,
    SET,
    Requirement,
    like,
    since,
    unlike,
)

_EDITS = {"toolkit.enabled": ON, "cdi.nriPluginEnabled": OFF}
_K0S, _MICROK8S = {"node.distribution": like("k0s"), **_EDITS}, {"node.distribution": like("microk8s"), **_EDITS}
_RANCHER = {"node.distribution": like("k3s|rke2"), **_EDITS}
_OTHER_RUNTIME = {"node.runtime": unlike("containerd")}
_NO_SOCKET = {**_OTHER_RUNTIME, "toolkit.env.RUNTIME_RESTART_MODE": like("none|systemd")}
_BY_OTHER_NAME = {"toolkit.env.RUNTIME_CONFIG": SET}
_SNAP = "/var/snap/microk8s/current/args"

_row = partial(Requirement, rule=rules.RUNTIME_CONFIG, of=OPERATOR)
_socket = partial(_row, setting="toolkit.env.CONTAINERD_SOCKET", unless=_NO_SOCKET)
_template = partial(
    _row,
    where=_RANCHER,
    must=unlike(r".*\.tmpl"),
    says="the toolkit replaces the template from which k3s or RKE2 makes containerd's config, and the node may not "
    "come back from a reboot",
    fix="remove the variable from `toolkit.env`, and from each node the `.tmpl` file that the toolkit has written",
    source=sources.TEMPLATE_REPORT,
    is_hidden=True,
)
_config_source = partial(
    _row, setting="toolkit.env.RUNTIME_CONFIG_SOURCE", unless={"toolkit.env.RUNTIME_CONFIG_SOURCES": SET}
)

ROWS = [
    _socket(
        where=_RANCHER,
        # The node may use the host's containerd, by `--container-runtime-endpoint`.
        unless={**_NO_SOCKET, "node.runtime_version": unlike(".*-k3s.*")},
        must=like("(/var)?/run/k3s/containerd/containerd.sock"),
        says="containerd has a socket of its own on k3s and RKE2, and the toolkit fails without it",
        fix="set `CONTAINERD_SOCKET` to `/run/k3s/containerd/containerd.sock` under `toolkit.env`",
        source=sources.RKE2,
    ),
    _socket(
        where=_K0S,
        must=like("(/var)?/run/k0s/containerd.sock"),
        says="containerd has a socket of its own on k0s, and the toolkit fails without it",
        fix="set `CONTAINERD_SOCKET` to `/run/k0s/containerd.sock` under `toolkit.env`",
        source=sources.K0S,
    ),
    _socket(
        where=_MICROK8S,
        must=like("/var/snap/microk8s/common/run/containerd.sock"),
        says="containerd has a socket of its own on MicroK8s, and the toolkit fails without it",
        fix="set `CONTAINERD_SOCKET` to `/var/snap/microk8s/common/run/containerd.sock` under `toolkit.env`",
        source=sources.INSTALLING,
    ),
    _socket(
        where={"node.distribution": unlike("k3s|rke2|k0s|microk8s"), **_EDITS},
        must=unlike(".*/(k3s|k0s|microk8s)/.*"),
        says="the toolkit is given the socket of another distribution than the nodes run",
        fix="remove `CONTAINERD_SOCKET` and `CONTAINERD_CONFIG` from `toolkit.env`",
        source=sources.INSTALLING,
    ),
    _template(setting="toolkit.env.CONTAINERD_CONFIG"),
    _template(setting="toolkit.env.RUNTIME_CONFIG"),
    _row(
        where=_K0S,
        unless={**_OTHER_RUNTIME, **_BY_OTHER_NAME, "toolkit.env.RUNTIME_DROP_IN_CONFIG": like("/etc/k0s/.*")},
        setting="toolkit.env.CONTAINERD_CONFIG",
        must=like("/etc/k0s/.*"),
        says="containerd on k0s reads additions only from `/etc/k0s/containerd.d`",
        fix="set `RUNTIME_DROP_IN_CONFIG` (before v25.10, `CONTAINERD_CONFIG`) to `/etc/k0s/containerd.d/nvidia.toml` "
        "under `toolkit.env`",
        source=sources.K0S,
    ),
    _row(
        where=_MICROK8S,
        unless=_BY_OTHER_NAME,
        setting="toolkit.env.CONTAINERD_CONFIG",
        must=like("/var/snap/microk8s/.*/containerd-template.toml"),
        says="MicroK8s makes containerd's config anew from its template at each start",
        fix=f"set `CONTAINERD_CONFIG` to `{_SNAP}/containerd-template.toml` under `toolkit.env`",
        source=sources.INSTALLING,
    ),
    _config_source(
        where={**_MICROK8S, "operator.release": since("25.10")},
        must=like("file=.+"),
        says="from v25.10, the toolkit must be told which file has the config that containerd runs with on MicroK8s",
        fix=f"set `RUNTIME_CONFIG_SOURCE` to `file={_SNAP}/containerd.toml` under `toolkit.env`",
        source=sources.INSTALLING,
    ),
    _config_source(
        where={**ON_GKE, "node.kubernetes": since("1.33"), "operator.release": since("25.10"), **_EDITS},
        must=like("file.*"),
        says="on GKE 1.33 and later, the toolkit spoils containerd's config unless it reads that from the file",
        fix="set `RUNTIME_CONFIG_SOURCE` to `file` under `toolkit.env`",
        source=sources.GKE,
    ),
]
