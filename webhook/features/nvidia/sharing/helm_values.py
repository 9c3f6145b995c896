"""Reads the values of the device plugin's own chart (deployments/helm/nvidia-device-plugin), with no operator."""

from collections.abc import Collection, Iterator

from webhook.api.builtin import CONFIG_MAP
from webhook.api.checks import check
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, error, error_if
from webhook.api.formats import Formats
from webhook.api.implied import Chart, ImpliedObject, Release
from webhook.features.nvidia.sharing.selection import MISSING
from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.nvidia.charts import PLUGIN_VALUES
from webhook.hardware.nvidia.gpu_labels import fleet
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.sharing.grammar import CHOICES, FORMAT, VALUE, is_surely_no_choice
from webhook.text import listing, near_miss, quote, suggest

REFUSED = error(
    id="values-plugin-refused",
    summary="The device plugin's chart refuses its values",
    why="It takes `config.name` or `config.map`, not both. Of several configs in the map one must be the default: by "
    "`config.default`, by the key `default`, or by the fallback `empty`.",
    fix="keep one of `name` and `map`, and set `config.default`",
)


def _looks_like(values: Json, formats: Formats) -> bool:
    texts = {key: text for key, text in mapping_at(values, "config", "map").items() if isinstance(text, str)}
    return bool(formats.keys(ConfigMap(texts), FORMAT)) or {"migStrategy", "deviceListStrategy"} <= values.keys()


def _objects(release: Release) -> Iterator[ImpliedObject]:
    if data := mapping_at(release.values, "config", "map"):
        metadata = {"name": "nvidia-device-plugin-configs", "namespace": release.namespace}
        raw = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        yield ImpliedObject(raw, {(): ("config", "map"), ("data",): ("config", "map")})


@check(on=PLUGIN_VALUES, rules=[REFUSED, MISSING, VALUE])
def check_values(release: Release, context: Context) -> Iterator[Finding]:
    for flag in ("migStrategy", "deviceListStrategy", "deviceIDStrategy"):
        for value in filter(None, text_at(release.values, flag).split(",")):
            if value.strip() not in CHOICES[flag]:
                severity = error_if(is_surely_no_choice(flag, value))
                yield VALUE.at((flag,), f"`{flag}` cannot be {quote(value)}", suggest(value, CHOICES[flag]), severity)
    config = mapping_at(release.values, "config")
    name, own = text_at(config, "name"), mapping_at(config, "map")
    if name and own:
        yield REFUSED.at(("config", "name"), "`config.name` and `config.map` are both set")
    elif own:
        if release.is_whole and not _has_default(config, own):
            yield REFUSED.at(("config", "map"), f"none of {listing(own)} is the default config")
        yield from _selections(config, own, "`config.map`", context)
    elif name:
        table = context.table(CONFIG_MAP)
        anywhere = [] if release.namespace else [config_map for config_map in table.values() if config_map.name == name]
        found = table.get(name, release.namespace) or table.get(name) or (anywhere[0] if len(anywhere) == 1 else None)
        if found:
            yield from _selections(config, found.data, f"ConfigMap {quote(name)}", context)


def _has_default(config: Json, own: Json) -> bool:
    fallbacks = config.get("fallbackStrategies", ["named", "single"])
    finds_one = {"named": "default" in own, "single": len(own) == 1, "empty": True}
    return (
        bool(config.get("default"))
        or not isinstance(fallbacks, list)
        or any(finds_one.get(str(fallback), not near_miss(str(fallback), finds_one)) for fallback in fallbacks)
    )


def _selections(config: Json, keys: Collection[str], holder: str, context: Context) -> Iterator[Finding]:
    default = text_at(config, "default")
    if default and default not in keys:
        message = f"the default config {quote(default)} is no key of {holder}"
        yield MISSING.at(("config", "default"), message, suggest(default, keys), cause=Cause.DISAGREEMENT)
    for hardware, nodes in fleet(context).items() if policy_of(context) is None else ():
        if hardware.sharing_config and hardware.sharing_config not in keys:
            message = f"{listing(sorted(nodes), 3)} would select {quote(hardware.sharing_config)}, which {holder} lacks"
            yield MISSING.at(("config",), message, suggest(hardware.sharing_config, keys), cause=Cause.DISAGREEMENT)


CHART = Chart(
    names=("nvidia-device-plugin",),
    words=("migStrategy", "deviceListStrategy"),
    looks_like=_looks_like,
    objects=_objects,
    target=PLUGIN_VALUES,
)
