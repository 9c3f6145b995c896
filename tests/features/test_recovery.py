"""Marking, Job policies and cleanup, with the test as the kubelet. tests/e2e has the real one."""

import json

import pytest

from tools.harness import install
from tools.harness import manifests as m
from tools.harness.processes import eventually
from webhook.features.recovery.marks import CONDITION

PODS = "/api/v1/namespaces/default/pods"
LATE = "Allocate failed due to no healthy devices present; cannot allocate unhealthy devices {}, which is unexpected"
FOR_GOOD = "Allocate failed due to rpc error: request for 'nvidia.com/gpu: 2' too large"
VALUES = {"recoveryPolicy": "never", "settings": {"recovery": {"enabled": True, "grace_seconds": 2}}}


@pytest.fixture(scope="module", autouse=True)
def server(api, tmp_path_factory):
    with install.installed(api, tmp_path_factory.mktemp("hwadmit"), VALUES) as running:
        yield running


def refuse(api, name, message, owner=None, **status):
    pod = m.pod(m.container(), name=name)
    if owner:
        version = "batch/v1" if owner == "Job" else "apps/v1"
        pod["metadata"]["ownerReferences"] = [
            {"apiVersion": version, "kind": owner, "name": "o", "uid": "1", "controller": True}
        ]
    status |= {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": message}
    return [each["type"] for each in api.create(PODS, pod | {"status": status})["status"].get("conditions", [])]


def assert_marks_only_early_refusals(api, prefix):
    other = [{"type": "PodScheduled", "status": "True"}]
    assert refuse(api, f"{prefix}-gpu", LATE.format(m.GPU)) == [CONDITION]
    assert refuse(api, f"{prefix}-pool", LATE.format(m.EXCLUSIVE), conditions=other) == ["PodScheduled", CONDITION]
    assert refuse(api, f"{prefix}-nic", LATE.format("intel.com/sriov")) == []
    assert refuse(api, f"{prefix}-mps", FOR_GOOD) == []


def test_the_webhook_marks_only_a_pod_whose_plugin_was_late(api):
    assert_marks_only_early_refusals(api, "hook")


@pytest.mark.parametrize("flags", [[], ["--server-side"]])
def test_a_new_job_ignores_the_mark_and_can_be_applied_again(api, flags):
    job = m.workload("Job", m.gpu_pod(name=f"saved-{len(flags)}"))
    for _ in range(2):
        assert api.apply([job], *flags).stderr == ""
    [rule] = api.get("job", job["metadata"]["name"])["spec"]["podFailurePolicy"]["rules"]
    assert (rule["action"], rule["onPodConditions"][0]["type"]) == ("Ignore", CONDITION)


@pytest.mark.parametrize(
    ("name", "pod", "spec"),
    [
        ("restarting", {"restartPolicy": "OnFailure"}, {}),
        (
            "own",
            {},
            {"podFailurePolicy": {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [3]}}]}},
        ),
        ("replacing", {}, {"podReplacementPolicy": "TerminatingOrFailed"}),
    ],
)
def test_a_job_that_cannot_take_the_rule_is_left_alone_and_its_author_told(api, name, pod, spec):
    job = m.workload("Job", m.gpu_pod(name=name, **pod), **spec)
    assert CONDITION in api.apply([job]).stderr
    api.apply([job])
    assert api.get("job", name)["spec"].get("podFailurePolicy") == spec.get("podFailurePolicy")


@pytest.mark.parametrize("way", [["create"], ["create", "--save-config"], ["apply", "--server-side"]])
def test_an_explicit_replacement_policy_is_kept_however_the_job_is_made(api, way):
    def made(policy):
        job = m.workload("Job", m.gpu_pod(name="explicit"), podReplacementPolicy=policy)
        spec = json.loads(api.kubectl(*way, "--dry-run=server", "-o=json", "-f=-", text=m.text(job)).stdout)["spec"]
        return spec["podReplacementPolicy"], "podFailurePolicy" in spec

    assert made("TerminatingOrFailed") == ("TerminatingOrFailed", False)
    assert made("Failed") == ("Failed", True)


def test_a_cron_jobs_template_tells_whether_its_jobs_chose_their_policy(api):
    explicit = m.workload("CronJob", m.gpu_pod(name="explicit"), podReplacementPolicy="TerminatingOrFailed")
    assert "podReplacementPolicy: Failed" in api.apply([explicit]).stderr
    assert api.apply([m.workload("CronJob", m.gpu_pod(name="silent"))]).stderr == ""

    def policy_of_a_job(name):
        job = api.kubectl("create", "job", "run", f"--from=cronjob/{name}", "--dry-run=server", "-o=json")
        return json.loads(job.stdout)["spec"]["podReplacementPolicy"]

    eventually(lambda: policy_of_a_job("silent") == "Failed")
    assert policy_of_a_job("explicit") == "TerminatingOrFailed"


def test_an_ordinary_job_is_untouched(api):
    assert "podFailurePolicy" not in install.dry_run(api, m.workload("Job", m.pod(m.container()))).json()["spec"]


def test_only_a_replica_sets_dead_pod_is_deleted_with_an_event(api):
    kept = {"bare": None, "of-job": "Job", "of-set": "StatefulSet"}
    for name, owner in kept.items():
        refuse(api, name, LATE.format(m.GPU), owner)
    refuse(api, "other-failure", FOR_GOOD, "ReplicaSet")
    refuse(api, "dead", LATE.format(m.GPU), "ReplicaSet")
    uid = api.http.get(f"{PODS}/dead").json()["metadata"]["uid"]
    [event] = eventually(lambda: api.get("events", "--field-selector=reason=DeletedDeadPod")["items"])
    assert "pod dead" in event["message"] and api.http.get(f"{PODS}/dead").status_code == 404
    assert (event["type"], event["metadata"]["name"]) == ("Normal", f"hwadmit.{uid}")  # one for all replicas
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "namespace": "default", "name": "o", "uid": "1"}
    assert event["involvedObject"] == owner
    assert all(api.http.get(f"{PODS}/{name}").is_success for name in [*kept, "other-failure"])


def test_the_admission_policy_marks_the_same_pods_with_the_webhook_down(api, server):
    server.daemon.kill()
    documents = install.rendered(api, VALUES | {"recoveryPolicy": "always"})
    api.apply([each for each in documents if "AdmissionPolicy" in each["kind"]])
    names = (f"probe-{n}" for n in range(1000))
    eventually(lambda: refuse(api, next(names), LATE.format(m.GPU)))
    assert_marks_only_early_refusals(api, "policy")
