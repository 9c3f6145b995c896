"""Checks what CPU-Pooler never checks in its pool ConfigMap."""

from collections.abc import Iterator

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.checks import check
from webhook.api.configs import Config, ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, Severity, error, error_if, warning
from webhook.features.cpu_pooler import selectors
from webhook.hardware.cpu.pooler import grammar, pools, sources
from webhook.hardware.cpu.pooler.grammar import FORMAT, Pool, PoolFile
from webhook.kube import cpulist
from webhook.kube.metadata import is_label_value
from webhook.text import listing, quote

TWO_SHARED = error(
    id="pool-two-shared",
    summary="A pool file has two shared pools",
    why="The device plugin exits on every node that takes the file.",
    fix="merge them into one pool",
)
OVERLAP = warning(
    id="pool-overlap",
    summary="A CPU is in two pools",
    why="Other containers then run on a CPU that was handed out as exclusive.",
    fix="put each CPU in one pool",
)
NO_DEFAULT = warning(
    id="pool-no-default",
    summary="A pool file has no default pool",
    why="Containers that ask for no pool are confined to the one whose name starts with `default`. Without it they "
    "keep every CPU, the exclusive ones too.",
    fix="add a pool named `default` with the remaining CPUs",
)
NAME = warning(
    id="pool-name",
    summary="A pool's name does not do what it seems to",
    why="The type of a pool is the prefix of its name: `exclusive`, `shared` or `default`. The cpusetter also takes "
    "any name containing `shared` for shared. A name that is no legal resource name is an error: it fails to "
    "register, and silently stops the other pools from registering.",
    fix="start the name with `exclusive`, `shared` or `default`",
)
PREFIX = warning(
    id="pool-name-prefix",
    summary="One pool's name is the start of another's, and their threading differs",
    why="The cpusetter finds the policy by prefix, so the shorter name gets either policy at random.",
    fix="rename one, so that neither name starts with the other",
)
DATA_KEY = warning(
    id="pool-data-key",
    summary="A pool file is under a key that CPU-Pooler does not read",
    why="Only keys that start with `poolconfig-` are read; `poolconfig.yaml` is not one.",
    fix="rename the key to `poolconfig-<name>.yaml`",
)

_KINDS = ("exclusive", "shared", "default")
_COMPARED_NAMES = 32


@check(
    on=CONFIG_MAP,
    rules=[*FORMAT.all_rules, *selectors.RULES, TWO_SHARED, OVERLAP, NO_DEFAULT, NAME, PREFIX, DATA_KEY],
    when="request.namespace + '/' + object.metadata.name == '{{ .Values.settings.cpu.pool_config_map }}'",
)
def check_config_map(config_map: ConfigMap, context: Context) -> Iterator[Finding]:
    trusted = sources.is_trusted(config_map, context)
    files = pools.files(config_map) if trusted or context.registry.formats.keys(config_map, FORMAT) else {}
    for config in files.values():
        yield from config.findings
        if config.model and config.sound:
            yield from _file(config, config.model)
    if config_map.name:
        yield from _unread_keys(config_map, trusted and not files)
    if not all(config.model and config.sound for config in files.values()):
        return
    yield from selectors.against_each_other(config_map, files)
    if config_map.name and (trusted or (files and config_map in context.derived(sources.in_use))):
        yield from selectors.against_nodes(files, context.table(NODE).values())


def _unread_keys(config_map: ConfigMap, fatal: bool) -> Iterator[Finding]:
    for key, text in config_map.data.items():
        meant = key.startswith("poolconfig") or config_map.name == "cpu-pooler-configmap"
        if meant and not key.startswith(grammar.KEY_PREFIX) and grammar.is_pool_file(text):
            message = f"CPU-Pooler does not read the key {quote(key)}"
            yield DATA_KEY.at(config_map.path_of(key), message, severity=error_if(fatal))


def _file(config: Config[PoolFile], file: PoolFile) -> Iterator[Finding]:
    members = list(file.pools.values())
    shared = [pool for pool in members if pool.kind == "shared"]
    if len(shared) > 1:
        message = f"a file can have only one shared pool, not {listing([pool.name for pool in shared])}"
        yield config.at(TWO_SHARED, shared[1].start, message)
    defaults = [pool for pool in members if pool.name.startswith("default")]
    if not defaults and members and all(pool.kind != "default" for pool in members):
        yield config.at(NO_DEFAULT, file.start, "no pool is named `default`, so ordinary containers keep every CPU")
    if len(defaults) > 1:
        message = f"ordinary containers get any one of {listing([pool.name for pool in defaults])}"
        yield config.at(NAME, defaults[1].start, message, "keep one default pool")
    taken = 0
    for pool in members:
        yield from _name(config, pool)
        if pool.mask & taken:
            other = next(member for member in members if member.mask & pool.mask)
            common = quote(cpulist.text(pool.mask & other.mask))
            yield config.at(OVERLAP, pool.cpus_start, f"CPU {common} is in {quote(other.name)} and {quote(pool.name)}")
        taken |= pool.mask
    exclusive = [member for member in members if member.kind == "exclusive"]
    yield from _prefixes(config, sorted(exclusive, key=lambda member: member.name))


def _name(config: Config[PoolFile], pool: Pool) -> Iterator[Finding]:
    what = f"pool {quote(pool.name)}"
    if not pool.name.startswith(_KINDS):
        help = grammar.respelling(pool.name, _KINDS)
        yield config.at(NAME, pool.start, f"{what} is neither offered to pods nor used as the default", help)
    elif pool.kind != "default" and not is_label_value(pool.name):
        help = "use at most 63 letters, digits and `-_.`, ending in a letter or digit"
        yield config.at(NAME, pool.start, f"{what} is no legal resource name", help, Severity.ERROR)
    elif pool.kind == "exclusive" and "shared" in pool.name:
        message = f"the cpusetter gives {what} the shared CPUs, as its name contains `shared`"
        yield config.at(NAME, pool.start, message, "rename it")


def _prefixes(config: Config[PoolFile], by_name: list[Pool]) -> Iterator[Finding]:
    for index, short in enumerate(by_name):
        for long in by_name[index + 1 : index + 1 + _COMPARED_NAMES]:
            if long.name.startswith(short.name) and long.multi_threaded != short.multi_threaded:
                message = f"{quote(short.name)} may get the threading policy of {quote(long.name)}"
                yield config.at(PREFIX, long.start, message)
