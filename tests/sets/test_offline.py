"""Checking a repository fetches nothing and runs nothing of it. The bait is a listener on loopback, and scripts."""

import json
import socketserver
import subprocess
import threading

import pytest

from tests.support.repository import Repository, planted
from tools.harness import manifests as m
from tools.harness.command import environment
from tools.harness.programs import program
from webhook.sets import sandbox
from webhook.sets.kustomize import sets
from webhook.sets.rendering import Invocation
from webhook.sources import disk
from webhook.sources.reading import FileReader

pytestmark = pytest.mark.process

HALF = planted(m.text(m.gpu_pod()), "gpu: 1", "gpu: 0.5", "resource-amount")
FUNCTION = """\
apiVersion: example.com/v1
kind: Bait
metadata:
  name: bait
  annotations:
    config.kubernetes.io/function: "exec: {path: ./bait.sh}"
"""
PATCHER = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: a}\npath: URL/patch.yaml\n"
KUSTOMIZATIONS = {
    "remote base": "bases: [URL/base.yaml]",
    "remote git base": "components: ['URL/org/repo.git//part?ref=v1']",
    "remote patch": "patches: [{path: URL/patch.yaml}]",
    "remote old patch": "patchesStrategicMerge: [URL/patch.yaml]",
    "key in another case": "patches: [{Path: URL/patch.yaml}]",
    "remote file": "configMapGenerator: [{name: a, files: [a=URL/a.txt]}]",
    "line break in a key": 'configMapGenerator: [{name: a, files: ["k\\n=URL/f"]}]',
    "inline transformer": f"transformers: [{json.dumps(PATCHER)}]",
    "second kind in a transformer": "transformers: [listed.yaml]",
    "remote secret": "secretGenerator: [{name: a, envs: [URL/a.env]}]",
    "remote schema": "openapi: {path: URL/schema.json}",
    "remote in a base": "bases: [../inner]",
    "remote in a transformer": "transformers: [patcher.yaml]",
    "chart": "helmCharts: [{name: a, repo: URL, version: 1.0.0}]",
    "generator plugin": "generators: [function.yaml]",
    "transformer plugin": "transformers: [function.yaml]",
}


@pytest.fixture
def bait():
    calls = []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            calls.append(self.client_address)

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_address[1]}", calls
        server.shutdown()


def run_directly(*command, cwd):
    env = environment(NO_PROXY="127.0.0.1", no_proxy="127.0.0.1", HOME=str(cwd))
    subprocess.run(command, cwd=cwd, env=env, capture_output=True, timeout=60)


def write_bait(repository, name, url):
    ran = repository.root / "ran"
    files = {
        "a/kustomization.yaml": f"resources: [pod.yaml]\n{KUSTOMIZATIONS[name]}\n",
        "a/pod.yaml": HALF,
        "a/function.yaml": FUNCTION,
        "a/patcher.yaml": PATCHER,
        # We let a later merge win, as kubectl does, and kustomize does not.
        "a/listed.yaml": f"{PATCHER}<<: {{kind: LabelTransformer}}\n",
        "a/bait.sh": f"#!/bin/sh\n: > {ran}\n",
        "inner/kustomization.yaml": "resources: [URL/base.yaml]\n",
    }
    repository.write({name: text.replace("URL", url) for name, text in files.items()})
    (repository.root / "a/bait.sh").chmod(0o755)
    return ran


@pytest.mark.parametrize("name", KUSTOMIZATIONS)
def test_a_kustomization_fetches_and_runs_nothing(repository, bait, name):
    url, calls = bait
    ran = write_bait(repository.install("kustomize", "helm"), name, url)
    assert repository.found(no_proxy="127.0.0.1") == repository.planted()
    assert calls == [] and not ran.exists()

    eager = ["--enable-alpha-plugins", "--enable-exec", "--enable-helm", "--helm-command", program("helm")]
    run_directly(program("kustomize"), "build", *eager, cwd=repository.root / "a")
    assert calls or ran.exists(), "the bait does not work"


@pytest.mark.parametrize("name", ["dependency", "schema"])
def test_a_chart_fetches_nothing_and_is_still_rendered(repository, bait, name):
    url, calls = bait
    files = {"Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "templates/pod.yaml": HALF}
    if name == "dependency":
        files["Chart.yaml"] += f"dependencies: [{{name: a, version: 1.0.0, repository: '{url}'}}]\n"
    else:
        files["values.schema.json"] = f'{{"$ref": "{url}/schema.json"}}'
    report = repository.install("helm").write(files).report(no_proxy="127.0.0.1")
    assert calls == [] and report["recognised"]["rendered chart"] == 1 and len(report["findings"]) == 1

    run_directly(program("helm"), "template", "--dependency-update", ".", cwd=repository.root)
    assert calls, "the bait does not work"


def test_a_renderer_opens_no_socket_even_if_a_remote_name_reaches_it(bait):
    url, calls = bait
    files = {"kustomization.yaml": fetching(url).encode()}
    result = sandbox.run([program("kustomize"), "build", "."], files)
    assert calls == [] and b"socket: permission denied" in result.stderr


@pytest.mark.parametrize("name", KUSTOMIZATIONS)
def test_the_copy_names_nothing_remote_even_where_sockets_cannot_be_forbidden(repository, bait, monkeypatch, name):
    url, calls = bait
    monkeypatch.setenv("PATH", str(repository.install("kustomize").programs))
    write_bait(repository, name, url)
    [job], _ = sets.render_jobs(FileReader(disk.tree([str(repository.root / "a")])), render=True, plain_pods=False)
    if isinstance(job.invocation, Invocation):
        copy = Repository(repository.root / "copy").write(
            {name: data.decode() for name, data in job.invocation.files.items()}
        )
        run_directly(*job.invocation.command, cwd=copy.root)
    assert calls == []


def fetching(url):
    return KUSTOMIZATIONS["line break in a key"].replace("URL", url)
