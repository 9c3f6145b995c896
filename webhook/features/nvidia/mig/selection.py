"""The ClusterPolicy, the MIG ConfigMap and node labels, against each other."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from webhook.api.configs import Config, ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, error, has_error, warning
from webhook.features.nvidia.mig import gpus, grammar, layouts, nodes, stock
from webhook.features.nvidia.mig.grammar import KEY, Configs
from webhook.features.nvidia.mig.nodes import Problem
from webhook.features.nvidia.operator import references
from webhook.features.nvidia.operator.references import Audience, Party
from webhook.fields import FieldPath
from webhook.kube.objects import MIG_LABEL, ClusterPolicy, Hardware, Node
from webhook.text import listing, quote, suggest

MISSING = error(
    id="mig-config-missing",
    summary="A node selects a MIG config that does not exist",
    why="A custom ConfigMap replaces the operator's defaults; nothing is merged. Editing the ConfigMap triggers "
    "nothing, so a removed config shows only when mig-manager next starts.",
    fix="add the config to the ConfigMap, or change the node's `nvidia.com/mig.config` label",
)
DATA_KEY = error(
    id="mig-data-key",
    summary="A MIG ConfigMap has no key `config.yaml`",
    why="mig-manager reads that key and no other. It is an error among files whose ClusterPolicy names the ConfigMap.",
    fix="rename the key to `config.yaml`",
)
NO_DEFAULT = warning(
    id="mig-no-all-disabled",
    summary="The MIG ConfigMap lacks `all-disabled`",
    why="The operator gives every new MIG-capable node the label value `all-disabled`, and that node then fails.",
    fix='add `all-disabled: [{devices: all, mig-enabled: false}]`, or set `migManager.config.default: ""`',
)
OPERATOR_OWNED = warning(
    id="mig-edits-operator-default",
    summary="The operator's default MIG ConfigMap is edited",
    why="The operator rewrites `default-mig-parted-config` on every reconcile, even when the ClusterPolicy names it.",
    fix="copy it under another name, and put that name in the ClusterPolicy's `migManager.config.name`",
)
POLICY_VALUE = error(
    id="policy-value",
    summary="The ClusterPolicy has an impossible setting",
    why="`mig.strategy` is `none`, `single` or `mixed`, and `migManager.config.default` is `all-disabled` or empty. "
    "`cdi.nriPluginEnabled` needs CDI and the toolkit.",
    fix="use one of those values; nodes choose their config by label",
)

BETWEEN_OBJECTS = (MISSING, nodes.UNUSABLE, nodes.STRATEGY)
DEFAULT_CONFIG_MAP = "default-mig-parted-config"
STRATEGIES = ("none", "single", "mixed")
_NAME_PATH: FieldPath = ("spec", "migManager", "config", "name")
_STRATEGY_PATH: FieldPath = ("spec", "mig", "strategy")
_NODE_FIRST = (Party.NODE, Party.CONFIG_MAP, Party.POLICY)
_POLICY_FIRST = (Party.POLICY, Party.NODE, Party.CONFIG_MAP)


def custom_name(policy: ClusterPolicy | None) -> str:
    named = policy.mig_config_map if policy and policy.mig_manager else ""
    return "" if named == DEFAULT_CONFIG_MAP else named


def _holds_config(config_map: ConfigMap) -> bool:
    return any(grammar.recognises(text, key) for key, text in config_map.data.items())


def config_map_of(policy: ClusterPolicy | None, context: Context) -> ConfigMap | None:
    if policy is None:
        return context.derived(_only_config_map)
    return context.named_config_map(policy, custom_name(policy), _holds_config)


def is_named(config_map: ConfigMap, context: Context) -> bool:
    return context.is_named(config_map, custom_name(context.policy), _holds_config)


def enables_mig(hardware: Hardware, policy: ClusterPolicy, context: Context) -> bool:
    """Whether a GPU of this kind of node has MIG on once its config is applied."""
    name, catalog = hardware.mig_config, gpus.catalog(context)
    entries = None
    if policy.mig_manager and not custom_name(policy):
        entries = stock.entries(name, catalog.of_product(hardware.product))
    elif (config := _config_of(config_map_of(policy, context))) and config.model and name in config.model:
        entries = config.model[name].entries
    if entries is None:
        return "-MIG-" in hardware.product and name != "all-disabled"
    has_mig = hardware.mig_capable or catalog.of_product(hardware.product)  # `devices: all` skips other cards
    return bool(has_mig) and any(entry.enabled for entry in nodes.applied(entries, hardware, catalog))


def check_node(node: Node, context: Context) -> Iterator[Finding]:
    audience = Audience(Party.NODE, context, context.policy, config_map_of(context.policy, context))
    yield from _selections(audience, {node.hardware: [node.name]})


def _only_config_map(context: Context) -> ConfigMap | None:
    """Among files with no ClusterPolicy, a lone MIG ConfigMap is very likely the one that the nodes use."""
    known = () if context.live else (each for group in context.config_maps.values() for each in group.values())
    found = [each for each in known if grammar.recognises(each.data.get(KEY, ""), KEY)]
    return found[0] if len(found) == 1 else None


def check_policy(policy: ClusterPolicy, context: Context) -> Iterator[Finding]:
    if policy.mig_strategy not in ("", *STRATEGIES):
        message = f"{quote(policy.mig_strategy)} is not a MIG strategy"
        yield POLICY_VALUE.at(_STRATEGY_PATH, message, suggest(policy.mig_strategy, STRATEGIES))
    if policy.mig_default not in ("", "all-disabled"):
        message = f"the default MIG config can only be `all-disabled` or empty, not {quote(policy.mig_default)}"
        yield POLICY_VALUE.at((*_NAME_PATH[:-1], "default"), message)
    if policy.nri and (policy.cdi is False or not policy.toolkit):
        needed = "cdi" if policy.cdi is False else "toolkit"
        message = f"the operator refuses the NRI plugin while `{needed}.enabled` is false"
        yield POLICY_VALUE.at(("spec", "cdi", "nriPluginEnabled"), message, f"enable `{needed}`, or turn NRI off")
    config_map = config_map_of(policy, context)
    if name := custom_name(policy):
        yield from references.missing_config_map(policy, name, _holds_config, _NAME_PATH, context)
    audience = Audience(Party.POLICY, context, policy, config_map)
    if config_map and not audience.is_judged(Party.CONFIG_MAP):
        yield from _named_config_map(audience, config_map, _NAME_PATH)
    yield from _selections(audience, context.fleet.by_hardware)


def check_config_map(config_map: ConfigMap, mig_keys: Sequence[str], context: Context) -> Iterator[Finding]:
    if is_named(config_map, context):
        audience = Audience(Party.CONFIG_MAP, context, context.policy, config_map)
        key = KEY if KEY in config_map.data else next(iter(mig_keys or config_map.data), KEY)
        yield from _named_config_map(audience, config_map, config_map.path_of(key))
        yield from _selections(audience, context.fleet.by_hardware)
    elif mig_keys and config_map.name and KEY not in config_map.data:
        message = f"mig-manager reads only the key `{KEY}`, so it would not see {quote(mig_keys[0])}"
        yield DATA_KEY.at(config_map.path_of(mig_keys[0]), message).as_warning()
    if config_map.name == DEFAULT_CONFIG_MAP and (config := _config_of(config_map)) and (own := own_names(config)):
        message = f"the operator rewrites `{DEFAULT_CONFIG_MAP}`, so {listing(own)} will disappear"
        yield OPERATOR_OWNED.at(("metadata", "name"), message)


def own_names(config: Config[Configs]) -> list[str]:
    """Configs that are not the operator's, whose names all start with `all-`."""
    return [name for name in config.model or {} if not name.startswith("all-")]


