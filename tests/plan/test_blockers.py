"""What would stop the steps, or make them lose work."""

import pytest

from tests.support.plans import BIG, ON_SIGNAL, budget, holder, job_with_pod, owned_by, plan, relabelled
from tools.harness import manifests as m

CHAT, OTHER = holder("chat", BIG), holder("other", BIG, "spare")
BARE = m.gpu_pod({BIG: 1}, name="bare", namespace="ml", nodeName="n1")
SPARE = m.node("spare", {BIG: "4"}, mig_config="all-3g.20gb")
IGNORED = {"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}
UNREADY = CHAT | {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}}
PINNED = m.workload("ReplicaSet", m.gpu_pod({BIG: 1}, name="chat", namespace="ml", nodeName="n1"))


def blockers(*present, spare=(SPARE,), **manner):
    nodes = m.policy(), m.node(offers={BIG: "4"}, mig_config="all-3g.20gb"), *spare
    return plan([*nodes, *present], relabelled(mig_config="all-1g.5gb"), **manner).blockers


def with_volume(name="cache", **source):
    return holder("chat", BIG, volumes=[{"name": name, "emptyDir": source}])


def tolerating(**toleration):
    return holder("chat", BIG, tolerations=[{"operator": "Exists"} | toleration])


BLOCKED = {
    "a full budget": ([CHAT, OTHER, budget(0, desired=2)], "budget", "allows no eviction of `ml/chat`"),
    "a budget in a file": ([CHAT, OTHER, budget(minAvailable="51%")], "budget", "allows no eviction"),
    "no pod unavailable": ([CHAT, budget(maxUnavailable=0)], "budget", "allows no eviction"),
    "a budget that is spent": ([CHAT, budget(0, healthy=1)], "budget", "until more of its pods are ready"),
    "two budgets": ([CHAT, budget(1), budget(1, "second")], "budget", "several"),
    "no controller": ([BARE], "no-controller", "nothing would start it again"),
    "data on disk": ([with_volume()], "empty-dir", "`cache`"),
    "a DaemonSet": ([owned_by(CHAT, "DaemonSet", "d")], "comes-back", "DaemonSet"),
    "a static pod": ([owned_by(CHAT, "Node", "n1", "v1")], "comes-back", "static"),
    "a named node": ([CHAT, PINNED], "comes-back", "names the node"),
    "every toleration": ([tolerating()], "comes-back", "tolerates a cordon"),
    "no retry": (job_with_pod(backoffLimit=0), "job", "`backoffLimit` is 0"),
    "two pods and one retry": (job_with_pod(2, backoffLimit=1), "job", "2 failures"),
    "earlier failures": (job_with_pod(failed=6), "job", "7 failures"),
    "no retry for an index": (job_with_pod(backoffLimitPerIndex=0), "job", "PerIndex"),
    "an exit code": (job_with_pod(podFailurePolicy={"rules": [ON_SIGNAL, IGNORED]}), "job", "podFailurePolicy"),
    "an unseen Job": (job_with_pod()[1:], "job", "not known"),
    "another project's": ([owned_by(CHAT, "PyTorchJob", "p", "kubeflow.org/v1")], "job", "not known"),
}
FREE = {
    "a budget with room": [CHAT, OTHER, budget(1)],
    "one in a file": [CHAT, OTHER, budget(minAvailable="50%")],
    "another's budget": [CHAT, budget(0, desired=2, selector={"matchLabels": {"app": "other"}})],
    "a pod that is not ready": [UNREADY, budget(0, desired=2, unhealthyPodEvictionPolicy="AlwaysAllow")],
    "a pod that has not started": [holder("chat", BIG, phase="Pending"), budget(0, desired=2)],
    "a bare pod with no GPU": [m.gpu_pod({"cpu": 1}, nodeName="n1")],
    "a bare pod that is leaving": [
        BARE | {"metadata": BARE["metadata"] | {"deletionTimestamp": "2026-01-01T00:00:00Z"}}
    ],
    "shared memory": [with_volume(medium="Memory")],
    "our own volume": [with_volume("hwadmit-starter")],
    "the GPU's toleration": [tolerating(key=m.GPU)],
    "a Job with retries": job_with_pod(2, backoffLimit=2),
    "one that ignores evictions": job_with_pod(backoffLimit=0, podFailurePolicy={"rules": [IGNORED, ON_SIGNAL]}),
}


@pytest.mark.parametrize("name", BLOCKED)
def test_each_is_foretold(name):
    present, sort, words = BLOCKED[name]
    [blocker] = blockers(*present)
    assert blocker.sort == sort and words in blocker.why and blocker.may_pass == (name == "a budget that is spent")


@pytest.mark.parametrize("name", FREE)
def test_a_look_alike_stops_nothing(name):
    assert blockers(*FREE[name]) == []


def test_budgets_that_may_not_be_read_may_refuse():
    assert [blocker.sort for blocker in blockers(CHAT, unread=["PodDisruptionBudget"])] == ["budget"]
    assert blockers(unread=["PodDisruptionBudget"]) == []


def test_a_blocker_alone_makes_a_plan_unsafe():
    kubelet = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "reservedSystemCPUs": "0"}
    result = plan([SPARE, kubelet], kubelet | {"cpuManagerPolicy": "static"})
    assert result.blockers and not (result.is_safe or result.unmodelled or result.at_risk or result.has_error)


def test_a_job_that_is_waited_for_stops_nothing():
    assert blockers(*job_with_pod(backoffLimit=0), spare=(), wait_for_jobs=True) == []


def test_pods_with_no_room_are_named_by_their_workload_and_may_outrun_a_budget():
    pods = [
        owned_by(holder(name, BIG, node), "ReplicaSet", "set")
        for name, node in (("a", "n1"), ("b", "n1"), ("c", "far"))
    ]
    replica_set = owned_by(m.thing("ReplicaSet", "set", "apps/v1", "ml"), "Deployment", "chat")
    stuck, homeless = blockers(*pods, replica_set, budget(1), spare=())
    assert (stuck.sort, homeless.object, homeless.sort) == ("budget", "Deployment/ml/chat", "no-room")
    assert "2 must go" in stuck.why and "zero" not in homeless.why


def test_a_budget_whose_pod_is_being_replaced_may_yet_allow_an_eviction():
    replica_set = m.thing("ReplicaSet", "chat", "apps/v1", "ml", spec={"replicas": 3})
    assert [blocker.may_pass for blocker in blockers(CHAT, replica_set, budget(0, desired=2, minAvailable=2))] == [True]
