"""Reads a CPU-Pooler pool file (pkg/types/pool.go). Its scalars keep their literal text, so `010` is CPU 10."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

from webhook import limits
from webhook.api import grammar
from webhook.api.configs import ConfigMap
from webhook.api.findings import Severity, error, error_if, warning
from webhook.api.formats import ConfigFormat, Signs
from webhook.api.grammar import ConfigField, Grammar, Reader
from webhook.kube import cpulist
from webhook.text import closest, quote, suggest
from webhook.yamlkit import yamltree
from webhook.yamlkit.faults import Damage
from webhook.yamlkit.yamltree import YamlMapping, YamlNode, YamlScalar, YamlSequence

_EVERY_NODE = "One file that does not parse stops the device plugin and the cpusetter on every node."
SYNTAX = error(
    id="pool-yaml-syntax",
    summary="A pool file is not valid YAML",
    why=_EVERY_NODE,
    fix="look for a missing colon, quote or bracket on this line or the one before",
)
INDENT = error(
    id="pool-yaml-indent",
    summary="A line of a pool file is indented wrongly",
    why="Where the result is still valid YAML, CPU-Pooler may only ignore the misplaced key, which is a warning.",
    fix="move the line as the finding says, or run `hwadmit check --fix`",
)
WRONG_TYPE = error(
    id="pool-wrong-type",
    summary="A value in a pool file has the wrong type",
    why=_EVERY_NODE,
    fix="write the value as the finding says",
)
UNKNOWN_KEY = warning(
    id="pool-unknown-key",
    summary="A pool file has a key that CPU-Pooler ignores",
    why="Keys are case-sensitive. A file has `pools` and `nodeSelector`; a pool has `cpus` and `hyperThreadingPolicy`.",
    fix="correct or remove the key",
)
NO_SELECTOR = error(
    id="pool-no-selector",
    summary="A pool file matches no node",
    why="An absent or empty `nodeSelector` matches nothing, and the node components exit where no file matches. "
    "Beside a file that has a selector, this is a warning.",
    fix="add a top-level `nodeSelector` with a label of the nodes",
)
CPU_LIST = error(
    id="pool-cpu-list",
    summary="A pool's `cpus` is not a CPU list",
    why="Items are `N` or `N-M`, separated by commas alone. A backward range is dropped silently, which is a warning.",
    fix='write it like `"2,4-7"`, with no spaces',
)
EMPTY = warning(
    id="pool-empty",
    summary="A pool has no CPUs, or a file has no pools",
    why="CPU-Pooler accepts it, and pods that ask for the pool stay Pending.",
    fix="give it `cpus`, or remove it",
)
POLICY = warning(
    id="pool-threading-policy",
    summary="A `hyperThreadingPolicy` has no effect",
    why="Only the exact text `multiThreaded` adds sibling threads, and only in an exclusive pool.",
    fix="write `singleThreaded` or `multiThreaded`, on exclusive pools only",
)

KEY_PREFIX = "poolconfig-"
_POLICIES = ("singleThreaded", "multiThreaded")
_POOL_KEYS = ("cpus", "hyperThreadingPolicy")
_POOL_NAME = re.compile(r"\b(?:exclusive|shared|default)")


@dataclass(slots=True)
class Pool:
    name: str
    start: int
    cpus_start: int
    mask: int = 0
    multi_threaded: bool = False

    @property
    def kind(self) -> str:
        return kind_of(self.name)


@dataclass(slots=True)
class PoolFile:
    start: int = 0
    pools: dict[str, Pool] = field(default_factory=dict)
    selector: dict[str, int] = field(default_factory=dict)  # key=value, and where it is written


def kind_of(pool: str) -> str:
    return "shared" if pool.startswith("shared") else "exclusive" if pool.startswith("exclusive") else "default"


def first_word(pool: str) -> str:
    return pool.replace("_", "-").split("-")[0]


def respelling(pool: str, kinds: tuple[str, ...], cutoff: float = 0.7) -> str | None:
    """Returns the help for a name whose first word is nearly one of `kinds`."""
    word = first_word(pool)
    meant = closest(word, kinds, cutoff)
    return meant and f"did you mean {quote(meant + pool[len(word) :])}?"


def keys_read(config_map: ConfigMap) -> dict[str, Grammar[PoolFile]]:
    """Returns what CPU-Pooler would read of a ConfigMap, in the order that it tries them."""
    if config_map.path is None:
        return {key: _BESIDE_OTHERS for key, text in config_map.data.items() if is_pool_file(text)}
    keys = sorted(key for key in config_map.data if key.startswith(KEY_PREFIX))
    return dict.fromkeys(keys, _BESIDE_OTHERS if len(keys) > 1 else _ALONE)


def _recognise(config_map: ConfigMap) -> dict[str, Grammar[PoolFile]]:
    keys = keys_read(config_map)
    texts = (config_map.data[key] for key in keys)
    return keys if any("cpus" in text.lower() or "nodeSelector" in text for text in texts) else {}


def is_pool_file(text: str) -> bool:
    """Recognises a pool file by its text alone, for a bare file or a key that CPU-Pooler would not read."""
    opens_right = "cpus" in text and "pools" in text and grammar.first_key(text) in ("pools", "nodeSelector")
    return opens_right and bool(_POOL_NAME.search(text)) and not grammar.is_inside_block(text, text.find("cpus"))


def _read(reader: Reader, root: YamlNode | None, alone: bool) -> PoolFile:
    result = PoolFile(root.start if root else 0)
    fields = reader.mapping(root, "the pool file") if root else {}
    if fields is None:
        return result
    reader.known_keys(fields, "the pool file", ("pools", "nodeSelector"))
    # Unlike every other key, a repeated `pools` adds to the earlier one.
    for key, node, _ in root.pairs() if isinstance(root, YamlMapping) else ():
        if key.text == "pools" and not yamltree.is_null(node):
            for name, written in (reader.mapping(node, "`pools`") or {}).items():
                result.pools[name] = _pool(reader, name, written)
    nested = result.pools.pop("nodeSelector", None)
    selector = fields.get("nodeSelector")
    earlier = reader.errors
    if selector and not yamltree.is_null(selector.value):
        _selector(reader, selector.value, result)
    if nested or not (result.selector or reader.errors > earlier):
        cause = "`nodeSelector` is read as a pool" if nested else "there is no label under a `nodeSelector`"
        start = nested.start if nested else selector.key.start if selector else result.start
        severity = error_if(alone and not result.selector)
        reader.report(NO_SELECTOR, start, f"{cause}, so the file matches no node", None, Damage.INCOMPLETE, severity)
    if not result.pools and not reader.errors:
        reader.report(EMPTY, result.start, "the file defines no pool", "add `pools`", Damage.INCOMPLETE)
    return result


def _selector(reader: Reader, node: YamlNode, result: PoolFile) -> None:
    for label, (key, value) in (reader.mapping(node, "`nodeSelector`") or {}).items():
        # No label's value is a block, so that is the ConfigMap's next key, swallowed by this file.
        if isinstance(value, YamlScalar) and (label in ("pools", "nodeSelector", *_POOL_KEYS) or _is_block(value)):
            reader.report(
                UNKNOWN_KEY, key.start, f"{quote(label)} is read as a node label here", damage=Damage.MISPLACED
            )
        elif isinstance(value, YamlScalar):
            result.selector[f"{label}={'' if value.value is None else value.text}"] = key.start
        else:
            help = "the selector is a flat mapping of label to value, with no `matchLabels`"
            reader.misshapen(value, f"the value of the label {quote(label)}", "text", help)


def _is_block(node: YamlScalar) -> bool:
    return node.style in ("|", ">") and ":" in node.text


def _pool(reader: Reader, name: str, written: ConfigField) -> Pool:
    pool = Pool(name, written.key.start, written.key.start)
    what = f"pool {quote(name)}"
    if name == "nodeSelector":
        return pool
    fields = {} if yamltree.is_null(written.value) else reader.mapping(written.value, what)
    if fields is None:
        return pool
    if (accident := fields.get("cpuset")) and not isinstance(accident.value, YamlMapping):
        reader.wrong_type(fields.pop("cpuset").value, f"`cpuset` of {what}", "absent", "did you mean `cpus`?")
        return pool
    reader.known_keys(fields, what, _POOL_KEYS)
    if "cpus" in fields:
        pool.cpus_start = fields["cpus"].key.start
        pool.mask = _cpus(reader, what, fields["cpus"].value)
    elif all(key in _POOL_KEYS for key in fields):
        reader.report(EMPTY, pool.start, f"{what} has no `cpus`", damage=Damage.INCOMPLETE)
    if (policy := fields.get("hyperThreadingPolicy")) and not yamltree.is_null(policy.value):
        _policy(reader, what, policy.value, pool)
    return pool


def _cpus(reader: Reader, what: str, node: YamlNode) -> int:
    if not isinstance(node, YamlScalar):
        items = (
            [item.text for item in node.items[:20] if isinstance(item, YamlScalar)]
            if isinstance(node, YamlSequence)
            else []
        )
        reader.misshapen(node, f"`cpus` of {what}", "text", f'write `cpus: "{",".join(items) or "4-7"}"`')
        return 0
    text = "" if node.value is None else node.text
    cpus = cpulist.parse(text)
    if cpus.too_large is not None:
        message = f"{quote(cpus.too_large)} in {what} is past the limit of {limits.MAX_CPU_ID} for a CPU id"
        reader.report(grammar.LIMIT, node.start, message, "list only CPUs that the nodes have")
    elif cpus.invalid is not None:
        tidy = "".join(text.split()).strip(",")
        help = f'write `cpus: "{tidy[:80]}"`' if cpulist.parse(tidy).mask else None
        reader.report(CPU_LIST, node.start, f"{quote(text)} of {what} is not a CPU list", help)
    elif cpus.dropped:
        message = f"the range {quote(cpus.dropped[0])} of {what} is silently dropped"
        reader.report(CPU_LIST, node.start, message, "write a range as `low-high`", severity=Severity.WARNING)
    elif not cpus.mask:
        reader.report(EMPTY, node.start, f"`cpus` of {what} is empty", damage=Damage.INCOMPLETE)
    return cpus.mask


def _policy(reader: Reader, what: str, node: YamlNode, pool: Pool) -> None:
    if not isinstance(node, YamlScalar):
        reader.misshapen(node, f"`hyperThreadingPolicy` of {what}", "text")
    elif node.text not in (*_POLICIES, ""):
        message = f"the policy {quote(node.text)} of {what} is unknown, and acts as `singleThreaded`"
        reader.report(POLICY, node.start, message, suggest(node.text, _POLICIES))
    elif node.text == "multiThreaded" and pool.kind != "exclusive":
        reader.report(POLICY, node.start, f"`multiThreaded` does nothing for {what}, which is not exclusive")
    else:
        pool.multi_threaded = node.text == "multiThreaded"


_ALONE = Grammar(partial(_read, alone=True), SYNTAX, INDENT, WRONG_TYPE, UNKNOWN_KEY, NO_SELECTOR, literal_keys=True)
_BESIDE_OTHERS = replace(_ALONE, read=partial(_read, alone=False))
FORMAT = ConfigFormat(
    noun="pool file",
    grammar=_ALONE,
    rules=(CPU_LIST, EMPTY, POLICY),
    recognise=_recognise,
    signs=Signs(key_prefix=KEY_PREFIX.removesuffix("-")),  # a key that lacks the hyphen is a finding too
    is_in_broken_manifest=lambda text: KEY_PREFIX in text and "cpus" in text,
    main_key="pools",
    opening_keys=("nodeSelector",),
    open_ended_prefixes=(KEY_PREFIX,),
)
