"""The ClusterPolicy, the device plugin's ConfigMap and node labels, against each other."""

from collections.abc import Iterator, Mapping, Sequence

from webhook.core import names, references
from webhook.core.configs import Config, ConfigMap
from webhook.core.context import Context
from webhook.core.findings import Finding, Help, Path, Rule, Severity, error, warning
from webhook.core.objects import SHARING_LABEL, ClusterPolicy, Hardware, Node
from webhook.core.references import Audience, Party
from webhook.core.text import listing, quote, suggest
from webhook.sharing import grammar, methods
from webhook.sharing.grammar import PluginConfig
from webhook.sharing.methods import Method

MISSING = error(
    "sharing-config-missing",
    "A device plugin config is selected that does not exist or cannot be read",
    "Each key of the ConfigMap is one config. The node's `nvidia.com/device-plugin.config` label picks one, or else "
    "the ClusterPolicy's `devicePlugin.config.default` does.",
    "add the key to the ConfigMap, or correct the name",
)
NEVER_SELECTED = warning(
    "sharing-never-selected",
    "No node uses a device plugin config",
    "With no default and no node label, the operator falls back to an empty config, and nothing is shared.",
    "set `devicePlugin.config.default`, or label nodes with `nvidia.com/device-plugin.config`",
)

_CONFIG_PATH: Path = ("spec", "devicePlugin", "config")
_NODE_FIRST = (Party.NODE, Party.CONFIG_MAP, Party.POLICY)
_OLD_GPU = (7, 5)
_OLD_GPU_REPLICAS = 16

_Problem = tuple[Rule, str, Help]


def check_node(node: Node, context: Context) -> Iterator[Finding]:
    policy = context.policy
    if policy and policy.sharing_config_map:
        config_map = context.named_config_map(policy, policy.sharing_config_map)
        yield from _selections(Audience(Party.NODE, context, policy, config_map), {node.hardware: [node.name]})
    elif policy and node.hardware.sharing_config:
        message = "the label has no effect, as the ClusterPolicy names no ConfigMap for the device plugin"
        yield NEVER_SELECTED.at(("metadata", "labels", SHARING_LABEL), message, "set `devicePlugin.config.name`")


def check_policy(policy: ClusterPolicy, context: Context) -> Iterator[Finding]:
    name = policy.sharing_config_map
    if not name:
        return
    yield from references.missing_config_map(policy, name, (*_CONFIG_PATH, "name"), context)
    config_map = context.named_config_map(policy, name)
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
    if policy and context.is_named(config_map, policy.sharing_config_map):
        audience = Audience(Party.CONFIG_MAP, context, policy, config_map)
        if (Party.POLICY.value, policy.name) not in context.judged:
            yield from _default(audience, policy, config_map)
        yield from _selections(audience, context.fleet.by_hardware)


def check_strategy(config: Config[PluginConfig], policy: ClusterPolicy | None, context: Context) -> Iterator[Finding]:
    """`policy` is the one that names this config's ConfigMap, if any does."""
    if config.model is None:
        return
    own, method = config.model.mig_strategy, config.model.method
    strategy = (policy and policy.mig_strategy) or (own and own.text)
    # `none` is what NVIDIA's own examples say, and under `single` it changes nothing for whole GPUs.
    if own and own.text != strategy and (own.text, strategy) != ("none", "single"):
        message = f"`migStrategy: {own.text[:20]}` is overridden by the ClusterPolicy's {quote(strategy)}"
        yield config.at(methods.NO_EFFECT, own.start, message, "set the strategy in the ClusterPolicy")
    if method and method.name == "mps" and strategy == "mixed":
        severity = context.dangling if policy and policy.mig_strategy else Severity.WARNING
        message = "the device plugin refuses `mps` under the MIG strategy `mixed`"
        yield config.at(methods.MPS_WITH_MIG, method.start, message, "use time-slicing, or another strategy", severity)
    elif method and strategy in ("none", "single") and policy:
        for shared in method.resources:
            if shared.name.startswith(names.MIG_PREFIX) and method.name != "mps":
                message = f"no node offers {quote(shared.name)} under the strategy `{strategy}`, so it is skipped"
                help = f"share `{names.GPU}`, or set the strategy `mixed`"
                yield config.at(methods.RESOURCE_NAME, shared.start, message, help, Severity.WARNING)


