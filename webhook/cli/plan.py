"""Defines `hwadmit plan`."""

import gc
from enum import StrEnum
from typing import Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.report import render, terminal
from webhook.report.model import Report
from webhook.sources import config, project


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
    from webhook.plan import manifests, planning, telling

    if cluster == bool(context):
        raise UserError("give the present state with either --cluster or --context")
    if (kubeconfig or kube_context) and not cluster:
        raise UserError("--kubeconfig and --kube-context choose the cluster for --cluster, so pass that too")
    gc.disable()  # the run is short and its objects live to the end
    settings = config.load(project.settings_file(config_file, paths))
    sources = manifests.read(paths)
    if cluster:
        from webhook.cluster import api, check_cluster

        client = api.connect(kubeconfig, kube_context)
        base, background = check_cluster.context(client, settings), []
        present = list(check_cluster.nodes_and_workloads(client, base))
    else:
        manifests.refuse_unbuilt_context(context or ())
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
