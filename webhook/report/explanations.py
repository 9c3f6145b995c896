"""Writes the texts of `hwadmit explain`."""

import textwrap
from collections.abc import Mapping

from webhook.engine import registry
from webhook.errors import UserError
from webhook.text import closest, quote


def of_all_rules() -> str:
    width = max(map(len, registry.RULES))
    return "".join(f"{rule.id:{width}}  {rule.severity:7}  {rule.summary}\n" for rule in registry.RULES.values())


def of(name: str, doctors_meanings: Mapping[str, str]) -> str:
    """Explains a rule, or one of doctor's ids."""
    if name in doctors_meanings:
        meaning = _paragraph(f"{name} (doctor): {doctors_meanings[name]}")
        return meaning + "`hwadmit doctor` names the object, the cause and the next step.\n"
    if name not in registry.RULES:
        meant = closest(name, [*registry.RULES, *doctors_meanings])
        if meant in doctors_meanings:
            raise UserError(f"there is no rule {quote(name)}; did you mean {quote(meant)}?")
    return _of_rule(name)


def _of_rule(name: str) -> str:
    from webhook.engine import examples, sources  # no other command needs them

    rule = registry.rule(name)
    text = "".join(map(_paragraph, (f"{rule.id} ({rule.severity}): {rule.summary}", rule.why, f"Fix: {rule.fix}")))
    if source := sources.by_rule().get(name):
        text += f"Source: {source.url or source.name}\n\n"
    text += "An example. It fails with the lines marked -, and passes with those marked +.\n\n"
    return text + examples.of(name).difference()


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False) + "\n\n"
