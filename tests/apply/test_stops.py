"""What stops `apply`, what it then says, and how it goes on or back."""

import time

from tests.support.fleet import HALVES, LEASE, NODES, VARIED, guard, labelled, read_until, service
from tests.support.gpu_nodes import is_running
from tests.support.plans import BIG
from tools.harness import manifests as m
from tools.harness.processes import eventually

NOTEBOOK = m.gpu_pod({BIG: 1}, name="notebook", namespace="ml", labels={"app": "notebook"}, nodeName="n3")


def once(fleet, condition, action):
    def meanwhile(nodes):
        if condition(nodes):
            fleet.gpus.meanwhile = lambda _: None
            action()

    fleet.gpus.meanwhile = meanwhile


def test_a_blocker_that_turns_up_later_stops_it_until_it_is_accepted(fleet):
    once(fleet, lambda nodes: nodes["n2"]["spec"].get("unschedulable"), lambda: fleet.create(NOTEBOOK))
    result = fleet.apply(labelled("varied"))
    assert result.returncode == 1 and "stopped: Pod/ml/notebook: it has no controller" in result.stderr
    assert "  n2: done\n" in result.stderr and "  n1, n3, n4: unchanged and in service" in result.stderr
    assert (fleet.with_layout("varied"), fleet.cordoned()) == (["n2"], []) and fleet.running("notebook")

    fleet.assert_done(fleet.apply(labelled("varied"), "--accept=no-controller"), VARIED)
    assert not fleet.running("notebook")


def test_a_budget_is_never_broken_even_when_its_blocker_is_accepted(fleet):
    fleet.api.apply([guard("chat", maxUnavailable=0)])
    eventually(lambda: fleet.api.get("-n", "ml", "pdb", "chat")["status"]["desiredHealthy"] == 2)
    result = fleet.apply(labelled("varied", ["n1"]))
    assert result.returncode == 1 and "--accept budget" in result.stderr and not fleet.marked()

    result = fleet.apply(labelled("varied", ["n1"]), "--accept=budget", "--timeout=2")
    assert result.returncode == 1 and "still waiting for the eviction of ml/chat" in result.stderr
    assert (fleet.with_layout("halves"), fleet.cordoned(), fleet.gpus.fewest) == (NODES, [], {"chat": 2})


def test_it_does_not_start_while_a_budget_waits_for_its_pods(fleet):
    unready = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    fleet.api.patch(f"/api/v1/namespaces/ml/pods/{min(fleet.running('chat'))}/status", unready)
    eventually(lambda: fleet.api.get("-n", "ml", "pdb", "chat")["status"]["disruptionsAllowed"] == 0)
    result = fleet.apply(labelled("varied", ["n1", "n2"]), "--timeout=2")
    assert "still waiting for PodDisruptionBudget/ml/chat" in result.stderr and not fleet.marked()


def test_a_pod_that_would_come_back_is_replaced_after_the_change_if_that_is_accepted(fleet):
    fleet.api.patch("/api/v1/nodes/n2", {"metadata": {"labels": {"role": "agent"}}})
    pod = m.gpu_pod({BIG: 1}, name="agent", namespace="ml", nodeSelector={"role": "agent"})
    fleet.create(m.workload("DaemonSet", pod))
    before = eventually(lambda: fleet.running("agent"))
    assert "--accept comes-back" in fleet.apply(labelled("varied", ["n2"])).stderr

    assert fleet.apply(labelled("varied", ["n2"]), "--accept=comes-back").returncode == 0
    assert eventually(lambda: fleet.running("agent")) != before and fleet.gpus.destroyed == set(before)


def test_a_node_that_does_not_come_back_stops_it_and_the_old_files_go_back(fleet):
    fleet.gpus.stuck.add("n3")
    result = fleet.apply(labelled("varied"), "--timeout=8")
    assert result.returncode == 1 and "after 8 s it is still waiting for mig-manager on n3" in result.stderr
    assert "  n3: cordoned and changing" in result.stderr and fleet.cordoned() == ["n3"]

    fleet.gpus.stuck.clear()
    fleet.assert_done(fleet.apply(labelled("halves")), HALVES)


def test_a_failed_mig_manager_stops_it_and_is_tried_again_by_the_next_run(fleet):
    fleet.gpus.failing.add("n2")
    result = fleet.apply(labelled("varied", ["n2", "n3"]))
    assert result.returncode == 1 and "mig-manager has failed twice on n2" in result.stderr
    assert (fleet.with_layout("varied"), fleet.cordoned()) == (["n2"], ["n2"])

    fleet.gpus.failing.clear()
    assert fleet.apply(labelled("varied", ["n2", "n3"])).returncode == 0
    assert (fleet.offering(VARIED), fleet.cordoned()) == (["n2", "n3"], [])


def test_a_job_that_an_eviction_would_fail_can_be_waited_for(fleet):
    pod = m.gpu_pod({BIG: 1}, name="train", namespace="ml", nodeSelector={"role": "train"})
    fleet.api.patch("/api/v1/nodes/n2", {"metadata": {"labels": {"role": "train"}}})
    fleet.create(m.workload("Job", pod, backoffLimit=0))
    [name] = eventually(lambda: fleet.running("train"))
    result = fleet.apply(labelled("varied", ["n2"]))
    assert result.returncode == 1 and "Job/ml/train: evicting" in result.stdout and "--wait-for-jobs" in result.stderr

    with fleet.applying(labelled("varied", ["n2"]), "--yes", "--wait-for-jobs") as process:
        read_until(process, f"waiting for `ml/{name}` to finish")
        assert is_running(fleet.api.get("-n", "ml", "pod", name)) and not fleet.with_layout("varied")
        fleet.api.patch(f"/api/v1/namespaces/ml/pods/{name}/status", {"status": {"phase": "Succeeded"}})
        assert process.wait() == 0
    assert fleet.offering(VARIED) == ["n2"] and not fleet.gpus.destroyed


def test_no_room_is_foretold_and_the_pod_comes_back_when_that_is_accepted(fleet):
    fleet.api.patch("/api/v1/nodes/n2", {"metadata": {"labels": {"role": "solo"}}})
    fleet.create(service("solo", 1, nodeSelector={"role": "solo"}))
    before = eventually(lambda: fleet.running("solo"))
    result = fleet.apply(labelled("varied", ["n2"]))
    assert result.returncode == 1 and "which takes it to zero" in result.stdout and fleet.running("solo") == before

    assert fleet.apply(labelled("varied", ["n2"]), "--accept=no-room").returncode == 0
    assert eventually(lambda: fleet.running("solo")) != before and not fleet.gpus.destroyed


def test_a_second_run_leaves_the_first_alone_and_one_that_lost_the_lease_writes_no_more(fleet):
    fleet.gpus.stuck.add("n2")
    with fleet.applying(labelled("varied"), "--yes") as first:
        read_until(first, "n2: wait for the new resources")
        second = fleet.apply(labelled("halves"))
        assert second.returncode == 1 and "another run is at work" in second.stderr
        assert fleet.with_layout("varied") == ["n2"]

        fleet.api.patch(LEASE, {"spec": {"holderIdentity": "another"}})
        time.sleep(5)  # two renewals
        fleet.gpus.stuck.clear()
        assert first.wait() == 1 and "another run may have taken over" in first.stdout.read()
    assert (fleet.with_layout("varied"), fleet.cordoned()) == (["n2"], ["n2"])
