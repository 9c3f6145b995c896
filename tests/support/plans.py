"""`hwadmit plan` in this process, and a stand-in for the operator's part of its steps."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

from tools.harness import manifests as m
from tools.harness.command import environment
from tools.harness.programs import ROOT, program
from webhook.engine import contexts
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings
from webhook.plan import planning
from webhook.sources.documents import Source

FOLDER = ROOT / "tests/cases/plans"
CASES = json.loads((FOLDER / "plans.json").read_text())
SMALL, BIG = "nvidia.com/mig-1g.5gb", "nvidia.com/mig-3g.20gb"
STATE = "nvidia.com/mig.config.state"


def holder(name, resource, node="n1", phase="Running", **spec):
    pod = m.gpu_pod({resource: 1}, name=name, namespace="ml", nodeName=node, terminationGracePeriodSeconds=0, **spec)
    pod["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": "u", "controller": True}
    ]
    return pod | {"status": {"phase": phase}}


def relabelled(name="n1", **labels):
    return m.node(name, product=None, **labels)


def plan(present, *given, **settings):
    subjects = [KubeObject(raw) for raw in present]
    base = contexts.for_files(Settings.model_validate(settings))
    return planning.make([Source("new.yaml", m.text(*given).encode())], base, subjects, subjects)[1]


def follow(steps, kubeconfig, cwd):
    """As pasted into a shell, but with no waiting for kubelets' caches."""
    path = f"{os.path.dirname(program('kubectl'))}:{os.environ['PATH']}"
    script = "\n".join(["set -e", "sleep() { command sleep 1; }", *steps])
    env = environment(kubeconfig, PATH=path)
    return subprocess.run(["sh", "-c", script], cwd=cwd, env=env, capture_output=True, text=True, timeout=240)


@contextmanager
def mig_manager(api, config, repartition):
    """Once n1 selects `config` and has no state, it calls `repartition` and reports success."""
    stop = threading.Event()

    def run():
        while not stop.wait(0.2):
            labels = api.http.get("/api/v1/nodes/n1").json()["metadata"]["labels"]
            if labels.get("nvidia.com/mig.config") == config and STATE not in labels:
                repartition()
                api.patch("/api/v1/nodes/n1", {"metadata": {"labels": {STATE: "success"}}})
                return

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
