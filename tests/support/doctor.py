"""Stages objects on a real API server, with the statuses that a kubelet and the operator would write."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from unittest.mock import patch

from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.cluster.reader import Reader

PODS, POLICIES = "/api/v1/namespaces/default/pods", "/apis/nvidia.com/v1/clusterpolicies"
CONFIG_MAPS = "/api/v1/namespaces/gpu-operator/configmaps"
NODES, OPERANDS = "/api/v1/nodes", "/api/v1/namespaces/gpu-operator/pods"
MONITORING = "/apis/monitoring.coreos.com/v1/namespaces/gpu-operator"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
STAGES = ["driver-validation", "toolkit-validation", "cuda-validation", "plugin-validation"]
MANAGER, PLUGIN, DRIVER = "nvidia-mig-manager", "nvidia-device-plugin-daemonset", "nvidia-driver-daemonset"
LONG_AGO = "2020-01-01T00:00:00Z"


class Stage:
    """Makes objects as the operator would, past the webhook, and removes them afterwards."""

    def __init__(self, api):
        self.api, self.made = api, []

    def create(self, path, raw):
        operator = {
            "Impersonate-User": "system:serviceaccount:gpu-operator:gpu-operator",
            "Impersonate-Group": "system:masters",
        }
        self.api.http.headers.update(operator)
        try:
            created = self.api.create(path, raw)
        finally:
            for name in operator:
                del self.api.http.headers[name]
        self.made.append(f"{path}/{raw['metadata']['name']}")
        return created

    def node(self, offers=None, spec=None, name="n1", status=READY, **labels):
        raw = m.node(name, offers=offers or {}, **{"gpu_present": "true"} | labels) | {"spec": spec or {}}
        return self.create(NODES, raw | {"status": raw["status"] | status})

    def event(self, about, reason, message, type="Warning", **fields):
        namespace, name = about["metadata"].get("namespace"), about["metadata"]["name"]
        involved = {"kind": about["kind"], "namespace": namespace, "name": name, "uid": about["metadata"]["uid"]}
        fields |= {"reason": reason, "message": message, "type": type, "involvedObject": involved}
        event = m.thing("Event", f"{name}.{len(self.made)}", **fields)
        self.create(f"/api/v1/namespaces/{namespace or 'default'}/events", event)

    def holder(self, limits=None, phase="Running", name="training", node="n1", **fields):
        return self.create(PODS, m.gpu_pod(limits, name=name, nodeName=node, **fields) | {"status": {"phase": phase}})

    def operand(self, app, status=READY, image="operand:v1.17.0", labels=None, node="n1", **spec):
        name = app if node == "n1" else f"{app}-{node}"
        pod = m.pod(m.container() | {"image": image}, name=name, labels=labels or {"app": app}, nodeName=node, **spec)
        return self.create(OPERANDS, pod | {"status": status})

    def validator(self, stuck_at=None, started=LONG_AGO, node="n1"):
        done = STAGES[: STAGES.index(stuck_at)] if stuck_at else STAGES
        statuses = [
            state(name, {"terminated": {"exitCode": 0}} if name in done else {"running": {}}) for name in STAGES
        ]
        status = {"startTime": started, "initContainerStatuses": statuses} | ({} if stuck_at else READY)
        self.operand(
            "nvidia-operator-validator", status, node=node, initContainers=[m.container(name=name) for name in STAGES]
        )

    def sandbox_failure(self, message):
        self.event(self.operand("held-up", {"phase": "Pending"}), "FailedCreatePodSandBox", message)

    def exporter(self, monitor_labels=None):
        labels = {"app": "nvidia-dcgm-exporter"}
        self.operand("nvidia-dcgm-exporter")
        self.create(
            "/api/v1/namespaces/gpu-operator/services",
            m.thing("Service", "exporter", labels=labels, spec={"ports": [{"port": 9400}]}),
        )
        group, selector = "monitoring.coreos.com/v1", {"matchLabels": {"release": "main"}}
        self.create(
            f"{MONITORING}/prometheuses",
            m.thing("Prometheus", "main", group, spec={"serviceMonitorSelector": selector}),
        )
        if monitor_labels:
            monitor = m.thing(
                "ServiceMonitor", "gpus", group, labels=monitor_labels, spec={"selector": {"matchLabels": labels}}
            )
            self.create(f"{MONITORING}/servicemonitors", monitor)

    def refused(self, name, node="n1", owner=None, **status):
        """A GPU pod that the kubelet met before its device plugin."""
        message = "Allocate failed due to no healthy devices present; cannot allocate unhealthy devices nvidia.com/gpu"
        pod = m.gpu_pod(name=name, nodeName=node)
        if owner:
            reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
            pod["metadata"]["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
        status |= {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": message}
        self.create(PODS, pod | {"status": status})

    def remove(self):
        for path in self.made:
            self.api.http.delete(path, params={"gracePeriodSeconds": 0, "propagationPolicy": "Background"})

    def failed_mig(self, config):
        self.create("/apis/nvidia.com/v1/clusterpolicies", m.policy(mig="layouts"))
        self.create("/api/v1/namespaces/gpu-operator/configmaps", m.mig_config_map(config))
        self.node(mig_config="split", mig_config_state="failed")


def policy(stage, state="ready", conditions=(), **spec):
    status = {"state": state, "namespace": "gpu-operator", "conditions": list(conditions)}
    stage.create(POLICIES, m.policy(**spec) | {"status": status})


def resource_slice(stage, driver="gpu.nvidia.com", node="n1"):
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": [{"name": "gpu-0"}]}
    raw = m.thing("ResourceSlice", f"{node}-{driver}", "resource.k8s.io/v1", spec=spec)
    stage.create("/apis/resource.k8s.io/v1/resourceslices", raw)


def changing(stage, state, minutes, manager=True):
    stage.node(mig_config_state=state, gpu_deploy_device_plugin="paused-for-mig-change")
    entries = stage.api.http.get(f"{NODES}/n1").json()["metadata"]["managedFields"]
    # The API server drops a change to the times alone.
    aged = [each | {"manager": MANAGER, "time": ago(60 * minutes)} for each in entries]
    stage.api.patch(f"{NODES}/n1", {"metadata": {"managedFields": aged}})
    if manager:
        stage.operand(MANAGER)


def waiting(reason="ContainerCreating", message=None, **more):
    return {"containerStatuses": [state("app", {"waiting": {"reason": reason, "message": message}}, **more)]}


def not_ready(status="False", since=None, **more):
    return {"conditions": [{"type": "Ready", "status": status, "lastTransitionTime": since or ago(0), **more}]}


def state(name, current, **more):
    return {"name": name, "state": current, "ready": False, "restartCount": 0, "image": "i", "imageID": ""} | more


def crashing(message=None, reason="Error"):
    last = {"terminated": {"exitCode": 1, "reason": reason, "message": message}}
    return {
        "containerStatuses": [state("app", {"waiting": {"reason": "CrashLoopBackOff"}}, lastState=last, restartCount=4)]
    }


def doctor(api, kubeconfig=None):
    result = hwadmit("doctor", "--format", "json", kubeconfig=kubeconfig or api.kubeconfig)
    report = json.loads(result.stdout)
    assert result.returncode == int(bool(report["faults"]))
    return report


def later(minutes):
    """Moves the doctor's clock on, since the API server lets nobody make an object older."""
    return patch.object(Reader, "now", lambda _: datetime.now(UTC) + timedelta(minutes=minutes))


