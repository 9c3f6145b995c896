"""Reads the objects that show a node's CPU policy. A Node itself shows none of it."""

from typing import NamedTuple

import msgspec

from webhook.api.kinds import Kind
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.cpu.policies import FULL_CORES, SINGLE_NUMA_NODE, STATIC, TRUE, Policy
from webhook.kube import quantity
from webhook.kube.metadata import name_of
from webhook.text import quote

ROLE = "node-role.kubernetes.io/"
SNIPPET = "kubeletconfig.experimental"
CLASS_PREFIX = "performance-"  # of the RuntimeClass that each profile makes
_DRA_MANAGED = "performance.openshift.io/dra-resource-management"
_POOL_LABEL = "pools.operator.machineconfiguration.openshift.io/"
_POOL_ROLE = "machineconfiguration.openshift.io/role"


class KubeletConfig(NamedTuple):
    """Holds a KubeletConfiguration file, or the one inside OpenShift's KubeletConfig."""

    settings: Json
    path: FieldPath  # of the settings
    policy: Policy
    selector: Json  # of its nodes; empty if that is not known
    is_generated: bool = False  # from a profile, which is judged in its place
    earlier: tuple[Json, ...] = ()  # the settings of other files, which have no names to tell them apart

    @classmethod
    def of_file(cls, raw: Json) -> "KubeletConfig":
        return cls(raw, (), Policy.of(raw, "the KubeletConfiguration"), {})

    @classmethod
    def of_openshift(cls, raw: Json) -> "KubeletConfig":
        """Reads OpenShift's KubeletConfig. By convention a machine config pool has the nodes whose role is its name."""
        settings = mapping_at(raw, "spec", "kubeletConfig")
        labels = mapping_at(raw, "spec", "machineConfigPoolSelector", "matchLabels")
        pools = [key.removeprefix(_POOL_LABEL) for key in labels if key.startswith(_POOL_LABEL)]
        pool = pools[0] if pools else text_at(labels, _POOL_ROLE)
        return cls(
            settings,
            ("spec", "kubeletConfig"),
            Policy.of(settings, f"KubeletConfig {quote(name_of(raw))}"),
            {ROLE + pool: ""} if pool else {},
            any(owner.get("kind") == PROFILE.name for owner in mappings_at(raw, "metadata", "ownerReferences")),
        )

    def beside(self, other: "KubeletConfig") -> "KubeletConfig":
        return self._replace(earlier=(*other.earlier, other.settings))


class PerformanceProfile(NamedTuple):
    name: str
    spec: Json
    snippet: Json | None  # more kubelet settings; None if the annotation is no JSON object
    policy: Policy

    @classmethod
    def of(cls, raw: Json) -> "PerformanceProfile":
        spec, annotations = mapping_at(raw, "spec"), mapping_at(raw, "metadata", "annotations")
        snippet = _json_object(text_at(annotations, SNIPPET) or "{}")
        own = {
            "cpuManagerPolicy": STATIC,
            "reservedSystemCPUs": dig(spec, "cpu", "reserved"),
            "topologyManagerPolicy": dig(spec, "numa", "topologyPolicy"),
        }
        settings = {} if annotations.get(_DRA_MANAGED) in TRUE else (snippet or {}) | own
        policy = Policy.of(settings, f"PerformanceProfile {quote(name_of(raw))}")
        is_implied = own["topologyManagerPolicy"] == SINGLE_NUMA_NODE and policy.is_static
        if is_implied and FULL_CORES not in mapping_at(settings, "cpuManagerPolicyOptions"):
            policy = policy._replace(full_cores=True)
        if _disables_smt(spec):
            policy = policy._replace(full_cores=False)  # each CPU is then a whole core
        return cls(name_of(raw), spec, snippet, policy)

    @property
    def selector(self) -> Json:
        return mapping_at(self.spec, "nodeSelector")

    @property
    def disables_smt(self) -> bool:
        return _disables_smt(self.spec)


def _disables_smt(spec: Json) -> bool:
    arguments = spec.get("additionalKernelArgs")
    return isinstance(arguments, list) and any(argument in ("nosmt", "nosmt=force") for argument in arguments)


def _json_object(text: str) -> Json | None:
    try:
        value = msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {} if "$" in text or "{{" in text else None  # a template, which is yet to be filled in
    return value if isinstance(value, dict) else None


class Topology(NamedTuple):
    """Holds a node's NUMA topology.

    It lacks what is free at the moment, so that pods that come and go change nothing here.
    """

    one_numa_node: bool
    pod_scope: bool
    cpus: tuple[int, ...]  # allocatable, by NUMA node

    @classmethod
    def of(cls, raw: Json) -> "Topology":
        attributes = {
            text_at(attribute, "name"): attribute.get("value") for attribute in mappings_at(raw, "attributes")
        }
        older = str(raw.get("topologyPolicies"))  # both in one word, such as SingleNUMANodePodLevel
        zones = (zone for zone in mappings_at(raw, "zones") if zone.get("type") == "Node")
        cpus = (
            resource for zone in zones for resource in mappings_at(zone, "resources") if resource.get("name") == "cpu"
        )
        amounts = [quantity.whole(str(resource.get("allocatable", resource.get("capacity")))) for resource in cpus]
        return cls(
            attributes.get("topologyManagerPolicy") == SINGLE_NUMA_NODE or "SingleNUMANode" in older,
            attributes.get("topologyManagerScope") == "pod" or "PodLevel" in older,
            () if None in amounts else tuple(filter(None, amounts)),
        )


_MANAGERS = ("cpuManager", "topologyManager")
KUBELET_FILE = Kind(
    name="KubeletConfiguration",
    group="kubelet.config.k8s.io",
    signs=_MANAGERS,
    plural="kubeletconfigurations",
    namespaced=False,
    view=KubeletConfig.of_file,
    merge=KubeletConfig.beside,
    in_api=False,
)
KUBELET_CONFIG = Kind(
    name="KubeletConfig",
    group="machineconfiguration.openshift.io",
    signs=_MANAGERS,
    plural="kubeletconfigs",
    namespaced=False,
    view=KubeletConfig.of_openshift,
    may_be_forbidden=True,
)
PROFILE = Kind(
    name="PerformanceProfile",
    group="performance.openshift.io",
    version="v2",
    plural="performanceprofiles",
    namespaced=False,
    view=PerformanceProfile.of,
    may_be_forbidden=True,
)
TOPOLOGY = Kind(
    name="NodeResourceTopology",
    group="topology.node.k8s.io",
    version="v1alpha2",
    plural="noderesourcetopologies",
    namespaced=False,
    view=Topology.of,
    may_be_forbidden=True,
)
