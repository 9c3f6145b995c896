import os
from pathlib import Path

import pytest

from tests.e2e.lab import Lab
from tools.harness import manifests as m


@pytest.fixture(scope="session")
def lab():
    cluster = Lab(Path(os.environ["E2E_SCRATCH"]))
    cluster.apply([m.runtime_class()])
    cluster.namespace("gpu-operator")
    yield cluster
    cluster.close()  # the containers end with the PID namespace


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (cluster := item.funcargs.get("lab")):
        for command in (
            "get pods -A -o wide",
            "get events -A",
            "-n hwadmit logs -l app.kubernetes.io/name=hwadmit --tail=15",
        ):
            report.sections.append((command, cluster.kubectl(*command.split(), check=False).stdout[-5000:]))
    return report
