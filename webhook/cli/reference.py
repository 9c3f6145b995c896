"""`hwadmit explain`."""

import textwrap
from typing import Annotated

import typer

from webhook.cli import console
from webhook.engine import registry
from webhook.errors import UserError
from webhook.text import closest, quote


def explain(
    rule: Annotated[
        str | None, typer.Argument(help="A rule id, or one of doctor's; without one, list the rules.")
    ] = None,
) -> None:
    """Say what a rule looks for, why, and how to fix it, with an example."""
    if rule is None:
        width = max(map(len, registry.RULES))
        console.write("".join(f"{r.id:{width}}  {r.severity:7}  {r.summary}\n" for r in registry.RULES.values()))
        return
    from webhook.doctor.ids import MEANINGS
    from webhook.engine import examples, sources

    if rule in MEANINGS:
        console.write(textwrap.fill(f"{rule} (doctor): {MEANINGS[rule]}", 100, break_on_hyphens=False) + "\n\n")
        console.write("`hwadmit doctor` names the object, the cause and the next step.\n")
        return
    if rule not in registry.RULES and (meant := closest(rule, [*registry.RULES, *MEANINGS])) in MEANINGS:
        raise UserError(f"there is no rule {quote(rule)}; did you mean {quote(meant)}?")
    found = registry.rule(rule)
    paragraphs = (f"{found.id} ({found.severity}): {found.summary}", found.why, f"Fix: {found.fix}")
    console.write("".join(textwrap.fill(each, 100, break_on_hyphens=False) + "\n\n" for each in paragraphs))
    if source := sources.by_rule().get(rule):
        console.write(f"Source: {source.url or source.name}\n\n")
    console.write("An example. It fails with the lines marked -, and passes with those marked +.\n\n")
    console.write(examples.of(rule).difference())
