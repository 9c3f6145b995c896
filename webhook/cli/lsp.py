"""Defines `hwadmit lsp`."""

from functools import partial
from importlib.util import find_spec
from typing import Annotated

import typer

from webhook.cli import inputs, options
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.sources import config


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
    from webhook.lsp.workspace import Project

    project_of = partial(Project.around, config_file=config_file, background=partial(inputs.background, context))
    serve(project_of, contexts.for_files(config.load(config_file)), render_sets)
