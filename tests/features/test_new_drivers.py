"""The warning at admission for an update that replaces the driver."""

import pytest

from tools.harness import judging
from tools.harness import manifests as m
from webhook.api.update_checks import RunningPods
from webhook.engine import updates
from webhook.engine.objects import KubeObject
from webhook.kube.scheduling import DevicePod

OLD, NEW = "570.86.15", "580.65.06"
RUNNING = RunningPods([DevicePod("ml/chat", "n1", (m.GPU,)), DevicePod("ml/router", "n1", ("acme.example/nic",))])
SKIP, LOADED = "nvidia.com/gpu-driver-upgrade.skip", "nvidia.com/cuda.driver-version.full"


def policy(version=OLD, auto=True, **driver):
    return m.policy(driver={"version": version, "upgradePolicy": {"autoUpgrade": auto}, **driver})


def own_driver(version, pool="a"):
    spec = {"version": version, "nodeSelector": {"pool": pool}}
    return m.thing("NVIDIADriver", "own", "nvidia.com/v1alpha1", spec=spec)


def said(old, new, *others, labels=None):
    context = judging.cluster_of([m.node(labels={"pool": "a", LOADED: OLD} | (labels or {})), old, *others])
    update = updates.of(KubeObject(new), KubeObject(old), context)
    found = updates.findings(update, KubeObject(new), RUNNING)
    assert updates.nodes_to_see(update) == ("n1",) * len(found)
    return [finding.message for finding in found]


@pytest.mark.parametrize(
    "objects",
    [
        (policy(), policy(NEW)),
        (policy(""), policy(NEW)),
        (policy(), policy(repository="mirror.example")),
        (own_driver(OLD), own_driver(NEW), policy(useNvidiaDriverCRD=True)),
    ],
)
def test_a_new_driver_names_the_gpu_pods(objects):
    assert said(*objects) == ["this acts at once, and puts the GPUs of 1 running pod at risk: `ml/chat`"]


@pytest.mark.parametrize(
    "objects",
    [
        (policy(), policy(upgradePolicy={"autoUpgrade": True, "maxParallelUpgrades": 2})),
        (policy(), policy(NEW, auto=False)),
        (policy(NEW), policy(OLD)),
        (policy(""), policy(OLD)),
        (policy(enabled=False), policy(NEW)),
        (own_driver(OLD, "b"), own_driver(NEW, "b"), policy(useNvidiaDriverCRD=True)),
        (own_driver(OLD), own_driver(NEW), policy()),
    ],
)
def test_nothing_is_said_where_the_operator_deletes_no_pod(objects):
    assert said(*objects) == []


@pytest.mark.parametrize("labels", [{SKIP: "true"}, {"nvidia.com/gpu.deploy.driver": "pre-installed"}])
def test_a_node_that_is_held_or_has_its_own_driver_is_spared(labels):
    assert said(policy(), policy(NEW), labels=labels) == []
