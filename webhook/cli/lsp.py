"""`hwadmit lsp`."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webhook.cli import inputs, options
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.sources import config, disk, project
from webhook.sources.boundary import Boundary, repository_of

if TYPE_CHECKING:
    from webhook.lsp.workspace import Project


def lsp(
    render_sets: options.Render = True,
    context: options.ContextPaths = None,
    config_file: options.Config = None,
    stdio: Annotated[bool, typer.Option("--stdio", hidden=True)] = False,  # some clients add it
) -> None:
    """Serve an editor over standard input and output: findings, fixes, profile names and layouts."""
    if find_spec("pygls") is None:
        raise UserError("the language server needs the extra `lsp`: in hwadmit's folder, run pip install '.[lsp]'")
    if "-" in (context or ()):
        raise UserError("standard input is the editor's, so --context cannot read it")
    from webhook.lsp.server import serve

    serve(partial(_project, context, config_file), contexts.for_files(config.load(config_file)), render_sets)


def _project(context: list[str] | None, config_file: Path | None, path: str, opened: str | None) -> "Project":
    from webhook.lsp.workspace import Project

    config_file = project.settings_file(config_file, [path])
    settings = config.load(config_file)
    excluded = project.excluded(settings, config_file, None)
    root = repository_of([path]) or opened
    boundary = Boundary.around([root or path])
    return Project(
        contexts.for_files(settings),
        inputs.background(context),
        project.settings_by_path(settings, config_file),
        partial(disk.repository, root, path, boundary, excluded),
        partial(disk.empty, boundary, excluded, is_relative=False),
    )
