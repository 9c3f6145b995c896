"""Checks the ClusterPolicy, the MIG ConfigMap and node labels, against each other."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.cross_object import AlikeObjectsField, CrossObjectFinding, ObjectField
from webhook.api.findings import Cause, error, has_error, warning
from webhook.features.nvidia.mig import nodes
from webhook.fields import FieldPath, path_text
from webhook.hardware.nvidia import references
from webhook.hardware.nvidia.gpu_labels import MIG_LABEL, GpuLabels
from webhook.hardware.nvidia.mig import gpus, layouts, stock
from webhook.hardware.nvidia.mig.gpus import GpuCatalog
from webhook.hardware.nvidia.mig.grammar import FORMAT, KEY
from webhook.hardware.nvidia.mig.selected import config_of, custom_name
from webhook.hardware.nvidia.policy import STRATEGY_PATH, ClusterPolicy, lacks_mig_manager
from webhook.hardware.nvidia.references import Problem
from webhook.hardware.nvidia.sharing import strategy as strategies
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
RULES = (MISSING, nodes.UNUSABLE, nodes.STRATEGY, nodes.UNCOVERED)

NAME_PATH: FieldPath = ("spec", "migManager", "config", "name")


def unfit_for_manager(
    policy: ClusterPolicy, config_map: ConfigMap, mig_keys: Sequence[str] = ()
) -> Iterator[CrossObjectFinding]:
    """Checks what mig-manager needs of the ConfigMap that the policy names, whatever the nodes select."""
    key = KEY if KEY in config_map.data else next(iter(mig_keys or config_map.data), KEY)
    places = references.in_config_map(config_map, config_map.path_of(key)), references.in_policy(policy, NAME_PATH)
    what, config = f"ConfigMap {quote(config_map.name)}", config_of(config_map)
    if config is None:
        message = f"mig-manager reads only the key `{KEY}`, but {what} has {listing(config_map.data) or 'no key'}"
        yield CrossObjectFinding(rule=DATA_KEY, places=places, message=message)
    elif config.model and policy.mig_default and "all-disabled" not in config.model:
        message = f"{what} has no config `all-disabled`, which the operator gives to new nodes"
        yield CrossObjectFinding(rule=NO_DEFAULT, places=places, message=message)


def selections(
    policy: ClusterPolicy | None,
    config_map: ConfigMap | None,
    fleet: Mapping[GpuLabels, Sequence[str]],
    context: Context,
) -> Iterator[CrossObjectFinding]:
    """Checks what goes wrong on each kind of node with the config that its label selects."""
    if lacks_mig_manager(policy, context):
        return
    for hardware, names in fleet.items():
        if not hardware.mig_config:
            continue
        labels = AlikeObjectsField(NODE, names, ("metadata", "labels", MIG_LABEL))
        places = partial(_places, labels, policy, config_map, hardware.mig_config)
        for problem in _problems(policy, config_map, hardware, context):
            yield problem.as_finding(f"MIG config {quote(hardware.mig_config)}", places)


def _places(
    labels: AlikeObjectsField, policy: ClusterPolicy | None, config_map: ConfigMap | None, name: str, problem: Problem
) -> list[ObjectField | AlikeObjectsField]:
    places: list[ObjectField | AlikeObjectsField] = [labels]
    if config_map:
        places.append(_in_config(config_map, name, problem))
    if policy and policy.imposed_strategy and problem.rule is nodes.STRATEGY:
        places.insert(0, references.in_policy(policy, policy.strategy_path))
    elif policy:
        places.append(references.in_policy(policy, NAME_PATH))
    return places


def _in_config(config_map: ConfigMap, name: str, problem: Problem) -> ObjectField:
    """Returns the entry to blame, or else the named config, or else the top of the file."""
    place, config = references.in_config_map(config_map, config_map.path_of(KEY)), config_of(config_map)
    if config is None or config.model is None:
        return place
    start = problem.start
    if start is None:
        start = config.model[name].start if name in config.model else 0
    return place._replace(position=config.position_at(start), may_refuse=not config.only_warns)


def _problems(
    policy: ClusterPolicy | None, config_map: ConfigMap | None, hardware: GpuLabels, context: Context
) -> list[Problem]:

    running, catalog = strategies.of(hardware, policy, context), gpus.catalog(context)
    strategy = running.name if running else ""
    if config_map:
        found = _with_custom(config_map, hardware, strategy, catalog)
    elif custom_name(policy):  # it is missing or unknown
        found = []
    else:
        is_stock = policy is not None or _was_meant_as_stock(hardware.mig_config, context)
        found = _with_stock(hardware, strategy, catalog, is_stock)
    if policy is None:
        return list(map(_as_guess, found))
    is_certain = running is not None and running.is_certain
    return [
        _of_strategy(problem, policy, is_certain) if problem.rule is nodes.STRATEGY else problem for problem in found
    ]


def _of_strategy(problem: Problem, policy: ClusterPolicy, is_certain: bool) -> Problem:
    if policy.strategy_path != STRATEGY_PATH:  # the rule's own advice would change nothing
        problem = problem._replace(
            help=problem.help or f"set `mixed` in `{path_text(policy.strategy_path)}`, or use one profile on all GPUs"
        )
    return problem if is_certain else _as_guess(problem)


def _as_guess(problem: Problem) -> Problem:
    """Marks a problem as a guess, since only the ClusterPolicy says for sure which configs the nodes have."""
    return problem._replace(certain=False, hidden=list(map(_as_guess, problem.hidden)))


def _was_meant_as_stock(name: str, context: Context) -> bool:
    """Recognises a typo of a default config, among files that show no configs of the owner's."""
    table = context.table(CONFIG_MAP)
    if table.watched or any(context.registry.formats.keys(config_map, FORMAT) for config_map in table.values()):
        return False
    return stock.is_misspelt(name, gpus.catalog(context))


def _with_stock(hardware: GpuLabels, strategy: str, catalog: GpuCatalog, is_stock: bool) -> list[Problem]:
    cards = catalog.of_product(hardware.product)
    entries = stock.entries(hardware.mig_config, cards)
    if entries is None and is_stock:
        help = partial(stock.help, hardware.mig_config, cards)
        return [Problem(MISSING, "which is not among the operator's default configs", help)]
    return list(nodes.problems(entries, hardware, strategy, catalog)) if entries and entries[0].layout else []


def _with_custom(config_map: ConfigMap, hardware: GpuLabels, strategy: str, catalog: GpuCatalog) -> list[Problem]:
    name, config, what = hardware.mig_config, config_of(config_map), f"ConfigMap {quote(config_map.name)}"
    unusable = partial(Problem, nodes.UNUSABLE, cause=Cause.UNUSABLE, repeats=[references.identity(config_map)])
    unreadable = unusable(
        f"but mig-parted cannot read {what}", f"mend the key `{KEY}` first; `hwadmit check --cluster` names the line"
    )
    if config is None or config.model is None or not config.sound:
        return [unreadable]
    if name not in config.model:
        found = [Problem(MISSING, f"which {what} lacks", suggest(name, config.model))]
    elif own := next((finding for finding in layouts.check_named(config, name, catalog) if has_error([finding])), None):
        found = [unusable(f"but {own.message}", own.advice)]
    else:
        found = list(nodes.problems(config.model[name].entries, hardware, strategy, catalog))
    # A config with an indent error was read as if that were fixed.
    return [unreadable._replace(hidden=found)] if config.refused else found
