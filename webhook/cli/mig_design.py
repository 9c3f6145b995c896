"""Defines `hwadmit mig design`."""

from typing import Annotated

import typer

from webhook.cli import console, inputs, options
from webhook.design import demand as demands
from webhook.design import designing, shortfall
from webhook.engine import contexts
from webhook.errors import UserError
from webhook.sources import config

_MOST_GPUS, _MOST_NODES = 64, 10_000


def design(
    amounts: Annotated[
        list[str] | None, typer.Argument(metavar="PROFILE=AMOUNT...", help="Such as 1g.10gb=4, or whole=2.")
    ] = None,
    gpu: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Such as h100-80gb, or a product label. --cluster can do without."),
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, max=_MOST_GPUS, metavar="N", help="The GPUs of one node.")] = None,
    nodes: Annotated[
        int | None, typer.Option(min=1, max=_MOST_NODES, metavar="N", help="How many such nodes there are, if not one.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Option("--from", metavar="PATH", help="Serve these workloads too. Repeatable.")
    ] = None,
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Serve the live cluster's workloads too, and print its changes.")
    ] = False,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Print a MIG ConfigMap that serves a demand on the fewest GPUs.

    Exits 0; 1 if the GPUs do not suffice; 2 if it could not run.
    """
    if (kubeconfig or kube_context) and not cluster:
        raise UserError("--kubeconfig and --kube-context choose the cluster for --cluster, so pass that too")
    if cluster and (nodes or paths):
        raise UserError("--cluster finds the nodes and workloads itself, so it takes no --nodes or --from")
    settings = config.load(config_file)
    context = contexts.for_files(settings)
    model = None if gpu is None else designing.one_model(gpu, context)
    demand = demands.parse(amounts or (), model) if model else None
    try:
        if cluster:
            from webhook.cluster import api, check_cluster
            from webhook.design import in_cluster

            client = api.connect(kubeconfig, kube_context)
            live = check_cluster.context(client, settings)
            console.write(in_cluster.design(model, amounts or (), count, client, live, console.note))
        elif model is None or demand is None:
            raise UserError("pass --gpu, the model of the GPUs, or --cluster")
        elif count is None:
            raise UserError("pass --count, the GPUs of one node, or --cluster")
        else:
            given = inputs.background(paths)
            console.write(designing.for_new_nodes(model, demand, count, nodes or 1, given, context, console.note))
    except shortfall.TooFewGpus as lacking:
        console.note(f"hwadmit: {lacking}")
        raise typer.Exit(1) from None
