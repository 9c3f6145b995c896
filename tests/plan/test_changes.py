"""What a change does to nodes, and to the pods on them."""

import pytest

from tests.support.plans import BIG, SMALL, holder, plan, relabelled
from tests.support.sites import PODS, SPLIT, sharing, site
from tools.harness import manifests as m
from webhook.hardware.nvidia.changes import Risk


def told(result):
    return {each["name"]: (each["when"], each["after"]) for each in result.as_json()["nodes"]}


def risks(result):
    return {pod.removeprefix("ml/"): risk for pods in result.at_risk.values() for pod, risk in pods.items()}


def test_an_edit_waits_and_harms_only_the_card_that_it_changes():
    result = plan(site(), m.mig_config_map(m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 4')))
    assert told(result) == {"n1": ("restart", {m.GPU: 1, SMALL: 4, BIG: 1})}
    assert risks(result) == {"small": Risk.DESTROYED, "big": Risk.DESTROYED}


def test_naming_another_config_map_restarts_mig_manager():
    other = m.mig_config_map(m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 4'), name="next")
    assert told(plan(site(), other)) == {}
    assert told(plan(site(), other, m.policy(mig="next", sharing="sharing", default="plain")))["n1"][0] == "now"


def test_a_change_of_mode_reaches_the_other_cards():
    result = plan(site(), relabelled(mig_config="all-disabled"))
    assert risks(result) == {"small": Risk.DESTROYED, "big": Risk.DESTROYED, "whole": Risk.RESET}


def test_finished_pods_and_those_of_other_nodes_or_devices_are_not_at_risk():
    pods = [holder("done", BIG, phase="Succeeded"), holder("far", BIG, "n2"), holder("pinned", m.EXCLUSIVE)]
    result = plan(site(pods=pods), relabelled(mig_config="all-disabled"))
    assert result.is_safe and told(result) == {"n1": ("now", {m.GPU: 2})}


def test_the_order_of_profiles_and_an_emptied_label_change_nothing():
    reordered = m.MIG.replace('        "1g.5gb": 2\n', "").replace('20gb": 1\n', '20gb": 1\n        "1g.5gb": 2\n')
    assert told(plan(site(), m.mig_config_map(reordered))) == told(plan(site(), relabelled(mig_config=""))) == {}


def test_a_config_that_does_not_exist_touches_nothing_and_is_an_error():
    result = plan(site(), relabelled(mig_config="splat"))
    assert (told(result), result.is_safe, result.steps) == ({}, False, [])


@pytest.mark.parametrize(
    ("change", "when"),
    [
        (relabelled(device_plugin_config="quarters"), "now"),
        (m.policy(mig="layouts", sharing="sharing", default="quarters"), "now"),
        (sharing(plain=m.SHARING), "restart"),
    ],
)
def test_sharing_puts_those_at_risk_who_have_a_device_to_themselves(change, when):
    result = plan(site(), change)
    assert (told(result), risks(result)) == ({"n1": (when, {m.GPU: 4, SMALL: 2, BIG: 1})}, {"whole": Risk.SHARED})


def test_more_replicas_harm_nobody_but_a_rename_forgets_the_holders():
    shared = site(SPLIT | {m.GPU: "4"}, device_plugin_config="quarters")
    assert plan(shared, sharing(quarters=m.SHARING.replace("4", "8"))).is_safe
    renamed = m.SHARING.replace("    resources", "    renameByDefault: true\n    resources")
    assert risks(plan(shared, sharing(quarters=renamed))) == {"whole": Risk.FORGOTTEN}


def test_sharing_what_a_node_lacks_changes_nothing():
    assert told(plan(site(), sharing(plain=m.SHARING.replace("com/gpu", "com/mig-2g.10gb")))) == {}


def test_a_strategy_that_stops_the_plugin_leaves_nothing_on_offer():
    result = plan(site(), m.policy("single", mig="layouts", sharing="sharing", default="plain"))
    assert told(result) == {"n1": ("now", {})} and not risks(result) and result.has_error


def test_under_single_the_count_label_counts_instances():
    node = m.node(offers={m.GPU: "28"}, product=f"{m.A100}-MIG-1g.5gb", count=28, mig_config="all-1g.5gb")
    result = plan([m.policy("single"), node, holder("a", m.GPU)], relabelled(mig_config="all-3g.20gb"))
    assert (told(result), risks(result)) == ({"n1": ("now", {m.GPU: 8})}, {"a": Risk.DESTROYED})


def test_a_node_that_is_not_as_its_labels_say_has_every_gpu_pod_at_risk():
    drifted = site({m.GPU: "1", BIG: "2"})
    assert told(plan(drifted, m.mig_config_map(m.MIG + "  spare: [{devices: all, mig-enabled: false}]\n"))) == {}
    renamed = m.mig_config_map(m.MIG.replace("split", "other")), relabelled(mig_config="other")
    assert plan(site(), *renamed).is_safe
    assert set(risks(plan(drifted, *renamed)).items()) == {(name, Risk.UNKNOWN) for name in ("whole", "small", "big")}


def test_a_card_that_we_do_not_know_is_never_called_safe():
    node = m.node(offers={m.GPU: "2"}, product="NVIDIA-Z900", mig_config="all-disabled")
    result = plan([m.policy(), node, PODS[0]], relabelled(mig_config="all-1g.5gb"))
    assert (told(result), risks(result)) == ({"n1": ("now", None)}, {"whole": Risk.UNKNOWN})


def test_a_config_map_that_we_were_not_given_is_never_called_safe():
    present = [m.policy(mig="layouts"), m.node(offers=SPLIT, mig_config="split"), PODS[0]]
    assert risks(plan(present, relabelled(mig_config="other"))) == {"whole": Risk.UNKNOWN}
    assert plan(present, relabelled(mig_config="split")).is_safe


def test_a_config_map_without_a_namespace_replaces_the_operators():
    result = plan(site(), m.mig_config_map(m.MIG.replace('"1g.5gb": 2', '"1g.5gb": 4'), namespace=None))
    assert list(told(result)) == ["n1"] and result.steps[0] == "kubectl apply -n gpu-operator -f new.yaml"
