"""Reads the values of the device plugin's own chart (deployments/helm/nvidia-device-plugin), with no operator."""

from collections.abc import Iterator

from webhook.api.checks import check
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, error
from webhook.api.formats import Formats
from webhook.api.implied import Chart, ImpliedObject, Release
from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.nvidia.charts import PLUGIN_VALUES
from webhook.hardware.nvidia.sharing.grammar import FORMAT
from webhook.text import listing, near_miss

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


@check(on=PLUGIN_VALUES, rules=[REFUSED])
def check_values(release: Release, _: Context) -> Iterator[Finding]:
    config = mapping_at(release.values, "config")
    name, own = text_at(config, "name"), mapping_at(config, "map")
    if name and own:
        yield REFUSED.at(("config", "name"), "`config.name` and `config.map` are both set")
    elif own and release.is_whole and not _has_default(config, own):
        yield REFUSED.at(("config", "map"), f"none of {listing(own)} is the default config")


def _has_default(config: Json, own: Json) -> bool:
    fallbacks = config.get("fallbackStrategies", ["named", "single"])
    finds_one = {"named": "default" in own, "single": len(own) == 1, "empty": True}
    return (
        bool(config.get("default"))
        or not isinstance(fallbacks, list)
        or any(finds_one.get(str(fallback), not near_miss(str(fallback), finds_one)) for fallback in fallbacks)
    )


CHART = Chart(
    names=("nvidia-device-plugin",),
    words=("migStrategy", "deviceListStrategy"),
    looks_like=_looks_like,
    objects=_objects,
    target=PLUGIN_VALUES,
)
