"""The doctor on installs with other values, and on the containers that we add. Each fault has a healthy twin."""

import base64
from contextlib import contextmanager

import pytest

from tests.support.doctor import PODS, ago, crashing, doctor, expect, faults, state
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually, free_port
from tools.harness.server import Server

CPUSET = "hwadmit-starter: expected the cpuset 4, but after 30 s it is 0-7."
HEALTHY = {"healthy": True, "faults": [], "unread": []}
SETTINGS = "/api/v1/namespaces/hwadmit/configmaps/hwadmit"


@contextmanager
def serving(api, folder, values):
    """For values under which no pod shows that admission works."""
    with install.start(api, folder, install.register(api, free_port(), values)) as server:
        server.await_ready()
        yield server


def waiting(stage, pod, reason, message=None):
    raw = judging.mutated(pod)
    raw["spec"].pop("runtimeClassName", None)  # this cluster has none
    ours = state(raw["spec"]["initContainers"][0]["name"], {"waiting": {"reason": reason, "message": message}})
    theirs = state("app", {"waiting": {"reason": "ImagePullBackOff"}})
    stage.create(PODS, raw | {"status": {"initContainerStatuses": [ours], "containerStatuses": [theirs]}})


def restarted(seconds, message=CPUSET, count=4, reason="Error"):
    last = {"terminated": {"exitCode": 1, "reason": reason, "message": message}}
    running = {"running": {"startedAt": ago(seconds)}}
    return {"containerStatuses": [state("app", running, lastState=last, restartCount=count, ready=True)]}


def pinned(stage, status):
    stage.create(PODS, judging.mutated(m.pinned_pod()) | {"status": status})


def replica(stage, status):
    pod = m.pod(m.container(securityContext=m.RESTRICTED), labels={"app.kubernetes.io/name": "hwadmit"})
    stage.create("/api/v1/namespaces/hwadmit/pods", pod | {"status": status})


def recovery(stage, enabled, kind, failed=False, more=""):
    stage.api.patch(SETTINGS, {"data": {"settings.yaml": f"recovery: {{enabled: {enabled}}}\n{more}"}})
    raw, owner = kind and m.workload(kind, m.gpu_pod()), None
    if failed:
        raw["status"] = {"conditions": [{"type": "FailureTarget", "status": "True"}]}
    if raw:
        owner = stage.create(install.collection(raw), raw)
    stage.refused("dead", owner=owner)


NO_IMAGE, REFUSED = {"injected-image-unavailable": "`hwadmit:"}, "pod-refused-by-kubelet"
STAGED = {
    "readiness image": (lambda s: waiting(s, m.gpu_pod(), "ImagePullBackOff"), NO_IMAGE),
    "starter image": (lambda s: waiting(s, m.pinned_pod(), "ErrImageNeverPull"), NO_IMAGE),
    "the author's image": (lambda s: waiting(s, m.gpu_pod(), "PodInitializing"), {}),
    "injected container": (
        lambda s: waiting(s, m.gpu_pod(), "RunContainerError", "exec format error"),
        {"injected-container-failing": "exec format error"},
    ),
    "pinned, between crashes": (lambda s: pinned(s, restarted(5)), {"cpuset-mismatch": "it is 0-7"}),
    "pinned, past the wait": (lambda s: pinned(s, restarted(60)), {}),
    "exporter between crashes": (
        lambda s: s.operand("nvidia-dcgm-exporter", restarted(5, "no NVML")),
        {"dcgm-exporter-failing": "no NVML"},
    ),
    "exporter after reboots": (lambda s: s.operand("nvidia-dcgm-exporter", restarted(5, reason="Unknown")), {}),
    "replica crashing": (lambda s: replica(s, crashing("bad settings")), {"webhook-replica-failing": "bad settings"}),
    "replica restarted once": (lambda s: replica(s, restarted(5, count=1)), {}),
    "saved Job": (lambda s: recovery(s, True, "Job"), {}),
    "unsaved Job": (lambda s: recovery(s, True, "Job", True), {REFUSED: "what keeps recovery from it"}),
    "Job without recovery": (lambda s: recovery(s, False, "Job", True), {REFUSED: "`recovery.enabled`"}),
    "pod to be swept": (lambda s: recovery(s, True, "ReplicaSet"), {}),
    "pod never swept": (lambda s: recovery(s, False, "ReplicaSet"), {REFUSED: "`recovery.enabled`"}),
    "exempt pod": (
        lambda s: recovery(s, True, "ReplicaSet", more="exempt_namespaces: [default]"),
        {REFUSED: "delete the pod"},
    ),
    "bare pod": (lambda s: recovery(s, True, None), {REFUSED: "create the pod again"}),
}


