"""Says which pool file each node takes."""

from collections import defaultdict
from collections.abc import Iterator

from webhook.api.configs import Config, ConfigMap
from webhook.api.findings import Cause, Finding, Severity, warning
from webhook.hardware.cpu.pooler import grammar, names
from webhook.hardware.cpu.pooler.grammar import PoolFile
from webhook.kube import cpulist
from webhook.model.nodes import NodeInfo
from webhook.text import listing, quote

SELECTOR_CLASH = warning(
    id="pool-selector-clash",
    summary="A node can match two pool files",
    why="Any one label of a selector is enough, unlike a pod's `nodeSelector`, and the first file by name wins.",
    fix="select on one label whose value differs between the files",
)
NODES = warning(
    id="pool-nodes",
    summary="Pool files do not match the nodes",
    why="A file selects no known node, or lists CPUs that its nodes lack. Among files it is an error when a node that "
    "offers pools is left without a file, as its components exit at their next start.",
    fix="compare the selector and the CPU ids with the nodes",
)
RULES = (SELECTOR_CLASH, NODES)


def against_each_other(config_map: ConfigMap, files: dict[str, Config[PoolFile]]) -> Iterator[Finding]:
    first_with: dict[str, str] = {}
    for key, config in files.items():
        selector = config.model.selector if config.model else {}
        if clash := next((label for label in selector if label in first_with), None):
            message = f"nodes labelled {quote(clash)} take {quote(first_with[clash])} instead of {quote(key)}"
            yield config.at(SELECTOR_CLASH, selector[clash], message)
        for label in selector:
            first_with.setdefault(label, key)
    if len(files) > 1 and not first_with:
        yield grammar.NO_SELECTOR.at(config_map.path or (), "no pool file has a `nodeSelector`, so none matches a node")


def against_nodes(files: dict[str, Config[PoolFile]], nodes: list[NodeInfo]) -> Iterator[Finding]:
    models = {key: config.model for key, config in files.items() if config.model}
    file_of_label = {label: key for key in reversed(models) for label in models[key].selector}
    matches = [(node, _files_selecting(node, file_of_label)) for node in nodes]

    orphans = sorted(node.name for node, keys in matches if not keys and _offers_pools(node))
    if orphans:
        message = f"no pool file selects {listing(orphans, 3)}, where pools are in use"
        yield NODES.at(("data",), message, severity=Severity.ERROR, cause=Cause.DISAGREEMENT)

    for (taken, shadowed), node in _first_of_each_clash(matches).items():
        message = f"node {quote(node.name)} matches {quote(shadowed)} too, but takes {quote(taken)}"
        yield files[shadowed].at(SELECTOR_CLASH, min(models[shadowed].selector.values()), message)

    matched = {key for _, keys in matches for key in keys}
    takers = defaultdict(list)
    for node, keys in matches:
        if keys and node.cpus:
            takers[keys[0]].append((node.cpus, node.name))
    for key, file in models.items():
        own_labels = [label for label in file.selector if file_of_label[label] == key]
        if own_labels and key not in matched and nodes and not orphans:
            yield files[key].at(
                NODES, file.selector[own_labels[0]], f"no known node has the label {listing(own_labels)}"
            )
        if key in takers:
            yield from _lacking_cpus(files[key], file, *min(takers[key]))


def _offers_pools(node: NodeInfo) -> bool:
    return any(amount and name in names.POOLS for name, amount in node.offers or ())


def _files_selecting(node: NodeInfo, file_of_label: dict[str, str]) -> list[str]:
    """Lists the pool files that select a node, which takes the first."""
    return sorted({file_of_label[label] for label in node.labels if label in file_of_label})


def _first_of_each_clash(matches: list[tuple[NodeInfo, list[str]]]) -> dict[tuple[str, str], NodeInfo]:
    clashes: dict[tuple[str, str], NodeInfo] = {}
    for node, keys in matches:
        if len(keys) > 1:
            clashes.setdefault((keys[0], keys[1]), node)
    return clashes


def _lacking_cpus(config: Config[PoolFile], file: PoolFile, cpus: int, smallest_node: str) -> Iterator[Finding]:
    for pool in file.pools.values():
        if lacking := pool.mask >> cpus << cpus:  # the ids from `cpus` up
            message = f"node {quote(smallest_node)} has {cpus} CPUs, so it lacks {quote(cpulist.text(lacking))}"
            yield config.at(NODES, pool.cpus_start, f"{message} of pool {quote(pool.name)}")
