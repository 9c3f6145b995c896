"""Defines the `hwadmit` command."""

import sys
from typing import Annotated

import typer

from webhook import __version__
from webhook.cli import (
    check,
    console,
    cpu_pooler,
    lsp,
    mig,
    mig_design,
    mutate,
    operate,
    plan,
    reference,
    snapshot,
    why,
)

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
certs = typer.Typer(no_args_is_help=True, help="Make and export the webhook's certificates.")
mig_configs = typer.Typer(no_args_is_help=True, help="Draw and design Multi-Instance GPU (MIG) configs.")

app.command(short_help="Check manifests, kustomizations and charts, and fix indentation.")(check.check)
app.command(short_help="Print manifests with their pods as admission would change them.")(mutate.mutate)
app.command(short_help="Say what a change would do to GPU nodes and their pods.")(plan.plan)
app.command(short_help="Carry a change to GPU nodes out, so that no pod loses its device.")(plan.apply)
app.command()(operate.serve)
app.command(short_help="Explain a rule, with an example, or list them all.")(reference.explain)
app.command(short_help="Say why a pod, or a workload's pods, are not running.")(why.why)
app.command()(operate.doctor)
app.command(short_help="Write a cluster, without its secrets, to one file for --context.")(snapshot.snapshot)
app.command(short_help="Serve an editor as a language server.")(lsp.lsp)
app.add_typer(certs, name="certs")
app.add_typer(mig_configs, name="mig")
certs.command(short_help="Make or renew the CA and the serving certificate.")(operate.bootstrap)
certs.command(short_help="Print the CA that a client of the dry run must trust.")(operate.export_ca)
mig_configs.command(short_help="Draw each config's slices, and what pods would request.")(mig.show)
mig_configs.command(short_help="Print a config that serves a demand on the fewest GPUs.")(mig_design.design)


def _print_version(asked: bool) -> None:
    if asked:
        console.write(f"hwadmit {__version__}\n")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Admission webhook and CI linter for Kubernetes clusters with NVIDIA GPUs and pinned CPUs."""


def main() -> None:
    # CPU-Pooler's Deployment gives flags and no command, so our image needs nothing else to replace its own.
    command = cpu_pooler.serve if cpu_pooler.takes(sys.argv[1:]) else app
    command()
