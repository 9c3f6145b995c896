"""Holds the checks of GPU sharing: on a ConfigMap, a Node and the ClusterPolicy."""

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.checks import Results, check
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.nvidia.sharing import selection
from webhook.hardware.nvidia import references
from webhook.hardware.nvidia.gpu_labels import SHARING_LABEL, fleet, gpu_labels_of, label_changes
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, ClusterPolicy, policy_of
from webhook.hardware.nvidia.sharing import overrides, selected
from webhook.hardware.nvidia.sharing.grammar import FORMAT, GRAMMAR
from webhook.model.nodes import NodeInfo
from webhook.text import listing, quote

NEVER_SELECTED = warning(
    id="sharing-never-selected",
    summary="No node uses a device plugin config",
    why="With no default and no node label, the operator falls back to an empty config, and nothing is shared.",
    fix="set `devicePlugin.config.default`, or label nodes with `nvidia.com/device-plugin.config`",
)

_NAME_PATH = (*selection.CONFIG_PATH, "name")


@check(on=CONFIG_MAP, rules=[*FORMAT.all_rules, *selection.RULES])
def check_config_map(config_map: ConfigMap, context: Context) -> Results:
    keys, policy = context.registry.formats.keys(config_map, FORMAT), policy_of(context)
    if not (policy and references.is_named(config_map, policy, policy.sharing_config_map, FORMAT, context)):
        for key in keys:
            yield from _config(config_map, key, None)
        return
    in_use = {*keys, policy.sharing_default, *(hardware.sharing_config for hardware in fleet(context))}
    for key in config_map.data:  # the plugin would read any of them, but a note that nothing selects stops nothing
        yield from (finding if key in in_use else finding.as_warning() for finding in _config(config_map, key, policy))
    yield from selection.default(policy, config_map)
    yield from selection.selections(policy, config_map, fleet(context), context)


def _config(config_map: ConfigMap, key: str, named_by: ClusterPolicy | None) -> list[Finding]:
    config = config_map.read(key, GRAMMAR)
    return [*config.findings, *overrides.check(config, named_by)]


@check(on=NODE, rules=[NEVER_SELECTED, *selection.RULES], when=label_changes(SHARING_LABEL))
def check_node(node: NodeInfo, context: Context) -> Results:
    policy, hardware = policy_of(context), gpu_labels_of(node)
    if policy and (config_map := selected.config_map_of(policy, context)):
        yield from selection.selections(policy, config_map, {hardware: [node.name]}, context)
    elif policy and not policy.sharing_config_map and hardware.sharing_config:
        message = "the label has no effect, as the ClusterPolicy names no ConfigMap for the device plugin"
        yield NEVER_SELECTED.at(("metadata", "labels", SHARING_LABEL), message, "set `devicePlugin.config.name`")


@check(on=CLUSTER_POLICY, rules=[references.MISSING_CONFIG_MAP, NEVER_SELECTED, *selection.RULES])
def check_policy(policy: ClusterPolicy, context: Context) -> Results:
    yield from references.missing_config_map(policy, policy.sharing_config_map, FORMAT, _NAME_PATH, context)
    config_map, nodes = selected.config_map_of(policy, context), fleet(context)
    if config_map is None:
        return
    if not policy.sharing_default and nodes and not any(hardware.sharing_config for hardware in nodes):
        what = f"{listing(config_map.data)} of ConfigMap {quote(config_map.name)}"
        yield NEVER_SELECTED.at(_NAME_PATH, f"nothing selects {what}, so no GPU is shared")
    yield from selection.default(policy, config_map)
    yield from selection.selections(policy, config_map, nodes, context)
