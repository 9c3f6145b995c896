"""A copy of the project gains features, each by one folder and one line, as docs/development.md describes."""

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

FEATURES = judging.CASES / "features"
ON_HOST_NETWORK = FEATURES / "acme/examples/widget-host-network.fail.yaml"
FAILING, PASSING = (FEATURES / f"slots/examples/widget-slot-taken.{outcome}.yaml" for outcome in ("fail", "pass"))
RESOURCE = "acme.example/widget"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    program("helm")
    copy = tmp_path_factory.mktemp("project")
    for folder in ("webhook", "tools", "manifests", "docs", "tests/support"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "tests/__init__.py", copy / "tests")
    (copy / ".local").symlink_to(PREFIX.parent)

    shutil.copytree(FEATURES, copy / "webhook/features", dirs_exist_ok=True)
    names = copy / "webhook/features/__init__.py"
    names.write_text(names.read_text().replace('    "recovery",\n', '    "recovery",\n    "acme",\n    "slots",\n'))

    subprocess.run([sys.executable, "-m", "tools.generate"], cwd=copy, env=environment(), check=True)
    return copy


def check(project, *arguments, **options):
    result = hwadmit("check", "--format=json", *arguments, PYTHONPATH=str(project), **options)
    return [(each["rule"], each["object"], each["line"]) for each in json.loads(result.stdout)["findings"]]


def test_a_match_and_a_check_are_a_whole_feature(project):
    assert hwadmit("check", ON_HOST_NETWORK).returncode == 0
    assert check(project, ON_HOST_NETWORK) == [("widget-host-network", "Pod/app", 6)]
    assert check(project, "-", text=m.text(m.gpu_pod(hostNetwork=True))) == []  # it matches other features only


def test_one_with_a_kind_fires_in_check_and_is_explained(project):
    assert hwadmit("check", FAILING).returncode == 0
    assert check(project, FAILING) == [("widget-slot-taken", "Widget/b", 13)]
    assert check(project, PASSING) == []
    assert "+  slot: right" in hwadmit("explain", "widget-slot-taken", PYTHONPATH=str(project)).stdout
    assert "`widget-slot-taken`, error." in (project / "docs/rules.md").read_text()


def test_both_fire_through_the_api_server_with_the_generated_chart(api, project, tmp_path):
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

        assert "[widget-host-network]" in api.apply(ON_HOST_NETWORK.read_text(), check=False).stderr
        api.create("/api/v1/nodes", m.node(offers={RESOURCE: "1"}))
        pod = m.gpu_pod({RESOURCE: 2})
        eventually(lambda: install.verdict_of(install.dry_run(api, pod)) == {("resource-not-offered", "warning")})
        assert "initContainers" not in install.dry_run(api, pod).json()["spec"]

    assert install.dry_run(api, pod).is_success  # we add nothing to its pods, so they do not depend on us
    api.apply([clashing])
    assert check(project, "--cluster", kubeconfig=api.kubeconfig) == [("widget-slot-taken", "Widget/b", None)]


def test_the_manual_shows_this_very_feature():
    assert (FEATURES / "acme/__init__.py").read_text().split("\n\n", 3)[3] in (ROOT / "docs/development.md").read_text()
