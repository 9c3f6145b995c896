"""`hwadmit mig show`."""

import sys
from typing import Annotated

import typer

from webhook.cli import config, console, inputs, options
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.features.nvidia.mig import draw, gpus
from webhook.features.nvidia.mig.grammar import FORMAT, GRAMMAR, Configs
from webhook.load import files
from webhook.report import terminal
from webhook.report.model import Report
from webhook.text import did_you_mean, printable, quote


def show(
    paths: options.Paths,
    name: Annotated[str | None, typer.Option(help="Only this named config.")] = None,
    gpu: Annotated[str | None, typer.Option(help="Only on this model, such as h100-80gb, or product label.")] = None,
    config_file: options.Config = None,
) -> None:
    """Draw each MIG config's slices per GPU, with what is left free and what pods would request."""
    context = contexts.for_files(config.load(config_file))
    known = gpus.catalog(context)
    models = {each.name: each for each in known.gpus}
    only = None if gpu is None else [models[gpu]] if gpu in models else known.of_product(gpu)
    if gpu is not None and not only:
        raise UserError(f"there is no GPU model {quote(gpu)}; {did_you_mean(gpu, models)}")
    outcome = files.check_as_given(inputs.read(paths), context)
    found: list[tuple[str, Configs]] = [
        (file.source.name, config_map.read(key, GRAMMAR).model or {})
        for file in outcome.files
        for subject in files.objects_of([file])
        for config_map in subject.config_maps
        for key in context.registry.formats.keys(config_map, FORMAT)
    ]
    drawn = [
        (f"# {printable(file)}\n" if len(found) > 1 else "") + "\n".join(draw.config(each, named, known, only)) + "\n"
        for file, configs in found
        for each, named in configs.items()
        if name in (None, each)
    ]
    console.write("\n".join(drawn))
    if not outcome.allowed:
        sources = dict(file.source for file in outcome.files)
        sys.stderr.write("\n" + terminal.render(Report(outcome.findings, sources), colour=False))
        raise typer.Exit(1)
    if not drawn:
        hint = did_you_mean(name, [each for _, configs in found for each in configs]) if name else None
        raise UserError("found no such MIG config" + (f"; {hint}" if hint else ""))
