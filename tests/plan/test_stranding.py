"""The workloads that no node will serve."""

import pytest

from tests.support.plans import BIG, SMALL, holder, plan, relabelled
from tests.support.sites import TAINT, deployment, requiring
from tools.harness import manifests as m


def stranded(*present, given=(), taints=()):
    """n1 loses its big instances, and n2 keeps two."""
    nodes = [
        m.node("n1", {BIG: "4"}, {"zone": "east", "rack": "1"}, mig_config="all-3g.20gb"),
        m.node("n2", {BIG: "2"}, {"zone": "west", "rack": "7"}, count=1, mig_config="all-3g.20gb")
        | {"spec": {"taints": list(taints)}},
    ]
    return [
        each.object
        for each in plan([m.policy(), *nodes, *present], relabelled(mig_config="all-1g.5gb"), *given).stranded
    ]


@pytest.mark.parametrize(
    ("lost", "served"),
    [
        ({"nodeSelector": {"zone": "east"}}, {"nodeSelector": {"zone": "west"}}),
        ({"nodeName": "n1"}, {"nodeName": "n2"}),
        ({"limits": {BIG: 3}}, {"limits": {BIG: 2}}),
        (requiring("zone", "In", "east"), requiring("zone", "In", "east", "west")),
        (requiring("zone", "NotIn", "west"), requiring("zone", "Exists")),
        (requiring("rack", "Lt", "7"), requiring("rack", "Gt", "0")),
    ],
)
def test_only_a_node_that_suits_it_counts(lost, served):
    assert (stranded(deployment(**lost)), stranded(deployment(**served))) == (["Deployment/default/app"], [])


def test_a_taint_counts_unless_it_is_tolerated_passing_or_the_one_that_we_tolerate():
    assert (
        stranded(deployment(), taints=[TAINT])
        == stranded(deployment(tolerations=[TAINT | {"value": "b"}]), taints=[TAINT])
        != []
    )
    assert stranded(deployment(tolerations=[TAINT]), taints=[TAINT]) == []
    harmless = [
        TAINT | {"effect": "PreferNoSchedule"},
        TAINT | {"key": m.GPU},
        TAINT | {"key": "node.kubernetes.io/unschedulable"},
    ]
    assert stranded(deployment(), taints=harmless) == []


def test_what_has_no_node_today_or_needs_none_again_is_not_stranded():
    ended = m.workload("Job", m.gpu_pod({BIG: 3})) | {
        "status": {"conditions": [{"type": "Complete", "status": "True"}]}
    }
    assert stranded(deployment({m.GPU: 1}), ended, m.gpu_pod({BIG: 3}, nodeName="n1")) == []
    assert stranded(m.gpu_pod({BIG: 3})) == ["Pod/default/app"]


def test_a_workload_is_judged_as_the_files_have_it():
    assert stranded(deployment({BIG: 3}), given=[deployment({SMALL: 3})]) == []
    assert stranded(deployment(), given=[deployment({"nvidia.com/mig-2g.10gb": 1})]) == ["Deployment/default/app"]


def test_a_pod_of_another_projects_controller_stands_for_its_owner():
    pod = holder("worker", BIG, nodeSelector={"zone": "east"})
    assert stranded(pod) == []
    pod["metadata"]["ownerReferences"] = [{"apiVersion": "ray.io/v1", "kind": "RayCluster", "name": "tune"}]
    assert stranded(pod) == ["RayCluster/ml/tune"]
    del pod["spec"]["nodeSelector"]
    assert stranded(pod) == []


def test_a_selector_on_the_product_follows_the_name_that_gfd_will_give():
    present = [m.policy("single"), m.node(offers={m.GPU: "2"}, mig_config="all-disabled")]
    old, new = (
        deployment({m.GPU: 1}, nodeSelector={"nvidia.com/gpu.product": m.A100 + end}) for end in ("", "-MIG-1g.5gb")
    )
    assert plan([*present, old], relabelled(mig_config="all-1g.5gb")).stranded == [("Deployment/default/app", m.GPU)]
    assert plan([*present, old], relabelled(mig_config="all-1g.5gb"), new).is_safe


def test_a_taint_on_the_only_node_of_any_vendor_strands_its_workloads():
    def outcome(**fields):
        present = [m.node("amd", {"amd.com/gpu": "8"}, product=None), deployment({"amd.com/gpu": 1}, **fields)]
        return plan(present, m.node("amd", product=None) | {"spec": {"taints": [TAINT]}}).stranded

    assert outcome() == [("Deployment/default/app", "amd.com/gpu")]
    assert outcome(tolerations=[TAINT]) == []


def test_a_plan_counts_on_no_toleration_that_a_pod_may_yet_gain():
    queued = deployment(labels={"kueue.x-k8s.io/queue-name": "q"})
    assert stranded(queued, taints=[TAINT]) == ["Deployment/default/app"]
    assert stranded(deployment(), taints=[TAINT | {"key": BIG}]) == ["Deployment/default/app"]


@pytest.mark.parametrize(("zone", "expected"), [("east", ["Deployment/default/app"]), ("west", [])])
def test_a_bound_volume_ties_a_workload_to_its_nodes(zone, expected):
    terms = [{"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}]
    volume = m.thing("PersistentVolume", "disk", spec={"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}})
    claim = m.thing("PersistentVolumeClaim", "data", spec={"volumeName": "disk"})
    user = deployment(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    assert stranded(volume, claim, user) == expected
