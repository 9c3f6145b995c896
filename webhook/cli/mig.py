"""Defines `hwadmit mig show`."""

import sys
from typing import Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.design import drawings
from webhook.engine import contexts
from webhook.engine.overlay import laid_over
from webhook.errors import UserError
from webhook.hardware.nvidia.mig import gpus
from webhook.lint import files
from webhook.report import terminal
from webhook.report.model import Report
from webhook.sources import config
from webhook.text import did_you_mean


def show(
    paths: options.Paths,
    name: Annotated[str | None, typer.Option(help="Only this named config.")] = None,
    gpu: Annotated[str | None, typer.Option(help="Only on this model, such as h100-80gb, or product label.")] = None,
    config_file: options.Config = None,
) -> None:
    """Draw each MIG config's slices per GPU, with what is left free and what pods would request."""
    context = contexts.for_files(config.load(config_file))
    only = None if gpu is None else drawings.models_named(gpu, gpus.catalog(context))
    outcome = files.check_as_given(inputs.read(paths), context)
    mig_files = list(drawings.mig_files(outcome.files, context))
    drawn = drawings.of(mig_files, name, only, laid_over(context, files.objects_of(outcome.files)))
    console.write("\n".join(drawn))
    if not outcome.allowed:
        sources = dict(file.source for file in outcome.files)
        sys.stderr.write("\n" + terminal.render(Report(outcome.findings, sources), colour=False))
        raise typer.Exit(1)
    if not drawn:
        hint = did_you_mean(name, [known for file in mig_files for known in file.configs]) if name else None
        raise UserError("found no such MIG config" + (f"; {hint}" if hint else ""))
