"""Stages objects on a real API server, with the statuses that a kubelet and the operator would write."""

import json
from datetime import UTC, datetime, timedelta

from tools.harness import manifests as m
from tools.harness.command import hwadmit

PODS, POLICIES = "/api/v1/namespaces/default/pods", "/apis/nvidia.com/v1/clusterpolicies"
CONFIG_MAPS = "/api/v1/namespaces/gpu-operator/configmaps"
NODES, OPERANDS = "/api/v1/nodes", "/api/v1/namespaces/gpu-operator/pods"
MONITORING = "/apis/monitoring.coreos.com/v1/namespaces/gpu-operator"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
STAGES = ["driver-validation", "toolkit-validation", "cuda-validation", "plugin-validation"]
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

    def node(self, offers=None, spec=None, name="n1", **labels):
        raw = m.node(name, offers=offers or {}, gpu_present="true", **labels) | {"spec": spec or {}}
        self.create(NODES, raw | {"status": raw["status"] | READY})

    def operand(self, app, status=READY, image="operand:v1.17.0", labels=None, **spec):
        pod = m.pod(m.container() | {"image": image}, name=app, labels=labels or {"app": app}, nodeName="n1", **spec)
        return self.create(OPERANDS, pod | {"status": status})

    def validator(self, stuck_at=None, started=LONG_AGO):
        done = STAGES[: STAGES.index(stuck_at)] if stuck_at else STAGES
        statuses = [
            state(name, {"terminated": {"exitCode": 0}} if name in done else {"running": {}}) for name in STAGES
        ]
        status = {"startTime": started, "initContainerStatuses": statuses} | ({} if stuck_at else READY)
        self.operand("nvidia-operator-validator", status, initContainers=[m.container(name=name) for name in STAGES])

    def sandbox_failure(self, message):
        pod = self.operand("held-up", {"phase": "Pending"})
        involved = {"kind": "Pod", "namespace": "gpu-operator", "name": "held-up", "uid": pod["metadata"]["uid"]}
        event = m.thing("Event", "sandbox", reason="FailedCreatePodSandBox", message=message, involvedObject=involved)
        self.create("/api/v1/namespaces/gpu-operator/events", event)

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


def faults(api):
    return {each["check"]: each["cause"] for each in doctor(api)["faults"]}


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def expect(api, expected):
    """Exactly these ids, each with these words in its cause or next step."""
    found = {each["check"]: f"{each['cause']}; {each['next']}" for each in doctor(api)["faults"]}
    assert found.keys() == expected.keys(), found
    assert all(words in found[check] for check, words in expected.items()), found
