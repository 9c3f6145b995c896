"""Defines `hwadmit snapshot`."""

import gc
import logging
import re
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from webhook.cli import console, options
from webhook.errors import UserError
from webhook.sources import config
from webhook.text import quote


def snapshot(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write here, and not to standard output.")
    ] = None,
    namespace: Annotated[
        str | None,
        typer.Option(
            "--namespace", "-n", metavar="NAME", help="Where to list what you may not list in the whole cluster."
        ),
    ] = None,
    logs: Annotated[
        bool, typer.Option("--logs", help="Keep the last lines of failing containers whole. They may hold secrets.")
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Write one file with all that why, doctor, plan and check read, for their --context or a bug report.

    It holds no Secrets, and of variables, arguments and logs only what hwadmit reads. Exits 0; 2 if it could not run.
    """
    from webhook.cluster import api
    from webhook.snapshot import file, summary, taking

    if namespace is not None and not re.fullmatch(r"[a-z0-9][-a-z0-9]{0,62}", namespace):
        raise UserError(f"{quote(namespace)} is no name of a namespace")
    gc.disable()  # the run is short and its objects live to the end
    logging.getLogger("webhook.cluster").addHandler(logging.NullHandler())  # the summary says what was forbidden
    client = api.connect(kubeconfig, kube_context)
    taken = taking.take(client, namespace or client.namespace, partial(config.load, config_file, None), logs)
    pieces = file.pieces(taken.header, list(taken.objects()))
    if output and str(output) != "-":
        file.write(output, pieces)
    else:
        for piece in pieces:
            console.write(piece.decode())
    for line in summary.lines(taken, logs):
        console.note(line)
