"""Builds the static program's source under AddressSanitizer and UndefinedBehaviorSanitizer."""

import os
import shutil
import subprocess
import sys

import pytest

from tools.harness.programs import ROOT, unavailable

SANITIZED = ("-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def build(output, *flags):
    if sys.platform != "linux":
        pytest.skip("the static program is for Linux")
    if not shutil.which(os.environ.get("CC", "cc")):
        unavailable("there is no C compiler")
    subprocess.run([ROOT / "webhook/inpod/starter/build", output, *flags], check=True)
    return output
