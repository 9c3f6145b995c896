"""Tells a node's distribution, operating system and container runtime."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from webhook.fields import Json, mapping_at, text_at
from webhook.kube.memo import shared

PLAIN = "plain"  # a kubelet that bears the mark of no distribution
K3S_ARGUMENTS = "k3s.io/node-args"  # a JSON list of its flags, those from its config file included

_IN_KUBELET_VERSION = {"+k3s": "k3s", "+rke2": "rke2", "+k0s": "k0s", "-eks-": "eks", "-gke.": "gke"}
_BY_LABEL = {
    "microk8s.io/cluster": "microk8s",
    "kubernetes.azure.com/cluster": "aks",
    "node.openshift.io/os_id": "openshift",
    "cloud.google.com/gke-os-distribution": "gke",
    "cloud.google.com/gke-nodepool": "gke",
    "eks.amazonaws.com/nodegroup": "eks",
}
_OS_RELEASE = "feature.node.kubernetes.io/system-os_release."
# The `ID` of /etc/os-release, by how the kubelet's `osImage` starts. For most others it is the first word.
_OS_IDS = {
    "Container-Optimized OS": "cos",
    "Amazon Linux": "amzn",
    "Red Hat Enterprise Linux CoreOS": "rhcos",
    "Red Hat": "rhel",
    "Oracle Linux": "ol",
    "SUSE Linux": "sles",
    "Microsoft Azure Linux": "azurelinux",
}
_DEFAULT_RUNTIME = re.compile(r'"--default-runtime(?:",\s*"|=)([a-z0-9-]{1,63})"')
_VERSION = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})?")


class Platform(NamedTuple):
    """Holds what a node runs. An empty field is unknown."""

    distribution: str = ""
    kubernetes: str = ""  # major and minor
    os: str = ""  # as the `ID` of /etc/os-release
    os_version: str = ""  # at most major and minor
    runtime: str = ""  # such as containerd or cri-o
    runtime_version: str = ""
    default_handler: str = ""  # for pods with no RuntimeClass. Only k3s tells it, and only if it was set

    @classmethod
    def of(cls, node: Json, labels: Mapping[str, str]) -> "Platform":
        info = mapping_at(node, "status", "nodeInfo")
        kubelet, image = text_at(info, "kubeletVersion"), text_at(info, "osImage")
        marked = [name for mark, name in _IN_KUBELET_VERSION.items() if mark in kubelet]
        marked += [name for label, name in _BY_LABEL.items() if label in labels]
        os = next((name for start, name in _OS_IDS.items() if image.startswith(start)), image.partition(" ")[0].lower())
        runtime, _, runtime_version = text_at(info, "containerRuntimeVersion").partition("://")
        platform = cls(
            distribution=marked[0] if marked else PLAIN * bool(kubelet),
            kubernetes=_version_in(kubelet),
            os=os or labels.get(f"{_OS_RELEASE}ID") or labels.get("cloud.google.com/gke-os-distribution", ""),
            os_version=_version_in(image or labels.get(f"{_OS_RELEASE}VERSION_ID", "")),
            runtime=runtime,
            runtime_version=runtime_version,
            default_handler=default_handler_in(text_at(node, "metadata", "annotations", K3S_ARGUMENTS)),
        )
        return shared(platform)

    def laid_over(self, earlier: "Platform") -> "Platform":
        return Platform(*(own or other for own, other in zip(self, earlier, strict=True)))


def default_handler_in(k3s_arguments: str) -> str:
    return next(reversed(_DEFAULT_RUNTIME.findall(k3s_arguments)), "")


def _version_in(text: str) -> str:
    return found[0] if (found := _VERSION.search(text)) else ""
