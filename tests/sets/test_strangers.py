"""A repository may come from a stranger's pull request. Nothing outside it is read or written."""

import json
import sys

import pytest

from tests.support.repository import planted
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.programs import ROOT
from webhook.lsp.workspace import Project, Workspace
from webhook.sets import sandbox

pytestmark = pytest.mark.process

SECRET = "hunter2-of-ci"
OUTSIDE = "it leads outside the repository"
POD = m.text(m.gpu_pod())
HALF = planted(POD, "gpu: 1", "gpu: 0.5", "resource-amount")
TELLING = POD.replace("gpu: 1", f"gpu: {SECRET}")  # its finding quotes the secret
SLIPPED = (ROOT / "manifests/examples/bad/mig-indent.yaml").read_text()
CHART = {"chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "chart/templates/pod.yaml": POD}
PRINTING = CHART | {"chart/templates/tell.yaml": '{{ fail (.Files.Get "f.txt") }}\n'}


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "repository-outside"  # its name begins with the repository's
    folder.mkdir()
    (folder / "pod.yaml").write_text(TELLING)
    (folder / "secret").write_text(SECRET)
    return folder


def said(result):
    return result.stdout + result.stderr


@pytest.mark.parametrize("target", ["/proc/self/environ", "../.git/config", "../../repository-outside/secret"])
@pytest.mark.parametrize("asked", [["."], ["chart/templates/pod.yaml"], ["--changed", "chart/Chart.yaml"]])
def test_a_chart_cannot_print_what_a_link_leads_to(repository, outside, target, asked):
    repository.install("helm").write(PRINTING | {".git/config": SECRET})
    (repository.root / "chart/f.txt").symlink_to(target)
    report = repository.report(*asked, own_process=True, A_TOKEN=SECRET)  # /proc shows what a process began with
    assert SECRET not in json.dumps(report) and {"file": "chart/f.txt", "why": OUTSIDE} in report["skipped"]


def test_a_link_within_the_repository_is_followed(repository):
    repository.install("helm").write(PRINTING | {"shared/f.txt": "in plain sight", "pod.txt": HALF})
    (repository.root / "chart/f.txt").symlink_to("../shared/f.txt")
    (repository.root / "chart/pod.yaml").symlink_to(repository.root / "pod.txt")
    assert repository.skipped("chart")["chart/Chart.yaml"].endswith("in plain sight")
    assert repository.rules("chart") == [("chart/pod.yaml", "resource-amount")]


@pytest.mark.parametrize("has_git", [True, False])
def test_fix_writes_through_no_link_that_leaves(repository, outside, has_git):
    if not has_git:
        (repository.root / ".git").rmdir()
    (outside / "mig.yaml").write_text(SLIPPED)
    repository.write({"own.yaml": SLIPPED})
    (repository.root / "mig.yaml").symlink_to(outside / "mig.yaml")
    (repository.root / "folder").symlink_to(outside)
    assert repository.skipped("--fix", ".") == {"mig.yaml": OUTSIDE, "folder": OUTSIDE}
    assert (outside / "mig.yaml").read_text() == SLIPPED != (repository.root / "own.yaml").read_text()


@pytest.mark.parametrize("name", ["pod.yaml", "deploy", "deploy/pod.yaml"])
def test_a_link_that_leaves_is_refused_by_name_and_its_target_is_not(repository, outside, name):
    (outside / ".git").mkdir()  # another checkout on the same runner
    (repository.root / "pod.yaml").symlink_to(outside / "pod.yaml")
    (repository.root / "deploy").symlink_to(outside)
    result = repository.run(name)
    assert result.returncode == 2 and f"{name}: {OUTSIDE}" in result.stderr and SECRET not in said(result)
    assert SECRET in repository.run((repository.root / name).resolve()).stdout


@pytest.mark.parametrize(
    "field",
    [
        "resources: [own.yaml, ../repository-outside/pod.yaml]",
        "resources: [own.yaml, linked/pod.yaml]",
        "resources: [own.yaml, OUTSIDE/pod.yaml]",
        "resources: [own.yaml]\nhelmCharts: [{name: a, valuesFile: OUTSIDE/pod.yaml}]",
        # kustomize cleans these up to the plain path.
        'resources: [own.yaml]\npatches: [{path: "a\\n/UP/OUTSIDE/pod.yaml"}]',
        'resources: [own.yaml]\npatchesStrategicMerge: ["a\\n/UP/OUTSIDE/pod.yaml"]',
        'resources: [own.yaml]\nconfigMapGenerator: [{name: a, envs: ["a\\n/UP/OUTSIDE/pod.yaml"]}]',
    ],
)
def test_a_kustomization_reads_nothing_outside(repository, outside, field):
    text = field.replace("OUTSIDE", str(outside)).replace("UP", "/".join([".."] * 20))
    repository.install("kustomize").write({"kustomization.yaml": text, "own.yaml": POD})
    (repository.root / "linked").symlink_to(outside)
    report = repository.report()
    assert report["findings"] == [] and SECRET not in json.dumps(report)
    assert {each["file"] for each in report["skipped"]} > {"linked"}


def test_what_kustomize_says_names_the_users_files(repository):
    files = {
        "base/pod.yaml": POD,
        "base/again.yaml": POD,
        "base/kustomization.yaml": "resources: [pod.yaml, again.yaml]",
    }
    assert "'again.yaml'" in repository.install("kustomize").write(files).skipped()["base/kustomization.yaml"]


def test_without_git_the_working_directory_is_the_repository_unless_home_is_in_it(repository):
    (repository.root / ".git").rmdir()
    repository.write({"base/pod.yaml": HALF, "prod/kustomization.yaml": "resources: [../base/pod.yaml]"})
    assert repository.rules("prod") == [("base/pod.yaml", "resource-amount")]
    report = repository.report("prod", HOME=str(repository.root))
    assert report["findings"] == [] and {"file": "base/pod.yaml", "why": OUTSIDE} in report["skipped"]


def test_the_settings_and_gitignore_are_not_read_through_a_link_that_leaves(repository, outside):
    (outside / "patterns").write_text("*.yaml\n")
    (repository.write({"pod.yaml": HALF}).root / ".gitignore").symlink_to(outside / "patterns")
    assert repository.found() == repository.planted()
    (outside / "settings").write_text(f"{SECRET}: 1\n")
    (repository.root / ".hwadmit.yaml").symlink_to(outside / "settings")
    result = repository.run(".")
    assert result.returncode == 2 and OUTSIDE in result.stderr and SECRET not in said(result)


def test_mutate_names_what_it_skips_and_plan_does_not_go_on_without_it(repository, outside):
    (repository.write({"own.yaml": POD}).root / "pod.yaml").symlink_to(outside / "pod.yaml")
    mutated = hwadmit("mutate", ".", cwd=repository.root)
    assert mutated.returncode == 0 and mutated.stderr == f"skipped pod.yaml: {OUTSIDE}\n"
    planned = hwadmit(
        "plan", ".", "--context", ROOT / "manifests/examples/quickstart/cluster.yaml", cwd=repository.root
    )
    assert planned.returncode == 2 and OUTSIDE in planned.stderr


def test_the_editor_is_confined_too(repository, outside, monkeypatch):
    monkeypatch.setenv("PATH", str(repository.install("helm").programs))
    template = POD.replace("gpu: 1", 'gpu: {{ .Files.Get "f.txt" | default 1 }}')
    repository.write(CHART | {"chart/templates/pod.yaml": template, "chart/f.txt": "0.5"})
    path = str(repository.root / "chart/templates/pod.yaml")

    def findings():
        workspace = Workspace(lambda file: Project.around(file, str(repository.root)))
        return workspace.judge(path, {path: template.encode()}, render=True).findings

    assert [finding.rule for finding in findings()] == ["resource-amount"]
    (repository.root / "chart/f.txt").unlink()
    (repository.root / "chart/f.txt").symlink_to(outside / "secret")
    assert findings() == []


def test_a_renderer_gets_nothing_of_our_environment(monkeypatch):
    monkeypatch.setenv("A_TOKEN", SECRET)
    variables = dict(line.split("=") for line in sandbox.run(["/usr/bin/env"], {}).stdout.decode().splitlines())
    assert variables.keys() == {"HOME", "GOMEMLIMIT", "GOMAXPROCS"} and variables["HOME"].endswith("/no-home")


@pytest.mark.parametrize(
    ("template", "why"),
    [
        ('{{ $a := "a" }}{{ range until 31 }}{{ $a = print $a $a }}{{ end }}', "helm needs more than 1 GiB of memory"),
        ('{{ range until 70 }}\n# {{ repeat 1000000 "a" }}{{ end }}', "past the limit of 64 MiB"),
    ],
    ids=["memory", "output"],
)
def test_a_runaway_template_is_a_named_skip_and_the_rest_is_judged(repository, template, why):
    repository.install("helm").write(CHART | {"chart/templates/runaway.yaml": template, "pod.yaml": HALF})
    report = repository.report()
    assert [finding["file"] for finding in report["findings"]] == ["pod.yaml"]
    assert any(why in skip["why"] for skip in report["skipped"]), report["skipped"]


def test_a_renderer_cannot_fill_the_disk():
    endless = f"import os\nfor _ in range({sandbox.MOST_OUTPUT >> 19}): os.write(1, bytes(2**20))"
    assert b"File too large" in sandbox.run([sys.executable, "-c", endless], {}).stderr
