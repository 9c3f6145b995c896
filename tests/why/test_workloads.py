import pytest

from tests.support.doctor import ago, crashing, state
from tests.support.why import ask, bound, event, expect, ids, node, owned, pending, running, with_metadata, workload
from tools.harness import manifests as m

NODE = node(gpus=8)
KUEUE = "kueue.x-k8s.io"


def ended(phase, name, age=600):
    run = {"terminated": {"exitCode": int(phase == "Failed"), "message": f"{name} ended"}}
    return bound({"phase": phase, "containerStatuses": [state("app", run)]}, name=name, age=age)


def having(type, status="True", **fields):
    return {"conditions": [{"type": type, "status": status, **fields}]}


def of(controller, *members):
    return [controller, *(owned(member, controller) for member in members)]


@pytest.mark.parametrize(
    "family",
    [
        of(workload("Job"), ended("Failed", "first", 900), running("second")),
        of(workload("Job"), ended("Failed", "first", 900), ended("Succeeded", "second")),
        of(workload("Job", having("Complete")), ended("Succeeded", "first", 900), ended("Failed", "second")),
        of(workload("Job", having("Complete"), suspend=True)),
        of(workload("Job", completions=3, parallelism=2), *(ended("Succeeded", n) for n in "ab"), running("c")),
        of(workload("ReplicaSet"), running("first", age=900), ended("Failed", "refused")),
        of(workload("StatefulSet"), running("app-0"), event(workload("StatefulSet"), "FailedCreate", "x", age=900)),
        of(workload("Deployment"), running("app-1", labels={"app": "app"})),
        [workload("CronJob")],
    ],
)
def test_history_is_no_fault(family):
    assert ask([NODE, *family], f"{family[0]['kind']}/app")["stage"] == "ok"


def test_only_a_workloads_own_pods_count():
    deployment, replica_set = workload("Deployment"), with_metadata(workload("ReplicaSet", name="app-1"), uid="now")
    stranger, earlier = pending(name="stranger", labels={"app": "app"}), owned(pending(name="earlier"), replica_set)
    earlier["metadata"]["ownerReferences"][0]["uid"] = "before"
    family = [deployment, *of(owned(replica_set, deployment), running("own"))]
    assert ask([NODE, *family, stranger, earlier], "deploy/app")["stage"] == "ok"


def test_the_earliest_stage_is_told_first():
    family = of(workload("ReplicaSet", replicas=2), bound(crashing("boom"), name="a"), pending({m.GPU: 9}, name="b"))
    answer = ask([NODE, *family], "rs/app")
    assert (answer["stage"], ids(answer)) == ("scheduling", ["request-too-large", "container-crashed"])


def test_a_stateful_set_that_waits_for_its_first_pod_is_not_stuck_at_creation():
    controller = workload("StatefulSet", replicas=3)
    stale = event(controller, "FailedCreate", "exceeded quota", age=900)
    assert ids(ask([NODE, *of(controller, pending({m.GPU: 9})), stale], "sts/app")) == ["request-too-large"]


def test_a_failed_job_is_told_by_its_last_pod():
    job = workload("Job", having("Failed", reason="BackoffLimitExceeded"))
    answer = ask([NODE, *of(job, ended("Failed", "first", 900), ended("Failed", "second"))], "job/app")
    expect(answer, "crash", "container-crashed", "second ended")
    assert ids(answer) == ["container-crashed", "job-failed"]


@pytest.mark.parametrize(("latest", "stage"), [("Succeeded", "ok"), ("Failed", "crash")])
def test_a_cron_job_is_told_by_its_latest_job(latest, stage):
    cron = workload("CronJob")

    def run(name, phase, age):
        job = workload("Job", having("Complete" if phase == "Succeeded" else "Failed"), name)
        return of(owned(with_metadata(job, creationTimestamp=ago(age)), cron), ended(phase, name))

    assert ask([NODE, cron, *run("old", "Failed", 900), *run("new", latest, 60)], "cj/app")["stage"] == stage


LEAVING = with_metadata(running("app-0"), deletionTimestamp=ago(7200))
NAMING = m.gpu_pod(namespace="ml", runtimeClassName="nvidai")


@pytest.mark.parametrize(
    ("family", "stage", "id", "words"),
    [
        ([workload("StatefulSet", replicas=0)], "creation", "scaled-to-zero", "`app`"),
        ([workload("Deployment", paused=True)], "creation", "suspended", "rollout resume"),
        (of(workload("StatefulSet"), LEAVING), "creation", "old-pod-terminating", "on `n1` for 2 hours"),
        ([workload("Job")], "creation", "not-created", "lacks 1 pod"),
        ([workload("Job", pod=NAMING), m.runtime_class()], "creation", "object-missing", "did you mean `nvidia`?"),
        ([workload("Job", suspend=True)], "queue", "suspended", "`spec.suspend`"),
        (
            [workload("DaemonSet", pod=m.gpu_pod(namespace="ml", nodeSelector={"gpu": "yes"}))],
            "scheduling",
            "selector-unmatched",
            "no label `gpu`",
        ),
    ],
)
def test_a_workload_without_pods(family, stage, id, words):
    expect(ask([NODE, *family], f"{family[0]['kind']}/app"), stage, id, words)


def test_what_kueue_says_is_passed_on():
    job = with_metadata(workload("Job", suspend=True), labels={f"{KUEUE}/queue-name": "team"})
    expect(ask([job], "job/app"), "queue", "kueue-waiting", "LocalQueue `team`", "no Workload")
    status = having("QuotaReserved", "False", message="insufficient unused quota for nvidia.com/gpu")
    queued = m.thing("Workload", "job-app-1", f"{KUEUE}/v1beta1", "ml", spec={"queueName": "team"}, status=status)
    expect(ask(of(job, queued), "job/app"), "queue", "kueue-waiting", "`job-app-1`", "insufficient unused quota")


def test_another_projects_kind_is_followed_through_its_owners():
    job, cluster = (m.thing(kind, "app", "ray.io/v1", "ml", spec={}) for kind in ("RayJob", "RayCluster"))
    expect(ask([NODE, job], "rayjob/app"), "creation", "not-created", "has no pod")
    family = [NODE, job, *of(owned(cluster, job), running("head"), pending({m.GPU: 9}, name="worker"))]
    expect(ask(family, "rayjobs.ray.io/app"), "scheduling", "request-too-large", "ml/worker")


def test_owners_in_a_ring_end():
    head, first, second = (m.thing("Ring", name, "a.io/v1", "ml") for name in ("app", "first", "second"))
    ring = [head, owned(first, second), owned(second, first), owned(running("pod"), first)]
    expect(ask(ring, "ring/app"), "creation", "not-created")


@pytest.mark.parametrize(("replicas", "stage"), [(1, "ok"), (0, "creation")])
def test_an_earlier_revisions_failed_pod_is_history(replicas, stage):
    deployment = workload("Deployment", replicas=replicas)
    old, new = (owned(workload("ReplicaSet", name=f"app-{n}", replicas=n * replicas), deployment) for n in (0, 1))
    family = [deployment, *of(old, ended("Failed", "dead")), *of(new, *[running("own")] * replicas)]
    assert ask([NODE, *family], "deploy/app")["stage"] == stage
