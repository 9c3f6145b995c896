import pytest

from tests.support.doctor import ago, crashing, state
from tests.support.why import DRIVER, READY, ask, bound, event, expect, ids, node, running
from tools.harness import manifests as m
from webhook.why import errors

NODE = node(labels=DRIVER)
TOO_OLD = "CUDA driver version is insufficient for CUDA runtime version"
UNHEALTHY = "no healthy devices present; cannot allocate unhealthy devices nvidia.com/gpu"
ERRORS = [
    (TOO_OLD, "cuda-driver-too-old", "driver 550.144.03, which goes up to CUDA 12.4"),
    ("Error 803: system has unsupported display driver / cuda driver combination", "cuda-library-mismatch", "compat"),
    ("Failed to initialize NVML: Driver/library version mismatch", "nvml-version-mismatch", "550.144.03"),
    ("Failed to initialize NVML: Unknown Error", "gpu-access-lost", "systemd"),
    ("CUDA error: no kernel image is available for execution on the device", "gpu-not-supported", "capability 8.0"),
    ("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", "gpu-out-of-memory", "40960 MiB"),
    ("RuntimeError: No CUDA GPUs are available", "gpu-not-visible", "no `runtimeClassName`"),
    ("CUDA error: CUDA-capable device(s) is/are busy or unavailable", "gpu-busy", "compute mode"),
    ("Error 802: system not yet initialized", "gpu-fabric-not-ready", "Fabric Manager"),
    ("CUDA error: uncorrectable ECC error encountered", "gpu-hardware-error", m.A100),
    ("This might be caused by insufficient shared memory (shm).", "shared-memory-full", "/dev/shm"),
    ("exec /usr/bin/python: exec format error", "wrong-architecture", "architecture"),
    ("hwadmit-starter: cannot run /app: No such file or directory", "starter-failed", "cannot run /app"),
]


def waiting(reason, message="", name="app", field="containerStatuses", **more):
    return {"phase": "Pending", field: [state(name, {"waiting": {"reason": reason, "message": message}}, **more)]}


@pytest.mark.parametrize(("line", "id", "words"), ERRORS)
def test_a_known_error_is_set_against_the_node(line, id, words):
    log = f"token=hunter2\n{line}\n"
    answer = ask([NODE, bound(crashing(log))])
    expect(answer, "crash", id, "after 4 restarts", words)
    kept = errors.recognised_in(log)
    assert "hunter2" not in kept and ask([NODE, bound(crashing(kept))])["causes"] == answer["causes"]


def test_an_unknown_error_is_only_quoted():
    answer = ask([NODE, bound(crashing("loading CUDA 13 kernels\nValueError: the driver of this bus is too old"))])
    expect(answer, "crash", "container-crashed", '"ValueError: the driver of this bus is too old"', "--previous`")
    assert "550" not in str(answer)


def test_a_known_error_that_was_not_the_last_word_comes_with_that():
    expect(ask([NODE, bound(crashing(f"{TOO_OLD}\nKeyError: 'x'"))]), "crash", "cuda-driver-too-old", "KeyError")


@pytest.mark.parametrize(
    ("limits", "image", "words"),
    [
        ({m.GPU: 1}, "torch:2.9-cu130", "names CUDA 13; use an image built for CUDA 12.4"),
        ({m.GPU: 1}, "cuda:11.8.0-base", "may not have reached it"),
        ({"cpu": 1}, "cuda:13.0.1-base", "the container requests no GPU"),
    ],
)
def test_the_driver_is_blamed_only_where_it_can_be_too_old(limits, image, words):
    expect(ask([NODE, bound(crashing(TOO_OLD), limits, {"image": image})]), "crash", "cuda-driver-too-old", words)


def test_the_hosts_memory_is_told_from_the_gpus():
    pod = bound(crashing("CUDA out of memory", "OOMKilled"), {m.GPU: 1, "memory": "2Gi"})
    expect(ask([NODE, pod]), "crash", "out-of-memory", "limit of 2Gi")


def test_a_container_that_its_probe_kills():
    pod, place = bound(crashing("loading")), {"fieldPath": "spec.containers{app}"}
    failure = event(pod, "Unhealthy", "Liveness probe failed: connection refused", place=place)
    expect(ask([NODE, pod, failure]), "crash", "container-crashed")
    kill = event(pod, "Killing", "Container app failed liveness probe, will be restarted", "Normal", place=place)
    expect(ask([NODE, pod, failure, kill]), "crash", "probe-failing", "connection refused")


@pytest.mark.parametrize(("restarts", "since", "stage"), [(2, 5, "crash"), (2, 600, "ok"), (1, 5, "ok")])
def test_a_crash_loop_is_seen_between_two_crashes(restarts, since, stage):
    again = {"ready": True, "restartCount": restarts, "state": {"running": {"startedAt": ago(since)}}}
    status = crashing("boom")["containerStatuses"][0] | again
    assert ask([NODE, bound({"conditions": READY, "containerStatuses": [status]})])["stage"] == stage


START_ERROR = {
    "exitCode": 128,
    "reason": "StartError",
    "message": "nvidia-container-cli: requirement error: unsatisfied condition: cuda>=12.8, please update",
}


