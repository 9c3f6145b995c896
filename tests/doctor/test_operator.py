"""The operator's own Deployment, its driver upgrades, and layouts that it has not applied."""

import pytest

from tests.support.doctor import (
    CONFIG_MAPS,
    DRIVER,
    MANAGER,
    OPERANDS,
    PLUGIN,
    PODS,
    READY,
    Case,
    ago,
    changing,
    crashing,
    doctor,
    not_ready,
    outline,
    policy,
    state,
    waiting,
)
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit

pytestmark = pytest.mark.usefixtures("installed")

GPUS, SMALL = {m.GPU: "2"}, "nvidia.com/mig-1g.5gb"
STOPPED, STALLED, QUEUED = "operator-not-running", "gpu-driver-upgrade-stalled", "gpu-driver-upgrade-waiting"
STATE = "nvidia.com/gpu-driver-upgrade-state"
MANAGED = {"app.kubernetes.io/managed-by": "gpu-operator"}
FLEET = ("n1", "n2", "n3")
OWNED = {"ownerReferences": [{"apiVersion": "v1", "kind": "Owner", "name": "o", "uid": "1", "controller": True}]}


def operator(stage, replicas=1, pod=None, status=None, state="ready"):
    policy(stage, state)
    raw = m.workload(
        "Deployment", m.pod(m.container(), name="gpu-operator", namespace="gpu-operator"), replicas=replicas
    )
    stage.create(install.collection(raw), raw)
    if status:
        stage.api.patch(f"{install.path_of(raw)}/status", {"status": status})
    if pod:
        stage.operand("gpu-operator", pod)


def upgrading(stage, state, name="n1", offers=GPUS, labels=None, **fields):
    cordon = {"unschedulable": state not in ("upgrade-required", "upgrade-done")}
    return stage.node(offers, cordon, name, labels={STATE: state} | (labels or {}), **fields)


def evicting(stage, state="pod-deletion-required", allowed=None, is_owned=True, **spec):
    upgrading(stage, state)
    stage.operand(DRIVER)
    stage.holder(labels={"app": "chat"}, **spec)
    if is_owned:
        stage.api.patch(f"{PODS}/training", {"metadata": OWNED})
    if allowed is not None:
        budget = m.thing(
            "PodDisruptionBudget", "chat", "policy/v1", spec={"selector": {"matchLabels": {"app": "chat"}}}
        )
        stage.create(install.collection(budget), budget)
        stage.api.patch(f"{install.path_of(budget)}/status", {"status": {"disruptionsAllowed": allowed}})


def forced(stage):
    policy(stage, driver={"upgradePolicy": {"podDeletion": {"force": True, "deleteEmptyDir": True}}})
    evicting(stage, "upgrade-failed", is_owned=False, volumes=[{"name": "cache", "emptyDir": {}}])


def restarting(stage, driver):
    upgrading(stage, "pod-restart-required", offers={}, gpu_deploy_device_plugin="paused-for-driver-upgrade")
    upgrading(stage, "upgrade-required", "n2")
    policy(stage, "notReady")
    if driver:
        stage.operand(DRIVER, driver)


def told(stage, state, message, type, seconds):
    stage.event(upgrading(stage, state), "GPUDriverUpgrade", message, type, lastTimestamp=ago(seconds))


def unapplied(stage, name, state, offers=GPUS, config=m.MIG, manager=READY, wanted=SMALL, **spec):
    """Three nodes that select a layout, and a pod that waits for it."""
    if config:
        stage.create(CONFIG_MAPS, m.mig_config_map(config))
    policy(stage, "notReady", mig="layouts", **spec)
    volumes = [{"name": "config", "configMap": {"name": "layouts"}}]
    for node in FLEET:
        stage.node(offers, name=node, mig_config=name, mig_config_state=state)
        stage.operand(MANAGER, manager, node=node, volumes=volumes)
    stage.create(PODS, m.gpu_pod({wanted: 1}))


