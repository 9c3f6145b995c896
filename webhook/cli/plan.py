"""`hwadmit plan`."""

import gc
import os
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.report import render, terminal
from webhook.report.model import Report
from webhook.sources import config, disk, project
from webhook.sources.set_files import SET_FILES


class PlanFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def plan(
    paths: options.Paths,
    cluster: Annotated[bool, typer.Option("--cluster", help="The present state is the live cluster.")] = False,
    context: Annotated[
        list[str] | None,
        typer.Option("--context", metavar="PATH", help="The present state is in these files. Repeatable."),
    ] = None,
    format: Annotated[PlanFormat, typer.Option(help="How to report.")] = PlanFormat.TEXT,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Say what applying the files would do to GPU nodes and their pods, and how to do it safely. Changes nothing.

    Exits 0 if safe; 1 if a pod is at risk, a workload is stranded or there is an error; 2 if it could not run.
    """
    from webhook.plan import planning, telling

    if cluster == bool(context):
        raise UserError("give the present state with either --cluster or --context")
    if (kubeconfig or kube_context) and not cluster:
        raise UserError("--kubeconfig and --kube-context choose the cluster for --cluster, so pass that too")
    gc.disable()  # the run is short and its objects live to the end
    settings = config.load(project.settings_file(config_file, paths))
    given = disk.tree(paths)
    for skip in given.skipped:  # a plan without a part of the change could be called safe
        raise UserError(f"cannot plan without {skip.file}: {skip.why}")
    sources = list(given.given.values())
    _refuse_unbuilt(each.name for each in sources)
    if cluster:
        from webhook.cluster import api, check_cluster

        client = api.connect(kubeconfig, kube_context)
        base, background = check_cluster.context(client, settings), []
        present = list(check_cluster.nodes_and_workloads(client, base))
    else:
        _refuse_unbuilt(
            each for path in context or () for each in (os.listdir(path) if os.path.isdir(path) else [path])
        )
        base = contexts.for_files(settings)
        present = background = inputs.background(context)
    outcome, result = planning.make(sources, base, background, present)
    if format is PlanFormat.JSON:
        console.write(render.as_json(result.as_json() | {"findings": outcome.findings}))
    else:
        colour = format is PlanFormat.TEXT and console.wants_colour()
        report = Report(outcome.findings, dict(sources))
        findings = terminal.render(report, colour) if outcome.findings else ""
        console.write((telling.text if format is PlanFormat.TEXT else telling.markdown)(result, findings))
    raise typer.Exit(0 if result.is_safe else 1)


def _refuse_unbuilt(names: Iterable[str]) -> None:
    """Its pieces, taken for whole objects, would give a wrong plan."""
    if found := next((name for name in names if os.path.basename(name) in SET_FILES), None):
        raise UserError(
            f"plan takes manifests as they are applied; build {found} with kustomize or helm, and pass that"
        )
