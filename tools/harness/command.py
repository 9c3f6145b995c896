"""Runs the `hwadmit` command."""

import os
import subprocess

from tools.harness.programs import HWADMIT


def environment(kubeconfig=None, **variables):
    """Never the developer's own cluster or settings."""
    clean = {name: value for name, value in os.environ.items() if not name.startswith(("HWADMIT_", "KUBE"))}
    return clean | ({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {}) | variables


def hwadmit(*arguments, text=None, kubeconfig=None, cwd=None, **variables):
    command = [HWADMIT, *map(str, arguments)]
    env = environment(kubeconfig, **variables)
    result = subprocess.run(command, input=text, capture_output=True, text=True, env=env, cwd=cwd, timeout=120)
    assert "Traceback" not in result.stderr and "internal error" not in result.stderr, result.stderr
    return result
