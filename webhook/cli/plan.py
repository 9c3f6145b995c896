"""Defines `hwadmit plan` and `hwadmit apply`."""

import gc
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.engine import contexts, overlay
from webhook.errors import UserError
from webhook.plan.sorts import Sort
from webhook.report import render, terminal
from webhook.report.model import Report
from webhook.sources import config, disk, project

if TYPE_CHECKING:
    from webhook.plan.result import Plan

Parallel = Annotated[int, typer.Option(min=1, metavar="N", help="How many nodes are out of service at a time.")]
WaitForJobs = Annotated[bool, typer.Option("--wait-for-jobs", help="Let Jobs' pods finish, and do not evict them.")]


class PlanFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def plan(
    paths: options.Paths,
    cluster: Annotated[bool, typer.Option("--cluster", help="The present state is the live cluster.")] = False,
    context: Annotated[
        list[str] | None,
        typer.Option("--context", metavar="PATH", help="The present state is a snapshot, or these files. Repeatable."),
    ] = None,
    format: Annotated[PlanFormat, typer.Option(help="How to report.")] = PlanFormat.TEXT,
    parallel: Parallel = 1,
    wait_for_jobs: WaitForJobs = False,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Say what applying the files would do to GPU nodes and their pods, and how to do it safely. Changes nothing.

    Exits 0 if safe; 1 if it is not known to be; 2 if it could not run.
    """
    from webhook.plan import looking, manifests, planning, script, telling
    from webhook.plan.present import Present

    if cluster == bool(context):
        raise UserError("give the present state with either --cluster or --context")
    if (kubeconfig or kube_context) and not cluster:
        raise UserError("--kubeconfig and --kube-context choose the cluster for --cluster, so pass that too")
    gc.disable()  # the run is short and its objects live to the end
    settings = config.load(project.settings_file(config_file, paths))
    given = manifests.read(disk.tree(paths))
    if cluster:
        from webhook.cluster import api

        before, present = looking.at_all(api.connect(kubeconfig, kube_context), settings, given.subjects)
    else:
        built = [path for path in context or () if manifests.holds_a_set([path])]
        objects = [subject for path in built for subject in manifests.read(disk.tree([path])).subjects]
        snapshot, others = inputs.with_snapshot([path for path in context or () if path not in built])
        objects += others
        if snapshot:
            for subject in objects:
                snapshot.add(subject.raw)
            before, present = looking.at_all(snapshot, settings, given.subjects)
        else:
            before, present = overlay.laid_over(contexts.for_files(settings), objects), Present(objects)
    result = planning.make(given, before, present, planning.Manner(parallel, wait_for_jobs))
    flags = {
        "kubeconfig": kubeconfig,
        "kube-context": kube_context,
        "config": config_file,
        "parallel": parallel > 1 and parallel,
    }
    arguments = [
        *_flags(flags),
        *["--wait-for-jobs"] * wait_for_jobs,
        *["--"] * any(path[:1] == "-" != path for path in paths),
        *paths,
    ]
    lines = script.lines(result.steps, arguments)
    if format is PlanFormat.JSON:
        console.write(render.as_json(result.as_json(lines)))
    elif format is PlanFormat.TEXT:
        console.write(telling.text(result, _findings(result, console.wants_colour()), lines))
    else:
        console.write(telling.markdown(result, _findings(result, colour=False), lines))
    raise typer.Exit(0 if result.is_safe else 1)


def apply(
    paths: options.Paths,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    parallel: Parallel = 1,
    wait_for_jobs: WaitForJobs = False,
    accept: Annotated[
        list[Sort] | None, typer.Option(help="Go on in spite of this sort of objection. Repeatable.")
    ] = None,
    timeout: Annotated[int, typer.Option(min=1, metavar="SECONDS", help="The longest that any one wait takes.")] = 900,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Plan against the cluster, show the plan, ask, and carry it out so that no pod loses its GPU.

    Exits 0 when done; 1 if it stopped or would not start; 2 if it could not run.
    """
    from webhook.cluster import api
    from webhook.cluster.lease import Lease, NotHeld
    from webhook.plan import acting, looking, manifests, planning, running, script, telling

    if not yes and ("-" in paths or not sys.stdin.isatty()):
        raise UserError("there is no terminal to ask on; see `hwadmit plan --cluster`, and pass --yes")
    settings = config.load(project.settings_file(config_file, paths))
    given, client = manifests.read(disk.tree(paths)), api.connect(kubeconfig, kube_context)
    try:
        with Lease(client, console.note) as lease:
            before, present = looking.at_all(client, settings, given.subjects)
            result = planning.make(given, before, present, planning.Manner(parallel, wait_for_jobs))
            findings = _findings(result, console.wants_colour())
            console.write(telling.text(result, findings, script.outline(result.steps)))
            if refusal := running.refusal(result, accept or ()):
                console.note(f"hwadmit: {refusal}")
                raise typer.Exit(1)
            if result.steps and not (yes or typer.confirm(f"Carry this out on {client.server}?", err=True)):
                raise typer.Exit(1)
            with console.activity() as (line, status):
                flags = _flags({"kubeconfig": kubeconfig, "context": kube_context})
                cluster = acting.Cluster(client, lease, flags, timeout, acting.Progress(line, status))
                is_done = running.Runner(result, cluster, before, accept or (), wait_for_jobs).run()
    except NotHeld as failure:
        console.note(f"hwadmit: {failure}")
        raise typer.Exit(1) from None
    raise typer.Exit(0 if is_done else 1)


def _flags(values: dict[str, str | Path | int | None]) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value]


def _findings(result: "Plan", colour: bool) -> str:
    report = Report(result.outcome.findings, dict(file.source for file in result.outcome.files))
    return terminal.render(report, colour) if report.findings else ""
