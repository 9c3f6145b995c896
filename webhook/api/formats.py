"""Decides which texts are configs of ours, as no other module does.

Anything else, even broken YAML, is not our business.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from webhook.api.configs import ConfigMap
from webhook.api.findings import Rule
from webhook.api.grammar import COMMON_RULES, Grammar


@dataclass(frozen=True, kw_only=True)
class Signs:
    """Describes how the API server can tell, within its cost limit, that a ConfigMap may hold a format.

    Keep words to ten characters: a longer one costs twice as much to search for.
    """

    words: tuple[str, ...] = ()  # any one of these, in any text
    rarer: tuple[tuple[str, ...], ...] = ()  # all words of one group; the largest texts are not searched for these
    key_prefix: str = ""
    key: str = ""  # it is searched for `words` even among very many keys, and in the version being replaced
    replaced: tuple[str, ...] = ()  # all of these in a text being replaced, since removing a config matters too

    def are_in(self, text: str) -> bool:
        return any(word in text for word in self.words) or any(all(w in text for w in group) for group in self.rarer)


@dataclass(frozen=True, eq=False, kw_only=True)
class ConfigFormat:
    noun: str
    grammar: Grammar[Any]
    rules: tuple[Rule, ...]  # what its grammar reports besides those that any grammar has
    recognise: Callable[[ConfigMap], Mapping[str, Grammar[Any]]]  # its keys, by the texts alone, and how to read each
    signs: Signs
    is_in_broken_manifest: Callable[[str], bool]
    main_key: str  # a top-level key that cannot be a key of a ConfigMap by intent
    opening_keys: tuple[str, ...]  # the others that a config may start with
    # Under these keys a config ends in free-form pairs, so the ConfigMap's next key may really be its last line.
    open_ended_prefixes: tuple[str, ...] = ()

    @property
    def all_rules(self) -> tuple[Rule, ...]:
        own = self.grammar
        return *COMMON_RULES, own.syntax, own.indent, own.wrong_type, own.unknown_key, own.missing_key, *self.rules


class Recognised(NamedTuple):
    format: ConfigFormat
    grammar: Grammar[Any]


class Formats:
    """Tells which format a text is in. Where two formats claim it, the earlier has it."""

    def __init__(self, formats: Iterable[ConfigFormat]) -> None:
        self.all = tuple(formats)
        self.main_keys = {format.main_key for format in self.all}
        self.opening_keys = {key for format in self.all for key in format.opening_keys}
        self.open_ended_prefixes = tuple(prefix for format in self.all for prefix in format.open_ended_prefixes)

    def of(self, config_map: ConfigMap) -> dict[str, Recognised]:
        return config_map.derived(self._recognise)

    def keys(self, config_map: ConfigMap, format: ConfigFormat) -> list[str]:
        return [key for key, found in self.of(config_map).items() if found.format is format]

    def is_bare_config(self, text: str) -> bool:
        return bool(self.of(ConfigMap.bare(text)))

    def of_broken_manifest(self, text: str) -> ConfigFormat | None:
        """Returns the format that a document holds, when it may be too broken to look inside."""
        return next((format for format in self.all if format.is_in_broken_manifest(text)), None)

    def _recognise(self, config_map: ConfigMap) -> dict[str, Recognised]:
        found: dict[str, Recognised] = {}
        for format in self.all:
            for key, grammar in format.recognise(config_map).items():
                found.setdefault(key, Recognised(format, grammar))
        return found
