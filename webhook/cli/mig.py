"""`hwadmit mig show`."""

import sys
from typing import Annotated

import typer

from webhook.api.context import Context
from webhook.cli import console, inputs, options
from webhook.engine import contexts
from webhook.engine.overlay import laid_over
from webhook.errors import UserError
from webhook.hardware.nvidia.gpu_labels import fleet
from webhook.hardware.nvidia.mig import draw, gpus
from webhook.hardware.nvidia.mig.grammar import FORMAT, GRAMMAR, Configs
from webhook.lint import files
from webhook.report import terminal
from webhook.report.model import Report
from webhook.sources import config
from webhook.text import did_you_mean, listing, printable, quote


def models_named(name: str, known: gpus.Catalog) -> list[gpus.Gpu]:
    """One model by its name, or all that a product label may stand for."""
    models = {each.name: each for each in known.gpus[::-1]}  # so that one from the settings corrects the table's
    if found := [models[name]] if name in models else known.of_product(name):
        return found
    if name and (begun := sorted(each for each in models if each.startswith(name.lower()))):
        raise UserError(f"{quote(name)} is only the start of a model's name; choose from {listing(begun, 12)}")
    raise UserError(f"there is no GPU model {quote(name)}; {did_you_mean(name, sorted(models))}")


def show(
    paths: options.Paths,
    name: Annotated[str | None, typer.Option(help="Only this named config.")] = None,
    gpu: Annotated[str | None, typer.Option(help="Only on this model, such as h100-80gb, or product label.")] = None,
    config_file: options.Config = None,
) -> None:
    """Draw each MIG config's slices per GPU, with what is left free and what pods would request."""
    context = contexts.for_files(config.load(config_file))
    known = gpus.catalog(context)
    only = None if gpu is None else models_named(gpu, known)
    outcome = files.check_as_given(inputs.read(paths), context)
    nodes = fleet(laid_over(context, files.objects_of(outcome.files)))
    found: list[tuple[str, Context, Configs]] = [
        (file.source.name, draw.with_only(config_map.data[key], context), config_map.read(key, GRAMMAR).model or {})
        for file in outcome.files
        for subject in files.objects_of([file])
        for config_map in subject.config_maps
        for key in context.registry.formats.keys(config_map, FORMAT)
    ]
    drawn = [
        (f"# {printable(file)}\n" if len(found) > 1 else "")
        + "".join(f"{line}\n" for line in draw.config(each, named, its_context, only, nodes))
        for file, its_context, configs in found
        for each, named in configs.items()
        if name in (None, each)
    ]
    console.write("\n".join(drawn))
    if not outcome.allowed:
        sources = dict(file.source for file in outcome.files)
        sys.stderr.write("\n" + terminal.render(Report(outcome.findings, sources), colour=False))
        raise typer.Exit(1)
    if not drawn:
        hint = did_you_mean(name, [each for *_, configs in found for each in configs]) if name else None
        raise UserError("found no such MIG config" + (f"; {hint}" if hint else ""))
