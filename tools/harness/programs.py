"""The real programs that the tests run. `python -m tools.harness.programs` fetches them from conda-forge."""

import asyncio
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PREFIX = ROOT / ".local/kube"
HWADMIT = Path(sys.executable).with_name("hwadmit")
PACKAGES = [*(f"kubernetes-{part}=1.34.3" for part in ("server", "node", "client")), "etcd=3.4.16"]
PACKAGES += ["kubernetes-helm=4.2.0", "kustomize=5.8.1", "prometheus=2.34.0", "actionlint=1.7.12", "nvim=0.12.2"]
_STAMP = PREFIX / "packages"


def present():
    return _STAMP.exists() and _STAMP.read_text() == str(PACKAGES)


def unavailable(reason):
    import pytest

    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    if not present():
        unavailable(f"{name} is missing: scripts/test could not fetch it from conda-forge")
    return str(PREFIX / "bin" / name)


async def _fetch():
    import rattler

    print("Fetching Kubernetes and other programs from conda-forge ...", file=sys.stderr)
    records = await rattler.solve(["conda-forge"], PACKAGES, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, PREFIX, show_progress=False)
    _STAMP.write_text(str(PACKAGES))


if __name__ == "__main__" and not present():
    try:
        asyncio.run(_fetch())
    except Exception as failure:
        sys.exit(f"cannot fetch them: {failure}")
    os._exit(0)  # rattler's threads can crash a finalising interpreter
