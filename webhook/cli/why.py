"""Defines `hwadmit why`."""

import gc
from typing import Annotated

import typer

from webhook.cli import console, options
from webhook.cli.operate import DoctorFormat
from webhook.errors import UserError
from webhook.sources import config


def why(
    workload: Annotated[list[str], typer.Argument(metavar="KIND/NAME", help="As for kubectl. A bare name is a pod's.")],
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="Its namespace.", show_default="the kubeconfig's")
    ] = None,
    format: Annotated[DoctorFormat, typer.Option(help="How to report.")] = DoctorFormat.TEXT,
    context: options.ClusterFiles = None,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Say why a pod, or a workload's pods, are not running, and what to do next. Changes nothing.

    Exits 0 if nothing is stuck; 1 otherwise; 2 if it could not run.
    """
    from webhook.cli import clusters
    from webhook.cluster.evidence import ClusterEvidence
    from webhook.why import follow, partial, telling
    from webhook.why.answer import Stage
    from webhook.why.reads import Reads

    parts = "/".join(workload).split("/")
    if len(parts) == 3 and not namespace:  # as reports name an object
        namespace = parts.pop(1)
    if len(parts) > 2 or not all(parts):
        raise UserError("name one workload, as in `deployment/chat`, and give its namespace with `-n`")
    gc.disable()  # the run is short and its objects live to the end
    settings = config.load(config_file)
    client = partial.narrowed(clusters.open_one(context, kubeconfig, kube_context, namespace or ""))
    kind, name = ["pod", *parts][-2:]
    answer = follow.answer(Reads(ClusterEvidence(client, settings)), kind, name, namespace or client.namespace)
    console.write(telling.as_json(answer) if format is DoctorFormat.JSON else telling.as_text(answer))
    raise typer.Exit(0 if answer.stuck.stage is Stage.OK else 1)
