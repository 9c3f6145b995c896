"""Picks the ConfigMaps and keys that are our business."""

from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.engine.registry import REGISTRY
from webhook.fields import Json
from webhook.hardware.cpu.pooler import grammar as pools
from webhook.hardware.cpu.pooler.settings import PoolerSettings
from webhook.hardware.nvidia.gpu_labels import fleet
from webhook.hardware.nvidia.mig import grammar as mig
from webhook.hardware.nvidia.mig.selected import DEFAULT_CONFIG_MAP
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, home_of
from webhook.snapshot.rules import Cut, leave_out

_OWN_NAME, _OWN_KEY = "hwadmit", "settings.yaml"  # as the chart names them


def keys_read(raw: Json, context: Context) -> set[str]:
    """Lists the keys that hold a config, or that a program takes for one however broken they are."""
    config_map = ConfigMap.of(raw)
    keys = set(REGISTRY.formats.of(config_map))
    for policy in context.table(CLUSTER_POLICY).values():
        if config_map.namespace not in home_of(policy, context):
            continue
        if config_map.name in (policy.mig_config_map, DEFAULT_CONFIG_MAP):
            keys.add(mig.KEY)
        if config_map.name == policy.sharing_config_map:
            keys.add(policy.sharing_default)
            keys.update(labels.sharing_config for labels in fleet(context))
    if f"{config_map.namespace}/{config_map.name}" == PoolerSettings.of(context).cpu.pool_config_map:
        keys.update(pools.keys_read(config_map))
    keys.update(key for key, text in config_map.data.items() if pools.is_pool_file(text))  # under a wrong key
    if config_map.name == _OWN_NAME:
        keys.add(_OWN_KEY)
    return keys & config_map.data.keys()


def with_keys_read(raw: Json, context: Context) -> Json:
    if type(raw.get("data")) is not dict:
        return raw | {"data": leave_out(raw["data"], Cut())} if "data" in raw else raw
    read = keys_read(raw, context)
    return raw | {"data": {key: text if key in read else leave_out(text, Cut()) for key, text in raw["data"].items()}}
