"""The order of a plan's steps, and where pods go meanwhile."""

from tests.support.plans import BIG, holder, outline, plan, relabelled
from tests.support.sites import site
from tools.harness import manifests as m

VARIED = m.MIG + "  halves: [{devices: all, mig-enabled: true, mig-devices: {3g.20gb: 2}}]\n"
VARIED += "  varied: [{devices: all, mig-enabled: true, mig-devices: {3g.20gb: 1, 1g.5gb: 3}}]\n"
NAMES = "n1", "n2", "n3"
ALL_VARIED = [relabelled(name, mig_config="varied") for name in NAMES]


def fleet(*pods, **labels):
    nodes = (m.node(name, {BIG: "2"}, {"host": name}, count=1, mig_config="halves", **labels) for name in NAMES)
    return [m.policy(mig="layouts"), m.mig_config_map(VARIED), *nodes, *pods]


def heads(result):
    return [line.partition(",")[0] if ": " not in line else line.partition(":")[0] for line in outline(result)]


def moves(result):
    return [tuple(move.values()) for move in result.as_json([])["moves"]]


def test_idle_nodes_go_first_so_that_each_pod_moves_once():
    result = plan(fleet(holder("a", BIG), holder("b", BIG)), *ALL_VARIED)
    assert heads(result)[1:] == ["n2", "n3", "n1"]
    assert (moves(result), result.blockers) == ([("ml/a", "n1", "n2"), ("ml/b", "n1", "n3")], [])


def test_a_pod_goes_only_where_its_selector_and_the_pending_pods_let_it():
    choosy = holder("a", BIG, nodeSelector={"host": "n3"})
    assert moves(plan(fleet(choosy), *ALL_VARIED)) == [("ml/a", "n1", "n3")]
    pending = holder("first", BIG, None, "Pending", nodeSelector={"host": "n3"})
    assert moves(plan(fleet(choosy, pending), *ALL_VARIED)) == [("ml/a", "n1", None)]


def test_a_pod_keeps_apart_from_another_that_repels_it():
    term = {"topologyKey": "host", "labelSelector": {}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    assert moves(plan(fleet(holder("a", BIG), holder("b", "cpu", "n2", affinity=apart)), *ALL_VARIED))[0][2] == "n3"


def test_where_the_change_takes_the_room_away_the_busy_node_goes_first():
    given = relabelled("n1", mig_config="varied"), relabelled("n2", mig_config="all-disabled")
    result = plan([raw for raw in fleet(holder("a", BIG)) if raw["metadata"]["name"] != "n3"], *given)
    assert (moves(result), result.blockers) == ([("ml/a", "n1", "n2"), ("ml/a", "n2", "n1")], [])


def test_an_edit_is_written_first_and_with_deny_after_the_evictions():
    edit = m.mig_config_map(m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 4'))
    assert outline(plan(site(), edit)) == [
        "n1: mark as to be changed",
        "apply ConfigMap/gpu-operator/layouts",
        "n1: cordon, evict the pods at risk, restart mig-manager, wait for the new resources, put back in service",
    ]
    assert outline(plan(site(), edit, rules={"gpu-pods-at-risk": "deny"}))[:2] == [
        "n1: mark as to be changed, cordon, evict the pods at risk",
        "apply ConfigMap/gpu-operator/layouts",
    ]


def test_every_node_is_emptied_before_a_change_that_reaches_all_and_the_plan_says_who_is_down():
    result = plan(fleet(holder("a", BIG)), m.policy("single", mig="layouts"))
    assert outline(result)[:2] == [
        "n1, n2, n3: mark as to be changed, cordon, evict the pods at risk",
        "apply ClusterPolicy/cluster-policy",
    ]
    [blocker] = result.blockers
    assert blocker.object == "ReplicaSet/ml/a" and blocker.why.endswith("which takes it to zero")


def test_a_policy_that_changes_no_node_by_itself_lets_them_go_in_turn():
    given = m.mig_config_map(VARIED, name="next"), m.policy(mig="next"), *ALL_VARIED
    result = plan(fleet(holder("a", BIG)), *given)
    assert heads(result)[1:] == ["apply ConfigMap/gpu-operator/next", "n2", "n3", "n1"] and not result.blockers


def test_a_label_waits_for_the_new_text_only_if_the_old_would_build_another_layout():
    def waits(*given):
        return any("kubelets" in line for line in outline(plan(fleet(), *given)))

    assert waits(m.mig_config_map(VARIED.replace("1g.5gb: 3", "1g.5gb: 2")), *ALL_VARIED)
    assert not waits(m.mig_config_map(VARIED.replace("varied", "new")), relabelled(mig_config="new"))
    assert not waits(*ALL_VARIED)


def test_workloads_and_other_labels_are_written_last():
    workload = m.workload("Deployment", m.gpu_pod({BIG: 1}, namespace="ml"))
    result = plan(fleet(), workload, relabelled(labels={"team": "a"}, mig_config="varied"))
    assert outline(result)[-1] == "apply Deployment/ml/app, Node/n1"
    assert plan(fleet(), relabelled(mig_config="halves"), m.mig_config_map(VARIED)).steps == []


def test_a_layout_that_nodes_select_is_removed_last():
    steps = plan(fleet(), m.mig_config_map(VARIED.replace("halves", "new")), *ALL_VARIED).steps
    texts = [step.edits[0].subject.raw["data"]["config.yaml"] for step in (steps[1], steps[-1])]
    assert ["halves" in text for text in texts] == [True, False]
