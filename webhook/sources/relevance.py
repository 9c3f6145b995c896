"""Tells by a few words whether a text can concern us, so that most of a repository is never parsed."""

import re
from collections.abc import Callable

from webhook.engine.registry import REGISTRY

_SIGNS = [format.signs for format in REGISTRY.formats.all]
_ALL_WORDS = {
    word.lower()
    for word in {
        *REGISTRY.pod_words,
        *(word for feature in REGISTRY.features for word in feature.file_words),
        *(word for chart in REGISTRY.charts for word in (chart.name, *chart.words)),
        *(word for signs in _SIGNS for word in (*signs.words, signs.key_prefix) if word),
        *(group[0] for signs in _SIGNS for group in signs.rarer if len(group) == 1),
    }
}
_WORDS = [word for word in _ALL_WORDS if not any(other in word for other in _ALL_WORDS - {word})]
_WATCHED = {watch.kind.name for feature in REGISTRY.features for watch in feature.watches}
_OF_A_KIND = re.compile(
    rf"""kind["']? *: *["']?(?:{"|".join(sorted({*_WATCHED, *REGISTRY.config_kinds}))})(?:List)?\b"""
)
_MANIFEST = re.compile(r"""(?m)(?:^[ \t-]*|[{,] *)["']?apiVersion["']? *:""")


def mentions_hardware(text: str) -> bool:
    folded = text.lower()
    return any(map(folded.__contains__, _WORDS)) or ("apiVersion" not in text and REGISTRY.formats.is_bare_config(text))


def concerns_us(text: str) -> bool:
    """Whether a document is about hardware, or of a kind that others are judged by. A CRD only describes such."""
    if "\nkind: CustomResourceDefinition" in text:
        return False
    return bool(_OF_A_KIND.search(text)) or mentions_hardware(text)


def has_pod(text: str) -> bool:
    return "containers" in text and "\nkind: CustomResourceDefinition" not in text


def sieve(plain_pods: bool) -> Callable[[str], bool]:
    """Which documents to parse. Every pod, only in a set where a feature wants plain ones."""
    return (lambda text: has_pod(text) or concerns_us(text)) if plain_pods else concerns_us


def is_manifest(text: str) -> bool:
    return "kind" in text and bool(_MANIFEST.search(text))


def is_values_or_config(text: str) -> bool:
    """Of a text that does not parse, and is no manifest."""
    keys = (word for chart in REGISTRY.charts for word in chart.words)
    has_key = any(re.search(rf"(?m)^ *{re.escape(key.removesuffix(':'))}:", text) for key in keys)
    return has_key or REGISTRY.formats.of_broken_manifest(text) is not None
