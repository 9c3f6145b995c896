"""Says where the pool files come from: the ConfigMap that the settings name, a folder, or the files being checked."""

from pathlib import Path

from webhook.api.builtin import CONFIG_MAP, GIVEN_CONFIGS
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.kinds import CheckTarget
from webhook.api.watches import LocalSource, Scope, Watch
from webhook.errors import read_file
from webhook.hardware.cpu.pooler.grammar import FORMAT, KEY_PREFIX
from webhook.hardware.cpu.pooler.settings import PoolerSettings


def is_trusted(config_map: ConfigMap, context: Context) -> bool:
    namespace, name = _trusted(context)
    return config_map.name == name and config_map.namespace in (namespace, "")


def in_use(context: Context) -> list[ConfigMap]:
    """Returns the trusted ConfigMap. Among files alone, failing that, any that holds pool files."""
    given, stored = context.table(GIVEN_CONFIGS).values(), context.table(CONFIG_MAP)
    if trusted := [config_map for config_map in given if is_trusted(config_map, context)]:
        return trusted[-1:]
    if not stored.watched:
        return [config_map for config_map in given if context.registry.formats.keys(config_map, FORMAT)]
    if PoolerSettings.of(context).cpu.pool_folder:
        return context.table(FOLDER.target).values()
    namespace, name = _trusted(context)
    return [found] if (found := stored.get(name, namespace)) else []


def _trusted(context: Context) -> tuple[str, str]:
    namespace, _, name = PoolerSettings.of(context).cpu.pool_config_map.partition("/")
    return namespace, name


def _scopes(context: Context) -> list[Scope]:
    return [] if PoolerSettings.of(context).cpu.pool_folder else [Scope("pools", *_trusted(context))]


def _read_folder(context: Context) -> ConfigMap | None:
    folder = PoolerSettings.of(context).cpu.pool_folder
    if not folder:
        return None
    paths = sorted(Path(folder).glob(f"{KEY_PREFIX}*"))
    return ConfigMap({path.name: read_file(path).decode("utf-8-sig", "replace") for path in paths})


WATCH = Watch(CONFIG_MAP, only=_scopes)
FOLDER = LocalSource(CheckTarget[ConfigMap](name="pool folder"), _read_folder, "the pool files")
