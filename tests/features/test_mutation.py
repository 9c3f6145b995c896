import json

import pytest

from tests.support.mutation import NODE_STARTER, READY, variables
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import CASES, mutated
from tools.harness.manifests import EXCLUSIVE, GPU, SHARED, cpus, gpu_pod, pinned_pod, process
from webhook.kube import quantity


def additions(pod):
    spec = pod["spec"]
    return (
        spec.get("runtimeClassName"),
        len(spec.get("tolerations", [])),
        [c["name"] for c in spec.get("initContainers", [])],
    )


@pytest.mark.parametrize("case", json.loads((CASES / "cpu/mutations.json").read_text()), ids=lambda case: case["file"])
def test_the_patch_for_the_nodes_starter_is_cpu_poolers(case):
    spec = mutated((CASES / "cpu" / case["file"]).read_bytes(), **NODE_STARTER)["spec"]
    assert [volume["name"] for volume in spec.get("volumes", [])] == case["volumes"]
    for container in spec["containers"] + spec.get("initContainers", []):
        wanted, resources = case["containers"][container["name"]], container.get("resources", {})
        assert [container.get("command"), container.get("args"), variables(container)] == [
            wanted[key] for key in ("command", "args", "env")
        ]
        assert [mount["mountPath"] for mount in container.get("volumeMounts", [])] == wanted["mountPaths"]
        for side, key in (("requests", "cpuRequest"), ("limits", "cpuLimit")):
            assert quantity.parse(resources.get(side, {}).get("cpu")) == quantity.parse(wanted[key])


def test_our_starter_gets_a_plan_with_the_annotations_dollars_escaped():
    processes = [process("/a", args=["$(HOME)", "$$"]), process("b", "shared-pool", 100)]
    pod = mutated(pinned_pod({EXCLUSIVE: 1, SHARED: 100}, {"args": ["unused"]}, annotations=cpus(*processes)))
    [app], [installer] = pod["spec"]["containers"], pod["spec"]["initContainers"]
    plan = "/hwadmit/starter --timeout 30 --on-timeout fail --process 1 3 /a $$(HOME) $$$$ --process shared 1 b --"
    assert app["command"] == plan.split()
    assert pod["spec"]["volumes"] == [{"name": "hwadmit-starter", "emptyDir": {}}]
    assert installer["resources"] == {"limits": {"cpu": "100m"}, "requests": {"cpu": "0"}}


def test_a_containers_own_command_is_left_for_kubernetes_to_expand():
    [app] = mutated(pinned_pod(own={"command": ["sh", "$(A)"], "args": ["$$"]}))["spec"]["containers"]
    assert (app["command"][-3:], app["args"]) == (["--", "sh", "$(A)"], ["$$"])


def test_a_pod_wrapped_by_either_starter_is_left_alone_by_the_other():
    ours, theirs = mutated(pinned_pod()), mutated(pinned_pod(), **NODE_STARTER)
    assert mutated(ours, **NODE_STARTER) == ours != theirs == mutated(theirs)


def test_the_authors_podinfo_is_neither_taken_for_ours_nor_broken():
    labels = {"path": "labels", "fieldRef": {"fieldPath": "metadata.labels"}}
    fields = {"volumes": [{"name": "podinfo", "downwardAPI": {"items": [labels]}}], "annotations": cpus(process())}

    def volumes_with_mount_at(path):
        own = {"volumeMounts": [{"name": "podinfo", "mountPath": path}]}
        volumes = mutated(pinned_pod(own=own, **fields), **NODE_STARTER)["spec"]["volumes"]
        return {
            each["name"]: [item["path"] for item in each.get("downwardAPI", {}).get("items", [])] for each in volumes
        }

    assert volumes_with_mount_at("/labels") == {
        "podinfo": ["labels"],
        "hwadmit-podinfo": ["annotations"],
        "hostbin": [],
    }
    assert volumes_with_mount_at("/etc/podinfo") == {"podinfo": ["labels", "annotations"], "hostbin": []}


