"""What a change does to nodes, and to the pods on them."""

import pytest

from tests.support import sites
from tests.support.plans import BIG, SMALL, holder, outline, plan, relabelled
from tests.support.sites import PODS, sharing, site
from tools.harness import manifests as m
from webhook.hardware.nvidia.changes import Risk
from webhook.kube.merging import merged
from webhook.plan import marks

SPLIT = {name: int(amount) for name, amount in sites.SPLIT.items()}


def told(result):
    return {each["name"]: (each["when"], each["after"]) for each in result.as_json([])["nodes"]}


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
    shared = site(sites.SPLIT | {m.GPU: "4"}, device_plugin_config="quarters")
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
    assert told(plan(drifted, m.mig_config_map())) == {"n1": ("restart", SPLIT)}  # a change that is half done
    assert plan(drifted, m.policy(mig="layouts", sharing="sharing", default="plain")).is_safe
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
    assert list(told(result)) == ["n1"] and "apply ConfigMap/gpu-operator/layouts" in outline(result)


def policy(**spec):
    raw = m.policy(mig="layouts", sharing="sharing", default="plain")
    return raw | {"spec": merged(raw["spec"], spec)}


@pytest.mark.parametrize("section", ["migManager", "validator"])
def test_a_restart_of_mig_manager_releases_an_earlier_edit(section):
    restart = policy(**{section: {"version": "v2"}})
    assert plan(site(), restart).is_safe
    result = plan(site({m.GPU: "1", BIG: "2"}), restart)
    assert told(result) == {"n1": ("now", SPLIT)} and len(risks(result)) == 3


def test_a_restart_of_the_plugin_releases_an_earlier_edit():
    restart = policy(devicePlugin={"version": "v2"})
    assert plan(site(), restart).is_safe
    assert told(plan(site(device_plugin_config="quarters"), restart)) == {"n1": ("now", SPLIT | {m.GPU: 4})}


def test_under_on_delete_the_operator_restarts_nothing():
    by_hand = {"daemonsets": {"updateStrategy": "OnDelete"}}
    result = plan([*site(), policy(**by_hand)], policy(**by_hand, devicePlugin={"config": {"default": "quarters"}}))
    assert told(result)["n1"][0] == "restart" and "restart the device plugin" in outline(result)[-1]


def test_an_unhealthy_device_is_no_change():
    present = site()
    present[3]["status"]["allocatable"][SMALL] = "1"
    assert plan(present, m.mig_config_map()).is_safe


def test_a_layout_that_has_failed_is_tried_again():
    result = plan(site({}, mig_config_state="failed"), relabelled(mig_config="split"))
    assert "restart mig-manager" in outline(result)[0]


def test_a_pod_with_a_claim_is_at_risk_of_any_new_layout():
    claiming = holder("claiming", "cpu", resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])
    assert list(risks(plan(site(pods=[claiming]), relabelled(mig_config="all-disabled")))) == ["claiming"]


def driver(version, **fields):
    return {"image": "driver", "version": version, "upgradePolicy": {"autoUpgrade": True}} | fields


def driver_pod(version):
    own = m.container(image=f"nvcr.io/nvidia/driver:{version}-ubuntu24.04")
    return m.pod(own, name="nvidia-driver-daemonset-a", namespace="gpu-operator", nodeName="n1")


def test_a_new_driver_takes_every_gpu_pod_of_its_nodes():
    def upgraded(*present, **fields):
        return plan([*site(), policy(driver=driver("580", **fields)), *present], policy(driver=driver("595", **fields)))

    assert (told(upgraded()), set(risks(upgraded()).values())) == ({"n1": ("now", SPLIT)}, {Risk.DRIVER})
    assert told(upgraded(upgradePolicy={"autoUpgrade": False}))["n1"][0] == "restart"
    assert upgraded(enabled=False).is_safe
    for label in ({"gpu_deploy_driver": "pre-installed"}, {"labels": {"nvidia.com/gpu-driver-upgrade.skip": "true"}}):
        assert upgraded(relabelled(**label)).is_safe


@pytest.mark.parametrize("field", [{"labels": {"a": "b"}}, {"annotations": {"a": "b"}}, {"priorityClassName": "high"}])
def test_what_restarts_the_drivers_pods_is_never_called_safe(field):
    def is_safe(**fields):
        own = driver("580", **fields)
        return plan([*site(), policy(driver=own)], policy(driver=own, daemonsets=field)).is_safe

    assert not is_safe() and not is_safe(useNvidiaDriverCRD=True, upgradePolicy={})
    assert is_safe(enabled=False) and is_safe(upgradePolicy={"autoUpgrade": False})


def test_a_driver_that_is_stored_but_not_running_is_still_a_change():
    stored = policy(driver=driver("595"))
    assert plan([*site(), stored, driver_pod("595")], stored).is_safe
    assert len(risks(plan([*site(), stored, driver_pod("580")], stored))) == 3


def test_a_driver_from_the_old_repository_is_not_taken_for_the_new_one():
    def work(*present, given):
        return plan([*site(), *present], given).steps[0].nodes[0]

    def is_done(work):
        return work.change.driver.is_run_by(driver_pod("580"), work.mark.old_repositories)

    old, new = (policy(driver=driver("580", repository=name)) for name in ("nvcr.io/nvidia", "mirror.example"))
    first = work(old, given=new)
    marked = merged(site()[3], {"metadata": {"annotations": {marks.KEY: first.mark.text}}})
    assert not is_done(first) and not is_done(work(new, marked, given=new))
    assert is_done(work(new, marked, given=old))


def test_an_nvidia_driver_reaches_the_nodes_that_it_selects():
    def own(version, pool):
        return m.thing("NVIDIADriver", pool, "nvidia.com/v1alpha1", spec=driver(version, nodeSelector={"pool": pool}))

    present = [
        *site(labels={"pool": "a"}),
        policy(driver=driver("1", useNvidiaDriverCRD=True)),
        own(580, "a"),
        own(580, "b"),
    ]
    assert list(told(plan(present, own(595, "a")))) == ["n1"] and plan(present, own(595, "b")).is_safe


@pytest.mark.parametrize("is_on", [True, False])
def test_an_nvidia_drivers_own_upgrade_policy_beats_the_cluster_policys(is_on):
    def own(version):
        spec = driver(version, upgradePolicy={"autoUpgrade": is_on})
        return m.thing("NVIDIADriver", "pool", "nvidia.com/v1alpha1", spec=spec)

    other = policy(driver=driver("1", useNvidiaDriverCRD=True, upgradePolicy={"autoUpgrade": not is_on}))
    assert plan([*site(), other, own(580)], own(595)).steps[0].nodes[0].is_upgraded_for_us is is_on
