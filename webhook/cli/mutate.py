"""`hwadmit mutate`."""

import difflib
import sys
from typing import Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.engine import contexts
from webhook.lint import files
from webhook.report import terminal
from webhook.report.model import Report
from webhook.sources import config, project
from webhook.text import printable
from webhook.yamlkit import writing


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
    from webhook.fix import rewrite

    settings = config.load(project.settings_file(config_file, paths), {"process_starter_path": process_starter_path})
    sources = inputs.read(paths)
    outcome = files.check_as_given(sources, contexts.for_files(settings), inputs.background(context))
    if outcome.findings:
        report = Report(outcome.findings, dict(sources))
        sys.stderr.write(terminal.render(report, colour=False))
    unreadable = any(each.findings and each.value is None for f in outcome.files for each in f.documents)
    if unreadable or not outcome.allowed:
        raise typer.Exit(1)
    if not diff:
        console.write("---\n".join(text for file in outcome.files for text in rewrite.as_yaml(file)))
        return
    for file in outcome.files:
        for document in (each for each in file.documents if each.patches):
            before, after = (writing.dump(v).splitlines(True) for v in (document.value, rewrite.mutated(document)))
            name = printable(f"{file.source.name}:{document.first_line + 1}")
            console.write("".join(difflib.unified_diff(before, after, name, f"{name} (mutated)")))
