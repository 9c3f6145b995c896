"""Says which driver the operator runs on a node."""

from collections.abc import Iterable
from typing import NamedTuple

from webhook.api.kinds import Kind
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia.gpu_labels import gpu_labels_of
from webhook.hardware.nvidia.names import DOMAIN
from webhook.hardware.nvidia.policy import ClusterPolicy
from webhook.kube.metadata import name_of
from webhook.model.nodes import NodeInfo
from webhook.yamlkit.scalars import key_text

# The upgrade controller's labels on a Node, from NVIDIA/k8s-operator-libs, pkg/upgrade.
SKIP_LABEL, STATE_LABEL = f"{DOMAIN}gpu-driver-upgrade.skip", f"{DOMAIN}gpu-driver-upgrade-state"
# It uncordons a node after the upgrade, unless this annotation says that the node was cordoned before.
WAS_CORDONED = f"{DOMAIN}gpu-driver-upgrade.node-initial-state.unschedulable"
DONE, FAILED = "upgrade-done", "upgrade-failed"
# All that the chart writes of `driver` into the ClusterPolicy, once the NVIDIADriver CRD is in use.
STAY_IN_THE_POLICY = ("enabled", "useNvidiaDriverCRD", "upgradePolicy")


class Driver(NamedTuple):
    name: str
    selector: frozenset[str]  # as key=value; empty for every GPU node
    is_default: bool
    spec: Json

    @classmethod
    def of(cls, raw: Json) -> "Driver":
        selector = frozenset(
            f"{key}={key_text(value)}" for key, value in mapping_at(raw, "spec", "nodeSelector").items()
        )
        return cls(
            name_of(raw),
            selector - {"nvidia.com/gpu.present=true"},
            dig(raw, "spec", "default") is True,
            mapping_at(raw, "spec"),
        )


NVIDIA_DRIVER = Kind(
    name="NVIDIADriver",
    group="nvidia.com",
    version="v1alpha1",
    plural="nvidiadrivers",
    namespaced=False,
    view=Driver.of,
    may_be_forbidden=True,
)


class DriverImage(NamedTuple):
    repository: str
    image: str
    version: str

    def is_run_by(self, pod: Json, old_repositories: Iterable[str] = ()) -> bool:
        """The operator adds the node's system to the tag. A mirror may have changed the repository."""
        images = (text_at(container, "image") + "-" for container in mappings_at(pod, "spec", "containers"))
        old = tuple(f"{repository}/{self.image}{sign}" for repository in old_repositories for sign in ":@")
        images = (one for one in images if not one.startswith(old))
        return any(f"{self.image}:{self.version}-" in one or f"@{self.version}-" in one for one in images)


def image_on(node: NodeInfo, policy: ClusterPolicy | None, nvidia_drivers: Iterable[Json]) -> DriverImage | None:
    """Gives None if the operator runs no driver there, or nothing names its version."""
    spec = mapping_at(policy.spec, "driver") if policy else {}
    has_gpu = gpu_labels_of(node).product or node.label(f"{DOMAIN}gpu.present") == "true"
    deploy = node.label(f"{DOMAIN}gpu.deploy.driver") or "true"
    is_off = "false" in (deploy, node.label(f"{DOMAIN}gpu.deploy.operands")) or deploy == "pre-installed"
    if not has_gpu or is_off or spec.get("enabled") is False:
        return None
    spec = _spec_for(node, policy, nvidia_drivers)
    if spec.get("version") in (None, ""):
        return None
    return DriverImage(text_at(spec, "repository"), text_at(spec, "image"), key_text(spec["version"]))


def charts_own(values: Json) -> Json:
    """Gives what the values under `driver` set of the chart's NVIDIADriver, by its templates/nvidiadriver.yaml."""
    left_out = {"enabled", "useNvidiaDriverCRD", "imagePullPolicy"}
    if not any(dig(values, "licensingConfig", name) for name in ("secretName", "configMapName")):
        left_out.add("licensingConfig")
    spec = {key: value for key, value in values.items() if key not in left_out}
    return {"apiVersion": "nvidia.com/v1alpha1", "kind": "NVIDIADriver", "metadata": {"name": "default"}, "spec": spec}


def upgrades_by_itself(node: NodeInfo, policy: ClusterPolicy | None, nvidia_drivers: Iterable[Json]) -> bool:
    """Without the upgrade controller, a new driver waits until its pod is deleted."""
    if isinstance(own := dig(_spec_for(node, policy, nvidia_drivers), "upgradePolicy", "autoUpgrade"), bool):
        return own
    return policy is None or dig(policy.spec, "driver", "upgradePolicy", "autoUpgrade") is True


def _spec_for(node: NodeInfo, policy: ClusterPolicy | None, nvidia_drivers: Iterable[Json]) -> Json:
    if policy and dig(policy.spec, "driver", "useNvidiaDriverCRD") is not True:
        return mapping_at(policy.spec, "driver")
    own = (mapping_at(raw, "spec") for raw in nvidia_drivers)
    return min((one for one in own if selects(one, node)), key=lambda one: one.get("default") is True, default={})


def selects(spec: Json, node: NodeInfo) -> bool:
    wanted = {key: value for key, value in mapping_at(spec, "nodeSelector").items() if key != f"{DOMAIN}gpu.present"}
    return all(node.label(key) == key_text(value) for key, value in wanted.items())
