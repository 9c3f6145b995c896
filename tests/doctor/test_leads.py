"""The doctor points to a log only where there is one, whichever diagnoser speaks."""

import pytest

from tests.support.doctor import (
    DRIVER,
    PLUGIN,
    Case,
    ago,
    crashing,
    state,
    waiting,
)
from tools.harness import manifests as m

pytestmark = pytest.mark.usefixtures("installed")

NO_PROGRAM = {"terminated": {"exitCode": 128, "reason": "StartError", "message": "exec: no such file"}}
RAN_ONCE = {"terminated": {"exitCode": 255, "reason": "Unknown"}}
UNPLACED = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/3 nodes are available"}]}
NEVER_STARTED = {
    "image": (waiting("ImagePullBackOff"), "`operand:v1.17.0` cannot be pulled"),
    "config": (waiting("CreateContainerConfigError", 'secret "key" not found'), 'secret "key" not found'),
    "config, after a reboot": (waiting("CreateContainerConfigError", "no key", lastState=RAN_ONCE), "no key"),
    "program": (waiting("CrashLoopBackOff", "back-off 5m0s", lastState=NO_PROGRAM, restartCount=5), "no such file"),
    "mount": (waiting(), "MountVolume.SetUp failed"),
    "no status": ({}, "MountVolume.SetUp failed"),
    "no node": (UNPLACED, "0/3 nodes are available"),
}
OPERANDS_AT_FAULT = {
    DRIVER: "gpu-driver",
    "nvidia-container-toolkit-daemonset": "gpu-toolkit",
    PLUGIN: "gpu-device-plugin",
    "nvidia-dra-driver-gpu-kubelet-plugin": "gpu-dra-driver",
    "nvidia-operator-validator": "gpu-device-plugin > validator-stuck",
    "nvidia-dcgm-exporter": "gpu-device-plugin > dcgm-exporter-failing",
}


def held_up(stage, app, status, **spec):
    stage.node()
    pod = stage.operand(app, status, **spec)
    stage.event(pod, "FailedMount", "MountVolume.SetUp failed for volume", lastTimestamp=ago(9))
    stage.event(pod, "Pulled", "the image is present", "Normal", lastTimestamp=ago(1))


@pytest.mark.parametrize("name", NEVER_STARTED)
def test_it_says_what_keeps_a_container_from_starting(stage, name):
    status, words = NEVER_STARTED[name]
    words += f".*describe pod {PLUGIN}"
    Case(lambda s: held_up(s, PLUGIN, status), ["gpu-device-plugin"], words, 6, " logs ").check(stage)


@pytest.mark.parametrize("app", OPERANDS_AT_FAULT)
@pytest.mark.parametrize(
    ("status", "words", "never"),
    [(waiting("ErrImagePull"), "cannot be pulled", " logs "), (crashing("x"), " logs ", "describe pod")],
    ids=["no image", "crash"],
)
def test_each_operand_is_followed_to_its_log_only_once_it_has_run(stage, app, status, words, never):
    Case(lambda s: held_up(s, app, status), [OPERANDS_AT_FAULT[app]], words, never=never).check(stage)


@pytest.mark.parametrize(
    ("first", "words", "never"),
    [({"running": {}}, f"logs {PLUGIN} -c first", "-c app"), ({"waiting": {}}, "`first` has not started", " logs ")],
)
def test_a_container_that_waits_its_turn_leads_to_the_one_before_it(stage, first, words, never):
    status = waiting("PodInitializing") | {"initContainerStatuses": [state("first", first)]}
    spec = {"initContainers": [m.container(name="first")]}
    Case(lambda s: held_up(s, PLUGIN, status, **spec), ["gpu-device-plugin"], words, 6, never).check(stage)


def test_a_validator_that_never_ran_says_nothing_of_the_driver(stage):
    status = {"initContainerStatuses": [state("driver-validation", {"waiting": {"reason": "ErrImagePull"}})]}
    app, spec = "nvidia-operator-validator", {"initContainers": [m.container(name="driver-validation")]}
    case = Case(
        lambda s: held_up(s, app, status, **spec), [OPERANDS_AT_FAULT[app]], "pulled", never="no working driver"
    )
    case.check(stage)


def test_a_failing_container_is_preferred_to_one_that_is_only_not_ready(stage):
    status = {"containerStatuses": [state("agent", {"running": {}}), *crashing("x")["containerStatuses"]]}
    Case(lambda s: held_up(s, PLUGIN, status), ["gpu-device-plugin"], "-c app", never="-c agent").check(stage)
