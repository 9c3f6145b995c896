"""The release workflow, as far as it can be tried without GitHub."""

import re
import subprocess
import zipfile

import pytest
import yaml

from tools.harness.programs import ROOT, program
from webhook import __version__

WORKFLOW = ROOT / ".github/workflows/release.yml"


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.process
def test_actionlint_accepts_the_workflow_and_not_a_slip_in_it(tmp_path):
    result = run(program("actionlint"), WORKFLOW)
    assert result.returncode == 0, result.stdout
    (tmp_path / "slip.yml").write_text(WORKFLOW.read_text().replace("matrix.target", "matrix.targets"))
    assert run(program("actionlint"), tmp_path / "slip.yml").returncode == 1


def test_it_builds_every_image_of_the_dockerfile():
    images = yaml.safe_load(WORKFLOW.read_text())["jobs"]["images"]["strategy"]["matrix"]["include"]
    stages = re.findall(r"(?m)^FROM \S+ AS (\w+)\n(?:.+\n)*USER ", (ROOT / "Dockerfile").read_text())
    assert sorted(each["target"] for each in images) == sorted(stages)


@pytest.mark.process
def test_a_release_has_the_wheel_and_a_chart_that_renders(tmp_path):
    helm = program("helm")
    refused = run(ROOT / "scripts/release", "v0.0.0", tmp_path)
    assert refused.returncode == 1 and "the tag is v0.0.0" in refused.stderr and not list(tmp_path.iterdir())
    built = run(ROOT / "scripts/release", f"v{__version__}", tmp_path)
    assert built.returncode == 0, built.stderr
    with zipfile.ZipFile(tmp_path / f"hwadmit-{__version__}-py3-none-any.whl") as wheel:
        assert "webhook/hardware/nvidia/mig/gpus.json" in wheel.namelist()
    assert f"hwadmit:{__version__}" in run(helm, "template", tmp_path / f"hwadmit-{__version__}.tgz").stdout
