"""Loads the features."""

from importlib import import_module
from pathlib import Path

from webhook import features
from webhook.api.findings import Rule
from webhook.api.registry import Registry
from webhook.errors import UserError
from webhook.text import did_you_mean, quote

REGISTRY = Registry([import_module(f"{features.__name__}.{name}").FEATURE for name in features.NAMES])
RULES = REGISTRY.rules


def folders() -> list[Path]:
    return [Path(features.__file__).parent.joinpath(*name.split(".")) for name in features.NAMES]


def rule(id: str) -> Rule:
    if id not in RULES:
        raise UserError(f"there is no rule {quote(id)}; {did_you_mean(id, RULES, '`hwadmit explain` lists')}")
    return RULES[id]
