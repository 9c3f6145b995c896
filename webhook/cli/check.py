"""`hwadmit check`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from webhook.api.context import Context
from webhook.cli import config, console, inputs, options
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.errors import UserError
from webhook.load import files
from webhook.load.documents import Source
from webhook.report import render
from webhook.report.model import Format, Report
from webhook.text import plural


def check(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")
    ] = None,
    format: Annotated[Format, typer.Option(help="How to report.")] = Format.TEXT,
    fix: Annotated[bool, typer.Option("--fix", help="Move shifted lines back, in place.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    context: options.ContextPaths = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Judge by the live cluster; with no PATH, judge what runs there.")
    ] = False,
    server: Annotated[str | None, typer.Option(metavar="URL", help="Have this server's dry run judge.")] = None,
    ca_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The CA to trust for --server.")] = None,
    process_starter_path: options.StarterPath = None,
    config_file: options.Config = None,
) -> None:
    """Judge manifests and configs as one set, as the cluster would after mutation.

    Exits 0; 1 on an error (with --strict, a warning); 2 if it could not run.
    """
    if not paths and not cluster:
        raise UserError("name at least one file, folder or -, or pass --cluster")
    if server and (fix or cluster or context or process_starter_path):
        raise UserError(
            "--server judges by its own settings, so it takes no --fix, --cluster, --context or starter path"
        )
    if fix and (not paths or "-" in paths):
        raise UserError("--fix needs files to write to")
    gc.disable()  # the run is short and its objects live to the end, so collecting only costs time
    settings = config.load(config_file, {"process_starter_path": process_starter_path})
    sources = inputs.read(paths or [])
    base, background = contexts.for_files(settings), inputs.background(context)
    if cluster:
        from webhook.cluster import api, check_cluster

        client = api.connect()
        base = check_cluster.context(client, settings)
    if fix:
        sources = _fixed(sources, base, background)
    if server:
        from webhook.cli import remote

        report = Report(remote.check(server, ca_file, sources), dict(sources))
    elif sources:
        report = Report(files.check(sources, base, background, console.progress).findings, dict(sources))
    else:
        report = check_cluster.judge_running(client, base, background)
    report.strict = strict
    console.write(render.render(report, format, console.wants_colour()))
    raise typer.Exit(0 if report.allowed else 1)


def _fixed(sources: list[Source], base: Context, background: list[KubeObject]) -> list[Source]:
    from webhook.cli.overwrite import overwrite
    from webhook.load import rewrite

    result = []
    for file in files.check(sources, base, background, console.progress).files:
        source = file.source
        if file.edits:
            source = Source(source.name, rewrite.fixed(file))
            overwrite(file.source, source.data)
            console.note(f"moved {plural(len(file.edits), 'line')} in {source.name}")
        result.append(source)
    return result
