"""`hwadmit explain`."""

import textwrap
from typing import Annotated

import typer

from webhook.cli import console
from webhook.engine import registry


def explain(rule: Annotated[str | None, typer.Argument(help="A rule id; without one, list them all.")] = None) -> None:
    """Say what a rule looks for, why, and how to fix it, with an example."""
    if rule is None:
        width = max(map(len, registry.RULES))
        console.write("".join(f"{r.id:{width}}  {r.severity:7}  {r.summary}\n" for r in registry.RULES.values()))
        return
    from webhook.engine import examples

    found = registry.rule(rule)
    paragraphs = (f"{found.id} ({found.severity}): {found.summary}", found.why, f"Fix: {found.fix}")
    console.write("".join(textwrap.fill(each, 100, break_on_hyphens=False) + "\n\n" for each in paragraphs))
    console.write("An example. It fails with the lines marked -, and passes with those marked +.\n\n")
    console.write(examples.of(rule).difference())
