"""Defines the commands that need a server, a cluster or certificates."""

from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from webhook.cli import console, options
from webhook.errors import UserError
from webhook.sources import config

Namespace = Annotated[str | None, typer.Option(help="Where hwadmit is installed.", show_default="hwadmit")]


class DoctorFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="The HTTPS port.", show_default="8443")] = None,
    tls_cert_file: Annotated[str | None, typer.Option(metavar="FILE", help="Without it, one is made.")] = None,
    tls_private_key_file: Annotated[str | None, typer.Option(metavar="FILE", help="The certificate's key.")] = None,
    process_starter_path: options.StarterPath = None,
    config_file: options.Config = None,
) -> None:
    """Serve the webhook and the dry run over HTTPS."""
    from webhook.server import run

    server = {"host": host, "port": port, "tls_cert_file": tls_cert_file, "tls_private_key_file": tls_private_key_file}
    run.serve(config.load(config_file, {"server": server, "process_starter_path": process_starter_path}))


def bootstrap(
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write files here, and touch no cluster.")] = None,
    name: Annotated[list[str] | None, typer.Option(help="Another DNS name or IP address. Repeatable.")] = None,
    rotate_ca: Annotated[bool, typer.Option("--rotate-ca", help="Begin a CA rotation now.")] = False,
    namespace: Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Make the CA and the serving certificate, and store the Secret and caBundle. Safe to run again."""
    settings = config.load(config_file, {"namespace": namespace, "certificates": {"extra_names": name}})
    if out:
        from webhook.tls import folder

        changes = folder.bootstrap(out, settings, rotate_ca)
    else:
        from webhook.cluster import api, certificates

        changes = certificates.bootstrap(api.connect(kubeconfig, kube_context), settings, rotate_ca)
    console.write("".join(f"{change}\n" for change in changes or ["the certificates are up to date"]))


def export_ca(
    namespace: Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Print the CA bundle, for `check --server --ca-file` and `curl --cacert`."""
    from webhook.cluster import api, certificates

    console.write(
        certificates.published_bundle(
            api.connect(kubeconfig, kube_context), config.load(config_file, {"namespace": namespace})
        )
    )


def doctor(
    format: Annotated[DoctorFormat, typer.Option(help="How to report.")] = DoctorFormat.TEXT,
    context: options.ClusterFiles = None,
    namespace: Namespace = None,
    kubeconfig: options.Kubeconfig = None,
    kube_context: options.KubeContext = None,
    config_file: options.Config = None,
) -> None:
    """Diagnose a cluster, changing nothing.

    Exits 0; 1 if it found a fault; 2 if it could not run, or could read neither nodes nor pods.
    """
    from webhook.cli import clusters
    from webhook.doctor import examine

    load = partial(config.load, config_file, {"namespace": namespace})
    result = examine.examine(clusters.open_one(context, kubeconfig, kube_context), load(), load)
    console.write(result.as_json() if format is DoctorFormat.JSON else result.as_text())
    if result.blindness:
        raise UserError(result.blindness)
    raise typer.Exit(1 if result.groups else 0)
