"""`hwadmit plan` in this process, and a stand-in for the operator's part of its steps."""

import json
import os
import subprocess
import threading
from contextlib import contextmanager

from tools.harness import manifests as m
from tools.harness.command import environment
from tools.harness.programs import HWADMIT, ROOT, program
from webhook.engine import contexts, overlay
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings
from webhook.plan import manifests, planning, script
from webhook.plan.present import Present
from webhook.sources.documents import Source
from webhook.sources.tree import FileTree

FOLDER = ROOT / "tests/cases/plans"
CASES = json.loads((FOLDER / "plans.json").read_text())
SMALL, BIG = "nvidia.com/mig-1g.5gb", "nvidia.com/mig-3g.20gb"
ON_SIGNAL = {"action": "FailJob", "onExitCodes": {"operator": "NotIn", "values": [0, 1]}}
STATE = "nvidia.com/mig.config.state"


def holder(name, resource, node="n1", phase="Running", **spec):
    pod = m.gpu_pod({resource: 1}, name=name, namespace="ml", nodeName=node, terminationGracePeriodSeconds=0, **spec)
    pod["metadata"]["ownerReferences"] = [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": name, "uid": "u", "controller": True}
    ]
    return pod | {"status": {"phase": phase}}


def relabelled(name="n1", **labels):
    return m.node(name, product=None, **labels)


def plan(present, *given, parallel=1, wait_for_jobs=False, is_live=False, unread=(), **settings):
    subjects = [KubeObject(raw) for raw in present]
    before = overlay.laid_over(contexts.for_files(Settings.model_validate(settings)), subjects)
    files = manifests.read(FileTree.of([Source("new.yaml", m.text(*given).encode())]))
    state = Present(subjects, is_live=is_live)
    state.unread.update(unread)
    return planning.make(files, before, state, planning.Manner(parallel, wait_for_jobs))


def outline(result):
    return [line.partition(" ")[2] for line in script.outline(result.steps)]


def path_with_tools():
    return f"{os.path.dirname(program('kubectl'))}:{os.path.dirname(HWADMIT)}:{os.environ['PATH']}"


def follow(steps, kubeconfig, cwd, *flags):
    """As pasted into a shell, with the flags typed after them."""
    script = " ".join(["\n".join(steps), *flags])
    env = environment(kubeconfig, PATH=path_with_tools())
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


def budget(allowed=None, name="guard", healthy=2, desired=1, **spec):
    """Covers every pod of its namespace. Without `allowed` it has no status, as in a file."""
    raw = m.thing("PodDisruptionBudget", name, "policy/v1", "ml", spec={"selector": {}} | spec)
    status = {"disruptionsAllowed": allowed, "currentHealthy": healthy, "desiredHealthy": desired, "expectedPods": 2}
    return raw if allowed is None else raw | {"status": status}


def owned_by(pod, kind, name, version="apps/v1"):
    reference = {"apiVersion": version, "kind": kind, "name": name, "uid": "u", "controller": True}
    return pod | {"metadata": pod["metadata"] | {"ownerReferences": [reference]}}


def job_with_pod(pods=1, failed=0, **spec):
    own = [owned_by(holder(f"train-{number}", BIG), "Job", "train", "batch/v1") for number in range(pods)]
    job = m.workload("Job", m.gpu_pod({BIG: 1}, name="train", namespace="ml"), **spec)
    return [job | {"status": {"failed": failed}}, *own]
