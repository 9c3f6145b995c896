"""Bounded load on loopback, and the inputs that the measures share."""

import json
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.processes import Daemon, eventually
from tools.harness.programs import ROOT

THREE_POOLS = m.parse((judging.CASES / "cpu/pod-three-pools.yaml").read_text())[0]
GPU_POD = m.parse((ROOT / "manifests/examples/good/gpu-pod.yaml").read_text())[0]


def as_the_api_server_sends(pod):
    """With the defaults, the token volume and the tolerations that it adds before a webhook is called."""
    token = {
        "name": "kube-api-access-x7k2p",
        "readOnly": True,
        "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount",
    }
    defaults = {
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": "IfNotPresent",
        "volumeMounts": [token],
    }
    containers = []
    for container in pod["spec"]["containers"]:
        limits = {name: str(amount) for name, amount in container.get("resources", {}).get("limits", {}).items()}
        containers.append(
            container | defaults | {"resources": {"limits": limits, "requests": limits} if limits else {}}
        )
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {
            "downwardAPI": {
                "items": [{"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}]
            }
        },
    ]
    leaving = {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    spec = {
        "containers": containers,
        "volumes": [{"name": token["name"], "projected": {"sources": sources, "defaultMode": 420}}],
        "tolerations": [{"key": f"node.kubernetes.io/{key}", **leaving} for key in ("not-ready", "unreachable")],
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "priority": 0,
        "serviceAccountName": "default",
        "securityContext": {},
        "schedulerName": "default-scheduler",
    }
    kind = {"group": "", "version": "v1", "kind": "Pod"}
    return judging.review(pod | {"spec": spec, "status": {}}, kind=kind, requestKind=kind, name="app", dryRun=False)


def big_config(configs):
    entry = m.MIG[m.MIG.index("  split") :]
    return m.MIG + "".join(entry.replace("split", f"c{number}") for number in range(configs))


def wrk(folder, port, review, seconds, route="/mutate", core=None):
    """Requests a second, and their number."""
    script = folder / "post.lua"
    script.write_text(
        f'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
        f"wrk.body = [==[{json.dumps(review)}]==]"
    )
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", script, f"https://127.0.0.1:{port}{route}"]
    output = subprocess.run([*on_core(core), *command], capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output, output
    return float(re.search(r"Requests/sec: +(\S+)", output)[1]), int(re.search(r"(\d+) requests in", output)[1])


def on_core(core):
    return [] if core is None else ["taskset", "-c", str(core)]


@contextmanager
def baseline(folder, port, core=None, patch="", framework="fastapi"):
    """Serves the certificate in `folder`. With `patch`, it returns that for every pod."""
    command = [*on_core(core), sys.executable, ROOT / "tools/bench/baseline.py", port, patch, framework]
    daemon = Daemon(command, folder / f"baseline-{port}.log", cwd=folder)
    try:
        eventually(lambda: socket.create_connection(("127.0.0.1", port)).close() is None, errors=(OSError,))
        yield
    finally:
        daemon.kill()