def test_a_preset_cpu_pools_is_not_trusted():
    pod = pinned_pod(own={"env": [{"name": "CPU_POOLS", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]})
    assert mutated(pod)["spec"]["containers"][0]["env"][0] == {"name": "CPU_POOLS", "value": "exclusive"}
    assert judging.verdict(pod) == [("cpu-reserved-variable", "warning")]


@pytest.mark.parametrize(
    ("mode", "expected"), [("all", ["2100m", "2m", "4000m"]), ("shared", [None, "2m", "4000m"]), ("none", [None] * 3)]
)
def test_quotas_never_throttle_exclusive_cpus(mode, expected):
    asks = [{EXCLUSIVE: 2}, {SHARED: 2}, {EXCLUSIVE: 2, SHARED: 2}]
    pods = [mutated(m.pool_config_map(), pinned_pod(limits), cpu={"cfs_quotas": mode}) for limits in asks]
    assert [pod["spec"]["containers"][0]["resources"]["limits"].get("cpu") for pod in pods] == expected


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([gpu_pod()], ("nvidia", 1, [READY])),
        ([gpu_pod({"nvidia.com/gpu.shared": 1})], ("nvidia", 1, [READY])),
        (
            [gpu_pod({"nvidia.com/mig-1g.5gb": 1}, initContainers=[m.container(name="own")])],
            ("nvidia", 1, [READY, "own"]),
        ),
        ([gpu_pod(annotations={"hwadmit.io/gpu": "true"})], ("nvidia", 1, [READY])),
        ([pinned_pod({GPU: 1, EXCLUSIVE: 1})], ("nvidia", 1, [READY, "hwadmit-starter"])),
        ([m.policy(operator={"runtimeClass": "gpus"}), gpu_pod()], ("gpus", 1, [READY])),
        ([m.policy(cdi={"nriPluginEnabled": True}), gpu_pod()], (None, 1, [READY])),
        ([m.runtime_class("other"), gpu_pod()], (None, 1, [READY])),
        (
            [m.runtime_class(scheduling={"nodeSelector": {"a": "b"}}), gpu_pod(nodeSelector={"a": "c"})],
            (None, 1, [READY]),
        ),
        ([gpu_pod(runtimeClassName="kata-qemu")], ("kata-qemu", 1, [])),
        ([m.runtime_class("safe", "runsc"), gpu_pod(runtimeClassName="safe")], ("safe", 1, [])),
        ([gpu_pod(os={"name": "windows"})], (None, 1, [])),
        ([gpu_pod(tolerations=[{"operator": "Exists"}])], ("nvidia", 1, [READY])),
        ([gpu_pod(tolerations=[{"key": "other", "operator": "Exists"}])], ("nvidia", 2, [READY])),
        ([gpu_pod(annotations={"hwadmit.io/runtime-class": "false"})], (None, 1, [READY])),
        ([gpu_pod(annotations={"hwadmit.io/toleration": "false", "hwadmit.io/readiness": "false"})], ("nvidia", 0, [])),
    ],
)
def test_what_a_gpu_pod_gets(documents, expected):
    assert additions(mutated(*documents)) == expected


@pytest.mark.parametrize(
    "pod",
    [
        gpu_pod({GPU: 0}),
        m.pod(m.container(), annotations={"hwadmit.io/gpu": "true"}),
        gpu_pod({"amd.com/gpu": 1}),
        gpu_pod(annotations={"hwadmit.io/gpu": "false"}),
        gpu_pod(annotations={"kubernetes.io/config.mirror": "x"}),
        *(gpu_pod(namespace=name) for name in ("kube-system", "gpu-operator", "hwadmit")),
    ],
)
def test_pods_that_are_left_alone(pod):
    assert mutated(pod) == pod


def test_containers_that_request_no_gpu_see_none():
    own = [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "none"}]
    containers = [m.container({GPU: 1}), m.container(name="side"), m.container(name="own", env=own)]

    def visible(**fields):
        pod = mutated(m.pod(*containers, **fields))
        return [variables(each).get("NVIDIA_VISIBLE_DEVICES") for each in pod["spec"]["containers"]]

    assert visible() == [None, "void", "none"]
    assert visible(runtimeClassName="nvidia") == [None, None, "none"]
    assert visible(annotations={"hwadmit.io/hide-unrequested": "false"}) == [None, None, "none"]


PRIVILEGED = [m.policy(), m.namespace("ml", "privileged")]
MARKER = "/run/nvidia/validations/toolkit-ready"


def readiness_with(host_path, beside=PRIVILEGED, **readiness):
    """The marker that a pod waits for, where it mounts what for that, and the volumes that it gains."""
    own = [{"name": "own", "hostPath": {"path": host_path}}] if host_path else []
    spec = mutated(*beside, gpu_pod(namespace="ml", volumes=own), gpu={"readiness": readiness})["spec"]
    command, mounts = (spec["initContainers"][0][field] for field in ("command", "volumeMounts"))
    assert all(mount["readOnly"] for mount in mounts)
    marker = command[command.index("--marker") + 1] if "--marker" in command else None
    return marker, {mount["name"]: mount["mountPath"] for mount in mounts}, spec["volumes"][len(own) :]


@pytest.mark.parametrize("host_path", [None, "/mnt/data", "/run/nvidia/driver", "/run/nv", MARKER])
def test_by_default_a_pod_gains_no_host_path(host_path):
    assert readiness_with(host_path) == (None, {}, [])


@pytest.mark.parametrize(
    ("host_path", "mounted"),
    [("/run/nvidia/validations", "/host/run/nvidia/validations"), ("/run/", "/host/run"), ("/", "/host")],
)
def test_the_marker_is_awaited_through_a_host_path_that_the_pod_has(host_path, mounted):
    assert readiness_with(host_path) == (f"/host{MARKER}", {"own": mounted}, [])
    assert readiness_with(host_path, marker="never") == (None, {}, [])
    for half in PRIVILEGED:
        assert readiness_with(host_path, [half]) == (None, {}, [])


def test_the_admin_can_have_the_marker_awaited_everywhere():
    marker, mounts, [volume] = readiness_with(None, [], marker="always")
    folder = volume["hostPath"]["path"]
    assert (marker, mounts) == (MARKER, {volume["name"]: folder}) and folder == "/run/nvidia/validations"


def test_the_admin_can_have_the_host_path_added_in_privileged_namespaces():
    assert readiness_with(None, marker="privileged") == readiness_with(None, marker="always")
    assert readiness_with(None, [m.policy(), m.namespace("ml", "baseline")], marker="privileged") == (None, {}, [])
