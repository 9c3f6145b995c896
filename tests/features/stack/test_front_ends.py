"""`plan`, `doctor` and `why` go by the same requirements as `check`."""

import json

from tests.support import why
from tests.support.plans import plan
from tests.support.stack import DEDICATED, K3S, V100, env, image, nfd_worker, node, plugin, policy, quota, release
from tools.harness import manifests as m
from tools.harness.command import hwadmit

TEMPLATE = env(CONTAINERD_SOCKET="/run/k3s/containerd/containerd.sock", CONTAINERD_CONFIG="/a/config.toml.tmpl")
UNSUITED = "gpu-stack-unsuited"


def faults(*objects):
    result = hwadmit(
        "doctor", "--context=-", "--format=json", text=m.text(*objects, why.running("other", on="elsewhere"))
    )
    return [fault for fault in json.loads(result.stdout)["faults"] if fault["check"].startswith("gpu-")]


def causes(*objects):
    return [fault["cause"] for fault in faults(*objects) if fault["check"] == UNSUITED]


def stack_blockers(present, *given, **settings):
    return [blocker.why for blocker in plan(present, *given, **settings).blockers if blocker.sort == "stack"]


def test_a_chart_upgrade_that_drops_the_cards_is_blocked():
    present = [node(labels=V100), policy(driver=image("580.126.20")), release()]
    [why_not] = stack_blockers(present, release(version="v26.7.0"))
    assert "branch 580" in why_not and "V100" in why_not and "`n1`" in why_not
    assert stack_blockers(present, policy("v26.7.0", driver=image("595.91.07")))
    assert stack_blockers(present, release(version="v26.7.0", driver={"version": "580.126.20"})) == []
    assert stack_blockers(present, release(version="v26.7.0"), rules={"stack-driver-card": "audit"}) == []


def test_a_fault_that_the_cluster_has_already_blocks_nothing():
    result = plan([node(**K3S), policy()], policy(dcgmExporter={"enabled": False}))
    assert result.is_safe and [finding.rule for finding in result.outcome.findings] == ["stack-runtime-config"]


def test_the_doctor_names_the_setting_behind_a_node_without_gpus():
    cause, effect = faults(node(gpus=0, **K3S), policy())
    assert (cause["check"], cause["object"]) == (UNSUITED, "Node/n1") and "CONTAINERD_SOCKET" in cause["next"]
    assert effect["is_effect"] and effect["group"] == cause["group"]
    assert "dedicated" in causes(node(gpus=0, taints=[DEDICATED]), plugin())[0]


def test_the_doctor_sees_that_discovery_never_reaches_a_node():
    operator = policy(daemonsets={"tolerations": [{"operator": "Exists"}]})
    assert "Node Feature Discovery" in causes(node(gpus=0, taints=[DEDICATED]), operator, nfd_worker())[0]


def test_of_a_node_that_offers_its_gpus_only_a_hidden_fault_is_told():
    assert faults(node(taints=[DEDICATED], **K3S), policy()) == []
    assert "reboot" in causes(node(**K3S), policy(toolkit=TEMPLATE))[0]


def test_a_node_that_is_down_or_has_no_card_is_not_blamed_on_the_stack():
    down = node(gpus=0, **K3S)
    down["status"]["conditions"] = [{"type": "Ready", "status": "Unknown"}]
    assert causes(down, policy()) == causes(node(gpus=0, card={}, **K3S), policy()) == []


def test_the_doctor_reads_quotas():
    on_gke = node(gpus=0, kubeletVersion="v1.32.4-gke.1"), policy()
    assert "ResourceQuota" in causes(*on_gke, quota("other"))[0]
    assert causes(*on_gke, quota()) == causes(*on_gke) == []


def test_why_leads_with_the_setting():
    answer = why.ask([node(labels=V100, gpus=0), policy("v26.7.0", driver=image("595.91.07")), why.pending()])
    why.expect(answer, "scheduling", UNSUITED, "n1", "V100", "595.91.07", "branch 580")


def test_the_doctor_follows_the_rules_modes(tmp_path):
    (tmp_path / "settings.yaml").write_text("rules: {stack-runtime-config: 'off'}")
    objects = m.text(node(gpus=0, **K3S), policy(), why.running("other"))
    assert UNSUITED in hwadmit("doctor", "--context=-", text=objects).stdout
    assert UNSUITED not in hwadmit("doctor", "--context=-", "--config", tmp_path / "settings.yaml", text=objects).stdout


def test_a_hidden_fault_is_not_taken_for_the_cause_of_another():
    assert not any(fault["is_effect"] for fault in faults(node(gpus=0, **K3S), policy(toolkit=TEMPLATE)))


def test_a_node_that_only_may_have_a_card_is_not_the_doctors():
    hinted = node("n2", {"pool": "gpu"}, gpus=0, card={}, **K3S)
    assert [fault["object"] for fault in faults(node(**K3S), hinted, policy(toolkit=TEMPLATE))] == ["Node/n1"]


def test_a_fault_that_the_cluster_has_hides_no_other_of_its_rule():
    stored = policy(toolkit=TEMPLATE)
    assert not plan([node(**K3S), stored], stored).blockers
    [blocker] = plan([node(**K3S), stored], policy(toolkit=env(CONTAINERD_CONFIG="/a/config.toml.tmpl"))).blockers
    assert "socket" in blocker.why
