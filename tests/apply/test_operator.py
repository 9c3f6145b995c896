"""Changes that the operator makes by itself, and objects that another tool owns."""

import pytest

from tests.support.fleet import HALVES, NODES, VARIED, labelled, layouts, policy, read_until
from tests.support.gpu_nodes import POLICY, driver_image
from tests.support.plans import BIG
from tools.harness import manifests as m

HELM = {"meta.helm.sh/release-name": "gpu", "meta.helm.sh/release-namespace": "gpu-operator"}


def drivers(fleet):
    pods = fleet.api.get("-n", "gpu-operator", "pods", "-l", "app=nvidia-driver-daemonset")["items"]
    return [pod["spec"]["containers"][0]["image"] for pod in pods]


@pytest.mark.parametrize("automatic", [True, False])
def test_a_new_driver_reaches_each_node_only_once_that_is_empty(fleet, automatic):
    fleet.api.apply([policy(automatic=automatic)])
    fleet.assert_done(fleet.apply([policy(version="580", automatic=automatic)]), HALVES)
    assert drivers(fleet) == [driver_image("580")] * 4
    assert fleet.gpus.most_cordoned == 1 and not fleet.gpus.uncordoned_early


def test_what_helm_owns_is_left_to_it_once_the_nodes_are_ready(fleet):
    fleet.api.kubectl("-n", "ml", "delete", "pdb", "chat")
    fleet.api.apply([layouts("next", halves=VARIED)])
    stored = fleet.api.patch(POLICY, {"metadata": {"annotations": HELM}})
    result = fleet.apply([policy(mig="next")])
    assert result.returncode == 1 and "which takes it to zero" in result.stdout

    with fleet.applying([policy(mig="next")], "--yes", "--accept=no-room") as process:
        said = read_until(process, "waiting for Helm to change ClusterPolicy/cluster-policy")
        assert "helm upgrade gpu CHART --namespace gpu-operator" in said
        assert fleet.api.http.get(POLICY).json() == stored and (fleet.cordoned(), fleet.running("chat")) == (NODES, {})
        fleet.api.patch(POLICY, {"spec": policy(mig="next")["spec"]})
        assert process.wait() == 0, process.stdout.read()
    assert (fleet.offering(VARIED), fleet.cordoned(), fleet.marked(), fleet.gpus.destroyed) == (NODES, [], [], set())


def test_a_pod_that_comes_in_spite_of_the_cordon_during_a_hand_over_keeps_its_node_from_being_relabelled(fleet):
    fleet.api.apply([layouts("next", halves=VARIED, varied=HALVES)])
    fleet.api.kubectl("-n", "ml", "delete", "pdb", "chat")
    fleet.api.patch(POLICY, {"metadata": {"annotations": HELM}})
    with fleet.applying([policy(mig="next"), *labelled("varied", ["n3"])], "--yes", "--accept=no-room") as process:
        read_until(process, "waiting for Helm")
        fleet.create(m.gpu_pod({BIG: 1}, name="notebook", namespace="ml", nodeName="n3"))
        fleet.api.patch(POLICY, {"spec": policy(mig="next")["spec"]})
        assert process.wait() == 1 and "Pod/ml/notebook: it has no controller" in process.stdout.read()
    assert not fleet.with_layout("varied")
