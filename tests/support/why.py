"""Asks `hwadmit why`, and builds small clusters in files for it."""

import json
from pathlib import Path

from tests.support.doctor import ago, state
from tools.harness import manifests as m
from tools.harness.command import hwadmit

CASES = Path(__file__).parents[1] / "cases/why"
SAMPLES = [
    case | {"name": case["file"], "objects": m.parse((CASES / case["file"]).read_text())}
    for case in json.loads((CASES / "answers.json").read_text())
]
SCENARIOS = [json.loads(line) for line in (CASES / "scenarios.jsonl").read_text().splitlines()]
READY = [{"type": "Ready", "status": "True"}]
DRIVER = {
    "nvidia.com/cuda.driver-version.full": "550.144.03",
    "nvidia.com/cuda.runtime-version.full": "12.4",
    "nvidia.com/gpu.compute.major": "8",
    "nvidia.com/gpu.compute.minor": "0",
    "nvidia.com/gpu.memory": "40960",
}


def why(target, *flags, namespace="ml", **options):
    result = hwadmit("why", target, "-n", namespace, "--format=json", *flags, **options)
    assert result.returncode in (0, 1), result.stderr
    answer = json.loads(result.stdout)
    assert result.returncode == (answer["stage"] != "ok") == bool(answer["causes"]), answer
    return answer


def ask(objects, target="pod/app"):
    return why(target, "--context=-", text=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def ids(answer):
    return [cause["id"] for cause in answer["causes"]]


def expect(answer, stage, id, *words):
    """The first cause has this id, and all these words in its message or next step."""
    assert (answer["stage"], ids(answer)[:1]) == (stage, [id]), answer["causes"]
    text = "{message}; {next}".format(**answer["causes"][0])
    assert [word for word in words if word not in text] == [], text


def tenant(api, namespace):
    """Gives a kubeconfig with only the role `edit` in one namespace."""
    api.kubectl("-n", namespace, "create", "serviceaccount", "tenant")
    api.kubectl(
        "-n", namespace, "create", "rolebinding", "tenant", "--clusterrole=edit", f"--serviceaccount={namespace}:tenant"
    )
    return api.kubeconfig_of(namespace, "tenant")


def node(name="n1", gpus=2, labels=None, offers=None, **spec):
    offers = {"memory": "64Gi", "pods": "110"} | ({m.GPU: str(gpus)} if gpus else {}) | (offers or {})
    raw = m.node(name, offers, {"kubernetes.io/hostname": name} | (labels or {}), m.A100 if gpus else None, gpus)
    return raw | {"spec": spec, "status": raw["status"] | {"conditions": READY}}


def pending(limits=None, own=None, said="0/1 nodes are available: it does not fit.", name="app", **fields):
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": said}
    pod = m.gpu_pod(limits, own, name=name, **{"namespace": "ml"} | fields)
    pod["metadata"]["creationTimestamp"] = ago(600)
    return pod | {"status": {"phase": "Pending", "conditions": [condition] if said else []}}


def bound(status, limits=None, own=None, on="n1", age=600, **fields):
    pod = pending(limits, own, nodeName=on, **fields)
    pod["metadata"]["creationTimestamp"] = ago(age)
    return pod | {"status": {"phase": "Running", "startTime": ago(age)} | status}


def running(name, limits=None, **fields):
    up = state("app", {"running": {"startedAt": ago(600)}}, ready=True)
    return bound({"conditions": READY, "containerStatuses": [up]}, limits, name=name, **fields)


def event(about, reason, message, type="Warning", age=0, **fields):
    place = {"kind": about["kind"], "name": about["metadata"]["name"]} | fields.pop("place", {})
    name = f"{place['name']}.{reason}.{age}".lower()
    return m.thing(
        "Event",
        name,
        namespace="ml",
        involvedObject=place,
        reason=reason,
        message=message,
        type=type,
        lastTimestamp=ago(age),
        **fields,
    )


def owned(raw, by):
    reference = {"apiVersion": by["apiVersion"], "kind": by["kind"], "name": by["metadata"]["name"], "controller": True}
    return raw | {"metadata": raw["metadata"] | {"ownerReferences": [reference]}}


def with_metadata(raw, **fields):
    return raw | {"metadata": raw["metadata"] | fields}


def workload(kind, status=None, name="app", pod=None, **spec):
    raw = m.workload(kind, pod or m.gpu_pod(name=name, namespace="ml"), **spec)
    return raw | {"status": status or {"observedGeneration": 1}}
