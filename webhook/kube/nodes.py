"""The few fields that rules read of Nodes, ClusterPolicies and RuntimeClasses. A field of the wrong type is absent."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube import quantity
from webhook.yamlkit.scalars import key_text

MIG_LABEL = "nvidia.com/mig.config"
SHARING_LABEL = "nvidia.com/device-plugin.config"
POD_SECURITY_LABEL = "pod-security.kubernetes.io/enforce"
HARDWARE_PREFIXES = ("nvidia.com/", "nokia.k8s.io/")


def labels_of(raw: Json) -> dict[str, str]:
    return {key: key_text(value) for key, value in mapping_at(raw, "metadata", "labels").items() if value is not None}


class Hardware(NamedTuple):
    """What a node's labels say of its GPUs. Alike nodes share one, and are judged once."""

    mig_config: str
    sharing_config: str
    product: str
    gpu_count: int | None
    mig_capable: bool | None
    mig_strategy: str
    sharing_strategy: str
    compute_capability: tuple[int, int] | None

    @classmethod
    def of(cls, labels: Mapping[str, str]) -> "Hardware":
        def label(name: str) -> str:
            return sys.intern(labels.get(f"nvidia.com/{name}", ""))

        major, minor = quantity.whole(label("gpu.compute.major")), quantity.whole(label("gpu.compute.minor"))
        return cls(
            label("mig.config"),
            label("device-plugin.config"),
            label("gpu.product"),
            quantity.whole(label("gpu.count")),
            {"true": True, "false": False}.get(label("mig.capable")),
            label("mig.strategy"),
            label("gpu.sharing-strategy"),
            None if major is None or minor is None else (major, minor),
        )


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    hardware: Hardware
    labels: tuple[str, ...]  # as interned key=value, since a pool file may select on any of them
    offers: tuple[tuple[str, int], ...] | None  # allocatable GPUs and pools; None without a status
    cpus: int | None
    runtime: str  # such as containerd or cri-o

    @classmethod
    def of(cls, raw: Json) -> "Node":
        labels = labels_of(raw)
        allocatable = mapping_at(raw, "status", "allocatable")
        offers = tuple(
            (sys.intern(name), quantity.whole(amount) or 0)
            for name, amount in allocatable.items()
            if name.startswith(HARDWARE_PREFIXES)
        )
        return cls(
            text_at(raw, "metadata", "name"),
            Hardware.of(labels),
            tuple(sys.intern(f"{key}={value}") for key, value in labels.items()),
            offers if allocatable else None,
            quantity.whole(dig(raw, "status", "capacity", "cpu")),
            sys.intern(text_at(raw, "status", "nodeInfo", "containerRuntimeVersion").partition(":")[0]),
        )

    @property
    def has_gpu(self) -> bool:
        offered = any(name.startswith("nvidia.com/") for name, _ in self.offers or ())
        return offered or bool(self.hardware.product) or "nvidia.com/gpu.present=true" in self.labels


class Fleet:
    """The known nodes, summarised on first use so that a pod's review does not grow with the cluster."""

    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = nodes

    @cached_property
    def by_hardware(self) -> dict[Hardware, list[str]]:
        groups = defaultdict(list)
        for node in self.nodes.values():
            groups[node.hardware].append(node.name)
        return dict(groups)

    @cached_property
    def offers(self) -> dict[str, dict[Hardware, int]] | None:
        """Each resource, and the most that one node of each kind has. None if no node tells."""
        kinds = {(node.hardware, node.offers) for node in self.nodes.values() if node.offers is not None}
        found: dict[str, dict[Hardware, int]] = defaultdict(dict)
        for hardware, offers in kinds:
            for name, amount in offers:
                if amount:
                    found[name][hardware] = max(amount, found[name].get(hardware, 0))
        return dict(sorted(found.items())) if kinds else None

    @cached_property
    def gpu_runtimes(self) -> set[str]:
        """The container runtimes of the GPU nodes, or while there are none, of the nodes that they would join."""
        known = [node for node in self.nodes.values() if node.runtime]
        return {node.runtime for node in [node for node in known if node.has_gpu] or known}

    def __reduce__(self) -> tuple[Any, ...]:
        return Fleet, (self.nodes,)


@dataclass(frozen=True, slots=True)
class ClusterPolicy:
    name: str
    namespace: str  # the operator's, from the status
    mig_strategy: str
    mig_manager: bool
    mig_config_map: str
    mig_default: str
    sharing_config_map: str
    sharing_default: str
    runtime_class: str
    nri: bool
    cdi: bool | None  # unset, it is on from operator v25.10 and off before
    toolkit: bool
    toolkit_env: Mapping[str, str]
    plugin_env: Mapping[str, str]

    @classmethod
    def of(cls, raw: Json) -> "ClusterPolicy":
        spec = mapping_at(raw, "spec")
        mig_default = dig(spec, "migManager", "config", "default")
        plugin_enabled = dig(spec, "devicePlugin", "enabled") is not False
        cdi = dig(spec, "cdi", "enabled")
        return cls(
            name=text_at(raw, "metadata", "name"),
            namespace=text_at(raw, "status", "namespace"),
            mig_strategy=text_at(spec, "mig", "strategy"),
            mig_manager=dig(spec, "migManager", "enabled") is not False,
            mig_config_map=text_at(spec, "migManager", "config", "name"),
            mig_default=mig_default if isinstance(mig_default, str) else "all-disabled",
            sharing_config_map=text_at(spec, "devicePlugin", "config", "name") if plugin_enabled else "",
            sharing_default=text_at(spec, "devicePlugin", "config", "default"),
            runtime_class=text_at(spec, "operator", "runtimeClass") or "nvidia",
            nri=dig(spec, "cdi", "nriPluginEnabled") is True,
            cdi=cdi if isinstance(cdi, bool) else None,
            toolkit=dig(spec, "toolkit", "enabled") is not False,
            toolkit_env=_variables(spec, "toolkit"),
            plugin_env=_variables(spec, "devicePlugin"),
        )


def _variables(spec: Json, operand: str) -> dict[str, str]:
    return {text_at(each, "name"): key_text(each.get("value", "")) for each in mappings_at(spec, operand, "env")}


@dataclass(frozen=True, slots=True)
class RuntimeClass:
    handler: str
    node_selector: Json = field(default_factory=dict)
    uid: str = ""

    @classmethod
    def of(cls, raw: Json) -> "RuntimeClass":
        return cls(
            text_at(raw, "handler"), mapping_at(raw, "scheduling", "nodeSelector"), text_at(raw, "metadata", "uid")
        )


def pod_security_of(namespace: Json) -> str:
    return text_at(namespace, "metadata", "labels", POD_SECURITY_LABEL)
