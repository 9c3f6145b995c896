"""Reads the pool files of a ConfigMap, and what pods may expect of them."""

from typing import NamedTuple

from webhook.api.configs import Config, ConfigMap
from webhook.api.context import Context
from webhook.hardware.cpu.pooler import grammar, sources
from webhook.hardware.cpu.pooler.grammar import PoolFile


class PoolSize(NamedTuple):
    cpus: int
    multi_threaded: bool


class Known(NamedTuple):
    node_types: list[dict[str, PoolSize]]  # one for each distinct file
    largest: dict[str, PoolSize]  # by pool: the most CPUs, and whether any file makes it multiThreaded


def files(config_map: ConfigMap) -> dict[str, Config[PoolFile]]:
    return {key: config_map.read(key, file_grammar) for key, file_grammar in grammar.keys_read(config_map).items()}


def known(context: Context) -> Known | None:
    """Returns what the pool files define. None when there are none, or one cannot be read."""
    distinct: dict[tuple[tuple[str, PoolSize], ...], None] = {}
    for config_map in context.derived(sources.in_use):
        for config in files(config_map).values():
            if config.model is None or not config.sound:
                return None
            pools = config.model.pools.values()
            distinct[tuple((pool.name, PoolSize(pool.mask.bit_count(), pool.multi_threaded)) for pool in pools)] = None
    largest: dict[str, PoolSize] = {}
    for name, size in (pool for node_type in distinct for pool in node_type):
        earlier = largest.get(name, size)
        largest[name] = PoolSize(max(size.cpus, earlier.cpus), size.multi_threaded or earlier.multi_threaded)
    return Known([dict(node_type) for node_type in distinct], largest) if distinct else None
