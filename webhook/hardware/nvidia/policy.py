"""Reads the ClusterPolicy, and the namespaces in which the operator runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from webhook.api.builtin import CONFIG_MAP
from webhook.api.context import Context
from webhook.api.implied import INCOMPLETE, UNKNOWN
from webhook.api.kinds import Kind
from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia.charts import VERSION_LABEL
from webhook.hardware.nvidia.gpu_cluster import gpu_cluster_of
from webhook.hardware.nvidia.settings import OperatorSettings
from webhook.hardware.nvidia.versions import numbers
from webhook.kube.merging import merged
from webhook.kube.metadata import labels_of
from webhook.yamlkit.scalars import key_text

# The chart copies these values into the ClusterPolicy, nearly all under the same names.
SECTIONS = (
    *("mig", "migManager", "devicePlugin", "driver", "toolkit", "cdi", "operator", "daemonsets", "validator", "gfd"),
    *("dcgm", "dcgmExporter", "nodeStatusExporter", "psa", "gds", "gdrcopy", "hostPaths", "sandboxWorkloads"),
    *("vfioManager", "sandboxDevicePlugin", "kataSandboxDevicePlugin", "vgpuManager", "vgpuDeviceManager"),
    *("kataManager", "ccManager"),
)
STRATEGIES = ("none", "single", "mixed")
STRATEGY_PATH: FieldPath = ("spec", "mig", "strategy")
# The chart's values have these defaults, which it leaves out of the ClusterPolicy.
_AS_IF_UNSET: Json = {
    **dict.fromkeys(("hostNetwork", "hostPID", "enablePodLabels", "enablePodUID", "use_ocp_driver_toolkit"), False),
    "mps": {"root": "/run/nvidia/mps"},
}
_STRATEGY_FLAG = re.compile(r"-mig-strategy[= ](\w+)")


@dataclass(frozen=True, slots=True)
class ClusterPolicy:
    name: str
    namespace: str  # the operator's, from the status
    mig_strategy: str  # as written; `sharing/strategy.py` says which one a node runs
    imposed_strategy: str  # on every plugin, whatever its config says
    strategy_path: FieldPath  # the field that imposes it
    mig_manager: bool
    mig_config_map: str
    mig_default: str
    device_plugin: bool
    default_workload: str  # empty unless nodes may run virtual machines
    sharing_config_map: str
    sharing_default: str
    runtime_class: str
    nri: bool
    cdi: bool | None  # unset, it is on from operator v25.10 and off before
    toolkit: bool
    toolkit_env: Mapping[str, str]
    plugin_env: Mapping[str, str]
    spec: Json
    version: str  # the operator's; empty if it is not known
    is_of_values: bool  # so it lacks what the chart would fill in
    is_whole: bool  # no other values may yet change it
    working: "ClusterPolicy | None" = None  # the stored one, if the operator calls it ready

    @classmethod
    def of(cls, raw: Json) -> "ClusterPolicy":
        spec = mapping_at(raw, "spec")
        mig_default = dig(spec, "migManager", "config", "default")
        plugin_enabled = dig(spec, "devicePlugin", "enabled") is not False
        cdi = dig(spec, "cdi", "enabled")
        imposed, path = _imposed_strategy(spec)
        sandboxes = mapping_at(spec, "sandboxWorkloads")
        versions = labels_of(raw).get(VERSION_LABEL, ""), text_at(spec, "validator", "version")  # the chart sets both
        policy = cls(
            name=text_at(raw, "metadata", "name"),
            namespace=text_at(raw, "status", "namespace"),
            mig_strategy=text_at(spec, "mig", "strategy"),
            imposed_strategy=imposed,
            strategy_path=path,
            mig_manager=dig(spec, "migManager", "enabled") is not False,
            mig_config_map=text_at(spec, "migManager", "config", "name"),
            mig_default=mig_default if isinstance(mig_default, str) else "all-disabled",
            device_plugin=plugin_enabled,
            default_workload=(text_at(sandboxes, "defaultWorkload") or "container")
            if sandboxes.get("enabled") is True
            else "",
            sharing_config_map=text_at(spec, "devicePlugin", "config", "name") if plugin_enabled else "",
            sharing_default=text_at(spec, "devicePlugin", "config", "default"),
            runtime_class=text_at(spec, "operator", "runtimeClass") or "nvidia",
            nri=dig(spec, "cdi", "nriPluginEnabled") is True,
            cdi=cdi if isinstance(cdi, bool) else None,
            toolkit=dig(spec, "toolkit", "enabled") is not False,
            toolkit_env=_variables(spec, "toolkit"),
            plugin_env=_variables(spec, "devicePlugin"),
            spec=spec,
            version=next(filter(numbers, versions), ""),
            is_of_values=INCOMPLETE in mapping_at(raw, "metadata", "annotations"),
            is_whole=text_at(raw, "metadata", "annotations", INCOMPLETE) != UNKNOWN,
        )
        return replace(policy, working=policy) if text_at(raw, "status", "state") == "ready" else policy

    def laid_over(self, earlier: "ClusterPolicy") -> "ClusterPolicy":
        """Keeps the earlier policy's namespace, since a file has no status, and all that Helm values leave unsaid."""
        own = self
        if self.is_of_values:
            own = ClusterPolicy.of({"spec": merged(earlier.spec, _known(self.spec, earlier.spec))})
            own = replace(own, is_of_values=True, is_whole=self.is_whole or earlier.is_whole)
        namespace, version = self.namespace or earlier.namespace, self.version or earlier.version
        # An update carries the status of the spec that it replaces, so its own says nothing.
        return replace(own, name=self.name, namespace=namespace, version=version, working=earlier.working)