def method_of(hardware: Hardware, context: Context) -> Method | None:
    """How a kind of node shares its GPUs, by the config that it selects."""
    policy = context.policy
    config_map = policy and context.named_config_map(policy, policy.sharing_config_map)
    key = hardware.sharing_config or (policy.sharing_default if policy else "")
    if not config_map or key not in config_map.data:
        return None
    model = config_map.read(key, grammar.DIALECT).model
    return model.method if model else None


def _default(audience: Audience, policy: ClusterPolicy, config_map: ConfigMap) -> Iterator[Finding]:
    key = policy.sharing_default
    if key and key not in config_map.data:
        fleet = audience.context.fleet.by_hardware
        in_use = any(hardware.product and not hardware.sharing_config for hardware in fleet)
        path = (*_CONFIG_PATH, "default") if audience.party is Party.POLICY else ("data",)
        message = f"the ClusterPolicy's default config {quote(key)} is no key of ConfigMap {quote(config_map.name)}"
        severity = audience.severity(audience.context.complete or in_use)
        yield MISSING.at(path, message, suggest(key, config_map.data), severity)


def _selections(audience: Audience, fleet: Mapping[Hardware, Sequence[str]]) -> Iterator[Finding]:
    config_map, policy = audience.config_map, audience.policy
    if config_map is None or policy is None:
        return
    for hardware, nodes in fleet.items():
        key = hardware.sharing_config or policy.sharing_default
        problem = _problem(audience, config_map, key, hardware) if key else None
        if problem and (told := audience.nodes_to_name(nodes, _NODE_FIRST)):
            rule, text, help = problem
            paths: dict[Party, Path] = {
                Party.NODE: ("metadata", "labels", SHARING_LABEL),
                Party.CONFIG_MAP: config_map.path_of(key),
                Party.POLICY: (*_CONFIG_PATH, "name"),
            }
            message = f"{references.nodes_select(told)} device plugin config {quote(key)}, {text}"
            yield rule.at(paths[audience.party], message, help, audience.severity(certain=True))


def _problem(audience: Audience, config_map: ConfigMap, key: str, hardware: Hardware) -> _Problem | None:
    if key not in config_map.data:
        text = f"which ConfigMap {quote(config_map.name)} lacks"
        return (MISSING, text, suggest(key, config_map.data)) if hardware.sharing_config else None
    config = config_map.read(key, grammar.DIALECT)
    told_there = (Party.CONFIG_MAP.value, config_map.name) in audience.context.judged
    if config.refused:
        if told_there and grammar.recognises(config_map.data[key]):
            return None
        return MISSING, "which the plugin cannot read", "mend it first; `hwadmit check --cluster` names the line"
    method = config.model and config.model.method
    if not method or method.name != "mps":
        return None
    mixed = audience.policy and audience.policy.mig_strategy == "mixed"
    if mixed and not (told_there and audience.context.complete):
        return methods.MPS_WITH_MIG, "but the plugin refuses MPS under the strategy `mixed`", None
    if "-MIG-" in hardware.product and hardware.mig_config != "all-disabled":
        return methods.MPS_WITH_MIG, "but MPS cannot share MIG devices", None
    most = max((shared.replicas for shared in method.resources), default=0)
    if hardware.compute_capability and hardware.compute_capability < _OLD_GPU and most > _OLD_GPU_REPLICAS:
        text = f"but MPS allows at most {_OLD_GPU_REPLICAS} `replicas` below compute capability 7.5"
        return methods.REPLICAS, text, "use fewer replicas for these nodes"
    return None