def _config_of(config_map: ConfigMap | None) -> Config[Configs] | None:
    return config_map.read(KEY, grammar.GRAMMAR) if config_map and KEY in config_map.data else None


def _named_config_map(audience: Audience, config_map: ConfigMap, path: FieldPath) -> Iterator[Finding]:
    config = _config_of(config_map)
    what = f"ConfigMap {quote(config_map.name)}"
    if config is None:
        message = f"mig-manager reads only the key `{KEY}`, but {what} has {listing(config_map.data) or 'no key'}"
        yield DATA_KEY.at(path, message, severity=audience.severity(certain=True))
    elif config.model and audience.policy and audience.policy.mig_default and "all-disabled" not in config.model:
        yield NO_DEFAULT.at(path, f"{what} has no config `all-disabled`, which the operator gives to new nodes")


def _selections(audience: Audience, fleet: Mapping[Hardware, Sequence[str]]) -> Iterator[Finding]:
    if audience.policy and not audience.policy.mig_manager:
        return
    for hardware, names in fleet.items():
        for problem in _problems(audience, hardware) if hardware.mig_config else ():
            order = _POLICY_FIRST if problem.rule is nodes.STRATEGY else _NODE_FIRST
            if told := audience.nodes_to_name(names, order):
                message = f"{references.nodes_select(told)} MIG config {quote(hardware.mig_config)}, {problem.text}"
                yield _finding(audience, hardware.mig_config, problem, message)


