"""What ordinary repositories and clusters hold must not end a run, and only findings exit 1."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.repository import Repository
from tools.harness import manifests as m
from tools.harness.command import environment, hwadmit
from tools.harness.programs import HWADMIT, ROOT
from webhook import limits
from webhook.cli import inputs
from webhook.errors import UserError

HALF = m.text(m.gpu_pod({m.GPU: 0.5}))
SLIPPED = (ROOT / "manifests/examples/bad/mig-indent.yaml").read_text()
LATIN_1 = os.fsdecode(b"caf\xe9.yaml")
MIG = "nvidia.com/mig-3g.20gb"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path)


def dump_of(nodes, format):
    """As `kubectl get nodes,pods -A` prints them. Only the last node has a MIG device, and the last pod holds it."""
    images = [{"names": [f"registry.example/image-{n}@sha256:{'0' * 64}"], "sizeBytes": n} for n in range(25)]
    node = m.node("NAME", {m.GPU: "2"})
    node["status"]["images"] = images
    pod = m.pod(m.container(env=[{"name": f"V{n}", "value": "x"} for n in range(8)]), name="NAME", nodeName="NAME")
    last = [m.node("last", {MIG: "4"}, mig_config="all-3g.20gb"), m.gpu_pod({MIG: 1}, name="holder", nodeName="last")]
    write = (lambda raw: m.text([raw])) if format == "yaml" else (lambda raw: json.dumps(raw) + ",")
    pair = write(node) + write(pod)
    items = "".join(pair.replace("NAME", f"n{n}") for n in range(nodes)) + "".join(map(write, [m.policy(), *last]))
    if format == "yaml":
        return f'apiVersion: v1\nitems:\n{items}kind: List\nmetadata:\n  resourceVersion: ""\n'
    return f'{{"apiVersion": "v1", "items": [{items[:-1]}], "kind": "List"}}'


@pytest.mark.slow
@pytest.mark.parametrize(("format", "is_piped"), [("yaml", False), ("json", True)])
def test_a_context_may_be_a_whole_cluster_of_5000_nodes(tmp_path, format, is_piped):
    text = dump_of(5000, format)
    assert len(text) > limits.MAX_BYTES
    (tmp_path / "cluster").write_text(text)
    (tmp_path / "new.yaml").write_text(m.text(m.node("last", mig_config="all-1g.5gb")))
    context = "-" if is_piped else "cluster"
    result = hwadmit("plan", "new.yaml", "--context", context, cwd=tmp_path, text=text if is_piped else None)
    assert result.returncode == 1 and "default/holder" in result.stdout, result.stderr


@pytest.mark.parametrize("variant", [lambda text: text, lambda text: "\ufeff---\n" + text.replace("\n", "\r\n")])
def test_a_long_list_gives_the_objects_that_a_short_one_does(tmp_path, monkeypatch, variant):
    text = dump_of(3, "yaml") + "---\n" + m.text({"apiVersion": "v1", "kind": "PodList", "items": [{"spec": {}}]})
    (tmp_path / "cluster.yaml").write_bytes(variant(text).encode())
    short = [subject.raw for subject in inputs.background([str(tmp_path / "cluster.yaml")])]
    monkeypatch.setattr(limits, "MAX_NODES", 100)  # each Node alone has more
    assert [subject.raw for subject in inputs.background([str(tmp_path / "cluster.yaml")])] == short and len(
        short
    ) == 10


LAUGHS = "- &a0 [x, x]\n" + "".join(f"- &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tail", "named"),
    [(b"- a: [\n", "invalid YAML: .* on line 4"), (LAUGHS.encode(), "expanded YAML nodes"), (b"- \xe9", "not UTF-8")],
    ids=["broken", "aliases", "encoding"],
)
def test_a_long_list_that_cannot_be_used_is_refused_with_its_cause(tmp_path, tail, named):
    (tmp_path / "cluster.yaml").write_bytes(b"apiVersion: v1\nitems:\n#" + b" " * limits.MAX_NODES + b"\n" + tail)
    with pytest.raises(UserError, match=named):
        inputs.background([str(tmp_path / "cluster.yaml")])


def test_a_context_past_its_limit_is_refused_and_not_cut_short(tmp_path, monkeypatch):
    (tmp_path / "cluster.yaml").write_text(dump_of(500, "yaml"))
    monkeypatch.setattr(limits, "MAX_CONTEXT_BYTES", 2 * limits.MAX_NODES)
    with pytest.raises(UserError, match="size limit"):
        inputs.background([str(tmp_path / "cluster.yaml")])


@pytest.mark.parametrize("line", ["[a-Z]*.tmp", "!", "ends in\\", "[z-a]"])
def test_a_gitignore_line_that_is_no_pattern_is_passed_over_and_an_exclude_is_refused(repository, line):
    repository.write({".gitignore": f"{line}\nignored.yaml\n", "ignored.yaml": HALF, "pod.yaml": HALF})
    assert repository.rules(".") == [("pod.yaml", "resource-amount")]
    result = repository.run(".", "--exclude", line)
    assert result.returncode == 2 and "bad pattern" in result.stderr


@pytest.mark.parametrize(
    ("format", "shown"),
    [
        ("json", '"caf\\\\xe9.yaml"'),
        ("sarif", '"caf%E9.yaml"'),
        *((format, "caf\\xe9.yaml") for format in ("text", "junit", "github")),
    ],
)
def test_a_file_name_that_is_not_utf_8_is_reported_in_every_format(repository, format, shown):
    repository.write({LATIN_1: HALF, f"template-{LATIN_1}": "kind: {{ .Kind }}\n{{ end }}"})
    result = repository.run(".", "--format", format)
    assert result.returncode == 1 and shown in result.stdout


def test_such_a_file_can_be_sent_to_a_server_and_fixed_by_its_diff(repository, lone_server):
    repository.write({LATIN_1: SLIPPED})
    remote = repository.rules(".", "--server", lone_server.url(), "--ca-file", lone_server.ca_file)
    assert remote == [("caf\\xe9.yaml", "mig-yaml-indent")]
    diff = repository.run(".", "--fix", "--diff").stdout
    subprocess.run(["git", "apply"], input=diff, text=True, cwd=repository.root, check=True)
    assert repository.found() == []


@pytest.mark.parametrize("name", ["loop.yaml", "chart/loop.txt", "chart/templates/loop", ".gitignore", ".hwadmit.yaml"])
def test_a_looping_link_does_not_end_the_run(repository, name):
    chart = {"chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "chart/templates/pod.yaml": HALF}
    (repository.write(chart).root / name).symlink_to(os.path.basename(name))
    assert repository.rules(".") == [("chart/templates/pod.yaml", "resource-amount")]
    assert repository.skipped().get("loop.yaml") == ("no regular file" if name == "loop.yaml" else None)


@pytest.mark.process
@pytest.mark.parametrize(
    "sabotage",
    ["from webhook.lint import files; files.check = None", "import sys; sys.modules['typer'] = None"],
    ids=["while judging", "while importing"],
)
def test_an_internal_error_exits_2(sabotage):
    command = [sys.executable, "-c", f"{sabotage}; from webhook.__main__ import main; main()", "check", "-"]
    result = subprocess.run(command, input=HALF, capture_output=True, text=True, env=environment())
    assert result.returncode == 2 and result.stderr.startswith("hwadmit: internal error")


@pytest.mark.process
def test_output_that_nobody_reads_exits_2():
    reading, writing = os.pipe()
    os.close(reading)
    command = [HWADMIT, "check", ROOT / "manifests/examples/good"]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True, env=environment())
    os.close(writing)
    assert (result.returncode, result.stderr) == (2, "hwadmit: cannot write the output: Broken pipe\n")
