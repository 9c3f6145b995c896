"""The doctor passes on what `why` says of stuck hardware workloads, and stays out of all else."""

import json

import pytest

from tests.support.doctor import ago, crashing
from tests.support.why import READY, bound, event, node, owned, pending, running, with_metadata, workload
from tools.harness import manifests as m
from tools.harness.command import hwadmit

FULL = [node(), running("notebook", {m.GPU: 2})]
QUOTA = 'pods "a" is forbidden: exceeded quota: team, requested: pods=1, used: pods=0, limited: pods=0'
PLAIN = m.gpu_pod({"cpu": 1}, namespace="ml")


def faults(*objects):
    text = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    report = json.loads(hwadmit("doctor", "--format=json", "--context=-", text=text).stdout)
    return report["faults"]


def found(*objects):
    return [(fault["check"], fault["object"]) for fault in faults(*objects)]


def refused(pod=None, **spec):
    job = workload("Job", pod=pod, **spec)
    return [node(), running("other"), job, event(job, "FailedCreate", QUOTA)]


def nominated():
    return pending() | {"status": pending()["status"] | {"nominatedNodeName": "n1"}}


@pytest.mark.parametrize(
    ("objects", "check", "subject"),
    [
        ([*FULL, pending()], "devices-held", "Pod/ml/app"),
        ([node(), pending(nodeSelector={"pool": "a"})], "selector-unmatched", "Pod/ml/app"),
        ([node(), pending(said="", schedulerName="volcano")], "scheduler-silent", "Pod/ml/app"),
        ([node(), pending({m.GPU: 3})], "pod-resource-not-offered", "Pod/ml/app"),
        ([node(), bound(crashing("CUDA out of memory"))], "gpu-out-of-memory", "Pod/ml/app"),
        (refused(), "quota-exceeded", "Job/ml/app"),
    ],
)
def test_a_stuck_hardware_workload_is_one_fault(objects, check, subject):
    assert found(*objects) == [(check, subject)]


@pytest.mark.parametrize(
    "objects",
    [
        FULL,
        [*FULL, pending({"cpu": 99})],
        [*FULL, pending(schedulingGates=[{"name": "kueue.x-k8s.io/admission"}])],
        [*FULL, nominated()],
        [*FULL, pending(), event(pending(), "TriggeredScaleUp", "scale-up", "Normal")],
        [node(), bound(crashing("KeyError: 'x'"))],
        refused(PLAIN),
        refused(suspend=True),
        [*refused(), owned(running("own", age=0), workload("Job"))],
    ],
)
def test_what_waits_as_it_should_or_has_no_hardware_is_none(objects):
    assert found(*objects) == []


def test_the_scheduler_gets_a_moment():
    assert found(*FULL, with_metadata(pending(said=""), creationTimestamp=ago(5))) == []


def test_a_workloads_pods_are_one_fault():
    pods = [owned(pending(name=f"chat-{n}"), workload("ReplicaSet")) for n in range(3)]
    assert [fault["group"] for fault in faults(*FULL, *pods)] == [1, 1, 1]


def test_only_so_many_workloads_are_held_to_the_nodes_and_none_is_dropped():
    checks = [check for check, _ in found(*FULL, *(pending(name=f"p{n}") for n in range(25)))]
    assert (checks.count("devices-held"), checks.count("scheduler-said")) == (20, 5)


def test_a_pod_that_has_failed_or_runs_again_is_none():
    crash = crashing("CUDA out of memory")["containerStatuses"][0]
    again = crash | {"ready": True, "restartCount": 1, "state": {"running": {}}}
    pods = (
        bound({"phase": "Failed", "containerStatuses": [crash]}),
        bound({"containerStatuses": [again], "conditions": READY}, name="again"),
    )
    assert found(node(), *pods) == []


def test_the_logs_that_it_leaves_unread_are_counted():
    text = json.dumps(
        {
            "apiVersion": "v1",
            "kind": "List",
            "items": [node(), *(bound(crashing("x"), name=f"p{n}") for n in range(52))],
        }
    )
    assert "the logs of 2 more pods" in hwadmit("doctor", "--context=-", text=text).stdout
