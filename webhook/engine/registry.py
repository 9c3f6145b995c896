"""Every rule, by id. A rule registers itself where it is defined, and the engine imports them all."""

from webhook.api.findings import REGISTRY, Rule
from webhook.errors import UserError
from webhook.load import files  # noqa: F401
from webhook.text import did_you_mean, quote

RULES: dict[str, Rule] = dict(sorted(REGISTRY.items()))


def rule(id: str) -> Rule:
    if id not in RULES:
        raise UserError(f"there is no rule {quote(id)}; {did_you_mean(id, RULES, '`hwadmit explain` lists')}")
    return RULES[id]
