"""Tells by a few words whether a text can concern us, so that most of a repository is never parsed."""

import re
from collections.abc import Callable

from webhook.api.implied import Chart
from webhook.api.match import EveryPod
from webhook.api.registry import without_longer
from webhook.api.watches import Gathering, Watch
from webhook.engine.registry import REGISTRY

_SIGNS = [format.signs for format in REGISTRY.formats.all]
_ALL_WORDS = {
    word.lower()
    for word in {
        *REGISTRY.pod_words,
        *(word for kind in REGISTRY.kinds.values() for word in kind.words),
        *(word for every_pod in REGISTRY.all_of(EveryPod) for word in every_pod.words),
        *(word for chart in REGISTRY.all_of(Chart) for word in (*chart.names, *chart.words)),
        *(word for signs in _SIGNS for word in (*signs.words, signs.key_prefix) if word),
        *(group[0] for signs in _SIGNS for group in signs.rarer if len(group) == 1),
    }
}
_WORDS = without_longer(_ALL_WORDS)
# A name with a domain, among the first few keys under `limits` or `requests`. Possessive, so that it stays linear.
_EXTENDED_RESOURCE = re.compile(
    r"""(?:limits|requests)["']? *+:(?: *+&\S++)?[\s{]*+"""
    r"""(?:#.*+\s*+|["']?[\w.-]++["']? *+: *+[^\s,}]++[\s,]*+){0,12}+["']?[\w.-]++/"""
)
_WATCHED = {watch.kind.name for watch in REGISTRY.all_of(Watch)}
_OF_A_KIND = re.compile(
    rf"""kind["']? *: *["']?(?:{"|".join(sorted({*_WATCHED, *REGISTRY.config_kinds}))})(?:List)?\b"""
)
_MANIFEST = re.compile(r"""(?m)(?:^[ \t-]*|[{,] *)["']?apiVersion["']? *:""")


def mentions_hardware(text: str) -> bool:
    folded = text.lower()
    if any(map(folded.__contains__, _WORDS)) or _EXTENDED_RESOURCE.search(text):
        return True
    return "apiVersion" not in text and REGISTRY.formats.is_bare_config(text)


def concerns_us(text: str) -> bool:
    """Returns whether a document is about hardware, or of a kind that others are judged by.

    A CRD only describes such.
    """
    if is_crd(text):
        return False
    gathered = (gathering.may_be_in(text) for gathering in REGISTRY.all_of(Gathering))
    return bool(_OF_A_KIND.search(text)) or mentions_hardware(text) or any(gathered)


def is_crd(text: str) -> bool:
    return "\nkind: CustomResourceDefinition" in text


def has_pod(text: str) -> bool:
    return "containers" in text and not is_crd(text)


def sieve(plain_pods: bool) -> Callable[[str], bool]:
    """Chooses which documents to parse. It takes every pod only in a set where a feature wants plain ones."""
    return (lambda text: has_pod(text) or concerns_us(text)) if plain_pods else concerns_us


def is_manifest(text: str) -> bool:
    return "kind" in text and bool(_MANIFEST.search(text))


def is_values_or_config(text: str) -> bool:
    """Returns whether a text that does not parse, and is no manifest, holds Helm values or a config."""
    keys = (word for chart in REGISTRY.all_of(Chart) for word in chart.words)
    has_key = any(re.search(rf"(?m)^ *{re.escape(key.removesuffix(':'))}:", text) for key in keys)
    return has_key or REGISTRY.formats.of_broken_manifest(text) is not None
