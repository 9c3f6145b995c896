"""Each fault is staged on a real API server, with the statuses that a kubelet and the operator would write."""

import base64
import json

import pytest

from tests.support import install, judging
from tests.support import manifests as m
from tests.support.processes import eventually
from tests.support.server import hwadmit

NODES, OPERANDS = "/api/v1/nodes", "/api/v1/namespaces/gpu-operator/pods"
MONITORING = "/apis/monitoring.coreos.com/v1/namespaces/gpu-operator"
READY = {"conditions": [{"type": "Ready", "status": "True"}]}
STAGES = ["driver-validation", "toolkit-validation", "cuda-validation", "plugin-validation"]
LONG_AGO = "2020-01-01T00:00:00Z"


@pytest.fixture(scope="module", autouse=True)
def server(api, tmp_path_factory):
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    for kind, plural in (("Prometheus", "prometheuses"), ("ServiceMonitor", "servicemonitors")):
        api.define("monitoring.coreos.com", kind, plural)
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        yield running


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

    def node(self, offers=None, spec=None, **labels):
        raw = m.node(offers=offers or {}, gpu_present="true", **labels) | {"spec": spec or {}}
        self.create(NODES, raw | {"status": raw["status"] | READY})

    def operand(self, app, status=READY, image="operand:v1.17.0", **spec):
        pod = m.pod(m.container() | {"image": image}, name=app, labels={"app": app}, nodeName="n1", **spec)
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


@pytest.fixture
def stage(api):
    staged = Stage(api)
    yield staged
    for path in staged.made:
        api.http.delete(path, params={"gracePeriodSeconds": 0})


def doctor(api, kubeconfig=None):
    result = hwadmit("doctor", "--format", "json", kubeconfig=kubeconfig or api.kubeconfig)
    report = json.loads(result.stdout)
    assert result.returncode == int(bool(report["faults"]))
    return report


def faults(api):
    return {each["check"]: each["cause"] for each in doctor(api)["faults"]}


def test_it_is_quiet_on_a_healthy_cluster_and_changes_nothing(api, stage):
    stage.node({m.GPU: "2"})
    stage.validator()
    stage.exporter({"release": "main"})
    for app in ("nvidia-driver-daemonset", "nvidia-container-toolkit-daemonset", "nvidia-device-plugin-daemonset"):
        stage.operand(app)
    before = api.get("pods,nodes,secrets,configmaps,events", "-A")
    assert doctor(api) == {"healthy": True, "faults": [], "unread": []}
    assert hwadmit("doctor", kubeconfig=api.kubeconfig).stdout == "no faults\n"
    assert api.get("pods,nodes,secrets,configmaps,events", "-A") == before


