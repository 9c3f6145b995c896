"""The project as others get it: a wheel, a git URL, the Action, the hook."""

import ast
import os
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools.harness import manifests as m
from tools.harness.command import environment, hwadmit
from tools.harness.programs import HWADMIT, ROOT, program
from tools.harness.server import Server

BAD = ROOT / "manifests/examples/bad/mig-does-not-fit.yaml"  # judging it needs the packaged GPU table


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **{"env": environment()} | options)


@pytest.mark.process
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_check_and_serve_work_when_installed_outside_the_checkout(tmp_path, source):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "webhook", copy / "webhook", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, copy, check=True)
        [target] = tmp_path.glob("hwadmit-*.whl")
    else:
        for command in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m copy"):
            run("git", *command.split(), cwd=copy, check=True)
        target = f"git+{copy.as_uri()}"
    venv.create(tmp_path / "env")
    python, installed = tmp_path / "env/bin/python", tmp_path / "env/bin/hwadmit"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", target, check=True)
    shutil.rmtree(copy)
    # It borrows our dependencies, but not our editable install: `.pth` files are not followed twice.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
    assert str(packages) in run(python, "-c", "import webhook; print(webhook.__file__)", cwd=tmp_path).stdout

    assert "mig-capacity" in run(installed, "check", BAD, cwd=tmp_path).stdout
    path = environment(PATH=f"{installed.parent}{os.pathsep}{os.environ['PATH']}")
    as_plugin = run(program("kubectl"), "hwadmit", "check", BAD, cwd=tmp_path, env=path)
    assert as_plugin.returncode == 1 and "mig-capacity" in as_plugin.stdout
    explained = run(installed, "explain", "mig-capacity", cwd=tmp_path).stdout
    assert "kind: ConfigMap" in explained and "Source: " in explained
    with Server(tmp_path / "server", command=[installed, "serve"]) as server:
        assert "mig-capacity" in server.await_ready().client().post("/v1/dry-run", content=BAD.read_bytes()).text


def action(folder, **inputs):
    metadata = yaml.safe_load((ROOT / "action.yml").read_text())
    step = metadata["runs"]["steps"][-1]
    given = {f"${{{{ inputs.{name} }}}}": inputs.get(name, one["default"]) for name, one in metadata["inputs"].items()}
    variables = {name: given.get(value, sys.executable) for name, value in step["env"].items()}
    env = environment(GITHUB_ACTION_PATH=str(ROOT), GITHUB_STEP_SUMMARY=str(folder / "summary.md"), **variables)
    # As in the bash 3.2 of macOS.
    return run("bash", "-eo", "pipefail", "-c", f"enable -n mapfile readarray\n{step['run']}", cwd=folder, env=env)


@pytest.mark.process
@pytest.mark.parametrize(("strict", "status"), [("false", 0), ("true", 1)])
def test_the_actions_script_takes_any_path_as_text(tmp_path, strict, status):
    names = ["a b.yaml", "$(touch run).yaml"]
    for name in names:
        (tmp_path / name).write_text(m.text(m.gpu_pod({"nvidia.com/gpus": 1})))
    result = action(tmp_path, paths="\n".join(names) + "\n", strict=strict)
    assert (result.returncode, result.stdout.count("title=gpu-resource-name")) == (status, 2)
    assert sorted(os.listdir(tmp_path)) == sorted(names)


@pytest.mark.process
@pytest.mark.parametrize(
    ("change", "checked", "present", "status"),
    [
        ("cluster.yaml", "pod.yaml", "cluster.yaml", 0),
        ("relabel.yaml", "pod.yaml", "cluster.yaml", 1),
        ("cluster.yaml", "mig.yaml", "cluster.yaml", 1),
        ("relabel.yaml", "mig.yaml", "", 2),  # there is no live cluster
    ],
)
def test_the_action_puts_the_plan_in_the_summary_and_exits_with_the_worse(tmp_path, change, checked, present, status):
    shutil.copytree(ROOT / "manifests/examples/quickstart", tmp_path, dirs_exist_ok=True)
    (tmp_path / "my settings.yaml").write_text("mode: deny\n")
    result = action(tmp_path, paths=checked, plan=f"{change}\n", config="my settings.yaml", **{"plan-context": present})
    expected = hwadmit(
        "plan", "--format=markdown", "--config=my settings.yaml", "--context", present, change, cwd=tmp_path
    )
    assert result.returncode == status, result.stderr
    assert (tmp_path / "summary.md").read_text() == (expected.stdout if present else "")
    assert ("not known to be safe" in result.stdout) == (change == "relabel.yaml" and bool(present))


@pytest.mark.process
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("wh", "why"),
        ("check --str", "--strict"),
        ("check --format gitl", "gitlab"),
        ("explain mig-capa", "mig-capacity"),
    ],
)
def test_bash_completes_commands_flags_and_ids(typed, offered):
    script = f"""eval "$(hwadmit --show-completion)"
    COMP_WORDS=(hwadmit {typed}) COMP_CWORD={len(typed.split())}
    _hwadmit_completion hwadmit; echo "${{COMPREPLY[@]}}"
    """
    path = environment(PATH=f"{os.path.dirname(HWADMIT)}{os.pathsep}{os.environ['PATH']}")
    assert run("bash", "-c", script, env=path).stdout.split() == [offered]


def test_every_package_that_is_imported_is_declared():
    nodes = [node for path in ROOT.glob("webhook/**/*.py") for node in ast.walk(ast.parse(path.read_text()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    foreign = {name.partition(".")[0] for name in modules} - sys.stdlib_module_names - {"webhook"}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["lsp"]]
    declared = {canonicalize_name(Requirement(each).name) for each in requirements}
    distributions = packages_distributions()
    assert {canonicalize_name(distributions[name][0]) for name in foreign} - declared == set()
