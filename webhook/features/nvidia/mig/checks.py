"""Holds the checks of MIG: on a ConfigMap, a Node and the ClusterPolicy."""

from collections.abc import Iterator

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.checks import Results, check
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.nvidia.mig import selection
from webhook.features.nvidia.mig.selection import DATA_KEY, NO_DEFAULT
from webhook.hardware.nvidia import references
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, fleet, gpu_labels_of, label_changes
from webhook.hardware.nvidia.mig import gpus, layouts, selected
from webhook.hardware.nvidia.mig.grammar import FORMAT, GRAMMAR, KEY
from webhook.hardware.nvidia.mig.selected import DEFAULT_CONFIG_MAP
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, ClusterPolicy, policy_of
from webhook.model.nodes import NodeInfo
from webhook.text import listing, quote

OPERATOR_OWNED = warning(
    id="mig-edits-operator-default",
    summary="The operator's default MIG ConfigMap is edited",
    why="The operator rewrites `default-mig-parted-config` on every reconcile, even when the ClusterPolicy names it.",
    fix="copy it under another name, and put that name in the ClusterPolicy's `migManager.config.name`",
)


@check(on=CONFIG_MAP, rules=[*FORMAT.all_rules, *layouts.RULES, *selection.RULES, DATA_KEY, NO_DEFAULT])
def check_config_map(config_map: ConfigMap, context: Context) -> Results:
    keys, policy = context.registry.formats.keys(config_map, FORMAT), policy_of(context)
    if policy and references.is_named(config_map, policy, selected.custom_name(policy), FORMAT, context):
        if KEY in config_map.data and KEY not in keys:  # mig-manager reads it, whatever it looks like
            keys = [KEY, *keys]
        yield from _configs(config_map, keys, context)
        yield from selection.unfit_for_manager(policy, config_map, keys)
        yield from selection.selections(policy, config_map, fleet(context), context)
        return
    yield from _configs(config_map, keys, context)
    if keys and config_map.name and KEY not in config_map.data:
        message = f"mig-manager reads only the key `{KEY}`, so it would not see {quote(keys[0])}"
        yield DATA_KEY.at(config_map.path_of(keys[0]), message).as_warning()


def _configs(config_map: ConfigMap, keys: list[str], context: Context) -> Iterator[Finding]:
    for key in keys:
        config = config_map.read(key, GRAMMAR)
        is_spare = key != KEY and KEY in keys  # a backup beside the real config stops nothing
        for finding in (*config.findings, *layouts.check(config, gpus.catalog(context))):
            yield finding.as_warning() if is_spare else finding


@check(on=CONFIG_MAP, rules=[OPERATOR_OWNED])
def check_default(config_map: ConfigMap, _: Context) -> Results:
    if config_map.name == DEFAULT_CONFIG_MAP and (own := own_names(config_map)):
        message = f"the operator rewrites `{DEFAULT_CONFIG_MAP}`, so {listing(own)} will disappear"
        yield OPERATOR_OWNED.at(("metadata", "name"), message)


def own_names(config_map: ConfigMap) -> list[str]:
    """Lists configs that are not the operator's, whose names all start with `all-`."""
    config = selected.config_of(config_map)
    return [name for name in (config and config.model) or {} if not name.startswith("all-")]


@check(on=NODE, rules=selection.RULES, when=label_changes(MIG_LABEL))
def check_node(node: NodeInfo, context: Context) -> Results:
    policy = policy_of(context)
    config_map = selected.config_map_of(policy, context)
    return selection.selections(policy, config_map, {gpu_labels_of(node): [node.name]}, context)


@check(on=CLUSTER_POLICY, rules=[references.MISSING_CONFIG_MAP, *selection.RULES, DATA_KEY, NO_DEFAULT])
def check_policy(policy: ClusterPolicy, context: Context) -> Results:
    yield from references.missing_config_map(policy, selected.custom_name(policy), FORMAT, selection.NAME_PATH, context)
    if config_map := selected.config_map_of(policy, context):
        yield from selection.unfit_for_manager(policy, config_map)
    yield from selection.selections(policy, config_map, fleet(context), context)
