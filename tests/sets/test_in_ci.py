"""What a pipeline or a commit hook needs."""

import shlex
import subprocess

import pytest
import yaml

from tests.support.charts import CHART, OPERATOR, held
from tests.support.overlays import write_site
from tests.support.repository import planted
from tools.harness import manifests as m
from tools.harness.programs import HWADMIT, ROOT

HALF = m.text(m.gpu_pod({m.GPU: 0.5}))


def files_found(repository, *arguments):
    return [file for file, _ in repository.rules(*arguments)]


def test_gitignore_is_honoured_but_not_against_what_is_named(repository):
    repository.write(dict.fromkeys(["a.yaml", "out/b.yaml", "sub/c.gen.yaml", "sub/keep.gen.yaml"], HALF))
    repository.write({".gitignore": "out/\r\n*.gen.yaml\n!\n", "sub/.gitignore": "!keep.gen.yaml\n"})
    assert files_found(repository) == ["a.yaml", "sub/keep.gen.yaml"]
    assert files_found(repository, "sub") == ["sub/keep.gen.yaml"]
    assert files_found(repository, "out", "sub/c.gen.yaml") == ["out/b.yaml", "sub/c.gen.yaml"]


def test_excludes_and_modes_by_path_come_from_the_repositorys_own_file(repository):
    repository.write(dict.fromkeys(["a.yaml", "docs/b.yaml", "old/c.yaml", "old/new/d.yaml"], HALF))
    settings = {
        "exclude": ["/docs"],
        "paths": {"old": {"resource-amount": "off"}, "old/new": {"resource-amount": "warn"}},
    }
    repository.write({".hwadmit.yaml": settings})
    found = [(each["file"], each["severity"]) for each in repository.report()["findings"]]
    assert found == [("a.yaml", "error"), ("old/new/d.yaml", "warning")]
    assert (
        files_found(repository, "old", "docs/b.yaml")
        == files_found(repository, "--exclude", "a.*", ".")
        == ["old/new/d.yaml"]
    )
    refused = repository.write({".hwadmit.yaml": "paths: {a: {resource-amont: off}}"}).run(".")
    assert refused.returncode == 2 and "did you mean `resource-amount`?" in refused.stderr


@pytest.mark.parametrize(
    ("old", "new", "is_ignored"),
    [
        ("0.5", "0.5 # hwadmit: ignore[resource-amount]", True),
        ("limits:", "limits:\n        # hwadmit: ignore[mig-capacity, resource-amount]\n        # because", True),
        ("0.5", "0.5 # hwadmit: ignore[resource-name]", False),
        ("limits:", "limits: # hwadmit: ignore[resource-amount]", False),
    ],
)
def test_a_comment_ignores_a_rule_on_its_line_or_the_next(repository, old, new, is_ignored):
    assert (repository.write({"a.yaml": HALF.replace(old, new)}).found() == []) == is_ignored


@pytest.mark.process
def test_fix_with_diff_writes_nothing_and_prints_a_patch_that_git_applies(repository):
    good = m.text(m.mig_config_map()).replace("\n", "\r\n").rstrip()
    bad = good.replace("  mig-enabled: false", "mig-enabled: false").replace(
        "mig-enabled: false", "  mig-enabled: false", 1
    )
    result = subprocess.run(
        [HWADMIT, "check", "--fix", "--diff", "."], cwd=repository.write({"a b.yaml": bad}).root, capture_output=True
    )
    assert result.returncode == 1 and (repository.root / "a b.yaml").read_bytes().decode() == bad
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=result.stdout, cwd=repository.root, check=True)
    assert (repository.root / "a b.yaml").read_bytes().decode() == good


def write_everything(repository):
    site = write_site(repository)
    values = planted(OPERATOR, "replicas: 4", "replicas: 1", "sharing-replicas")
    node = planted(m.text(m.node(mig_config="split")), "split", "spilt", "mig-config-missing")
    repository.write(
        CHART
        | {f"flux/{name}": text for name, text in held("Flux valuesFrom", "gpu-operator", values).items()}
        | {
            "chart/templates/pod.yaml": planted(
                CHART["chart/templates/pod.yaml"], "gpu: 3", "gpu: 0.5", "resource-amount"
            ),
            "overlays/east/patch.yaml": planted(
                site["overlays/east/patch.yaml"], "gpu: 2", "gpu: 0.5", "resource-amount"
            ),
            "nodes/n1 é%.yaml": node,
            "tests/node.yaml": m.node(offers={}),
        }
    )


@pytest.mark.process
def test_the_hook_gives_each_file_the_answer_that_the_folder_gives(repository):
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    write_everything(repository.install("kustomize", "helm"))
    assert repository.found() == repository.planted()
    for name in repository.names():
        alone = repository.found(*shlex.split(hook["entry"])[2:], name)
        assert alone == [each for each in repository.planted() if each[0] == name]


def test_a_server_answers_as_a_run_without_renderers_does(repository, lone_server):
    write_everything(repository)
    remote = repository.report("--server", lone_server.url(), "--ca-file", lone_server.ca_file, ".")
    assert remote == repository.report("--no-render", ".") and len(remote["findings"]) == 4