def _known(spec: Json, earlier: Json) -> Json:
    return {
        key: _known(value, mapping_at(earlier, key)) if isinstance(value, dict) else value
        for key, value in spec.items()
        if value != UNKNOWN and (key in earlier or (key, value) not in _AS_IF_UNSET.items())
    }


def _imposed_strategy(spec: Json) -> tuple[str, FieldPath]:
    """Returns the MIG strategy that the operator imposes, and the field that sets it.

    The operator turns `mig.strategy` into a variable, which `devicePlugin.env` replaces and an argument beats.
    """
    arguments = dig(spec, "devicePlugin", "args")
    if isinstance(arguments, list) and (flag := _STRATEGY_FLAG.search(" ".join(map(str, arguments)))):
        return flag[1], ("spec", "devicePlugin", "args")
    if "MIG_STRATEGY" in (variables := _variables(spec, "devicePlugin")):
        return variables["MIG_STRATEGY"], ("spec", "devicePlugin", "env")
    return text_at(spec, "mig", "strategy"), STRATEGY_PATH


def _variables(spec: Json, operand: str) -> dict[str, str]:
    return {
        text_at(variable, "name"): key_text(variable.get("value", "")) for variable in mappings_at(spec, operand, "env")
    }


CLUSTER_POLICY = Kind(
    name="ClusterPolicy",
    group="nvidia.com",
    plural="clusterpolicies",
    namespaced=False,
    view=ClusterPolicy.of,
    merge=ClusterPolicy.laid_over,
    singleton=True,
)


def policy_of(context: Context) -> ClusterPolicy | None:
    return context.derived(_obeyed)


def _obeyed(context: Context) -> ClusterPolicy | None:
    """Finds the one ClusterPolicy that the operator obeys, into whose status it writes its namespace.

    Beside a GPUCluster, a part of the chart's values makes none.
    """
    made = (one for one in context.table(CLUSTER_POLICY).values() if one.is_whole or not gpu_cluster_of(context))
    return min(made, key=lambda policy: (not policy.namespace, policy.name), default=None)


def lacks_mig_manager(policy: ClusterPolicy | None, context: Context) -> bool:
    """Says whether the operator is known to run none, so that a node's MIG label does nothing."""
    return not policy.mig_manager if policy else gpu_cluster_of(context) is not None


def home_of(policy: ClusterPolicy | None, context: Context) -> tuple[str, ...]:
    """Says where the operator looks for this policy's ConfigMaps."""
    candidates = policy, policy_of(context), gpu_cluster_of(context)
    written = next((candidate.namespace for candidate in candidates if candidate and candidate.namespace), None)
    return (written,) if written else OperatorSettings.of(context).operator_namespaces


def operator_namespaces(context: Context) -> tuple[str, ...]:
    """Lists every namespace in which the operator may run."""
    return *OperatorSettings.of(context).operator_namespaces, *home_of(None, context)


def known_home(context: Context) -> str:
    """Names the namespace that the operator is seen to run in, by its ClusterPolicy or that policy's ConfigMaps."""
    if (policy := policy_of(context)) is None:
        return ""
    names = policy.mig_config_map, policy.sharing_config_map
    homes = (namespace for namespace, name in sorted(context.table(CONFIG_MAP).names()) if name in names)
    return policy.namespace or next(homes, "")