@pytest.mark.parametrize(
    ("status", "id", "words"),
    [
        (
            waiting("CreateContainerError", "unresolvable CDI devices nvidia.com/gpu=GPU-1"),
            "cdi-device-unresolved",
            "gpu=GPU-1",
        ),
        (
            waiting("RunContainerError", "nvidia-container-cli: initialization error: x"),
            "gpu-runtime-failing",
            "toolkit",
        ),
        (waiting("CrashLoopBackOff", lastState={"terminated": START_ERROR}), "cuda-driver-too-old", "cuda>=12.8"),
        (waiting("CreateContainerConfigError", 'secret "token" not found'), "object-missing", "Secret `token`"),
        (waiting("ImagePullBackOff", "Back-off"), "image-not-pulled", "test.local/busybox:1"),
        (waiting("CreateContainerError", "something new"), "container-not-started", '"something new"'),
        (waiting("ContainerCreating"), "container-not-started", "for 10 minutes"),
        ({"containerStatuses": [state("app", {"running": {}})]}, "container-not-ready", "is not ready"),
    ],
)
def test_a_container_that_does_not_start(status, id, words):
    expect(ask([NODE, bound(status)]), "start", id, words)


def test_our_own_warning_is_not_taken_for_the_kubelets():
    pod = bound(waiting("ContainerCreating"))
    failure = event(pod, "FailedMount", "volume is not attached", age=60)
    answer = str(ask([NODE, pod, failure, event(pod, "AdmissionWarning", "doubtful")]))
    assert "not attached" in answer and "doubtful" not in answer


def test_a_warning_counts_only_until_the_kubelet_gets_further():
    pod = bound(waiting("ContainerCreating"))
    failure = event(pod, "FailedMount", "volume is not attached", age=60)
    expect(ask([NODE, pod, failure]), "start", "container-not-started", "not attached")
    assert "not attached" not in str(ask([NODE, pod, failure, event(pod, "Pulling", "Pulling image", "Normal")]))
    assert "not attached" not in str(
        ask([NODE, pod, failure | {"involvedObject": failure["involvedObject"] | {"uid": "earlier"}}])
    )


@pytest.mark.parametrize(
    ("current", "id"),
    [
        ({"running": {}}, "waiting-for-gpu-stack"),
        ({"waiting": {"reason": "ErrImagePull"}}, "injected-image-unavailable"),
        ({"terminated": {"exitCode": 1, "message": "hwadmit: gave up"}}, "injected-container-failing"),
    ],
)
def test_our_own_init_container(current, id):
    status = waiting("PodInitializing") | {"initContainerStatuses": [state("hwadmit-gpu-ready", current)]}
    pod = bound(status, initContainers=[m.container(name="hwadmit-gpu-ready")])
    expect(ask([NODE, pod]), "start", id)


def test_a_pod_that_waits_for_the_driver_gets_the_diagnosis_of_its_node():
    status = waiting("PodInitializing") | {"initContainerStatuses": [state("hwadmit-gpu-ready", {"running": {}})]}
    driver = bound(
        crashing("no kernel headers"), {"cpu": 1}, name="nvidia-driver-daemonset-x", namespace="gpu-operator"
    )
    answer = ask([node(gpus=0, labels={"nvidia.com/gpu.present": "true"}), driver, bound(status)])
    assert ids(answer) == ["waiting-for-gpu-stack", "gpu-driver"] and "no kernel headers" in str(answer)


@pytest.mark.parametrize(
    ("reason", "message", "id", "words"),
    [
        ("TopologyAffinityError", "cannot be allocated with Topology locality", "pod-numa-alignment", "NUMA"),
        ("OutOfcpu", "Node didn't have enough resource", "pod-refused-by-kubelet", "take out its `nodeName`"),
        ("UnexpectedAdmissionError", UNHEALTHY, "pod-refused-by-kubelet", "after a reboot"),
        ("Evicted", "The node was low on resource: memory", "pod-evicted", "low on resource"),
    ],
)
def test_a_pod_that_the_kubelet_failed(reason, message, id, words):
    expect(ask([NODE, bound({"phase": "Failed", "reason": reason, "message": message})]), "node", id, words)


def test_a_reboot_is_not_blamed_while_the_devices_are_still_gone():
    pod = bound({"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": UNHEALTHY})
    assert "reboot" not in str(ask([node(offers={m.GPU: "0"}), pod])["causes"][0])


def test_a_pod_on_a_node_that_is_down_or_gone():
    pod = running("app")
    pod["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
    down = NODE | {"status": NODE["status"] | {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
    expect(ask([down, pod]), "node", "node-not-ready", "not been Ready")
    expect(ask([node("n2"), pod]), "node", "node-not-ready", "no such Node")
    expect(ask([pod]), "start", "container-not-ready")


def test_a_sidecar_that_was_ended_with_its_pod_is_not_blamed():
    own, sidecar = (state(name, {"terminated": {"exitCode": code}}) for name, code in (("app", 1), ("proxy", 143)))
    status = {"phase": "Failed", "containerStatuses": [own], "initContainerStatuses": [sidecar]}
    pod = bound(status, initContainers=[m.container(name="proxy", restartPolicy="Always")], restartPolicy="Never")
    expect(ask([NODE, pod]), "crash", "container-crashed", "container `app`")


def test_a_container_that_ends_well_and_is_started_again():
    status = {"containerStatuses": [state("app", {"terminated": {"exitCode": 0}}, restartCount=1)]}
    pod = bound(status | {"conditions": [{"type": "Ready", "status": "False"}]}, restartPolicy="Always")
    expect(ask([NODE, pod]), "crash", "container-crashed", "belongs in a Job")


@pytest.mark.parametrize(("since", "id"), [(300, "gpu-out-of-memory"), (86400, "container-not-ready")])
def test_a_container_that_loads_again_is_told_by_its_last_crash(since, id):
    status = crashing("CUDA out of memory")["containerStatuses"][0] | {"state": {"running": {"startedAt": ago(since)}}}
    assert ids(ask([NODE, bound({"containerStatuses": [status]})])) == [id]
