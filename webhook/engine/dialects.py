"""Decides which texts are ours to judge. Anything else in a ConfigMap, even broken YAML, is not our business."""

from typing import Any

from webhook.api import grammar
from webhook.api.configs import ConfigMap
from webhook.api.grammar import Grammar
from webhook.features.cpu_pooler import grammar as pool_grammar
from webhook.features.cpu_pooler import pools
from webhook.features.nvidia.mig import grammar as mig_grammar
from webhook.features.nvidia.sharing import grammar as sharing_grammar

MIG, SHARING = mig_grammar.GRAMMAR, sharing_grammar.GRAMMAR


def of_bare_text(text: str) -> Grammar[Any] | None:
    return assign(ConfigMap({"": text}, path=None)).get("")


def assign(config_map: ConfigMap) -> dict[str, Grammar[Any]]:
    """By the texts alone."""
    pool_keys = pools.file_keys(config_map, trusted=False)
    found: dict[str, Grammar[Any]] = dict.fromkeys(pool_keys, pools.grammar_for(config_map, pool_keys))
    for key, text in config_map.data.items():
        if key in found:
            continue
        if mig_grammar.recognises(text, key or None):
            found[key] = MIG
        elif sharing_grammar.recognises(text):
            found[key] = SHARING
    if any(dialect is SHARING for dialect in found.values()):  # every key is a config, even one with only a version
        for key, text in config_map.data.items():
            if key not in found and _is_plugin_config(text):
                found[key] = SHARING
    return found


def of_broken_manifest(text: str) -> Grammar[Any] | None:
    """The kind of config that a document holds, when it is too broken to look inside."""
    if "mig-configs" in text:
        return MIG
    if pool_grammar.KEY_PREFIX in text and "cpus" in text:
        return pool_grammar.GRAMMAR
    return (
        SHARING if "timeSlicing:" in text or "migStrategy:" in text or ("sharing:" in text and "mps:" in text) else None
    )


def _is_plugin_config(text: str) -> bool:
    """Another program's config that opens with `version` has keys of its own at the margin."""
    margin = {line.split(":")[0] for line in text.splitlines() if line[:1].isalpha()}
    return grammar.first_key(text) in sharing_grammar.TOP_KEYS and margin <= set(sharing_grammar.TOP_KEYS)
