"""The `hwadmit` command."""

import sys
from typing import Annotated

import typer

from webhook import __version__
from webhook.cli import check, console, cpu_pooler, lsp, mig, mig_design, mutate, operate, plan, reference

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
certs = typer.Typer(no_args_is_help=True, help="The webhook's certificates.")
mig_configs = typer.Typer(no_args_is_help=True, help="MIG configs.")

app.command()(check.check)
app.command()(mutate.mutate)
app.command()(plan.plan)
app.command()(operate.serve)
app.command()(reference.explain)
app.command()(operate.doctor)
app.command()(lsp.lsp)
app.add_typer(certs, name="certs")
app.add_typer(mig_configs, name="mig")
certs.command()(operate.bootstrap)
certs.command()(operate.export_ca)
mig_configs.command()(mig.show)
mig_configs.command()(mig_design.design)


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
    console.run(cpu_pooler.serve if cpu_pooler.takes(sys.argv[1:]) else app)
