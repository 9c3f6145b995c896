"""A copy of the project gains a feature by one folder and one line, as docs/development.md describes."""

import json
import shutil
import subprocess
import sys

import pytest

from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.command import environment, hwadmit
from tools.harness.processes import eventually, free_port
from tools.harness.programs import PREFIX, ROOT, program
from tools.harness.server import Server

FEATURE = judging.CASES / "features/slots"
FAILING, PASSING = (FEATURE / f"examples/widget-slot-taken.{outcome}.yaml" for outcome in ("fail", "pass"))
RESOURCE = "acme.example/widget"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    program("helm")
    copy = tmp_path_factory.mktemp("project")
    for folder in ("webhook", "tools", "manifests", "docs", "tests/support"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "tests/__init__.py", copy / "tests")
    (copy / ".local").symlink_to(PREFIX.parent)

    shutil.copytree(FEATURE, copy / "webhook/features/acme")
    names = copy / "webhook/features/__init__.py"
    names.write_text(names.read_text().replace('    "recovery",\n', '    "recovery",\n    "acme",\n'))

    subprocess.run([sys.executable, "-m", "tools.generate"], cwd=copy, env=environment(), check=True)
    return copy


def check(project, *arguments, **options):
    result = hwadmit("check", "--format=json", *arguments, PYTHONPATH=str(project), **options)
    return [(each["rule"], each["object"], each["line"]) for each in json.loads(result.stdout)["findings"]]


def test_it_fires_in_check_and_is_explained(project):
    assert hwadmit("check", FAILING).returncode == 0
    assert check(project, FAILING) == [("widget-slot-taken", "Widget/b", 13)]
    assert check(project, PASSING) == []
    assert check(project, "-", text=m.text(m.gpu_pod({RESOURCE: 0.5}))) == [("resource-amount", "Pod/app", 11)]
    assert "+  slot: right" in hwadmit("explain", "widget-slot-taken", PYTHONPATH=str(project)).stdout
    assert "`widget-slot-taken`, error." in (project / "docs/rules.md").read_text()


def test_it_fires_through_the_api_server_with_the_generated_chart(api, project, tmp_path):
    (first, clashing), (_, fitting) = m.parse(FAILING.read_text()), m.parse(PASSING.read_text())
    settings = install.register(api, free_port(), root=project)
    account = api.kubeconfig_of("hwadmit", "hwadmit")
    with Server(tmp_path, settings, account, certs=False, PYTHONPATH=str(project)) as server:
        server.await_ready()  # although the kind does not exist yet
        install.await_admission(api)
        assert check(project, "--cluster", kubeconfig=api.kubeconfig) == []

        api.define("acme.example", "Widget", "widgets", "Cluster")
        api.apply([first])
        eventually(lambda: "[widget-slot-taken]" in api.apply([clashing], "--dry-run=server", check=False).stderr)
        assert api.apply([fitting]).stderr == ""

        api.create("/api/v1/nodes", m.node(offers={RESOURCE: "1"}))
        pod = m.gpu_pod({RESOURCE: 2})
        eventually(lambda: install.verdict_of(install.dry_run(api, pod)) == {("resource-not-offered", "warning")})
        assert "initContainers" not in install.dry_run(api, pod).json()["spec"]

    assert install.dry_run(api, pod).is_success  # we add nothing to its pods, so they do not depend on us
    api.apply([clashing])
    assert check(project, "--cluster", kubeconfig=api.kubeconfig) == [("widget-slot-taken", "Widget/b", None)]


def test_the_manual_shows_this_very_feature():
    assert (FEATURE / "__init__.py").read_text().partition("\n\nSLOT_TAKEN")[2] in (
        ROOT / "docs/development.md"
    ).read_text()
