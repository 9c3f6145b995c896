"""Checks the ClusterPolicy, the device plugin's ConfigMap and node labels, against each other."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from webhook.api.builtin import NODE
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.cross_object import AlikeObjectsField, CrossObjectFinding, ObjectField
from webhook.api.findings import Cause, error
from webhook.fields import FieldPath
from webhook.hardware.nvidia import references
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, SHARING_LABEL, GpuLabels
from webhook.hardware.nvidia.mig import selected
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, ClusterPolicy
from webhook.hardware.nvidia.references import Problem
from webhook.hardware.nvidia.sharing import grammar, methods, overrides, strategy
from webhook.text import quote, suggest

MISSING = error(
    id="sharing-config-missing",
    summary="A device plugin config is selected that does not exist or cannot be read",
    why="Each key of the ConfigMap is one config. The node's `nvidia.com/device-plugin.config` label picks one, or "
    "else the ClusterPolicy's `devicePlugin.config.default` does.",
    fix="add the key to the ConfigMap, or correct the name",
)
RULES = (MISSING, methods.MPS_WITH_MIG, methods.REPLICAS)

CONFIG_PATH: FieldPath = ("spec", "devicePlugin", "config")
_OLD_GPU = (7, 5)
_OLD_GPU_REPLICAS = 16

_FIX_FIRST = "mend it first; `hwadmit check --cluster` names the line"


def default(policy: ClusterPolicy, config_map: ConfigMap) -> Iterator[CrossObjectFinding]:
    key = policy.sharing_default
    if not key:
        return
    places = references.in_policy(policy, (*CONFIG_PATH, "default")), references.in_config_map(config_map, ("data",))
    what = f"the ClusterPolicy's default config {quote(key)}"
    if key not in config_map.data:
        message = f"{what} is no key of ConfigMap {quote(config_map.name)}"
        yield CrossObjectFinding(rule=MISSING, places=places, message=message, help=suggest(key, config_map.data))
    elif _is_refused(config_map, key, policy):
        message, repeats = f"the plugin cannot read {what}", [references.identity(config_map)]
        yield CrossObjectFinding(
            rule=MISSING, places=places, message=message, help=_FIX_FIRST, cause=Cause.UNUSABLE, repeats=repeats
        )


def _is_refused(config_map: ConfigMap, key: str, policy: ClusterPolicy) -> bool:
    return overrides.is_refused(config_map.read(key, grammar.GRAMMAR), policy)


def selections(
    policy: ClusterPolicy, config_map: ConfigMap, fleet: Mapping[GpuLabels, Sequence[str]], context: Context
) -> Iterator[CrossObjectFinding]:
    for hardware, names in fleet.items():
        key = hardware.sharing_config or policy.sharing_default
        if key and (problem := _problem(policy, config_map, key, hardware, context)):
            label = SHARING_LABEL if hardware.sharing_config else MIG_LABEL
            places = partial(
                _places, AlikeObjectsField(NODE, names, ("metadata", "labels", label)), policy, config_map, key
            )
            yield problem.as_finding(f"device plugin config {quote(key)}", places)


def _places(
    labels: AlikeObjectsField, policy: ClusterPolicy, config_map: ConfigMap, key: str, _: Problem
) -> list[ObjectField | AlikeObjectsField]:
    in_config_map = references.in_config_map(config_map, config_map.path_of(key))
    return [labels, in_config_map, references.in_policy(policy, (*CONFIG_PATH, "name"))]


def _problem(
    policy: ClusterPolicy, config_map: ConfigMap, key: str, hardware: GpuLabels, context: Context
) -> Problem | None:
    is_default, own_findings = not hardware.sharing_config, [references.identity(config_map)]
    if key not in config_map.data:
        text = f"which ConfigMap {quote(config_map.name)} lacks"
        return None if is_default else Problem(MISSING, text, suggest(key, config_map.data))
    if _is_refused(config_map, key, policy):
        repeats = [*own_findings, CLUSTER_POLICY.identify(policy.name)] if is_default else own_findings
        return Problem(MISSING, "which the plugin cannot read", _FIX_FIRST, cause=Cause.UNUSABLE, repeats=repeats)
    model = config_map.read(key, grammar.GRAMMAR).model
    method = model and model.method
    running = strategy.of(hardware, policy, context, config_map)
    if not (method and running) or method.name != "mps":
        return None
    if running.name == "mixed":
        text = "but the plugin refuses MPS under the strategy `mixed`"
        return Problem(methods.MPS_WITH_MIG, text, repeats=own_findings)
    if running.name != "none" and selected.enables_mig(hardware, policy, context):
        return Problem(methods.MPS_WITH_MIG, "but MPS cannot share MIG devices")
    most = max((shared.replicas for shared in method.resources), default=0)
    if hardware.compute_capability and hardware.compute_capability < _OLD_GPU and most > _OLD_GPU_REPLICAS:
        text = f"but MPS allows at most {_OLD_GPU_REPLICAS} `replicas` below compute capability 7.5"
        return Problem(methods.REPLICAS, text, "use fewer replicas for these nodes", cause=Cause.UNUSABLE)
    return None
