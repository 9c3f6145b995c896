"""Defines `hwadmit mutate`."""

import sys
from typing import Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.engine import contexts
from webhook.lint import files
from webhook.report import terminal
from webhook.report.model import Report
from webhook.sources import config, project


def mutate(
    paths: options.Paths,
    diff: Annotated[bool, typer.Option("--diff", help="Print only what changes, as a unified diff.")] = False,
    context: options.ContextPaths = None,
    process_starter_path: options.StarterPath = None,
    config_file: options.Config = None,
) -> None:
    """Print every document as YAML, with pods and pod templates mutated.

    Findings go to standard error. On an error it prints no documents and exits 1, as the cluster would refuse them.
    """
    from webhook.fix import diffs, rewrite

    settings = config.load(project.settings_file(config_file, paths), {"process_starter_path": process_starter_path})
    sources = inputs.read(paths)
    base, (snapshot, background) = contexts.for_files(settings), inputs.with_snapshot(context)
    if snapshot:
        from webhook.cluster import check_cluster

        base = check_cluster.context(snapshot, settings)
    outcome = files.check_as_given(sources, base, background)
    if outcome.findings:
        report = Report(outcome.findings, dict(sources))
        sys.stderr.write(terminal.render(report, colour=False))
    if outcome.has_unreadable_document or not outcome.allowed:
        raise typer.Exit(1)
    if diff:
        console.write("".join(line for file in outcome.files for line in diffs.of_mutations(file)))
    else:
        console.write("---\n".join(text for file in outcome.files for text in rewrite.as_yaml(file)))
