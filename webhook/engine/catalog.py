"""Every rule, by id. A rule registers itself where it is defined, and the engine imports them all."""

from webhook.core.errors import UserError
from webhook.core.findings import REGISTRY, Rule
from webhook.core.text import did_you_mean, quote
from webhook.engine import files  # noqa: F401

RULES: dict[str, Rule] = dict(sorted(REGISTRY.items()))


def rule(id: str) -> Rule:
    if id not in RULES:
        raise UserError(f"there is no rule {quote(id)}; {did_you_mean(id, RULES, '`hwadmit explain` lists')}")
    return RULES[id]
