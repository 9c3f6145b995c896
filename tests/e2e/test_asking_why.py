"""`hwadmit why` on what a real scheduler and kubelet wrote, as the admin and with only the role `edit`."""

import pytest

from tests.support.why import expect, ids, tenant, why
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually

TOO_OLD = "CUDA driver version is insufficient for CUDA runtime version"
DRIVER = {"nvidia.com/cuda.driver-version.full": "550.144.03", "nvidia.com/cuda.runtime-version.full": "12.4"}


@pytest.fixture(scope="module")
def callers(lab):
    lab.namespace("ml")
    lab.namespace("research")
    lab.patch("/api/v1/nodes/n1", {"metadata": {"labels": DRIVER}})
    yield lab.kubeconfig, tenant(lab, "ml")
    lab.patch("/api/v1/nodes/n1", {"metadata": {"labels": dict.fromkeys(DRIVER)}})
    lab.kubectl("delete", "namespace", "ml", "research")


def pod(name, gpus=1, script=None, namespace="ml", own=None, **spec):
    own = ({"command": ["sh", "-c", script]} if script else {}) | (own or {})
    return m.gpu_pod({m.GPU: gpus}, own, name=name, namespace=namespace, terminationGracePeriodSeconds=1, **spec)


def answers(callers, target, id):
    """Waits until the admin's answer has this cause first, and then gives each caller's."""
    eventually(lambda: ids(why(target, kubeconfig=callers[0]))[:1] == [id] * bool(id), 90)
    return [why(target, kubeconfig=caller) for caller in callers]


def test_a_pod_on_busy_gpus_and_one_that_the_kubelet_refuses(lab, callers):
    lab.apply([pod("notebook", 3), pod("secret-project", 5, namespace="research")])
    eventually(lambda: lab.pod("research", "secret-project")["status"]["phase"] == "Running", 90)
    assert [answer["stage"] for answer in answers(callers, "pod/notebook", "")] == ["ok", "ok"]

    lab.apply([m.workload("Deployment", pod("chat", 2))])
    eventually(lambda: "Unschedulable" in str(lab.pods("ml", "chat")))
    admins, tenants = answers(callers, "deploy/chat", "devices-held")
    expect(admins, "scheduling", "devices-held", "`research/secret-project` (5", "wait for `ml/notebook` on `n1`")
    expect(tenants, "scheduling", "devices-held", "`ml/notebook` (3")
    assert "secret-project" not in str(tenants) and {"what": "nodes", "why": "forbidden"} in tenants["unread"]

    lab.apply([pod("past-the-scheduler", nodeName="n1")])
    for answer in answers(callers, "past-the-scheduler", "pod-refused-by-kubelet"):
        expect(answer, "node", "pod-refused-by-kubelet", "`n1`", "UnexpectedAdmissionError", "nvidia.com/gpu")

    lab.kubectl("-n", "research", "delete", "pod", "secret-project")
    assert [answer["stage"] for answer in answers(callers, "deploy/chat", "")] == ["ok", "ok"]
    lab.kubectl("-n", "ml", "delete", "deployments,pods", "--all")


def test_a_crash_is_read_from_the_log_and_set_against_the_driver(lab, callers):
    lab.apply([m.workload("Deployment", pod("asr", script=f"echo 'RuntimeError: {TOO_OLD}'; exit 1"))])

    def backs_off():
        """The pause after the second restart is long enough for all answers to be of one state."""
        statuses = (one for pod in lab.pods("ml", "asr") for one in pod["status"].get("containerStatuses", ()))
        return any(one["restartCount"] >= 2 and "running" not in one["state"] for one in statuses)

    eventually(backs_off, 90)
    admins, tenants = answers(callers, "deployment/asr", "cuda-driver-too-old")
    expect(admins, "crash", "cuda-driver-too-old", TOO_OLD, "driver 550.144.03", "CUDA 12.4 or earlier")
    expect(tenants, "crash", "cuda-driver-too-old", TOO_OLD, "the node's driver is not known")

    file = lab.folder / "why.json"
    assert hwadmit("snapshot", "-o", file, kubeconfig=lab.kubeconfig).returncode == 0
    expect(why("deployment/asr", "--context", file), "crash", "cuda-driver-too-old", "driver 550.144.03")
    lab.kubectl("-n", "ml", "delete", "deployment", "asr")


def test_an_unknown_crash_is_quoted_and_a_container_that_never_ran_is_told_apart(lab, callers):
    lab.apply([m.runtime_class("unheard-of")])
    job = m.workload("Job", pod("train", script="echo loading; echo no such dataset: wiki; exit 3"), backoffLimit=0)
    mounting = pod(
        "mounts",
        volumes=[{"name": "weights", "configMap": {"name": "absent"}}],
        own={"volumeMounts": [{"name": "weights", "mountPath": "/w"}]},
    )
    unhandled, typo = pod("handler", runtimeClassName="unheard-of"), pod("typo", own={"command": ["pythn"]})
    lab.apply(
        [job, mounting, unhandled, typo, pod("image", own={"image": "test.local/no:1", "imagePullPolicy": "Never"})]
    )
    eventually(lambda: "StartError" in str(lab.pod("ml", "typo")), 90)
    for target, stage, id, *words in [
        ("job/train", "crash", "container-crashed", "with code 3", '"no such dataset: wiki"'),
        ("mounts", "start", "object-missing", "ConfigMap `absent`"),
        ("handler", "start", "runtime-handler-missing", "`unheard-of`"),
        ("image", "start", "image-not-pulled", "`test.local/no:1`"),
        ("typo", "start", "container-not-started", "pythn"),
    ]:
        for answer in answers(callers, target, id):
            expect(answer, stage, id, *words)
    lab.kubectl("delete", "runtimeclass", "unheard-of")