def _finding(audience: Audience, name: str, problem: Problem, message: str) -> Finding:
    severity = audience.severity(
        problem.certain and problem.rule is not nodes.UNCOVERED, problem.rule is nodes.UNUSABLE
    )
    config = _config_of(audience.config_map)
    if audience.party is Party.CONFIG_MAP and config and config.model is not None:
        start = problem.entry.start if problem.entry else config.model[name].start if name in config.model else 0
        return config.at(problem.rule, start, message, problem.help, severity)
    policy_path = _STRATEGY_PATH if problem.rule is nodes.STRATEGY else _NAME_PATH
    path = ("metadata", "labels", MIG_LABEL) if audience.party is Party.NODE else policy_path
    return problem.rule.at(path, message, problem.help, severity)


def _problems(audience: Audience, hardware: Hardware) -> Iterator[Problem]:
    policy, config_map, name = audience.policy, audience.config_map, hardware.mig_config
    catalog = gpus.catalog(audience.context)
    strategy = (policy and policy.mig_strategy) or hardware.mig_strategy
    if not custom_name(policy) and config_map is None:
        cards = catalog.of_product(hardware.product)
        entries = stock.entries(name, cards)
        if entries and entries[0].layout:
            yield from nodes.problems(entries, hardware, strategy, catalog)
        elif policy and entries is None:
            yield Problem(
                MISSING, "which is not among the operator's default configs", partial(stock.help, name, cards)
            )
        return
    if config_map is None:
        return
    config = _config_of(config_map)
    # What is wrong with the ConfigMap by itself is told there, when it is being judged.
    told_there = audience.is_judged(Party.CONFIG_MAP)
    if config is None or config.model is None or not config.sound or (config.refused and not told_there):
        if not told_there:
            help = f"mend the key `{KEY}` first; `hwadmit check --cluster` names the line"
            yield Problem(nodes.UNUSABLE, f"but mig-parted cannot read ConfigMap {quote(config_map.name)}", help)
    elif name not in config.model:
        yield Problem(MISSING, f"which ConfigMap {quote(config_map.name)} lacks", suggest(name, config.model))
    elif own := [each for each in layouts.check_named(config, name, catalog) if has_error([each])]:
        if not told_there:
            yield Problem(nodes.UNUSABLE, f"but {own[0].message}", own[0].advice)
    else:
        yield from nodes.problems(config.model[name].entries, hardware, strategy, catalog)
