"""Defines the options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from webhook.sources.config import CONFIG_VARIABLE

Config = Annotated[Path | None, typer.Option("--config", envvar=CONFIG_VARIABLE, metavar="FILE", help="Settings file.")]
StarterPath = Annotated[
    str | None, typer.Option(metavar="PATH", help="Wrap with CPU-Pooler's starter at this path on the nodes.")
]
Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")]
ContextPaths = Annotated[
    list[str] | None,
    typer.Option("--context", metavar="PATH", help="Objects to judge by, but not to judge. Repeatable."),
]
ClusterFiles = Annotated[
    list[str] | None,
    typer.Option("--context", metavar="PATH", help="Read a snapshot or these files, and no cluster. Repeatable."),
]
Kubeconfig = Annotated[
    str | None, typer.Option(metavar="FILE", help="The cluster's kubeconfig, in place of KUBECONFIG.")
]
KubeContext = Annotated[str | None, typer.Option(metavar="NAME", help="One of its contexts, in place of the current.")]
Render = Annotated[bool, typer.Option("--render/--no-render", help="Run kustomize and helm, if they are on the PATH.")]
