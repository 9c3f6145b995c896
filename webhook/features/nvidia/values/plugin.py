"""Reads the values of the device plugin's own chart (deployments/helm/nvidia-device-plugin), with no operator."""

from collections.abc import Iterator

from webhook.api.checks import check
from webhook.api.configs import ConfigMap
from webhook.api.context import Context
from webhook.api.findings import Finding, error
from webhook.api.formats import Formats
from webhook.api.implied import Chart, ImpliedObject, Release
from webhook.features.nvidia.values import conflicts, judging
from webhook.features.nvidia.values.conflicts import OVERRIDDEN, Conflict
from webhook.features.nvidia.values.keys import Table
from webhook.features.nvidia.values.reading import Values
from webhook.fields import Json, mapping_at
from webhook.hardware.nvidia.charts import PLUGIN_VALUES
from webhook.hardware.nvidia.sharing.grammar import FORMAT
from webhook.text import listing, near_miss

REFUSED = error(
    id="values-plugin-refused",
    summary="The device plugin's chart refuses its values",
    why="It takes `config.name` or `config.map`, not both. Of several configs in the map one must be the default: by "
    "`config.default`, by the key `default`, or by the fallback `empty`. It also refuses the value "
    "`namespace`, and an install in the namespace `default`.",
    fix="keep one of `name` and `map`, and set `config.default`",
)

TABLE = Table("nvidia-device-plugin")
_CONFLICTS = (
    Conflict(
        REFUSED, "config.name config.map", "`config.name` and `config.map` are both set", "keep one of `name` and `map`"
    ),
    Conflict(
        OVERRIDDEN,
        "config.default !config.name !config.map",
        "`config.default` does nothing without `config.name` or `config.map`",
        "name the ConfigMap, or write the configs in `config.map`",
    ),
    Conflict(
        OVERRIDDEN,
        "compatWithCPUManager securityContext !securityContext.privileged",
        "`securityContext` replaces the privileges that `compatWithCPUManager` needs",
        "add `privileged: true` to `securityContext`, or remove that",
    ),
)


def _looks_like(values: Json, formats: Formats) -> bool:
    texts = {key: text for key, text in mapping_at(values, "config", "map").items() if isinstance(text, str)}
    return bool(formats.keys(ConfigMap(texts), FORMAT)) or {"migStrategy", "deviceListStrategy"} <= values.keys()


def _objects(release: Release) -> Iterator[ImpliedObject]:
    if data := mapping_at(release.values, "config", "map"):
        metadata = {"name": "nvidia-device-plugin-configs", "namespace": release.namespace}
        raw = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        yield ImpliedObject(raw, {(): ("config", "map"), ("data",): ("config", "map")})


@check(on=PLUGIN_VALUES, rules=[REFUSED, *judging.RULES])
def check_values(release: Release, _: Context) -> Iterator[Finding]:
    if not (values := Values(release, TABLE)).are_the_charts:
        return
    yield from judging.findings(values, _CONFLICTS)
    yield from conflicts.of_namespace(values, REFUSED)
    config = mapping_at(release.values, "config")
    own = {key: text for key, text in mapping_at(config, "map").items() if text is not None}  # a null removes one
    if own and release.is_whole and not config.get("name") and not _has_default(config, own):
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
    names=(TABLE.chart,),
    words=("migStrategy", "deviceListStrategy"),
    looks_like=_looks_like,
    has_version=TABLE.has_version,
    objects=_objects,
    target=PLUGIN_VALUES,
)
