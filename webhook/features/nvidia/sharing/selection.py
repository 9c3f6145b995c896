"""The ClusterPolicy, the device plugin's ConfigMap and node labels, against each other."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, Help, Rule, error, warning
from webhook.features.nvidia.mig import selection as mig_selection
from webhook.features.nvidia.operator import references
from webhook.features.nvidia.operator.references import Audience, Party
from webhook.features.nvidia.sharing import grammar, methods, overrides
from webhook.features.nvidia.sharing.methods import Method
from webhook.fields import FieldPath
from webhook.kube.objects import MIG_LABEL, SHARING_LABEL, ClusterPolicy, Hardware, Node
from webhook.text import listing, quote, suggest

MISSING = error(
    id="sharing-config-missing",
    summary="A device plugin config is selected that does not exist or cannot be read",
    why="Each key of the ConfigMap is one config. The node's `nvidia.com/device-plugin.config` label picks one, or "
    "else the ClusterPolicy's `devicePlugin.config.default` does.",
    fix="add the key to the ConfigMap, or correct the name",
)
NEVER_SELECTED = warning(
    id="sharing-never-selected",
    summary="No node uses a device plugin config",
    why="With no default and no node label, the operator falls back to an empty config, and nothing is shared.",
    fix="set `devicePlugin.config.default`, or label nodes with `nvidia.com/device-plugin.config`",
)

BETWEEN_OBJECTS = (MISSING, methods.MPS_WITH_MIG, methods.REPLICAS)
_CONFIG_PATH: FieldPath = ("spec", "devicePlugin", "config")
_NODE_FIRST = (Party.NODE, Party.CONFIG_MAP, Party.POLICY)
_OLD_GPU = (7, 5)
_OLD_GPU_REPLICAS = 16

_MEND = "mend it first; `hwadmit check --cluster` names the line"


class _Problem(NamedTuple):
    rule: Rule
    text: str  # completes "selects device plugin config `x`, "
    help: Help = None
    unusable: bool = False


def _holds_config(config_map: ConfigMap) -> bool:
    return any(map(grammar.recognises, config_map.data.values()))


def config_map_of(policy: ClusterPolicy, context: Context) -> ConfigMap | None:
    return context.named_config_map(policy, policy.sharing_config_map, _holds_config)


def is_named(config_map: ConfigMap, context: Context) -> bool:
    return context.policy is not None and context.is_named(config_map, context.policy.sharing_config_map, _holds_config)


def selected_keys(policy: ClusterPolicy, context: Context) -> set[str]:
    return {policy.sharing_default, *(hardware.sharing_config for hardware in context.fleet.by_hardware)}


def check_node(node: Node, context: Context) -> Iterator[Finding]:
    policy = context.policy
    if policy and policy.sharing_config_map:
        config_map = config_map_of(policy, context)
        yield from _selections(Audience(Party.NODE, context, policy, config_map), {node.hardware: [node.name]})
    elif policy and node.hardware.sharing_config:
        message = "the label has no effect, as the ClusterPolicy names no ConfigMap for the device plugin"
        yield NEVER_SELECTED.at(("metadata", "labels", SHARING_LABEL), message, "set `devicePlugin.config.name`")


def check_policy(policy: ClusterPolicy, context: Context) -> Iterator[Finding]:
    name = policy.sharing_config_map
    if not name:
        return
    yield from references.missing_config_map(policy, name, _holds_config, (*_CONFIG_PATH, "name"), context)
    config_map = config_map_of(policy, context)
    if config_map is None:
        return
    fleet = context.fleet.by_hardware
    if not policy.sharing_default and fleet and not any(hardware.sharing_config for hardware in fleet):
        message = f"nothing selects {listing(config_map.data)} of ConfigMap {quote(name)}, so no GPU is shared"
        yield NEVER_SELECTED.at((*_CONFIG_PATH, "name"), message)
    audience = Audience(Party.POLICY, context, policy, config_map)
    yield from _default(audience, policy, config_map)
    yield from _selections(audience, fleet)


def check_config_map(config_map: ConfigMap, context: Context) -> Iterator[Finding]:
    policy = context.policy
    if policy and is_named(config_map, context):
        audience = Audience(Party.CONFIG_MAP, context, policy, config_map)
        if not audience.is_judged(Party.POLICY):
            yield from _default(audience, policy, config_map)
        yield from _selections(audience, context.fleet.by_hardware)


def method_of(hardware: Hardware, context: Context) -> Method | None:
    """How a kind of node shares its GPUs, by the config that it selects."""
    policy = context.policy
    config_map = policy and config_map_of(policy, context)
    key = hardware.sharing_config or (policy.sharing_default if policy else "")
    if not config_map or key not in config_map.data:
        return None
    model = config_map.read(key, grammar.GRAMMAR).model
    return model.method if model else None


def _default(audience: Audience, policy: ClusterPolicy, config_map: ConfigMap) -> Iterator[Finding]:
    key = policy.sharing_default
    path = (*_CONFIG_PATH, "default") if audience.party is Party.POLICY else ("data",)
    what = f"the ClusterPolicy's default config {quote(key)}"
    if key and key not in config_map.data:
        message = f"{what} is no key of ConfigMap {quote(config_map.name)}"
        yield MISSING.at(path, message, suggest(key, config_map.data), audience.severity(certain=True))
    elif key and not audience.is_judged(Party.CONFIG_MAP) and _is_refused(config_map, key, policy):
        yield MISSING.at(path, f"the plugin cannot read {what}", _MEND, audience.severity(certain=True, unusable=True))


def _is_refused(config_map: ConfigMap, key: str, policy: ClusterPolicy) -> bool:
    return overrides.is_refused(config_map.read(key, grammar.GRAMMAR), policy)


def _selections(audience: Audience, fleet: Mapping[Hardware, Sequence[str]]) -> Iterator[Finding]:
    config_map, policy = audience.config_map, audience.policy
    if config_map is None or policy is None:
        return
    for hardware, nodes in fleet.items():
        key = hardware.sharing_config or policy.sharing_default
        problem = _problem(audience, policy, config_map, key, hardware) if key else None
        if problem and (told := audience.nodes_to_name(nodes, _NODE_FIRST)):
            paths: dict[Party, FieldPath] = {
                Party.NODE: ("metadata", "labels", SHARING_LABEL if hardware.sharing_config else MIG_LABEL),
                Party.CONFIG_MAP: config_map.path_of(key),
                Party.POLICY: (*_CONFIG_PATH, "name"),
            }
            message = f"{references.nodes_select(told)} device plugin config {quote(key)}, {problem.text}"
            severity = audience.severity(certain=True, unusable=problem.unusable)
            yield problem.rule.at(paths[audience.party], message, problem.help, severity)


def _problem(
    audience: Audience, policy: ClusterPolicy, config_map: ConfigMap, key: str, hardware: Hardware
) -> _Problem | None:
    if key not in config_map.data:
        text = f"which ConfigMap {quote(config_map.name)} lacks"
        return _Problem(MISSING, text, suggest(key, config_map.data)) if hardware.sharing_config else None
    told_there = audience.is_judged(Party.CONFIG_MAP)
    if _is_refused(config_map, key, policy):
        told_as_default = not hardware.sharing_config and audience.is_judged(Party.POLICY)
        return None if told_there or told_as_default else _Problem(MISSING, "which the plugin cannot read", _MEND, True)
    model = config_map.read(key, grammar.GRAMMAR).model
    method = model and model.method
    if not method or method.name != "mps":
        return None
    if policy.mig_strategy == "mixed":
        told = told_there and audience.context.complete
        return None if told else _Problem(methods.MPS_WITH_MIG, "but the plugin refuses MPS under the strategy `mixed`")
    if policy.mig_strategy != "none" and mig_selection.enables_mig(hardware, policy, audience.context):
        return _Problem(methods.MPS_WITH_MIG, "but MPS cannot share MIG devices")
    most = max((shared.replicas for shared in method.resources), default=0)
    if hardware.compute_capability and hardware.compute_capability < _OLD_GPU and most > _OLD_GPU_REPLICAS:
        text = f"but MPS allows at most {_OLD_GPU_REPLICAS} `replicas` below compute capability 7.5"
        return _Problem(methods.REPLICAS, text, "use fewer replicas for these nodes", unusable=True)
    return None
