"""Runs the commands of docs/quickstart.md, and compares what they print."""

import os
import re
import subprocess

from tools.harness.command import environment
from tools.harness.programs import HWADMIT, PREFIX, ROOT

_PAGE = (ROOT / "docs/quickstart.md").read_text()
_FOLDER = ROOT / re.search(r"(?m)^cd (\S+)$", _PAGE)[1]
_STEP = re.compile(r"(?m)^\$ (.*)\n((?:(?!\$ |```).*\n)*)")
_ALONE, _, _REST = _PAGE.partition("\n## 4.")
WITHOUT_A_CLUSTER, WITH_A_CLUSTER = _STEP.findall(_ALONE), _STEP.findall(_REST)


def follow(command, shown, kubeconfig=None):
    """A line `...` stands for any lines."""
    path = os.pathsep.join([str(HWADMIT.parent), str(PREFIX / "bin"), os.environ["PATH"]])
    result = subprocess.run(
        ["sh", "-c", f"exec 2>&1; {command}"],
        cwd=_FOLDER,
        env=environment(kubeconfig, PATH=path),
        capture_output=True,
        text=True,
        timeout=400,
    )
    pattern = "".join("(?:.*\n)*" if line == "...\n" else re.escape(line) for line in shown.splitlines(keepends=True))
    assert re.fullmatch(pattern, result.stdout), f"$ {command}\n{result.stdout}"
