"""The pool files of a ConfigMap, and what pods may expect of them."""

from typing import NamedTuple

from webhook.api.configs import Config, ConfigMap
from webhook.api.context import Context
from webhook.api.grammar import Grammar
from webhook.features.cpu_pooler import grammar
from webhook.features.cpu_pooler.grammar import PoolFile


class Size(NamedTuple):
    cpus: int
    multi_threaded: bool


class Known(NamedTuple):
    node_types: list[dict[str, Size]]  # one for each distinct file
    largest: dict[str, Size]  # by pool: the most CPUs, and whether any file makes it multiThreaded


def file_keys(config_map: ConfigMap, trusted: bool) -> list[str]:
    """In the order that CPU-Pooler tries them."""
    if config_map.path is None:
        return [key for key, text in config_map.data.items() if grammar.recognises(text)]
    keys = [key for key in config_map.data if key.startswith(grammar.KEY_PREFIX)]
    is_ours = trusted or any(grammar.recognises_key(key, config_map.data[key]) for key in keys)
    return sorted(keys) if is_ours else []


def grammar_for(config_map: ConfigMap, keys: list[str]) -> Grammar[PoolFile]:
    several = len(keys) > 1 or config_map.path is None
    return grammar.GRAMMAR_BESIDE_OTHERS if several else grammar.GRAMMAR


def files(config_map: ConfigMap, trusted: bool = True) -> dict[str, Config[PoolFile]]:
    keys = file_keys(config_map, trusted)
    dialect = grammar_for(config_map, keys)
    return {key: config_map.read(key, dialect) for key in keys}


def is_trusted(config_map: ConfigMap, context: Context) -> bool:
    namespace, name = context.settings.cpu.pool_config_map.split("/")
    return config_map.name == name and config_map.namespace in (namespace, "")


def known(context: Context) -> Known | None:
    """None when there are no pool files, or one cannot be read."""
    return context.derived(_known)


def _known(context: Context) -> Known | None:
    distinct: dict[tuple[tuple[str, Size], ...], None] = {}
    for config_map in context.pool_maps:
        for config in files(config_map).values():
            if config.model is None or not config.sound:
                return None
            pools = config.model.pools.values()
            distinct[tuple((pool.name, Size(pool.mask.bit_count(), pool.multi_threaded)) for pool in pools)] = None
    largest: dict[str, Size] = {}
    for name, size in (pool for node_type in distinct for pool in node_type):
        earlier = largest.get(name, size)
        largest[name] = Size(max(size.cpus, earlier.cpus), size.multi_threaded or earlier.multi_threaded)
    return Known([dict(node_type) for node_type in distinct], largest) if distinct else None