PINNED = "/api/v1/namespaces/default/pods"
STAGED = {
    "no driver": (
        lambda s: (s.node(), s.validator("driver-validation")),
        {"gpu-driver": "no working driver", "validator-stuck": "driver-validation"},
    ),
    "driver build": (
        lambda s: (s.node(), s.operand("nvidia-driver-daemonset", crashing("no kernel headers"))),
        {"gpu-driver": "no kernel headers"},
    ),
    "driver clash": (
        lambda s: (
            s.node(),
            s.operand("nvidia-driver-daemonset", crashing("module 'nvidia' appears to be already loaded")),
        ),
        {"gpu-driver-clash": "preinstalled"},
    ),
    "toolkit": (
        lambda s: (
            s.node(),
            s.operand("nvidia-driver-daemonset"),
            s.operand("nvidia-container-toolkit-daemonset", crashing("x")),
        ),
        {"gpu-toolkit": "not ready"},
    ),
    "no toolkit": (
        lambda s: (s.node(), s.validator("toolkit-validation")),
        {"gpu-toolkit": "nvidia-smi", "validator-stuck": "toolkit-validation"},
    ),
    "runtime": (
        lambda s: (s.node(), s.sandbox_failure('no runtime for "nvidia" is configured')),
        {"gpu-runtime": "handler", "sandbox-failing": "no runtime"},
    ),
    "no plugin": (lambda s: s.node(), {"gpu-device-plugin": "no device plugin"}),
    "plugin": (
        lambda s: (s.node(), s.operand("nvidia-device-plugin-daemonset", crashing("x"))),
        {"gpu-device-plugin": "not ready"},
    ),
    "kind": (
        lambda s: s.node(spec={"providerID": "kind://docker/kind/n1"}),
        {"gpu-node-is-container": "itself a container"},
    ),
    "cuda": (lambda s: (s.node({m.GPU: "1"}), s.validator("cuda-validation")), {"validator-stuck": "cuda-validation"}),
    "young validator": (lambda s: (s.node({m.GPU: "1"}), s.validator("cuda-validation", None)), {}),
    "old toolkit": (
        lambda s: (
            s.node({m.GPU: "1"}),
            s.operand("nvidia-container-toolkit-daemonset", image="toolkit:1.6.0-ubi8"),
            s.sandbox_failure("x"),
        ),
        {"sandbox-old-toolkit": "1.6.0"},
    ),
    "exporter": (
        lambda s: s.operand("nvidia-dcgm-exporter", crashing("x", "OOMKilled")),
        {"dcgm-exporter-failing": "memory"},
    ),
    "no monitor": (lambda s: s.exporter(), {"dcgm-exporter-not-scraped": "no ServiceMonitor"}),
    "unselected monitor": (lambda s: s.exporter({"release": "other"}), {"dcgm-exporter-not-scraped": "no Prometheus"}),
    "mig slip": (
        lambda s: s.failed_mig(m.MIG.replace('"3g', ' "3g')),
        {"mig-failed": 'config.yaml line 11 (`"3g.20gb": 1`)'},
    ),
    "mig card": (
        lambda s: s.failed_mig(m.MIG.replace("1g.5gb", "1g.10gb").replace("20gb", "40gb")),
        {"mig-failed": "line 7"},
    ),
    "mig unexplained": (lambda s: s.failed_mig(m.MIG), {"mig-failed": "found nothing wrong"}),
    "default edited": (
        lambda s: s.create(
            "/api/v1/namespaces/gpu-operator/configmaps", m.mig_config_map(name="default-mig-parted-config")
        ),
        {"mig-default-edited": "`split`"},
    ),
    "cpuset behind a hook": (
        lambda s: s.create(
            PINNED,
            judging.mutated(m.pinned_pod(own={"lifecycle": {"postStart": {"exec": {"command": ["/wait"]}}}}))
            | {"status": crashing("hwadmit-starter: expected the cpuset 4, but after 30 s it is 0-7.")},
        ),
        {"cpuset-mismatch": "`postStart` hook of `app`"},
    ),
    "cpuset": (
        lambda s: s.create(
            PINNED,
            judging.mutated(m.pinned_pod())
            | {"status": crashing("hwadmit-starter: expected the cpuset 4, but after 30 s it is 0-7.")},
        ),
        {"cpuset-mismatch": "it is 0-7"},
    ),
    "other crash": (lambda s: s.create(PINNED, judging.mutated(m.pinned_pod()) | {"status": crashing("segfault")}), {}),
    "refused": (
        lambda s: s.create(
            PINNED,
            m.gpu_pod() | {"status": {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "too large"}},
        ),
        {"pod-refused-by-kubelet": "too large"},
    ),
    "pending": (
        lambda s: (s.node({"nvidia.com/gpu.shared": "4"}), s.create(PINNED, m.gpu_pod())),
        {"pod-resource-not-offered": "`nvidia.com/gpu`"},
    ),
}


@pytest.mark.parametrize("name", STAGED)
def test_it_names_each_staged_fault(api, stage, name):
    prepare, expected = STAGED[name]
    prepare(stage)
    found = faults(api)
    assert found.keys() == expected.keys()
    assert all(words in found[check] for check, words in expected.items()), found


def test_it_says_what_it_could_not_read_and_does_not_guess(api, stage):
    stage.node()
    api.kubectl("create", "serviceaccount", "viewer")
    api.kubectl("create", "clusterrolebinding", "viewer", "--clusterrole=hwadmit", "--serviceaccount=default:viewer")
    report = doctor(api, api.kubeconfig_of("default", "viewer"))
    assert report["faults"] == []
    assert {each["what"] for each in report["unread"]} >= {"pods", "the certificate Secret", "a dry-run pod in default"}


def test_it_names_faults_of_our_own_install(api, server):
    def change(field, value):
        patch = json.dumps([{"op": "replace", "path": f"/webhooks/0/{field}", "value": value}])
        for kind in install.WEBHOOK_KINDS.split(","):
            api.kubectl("patch", kind, "hwadmit", "--type=json", "-p", patch)

    server.daemon.kill()
    assert faults(api).keys() == {"webhook-unreachable"}
    change("failurePolicy", "Ignore")
    eventually(lambda: faults(api).keys() == {"webhook-not-mutating"})
    change("clientConfig/caBundle", "")
    assert "empty" in faults(api)["ca-bundle"]
    change("clientConfig/caBundle", base64.b64encode(api.ca_file.read_bytes()).decode())
    assert "does not trust" in faults(api)["ca-bundle"]
    api.patch("/api/v1/namespaces/hwadmit/secrets/hwadmit-tls", {"stringData": {"tls.key": "rubbish"}})
    assert "damaged" in faults(api)["certificate"]
    api.kubectl("annotate", install.WEBHOOK_KINDS, "hwadmit", "cert-manager.io/inject-ca-from=hwadmit/hwadmit")
    assert "Secret/hwadmit/hwadmit-cert-manager-tls" in {each["object"] for each in doctor(api)["faults"]}
    api.kubectl("delete", install.WEBHOOK_KINDS, "hwadmit")
    assert faults(api).keys() == {"webhook-not-registered"}
