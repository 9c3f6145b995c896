"""Finds the MIG configs in files, and draws them for `hwadmit mig show`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from webhook.api.context import Context
from webhook.errors import UserError
from webhook.hardware.nvidia.gpu_labels import fleet
from webhook.hardware.nvidia.mig import draw, gpus
from webhook.hardware.nvidia.mig.grammar import FORMAT, GRAMMAR, Configs
from webhook.lint.files import objects_of
from webhook.sources.reading import File
from webhook.text import did_you_mean, listing, printable, quote


class MigFile(NamedTuple):
    """Holds the named configs under one key of a ConfigMap."""

    name: str  # of the file that holds it
    configs: Configs
    context: Context  # which knows no other configs


def models_named(name: str, known: gpus.GpuCatalog) -> list[gpus.Gpu]:
    """Returns one model by its name, or all that a product label may stand for."""
    models = {gpu.name: gpu for gpu in known.gpus[::-1]}  # so that one from the settings corrects the table's
    if found := [models[name]] if name in models else known.of_product(name):
        return found
    if name and (begun := sorted(model for model in models if model.startswith(name.lower()))):
        raise UserError(f"{quote(name)} is only the start of a model's name; choose from {listing(begun, 12)}")
    raise UserError(f"there is no GPU model {quote(name)}; {did_you_mean(name, sorted(models))}")


def mig_files(files: Iterable[File], context: Context) -> Iterator[MigFile]:
    for file in files:
        config_maps = (config_map for subject in objects_of([file]) for config_map in subject.config_maps)
        for config_map in config_maps:
            for key in context.registry.formats.keys(config_map, FORMAT):
                configs = config_map.read(key, GRAMMAR).model or {}
                yield MigFile(file.source.name, configs, draw.with_only(config_map.data[key], context))


def of(files: Sequence[MigFile], only_name: str | None, only_on: list[gpus.Gpu] | None, context: Context) -> list[str]:
    """Draws each named config, for the nodes that `context` has."""
    nodes = fleet(context)
    drawings = []
    for file in files:
        heading = f"# {printable(file.name)}\n" if len(files) > 1 else ""
        for name, config in file.configs.items():
            if only_name in (None, name):
                lines = draw.config(name, config, file.context, only_on, nodes)
                drawings.append(heading + "".join(f"{line}\n" for line in lines))
    return drawings
