"""The command of a server with checks that misbehave on request."""

import sys

from tools.harness.programs import ROOT

SABOTAGED = [sys.executable, ROOT / "tests/server/sabotaged.py", "serve"]
