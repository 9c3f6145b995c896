"""Checks the flags and configs that the values of the device plugin's own chart select."""

from collections.abc import Collection, Iterator

from webhook.api.builtin import CONFIG_MAP
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, error_if
from webhook.api.implied import Release
from webhook.features.nvidia.sharing.selection import MISSING
from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.nvidia.charts import PLUGIN_VALUES
from webhook.hardware.nvidia.gpu_labels import fleet
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.sharing.grammar import CHOICES, VALUE, is_surely_no_choice
from webhook.text import listing, quote, suggest


@check(on=PLUGIN_VALUES, rules=[MISSING, VALUE])
def check_values(release: Release, context: Context) -> Iterator[Finding]:
    is_deployed = mapping_at(release.values, "devicePlugin").get("enabled") is not False
    for flag in ("migStrategy", "deviceListStrategy", "deviceIDStrategy"):
        for value in filter(None, text_at(release.values, flag).split(",")):
            if value.strip() not in CHOICES[flag]:
                severity = error_if(is_deployed and is_surely_no_choice(flag, value))
                yield VALUE.at((flag,), f"`{flag}` cannot be {quote(value)}", suggest(value, CHOICES[flag]), severity)
    config = mapping_at(release.values, "config")
    name, own = text_at(config, "name"), mapping_at(config, "map")
    if own and not name:
        yield from _selections(config, own, "`config.map`", context)
    elif name and not own:
        table = context.table(CONFIG_MAP)
        anywhere = [] if release.namespace else [config_map for config_map in table.values() if config_map.name == name]
        found = table.get(name, release.namespace) or table.get(name) or (anywhere[0] if len(anywhere) == 1 else None)
        if found:
            yield from _selections(config, found.data, f"ConfigMap {quote(name)}", context)


def _selections(config: Json, keys: Collection[str], holder: str, context: Context) -> Iterator[Finding]:
    default = text_at(config, "default")
    if default and default not in keys and "\n" not in default.strip():  # a whole config is a fault of type
        message = f"the default config {quote(default)} is no key of {holder}"
        yield MISSING.at(("config", "default"), message, suggest(default, keys), cause=Cause.DISAGREEMENT)
    for hardware, nodes in fleet(context).items() if policy_of(context) is None else ():
        if hardware.sharing_config and hardware.sharing_config not in keys:
            message = f"{listing(sorted(nodes), 3)} would select {quote(hardware.sharing_config)}, which {holder} lacks"
            yield MISSING.at(("config",), message, suggest(hardware.sharing_config, keys), cause=Cause.DISAGREEMENT)