@pytest.fixture(scope="class")
def default_install(api, tmp_path_factory):
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        yield running


@pytest.mark.usefixtures("default_install")
class TestUnderTheDefaults:
    @pytest.mark.parametrize("name", STAGED)
    def test_it_names_the_fault_or_is_quiet(self, api, stage, name):
        prepare, expected = STAGED[name]
        prepare(stage)
        expect(api, expected)

    @pytest.mark.parametrize("text", ["of_a_later_release: 1", "[", "[1]"])
    def test_it_goes_on_without_settings_that_it_cannot_read(self, api, text):
        api.patch(SETTINGS, {"data": {"settings.yaml": text}})
        report = doctor(api)
        assert report["healthy"] and [each["what"] for each in report["unread"]] == ["the installed settings"]


def test_the_careful_rollout_is_healthy(api, tmp_path):
    settings = {"mode": "audit", "gpu": {"mutate": False}, "cpu": {"mutate": False}}
    with serving(api, tmp_path, {"webhook": {"podFailurePolicy": "Ignore"}, "settings": settings}):
        eventually(lambda: doctor(api) == HEALTHY)
        told = hwadmit("doctor", kubeconfig=api.kubeconfig, HWADMIT_GPU__MUTATE="true")
        assert "fault[webhook-not-mutating]" in told.stdout


def test_with_every_change_off_it_is_quiet_until_pods_are_refused(api, tmp_path):
    gpu = {"runtime_class": False, "toleration": False, "readiness": {"enabled": False}}
    with serving(api, tmp_path, {"settings": {"gpu": gpu}}):
        eventually(lambda: doctor(api) == HEALTHY)
    api.patch(SETTINGS, {"data": {"settings.yaml": "gpu: {mutate: false}"}})
    assert faults(api).keys() == {"webhook-unreachable"}


def test_the_trial_pod_goes_to_a_namespace_that_the_webhook_takes(api, tmp_path):
    with serving(api, tmp_path, {"webhook": {"namespaceExpressions": [{"key": "gpus", "operator": "Exists"}]}}):
        eventually(lambda: doctor(api) | {"unread": []} == HEALTHY)
        assert "takes no namespace" in doctor(api)["unread"][0]["why"]
        api.kubectl("label", "namespace", api.namespace("team"), "gpus=yes")
        eventually(lambda: doctor(api) == HEALTHY)


def test_a_replica_that_adds_a_class_which_is_gone_is_a_fault(api, tmp_path):
    with install.installed(api, tmp_path / "fresh") as fresh:
        port = fresh.port()
        assert doctor(api) == HEALTHY
    files = {}
    for setting, key in (("tls_cert_file", "tls.crt"), ("tls_private_key_file", "tls.key")):
        files[setting] = str(tmp_path / key)
        (tmp_path / key).write_bytes(base64.b64decode(api.get("-n", "hwadmit", "secret", "hwadmit-tls")["data"][key]))
    # A replica that sees no cluster believes in the class, as one with a stale view does.
    with Server(tmp_path / "stale", {"server": {"port": port, "cluster": "never", **files}}, certs=False):
        eventually(lambda: 'RuntimeClass "nvidia" not found' in faults(api).get("webhook-refusing", ""))
        api.apply([m.runtime_class()])
        eventually(lambda: doctor(api) == HEALTHY)