def outline(report):
    """Gives each fault's id with its effects' ids. A last `...` stands for what is not checked yet."""
    groups = {}
    for fault in report["faults"]:
        groups.setdefault(fault["group"], []).append(fault)
    lines = [
        " > ".join([group[0]["check"], *sorted({fault["check"] for fault in group if fault["is_effect"]})])
        for group in groups.values()
    ]
    is_early = any(entry["why"].startswith("not checked yet: ") for entry in report["unread"])
    return sorted(lines) + ["..."] * is_early


class Case(NamedTuple):
    """Stages something, and holds what the doctor must then say."""

    prepare: Callable
    outline: list[str]
    words: str = ""
    minutes: int = 0  # that pass before it looks
    never: str = "install the GPU Operator"

    def check(self, stage, look=None):
        self.prepare(stage)
        with later(self.minutes):
            report = (look or doctor)(stage.api)
        said = "\n".join("; ".join(map(str, entry.values())) for entry in report["faults"] + report["unread"])
        assert outline(report) == self.outline, said
        assert re.search(self.words, said) and self.never not in said, said


def faults(api):
    return {each["check"]: each["cause"] for each in doctor(api)["faults"]}


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def expect(api, expected):
    """Exactly these ids, each with these words in its cause or next step."""
    found = {each["check"]: f"{each['cause']}; {each['next']}" for each in doctor(api)["faults"]}
    assert found.keys() == expected.keys(), found
    assert all(words in found[check] for check, words in expected.items()), found