def without_plugins(stage, plugin, **spec):
    for node in FLEET:
        stage.operand(PLUGIN, plugin, node=node, **spec)
        stage.validator("plugin-validation", node=node)


def sharing_gone(stage):
    policy(stage, "notReady", sharing="sharing")
    for node in FLEET:
        stage.node(name=node)
    without_plugins(stage, waiting(), volumes=[{"name": "config", "configMap": {"name": "sharing"}}])


def labelled(stage, manager):
    stage.create(CONFIG_MAPS, m.mig_config_map())
    policy(stage, mig="layouts")
    stage.node(GPUS, mig_config="split")
    stage.operand(MANAGER, manager)
    stage.create(PODS, m.gpu_pod({SMALL: 1}))


def selecting(stage, plugin=None, config=None, **labels):
    if config:
        stage.create(CONFIG_MAPS, m.sharing_config_map(config))
    policy(stage, sharing=config and "sharing")
    stage.node(**{"mig_config": "all-disabled"} | labels)
    stage.operand(PLUGIN, plugin or crashing("x"))


QUOTA = {"conditions": [{"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}]}
BUILDING = {"containerStatuses": [state("app", {"running": {}})]}
EFFECTS = "operator-not-ready > pod-resource-not-offered"
EMPTY = "gpu-config-offers-nothing > gpu-device-plugin"
CASES = {
    "operator up": Case(lambda s: operator(s, pod=READY), []),
    "operator scaled to 0": Case(lambda s: operator(s, 0), [STOPPED], "scale deployment gpu-operator --replicas=1"),
    "its effects": Case(
        lambda s: (operator(s, 0, state="notReady"), s.node()), [f"{STOPPED} > gpu-device-plugin > operator-not-ready"]
    ),
    "operator crashing": Case(
        lambda s: operator(s, pod=crashing("no lease")), [STOPPED], "no lease.*logs gpu-operator"
    ),
    "operator starting": Case(lambda s: operator(s, pod=waiting()), ["..."], "still starting"),
    "operator never starts": Case(lambda s: operator(s, pod=waiting()), [STOPPED], "describe pod", minutes=6),
    "operator's pod refused": Case(lambda s: operator(s, status=QUOTA), [STOPPED], "exceeded quota"),
    "operator's pod named otherwise": Case(lambda s: operator(s, status={"replicas": 1, "readyReplicas": 1}), []),
    "operator deleted": Case(lambda s: (policy(s), s.operand("operand", labels=MANAGED)), [STOPPED], "has no pod"),
    "operands starting": Case(
        lambda s: (operator(s, pod=READY, state="notReady"), s.operand("operand", waiting(), labels=MANAGED)), ["..."]
    ),
    "operand never starts": Case(
        lambda s: (operator(s, pod=READY, state="notReady"), s.operand("operand", waiting(), labels=MANAGED)),
        ["operator-not-ready"],
        "`operand` is not ready.*describe pod operand",
        minutes=6,
    ),
    "upgrade done": Case(lambda s: upgrading(s, "upgrade-done"), [], minutes=60),
    "eviction under way": Case(lambda s: evicting(s, allowed=0), ["..."], "being upgraded"),
    "eviction refused": Case(
        lambda s: evicting(s, allowed=0),
        [STALLED],
        "Node/n1.*`pod-deletion-required` since 20.*Pod/default/training.*budget `chat`.*cordoned",
        minutes=16,
    ),
    "eviction allowed": Case(lambda s: evicting(s, allowed=1), [STALLED], "training`;", minutes=16, never="budget"),
    "another's budget": Case(
        lambda s: (evicting(s, allowed=0), s.api.patch(f"{PODS}/training", {"metadata": {"labels": {"app": "other"}}})),
        [STALLED],
        minutes=16,
        never="budget",
    ),
    "forced": Case(forced, [STALLED], never="is off"),
    "crash during an upgrade": Case(
        lambda s: (upgrading(s, "validation-required", offers={}), s.operand(PLUGIN, crashing("x"))),
        ["gpu-device-plugin", "..."],
    ),
    "start beside a fault": Case(
        lambda s: (s.node(), operator(s, pod=READY, state="notReady"), s.operand("operand", waiting(), labels=MANAGED)),
        ["gpu-device-plugin", "..."],
    ),
    "pod that does not end": Case(
        lambda s: (evicting(s), s.api.http.delete(f"{PODS}/training")), [STALLED], "does not terminate", minutes=16
    ),
    "failed on a bare pod": Case(
        lambda s: evicting(s, "upgrade-failed", is_owned=False), [STALLED], "no controller.*=upgrade-required"
    ),
    "failed on an emptyDir": Case(
        lambda s: evicting(s, "upgrade-failed", volumes=[{"name": "cache", "emptyDir": {}}]), [STALLED], "emptyDir"
    ),
    "failed on the driver": Case(
        lambda s: (upgrading(s, "upgrade-failed"), s.operand(DRIVER, crashing("no headers")), s.holder()),
        [STALLED],
        "no headers",
    ),
    "failed, says an event": Case(
        lambda s: told(s, "upgrade-failed", "cannot cordon", "Warning", 5), [STALLED], "cannot cordon"
    ),
    "stalled, says an event": Case(
        lambda s: told(
            s, "cordon-required", "Successfully updated node state label to cordon-required", "Normal", 1200
        ),
        [STALLED],
    ),
    "an earlier state's event": Case(
        lambda s: told(s, "cordon-required", "Successfully updated node state label to upgrade-done", "Normal", 1200),
        ["..."],
    ),
    "between two drivers": Case(lambda s: restarting(s, None), ["..."]),
    "new driver loading": Case(lambda s: restarting(s, BUILDING), ["..."], minutes=20),
    "new driver crashing": Case(
        lambda s: restarting(s, crashing("no headers")),
        [f"{STALLED} > gpu-driver > {QUEUED} > operator-not-ready"],
        "pod-restart-required.*no headers",
    ),
    "old driver stays": Case(
        lambda s: (upgrading(s, "pod-restart-required"), s.operand(DRIVER), s.api.http.delete(f"{OPERANDS}/{DRIVER}")),
        [STALLED],
        "driver's pod does not terminate",
        minutes=27,
    ),
    "validation": Case(
        lambda s: (upgrading(s, "validation-required"), s.validator("cuda-validation")),
        [f"{STALLED} > validator-stuck"],
        "the validator is not ready",
        minutes=16,
    ),
    "validator retrying": Case(
        lambda s: (upgrading(s, "validation-required"), s.operand("nvidia-operator-validator", crashing("x"))), ["..."]
    ),
    "jobs": Case(lambda s: upgrading(s, "wait-for-jobs-required"), [STALLED], "waits for the pods", minutes=16),
    "upgrade of a dead node": Case(
        lambda s: upgrading(s, "drain-required", status=not_ready()),
        [f"gpu-node-not-ready > {STALLED}"],
        "required` since \\S+ the node is not Ready",
        minutes=16,
    ),
    "upgrade with no operator": Case(
        lambda s: (operator(s, 0), upgrading(s, "cordon-required")), [f"{STOPPED} > {STALLED}"], minutes=16
    ),
    "about to begin": Case(lambda s: upgrading(s, "upgrade-required"), ["..."]),
    "never begins": Case(
        lambda s: (
            upgrading(s, "upgrade-required"),
            s.node(GPUS, {"unschedulable": True}, "n2", labels={STATE: "upgrade-done"}),
        ),
        [QUEUED],
        "`n2`, being cordoned",
        minutes=16,
    ),
    "told to skip": Case(
        lambda s: upgrading(s, "upgrade-required", labels={"nvidia.com/gpu-driver-upgrade.skip": "true"}),
        [],
        minutes=16,
    ),
    "layout failed": Case(
        lambda s: (unapplied(s, "split", "failed"), without_plugins(s, READY)),
        [f"mig-failed > {EFFECTS} > validator-stuck"],
    ),
    "layout misnamed": Case(
        lambda s: unapplied(s, "spilt", "failed"), ["mig-failed > pod-resource-not-offered", "operator-not-ready"]
    ),
    "a profile that the layout lacks": Case(
        lambda s: unapplied(s, "split", "failed", wanted="nvidia.com/mig-7g.40gb"),
        ["mig-failed > operator-not-ready", "pod-resource-not-offered"],
    ),
    "layout with no ConfigMap": Case(
        lambda s: unapplied(s, "split", "pending", config=None, manager=waiting()),
        [f"operator-config-missing > mig-stuck > {EFFECTS}"],
        minutes=7,
        never=" logs ",
    ),
    "layout failed for want of its ConfigMap": Case(
        lambda s: unapplied(s, "split", "failed", config=None), [f"operator-config-missing > mig-failed > {EFFECTS}"]
    ),
    "layout never begun for want of it": Case(
        lambda s: unapplied(s, "split", "success", config=None, manager=waiting()),
        [f"operator-config-missing > {EFFECTS}"],
    ),
    "layout given up": Case(lambda s: unapplied(s, "split", "pending"), [f"mig-stuck > {EFFECTS}"], minutes=7),
    "layout under way": Case(lambda s: unapplied(s, "split", "pending", manager=waiting()), ["..."]),
    "layout that the plugin refuses": Case(
        lambda s: (unapplied(s, "split", "success", {}, strategy="single"), without_plugins(s, crashing("x"))),
        [f"{EMPTY} > {EFFECTS} > validator-stuck"],
        "cannot offer the MIG config `split` under the strategy `single`",
    ),
    "plugins that crash under a good layout": Case(
        lambda s: (unapplied(s, "split", "success", {}), without_plugins(s, crashing("x"))),
        [f"gpu-device-plugin > {EFFECTS} > validator-stuck"],
    ),
    "layout with no instance": Case(
        lambda s: selecting(s, READY, mig_config="all-enabled"), [EMPTY], "makes no instance"
    ),
    "sharing config refused": Case(
        lambda s: selecting(s, config=m.SHARING, device_plugin_config="none"), [EMPTY], "cannot load"
    ),
    "plugin has read no config yet": Case(lambda s: selecting(s, waiting(), mig_config="all-enabled"), ["..."]),
    "sharing ConfigMap gone": Case(
        sharing_gone, ["operator-config-missing > gpu-device-plugin > operator-not-ready > validator-stuck"], minutes=6
    ),
    "mig-manager starting": Case(lambda s: labelled(s, waiting()), ["..."], "mig-manager is still starting"),
    "mig-manager has no image": Case(
        lambda s: labelled(s, waiting("ErrImagePull")),
        ["gpu-offers-mismatch > pod-resource-not-offered"],
        "cannot be pulled",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_names_the_fault_or_is_quiet(stage, name):
    CASES[name].check(stage)


def test_one_layout_on_three_nodes_is_told_once(api, stage):
    unapplied(stage, "split", "failed")
    text = hwadmit("doctor", kubeconfig=api.kubeconfig).stdout
    assert text.startswith("fault[mig-failed]: Node/n1, Node/n2, Node/n3\n") and text.endswith("\n1 fault\n")
    assert text.count(" logs ") == 1 and "next:  for Node/n1: " in text and "the same for the others" in text


def test_a_lasting_cause_is_preferred_to_one_that_may_pass(api, stage):
    stage.node(status=not_ready())
    stage.node(name="n2")
    stage.create(PODS, m.gpu_pod())
    assert outline(doctor(api)) == ["gpu-device-plugin > pod-resource-not-offered", "..."]


def test_a_lasting_cause_is_preferred_also_to_one_that_withholds_the_resource(api, stage):
    changing(stage, "pending", 1)
    stage.node(name="n2")
    stage.create(PODS, m.gpu_pod({SMALL: 1}))
    assert outline(doctor(api)) == ["gpu-device-plugin > pod-resource-not-offered", "..."]
