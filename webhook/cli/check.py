"""Defines `hwadmit check`."""

import gc
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.lint import files
from webhook.lint.files import Outcome
from webhook.report import render
from webhook.report.model import Format, Report
from webhook.sources import config, disk, project
from webhook.text import plural

if TYPE_CHECKING:
    from webhook.cluster.reader import Reader

_NOTHING_TO_JUDGE = "name at least one file, folder or -, or pass --cluster or a snapshot as --context"


def check(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="PATH...", help="Files, folders, or - for standard input.")
    ] = None,
    format: Annotated[Format, typer.Option(help="How to report.")] = Format.TEXT,
    fix: Annotated[bool, typer.Option("--fix", help="Fix indentation errors, in place.")] = False,
    diff: Annotated[bool, typer.Option("--diff", help="With --fix, print the change and write nothing.")] = False,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Leave out, as in .gitignore. Repeatable.")
    ] = None,
    render_sets: options.Render = True,
    changed: Annotated[
        bool, typer.Option("--changed", help="Judge the whole repository, and report only on the PATHs.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    context: options.ContextPaths = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Judge by the live cluster; with no PATH, judge what runs there.")
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    server: Annotated[str | None, typer.Option(metavar="URL", help="Have this server's dry run judge.")] = None,
    ca_file: Annotated[Path | None, typer.Option(metavar="FILE", help="The CA to trust for --server.")] = None,
    process_starter_path: options.StarterPath = None,
    config_file: options.Config = None,
) -> None:
    """Check manifests, configs, kustomizations and charts, as the cluster would after mutation.

    Exits 0; 1 on an error (with --strict, a warning); 2 if it could not run.
    """
    paths = paths or []
    if not (paths or cluster or context):
        raise UserError(_NOTHING_TO_JUDGE)
    if server and (fix or cluster or context or process_starter_path):
        raise UserError(
            "--server judges by its own settings, so it takes no --fix, --cluster, --context or starter path"
        )
    if (fix or changed) and (not paths or "-" in paths):
        raise UserError("--fix needs files to write to" if fix else "--changed needs files")
    if diff and not fix:
        raise UserError("--diff shows what --fix would do, so pass both")
    if (kubeconfig or kube_context) and not cluster:
        raise UserError("--kubeconfig and --kube-context choose the cluster for --cluster, so pass that too")
    gc.disable()  # the run is short and its objects live to the end, so collecting only costs time
    config_file = project.settings_file(config_file, paths)
    settings = config.load(config_file, {"process_starter_path": process_starter_path})
    read = partial(disk.tree, paths, project.excluded(settings, config_file, exclude), changed, takes_templates=True)
    snapshot, background = inputs.with_snapshot(context)
    if snapshot and cluster:
        raise UserError("a snapshot takes the cluster's place, so it goes with no --cluster")
    base, client = contexts.for_files(settings), _live(kubeconfig, kube_context) if cluster else snapshot
    if client:
        from webhook.cluster import check_cluster

        base = check_cluster.context(client, settings)
    elif not paths:
        raise UserError(_NOTHING_TO_JUDGE)

    def judged() -> Outcome:
        by_path = project.settings_by_path(settings, config_file)
        return files.check(read(), base, background, render_sets, by_path, console.progress)

    if server:
        from webhook.server import dry_run_client

        report = dry_run_client.check(server, ca_file, read())
    elif client and not paths:
        report = check_cluster.judge_running(client, base, background)
    else:
        outcome = judged()
        if fix and not diff and _write_fixes(outcome):
            outcome = judged()
        report = Report.of(outcome)
    if client:
        report.skipped += [gap for gap in check_cluster.gaps(client, base) if gap not in report.skipped]
    report.strict = strict
    for skip in report.skipped if format is Format.GITLAB else ():  # that format has no place for them
        inputs.tell(skip)
    if diff:
        from webhook.fix import diffs

        console.write("".join(line for file in outcome.files for line in diffs.of_fixes(file)))
        sys.stderr.write(render.render(report, format))
    else:
        console.write(render.render(report, format, console.wants_colour()))
    raise typer.Exit(0 if report.allowed else 1)


def _live(kubeconfig: str | None, kube_context: str | None) -> "Reader":
    from webhook.cluster import api

    return api.connect(kubeconfig, kube_context)


def _write_fixes(outcome: Outcome) -> bool:
    from webhook.fix import rewrite
    from webhook.fix.overwrite import overwrite

    fixable = [file for file in outcome.files if file.edits]
    for file in fixable:
        overwrite(file.source, rewrite.fixed(file))
        console.note(f"moved {plural(len(file.edits), 'line')} in {file.source.name}")
    return bool(fixable)
