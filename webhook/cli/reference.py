"""Defines `hwadmit explain`."""

from typing import Annotated

import typer

from webhook.cli import console
from webhook.engine.registry import RULES
from webhook.report import explanations


def _ids(incomplete: str) -> list[str]:
    from webhook.doctor.ids import MEANINGS

    return [name for name in (*RULES, *MEANINGS) if name.startswith(incomplete)]


def explain(
    rule: Annotated[
        str | None,
        typer.Argument(help="A rule id, or one of doctor's; without one, list the rules.", autocompletion=_ids),
    ] = None,
) -> None:
    """Say what a rule looks for, why, and how to fix it, with an example."""
    if rule is None:
        console.write(explanations.of_all_rules())
        return
    from webhook.doctor.ids import MEANINGS

    console.write(explanations.of(rule, MEANINGS))
