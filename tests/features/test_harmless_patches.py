"""A patch never breaks a pod that worked, and nothing that a tenant writes switches us off."""

import json

import jsonpatch
import pytest

from tests.support.mutation import NODE_STARTER, READY, running, variables
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import CASES, mutated, verdict
from tools.harness.manifests import EXCLUSIVE, GPU, gpu_pod, pinned_pod
from webhook.engine import contexts, judge
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings

VISIBLE = "NVIDIA_VISIBLE_DEVICES"
DENY = {"rules": {"gpu-visible-devices": "deny"}, "gpu": {"monitor_namespaces": ["watch"]}}
HOOK = {"lifecycle": {"postStart": {"exec": {"command": ["/wait"]}}}}


def in_cluster(pod, *known):
    context = judging.cluster_of(known) if known else contexts.for_cluster(Settings())
    patch = judge.mutate_new(KubeObject(pod), context).patch
    return jsonpatch.apply_patch(pod, patch)


def seeing_all(**fields):
    return m.pod(m.container(env=[{"name": VISIBLE, "value": "all"}]), **fields)


NO_CDI = {"cdi": {"enabled": False}}
CRIO_CONFIG = {"toolkit": {"env": [{"name": "CRIO_CONFIG_MODE", "value": "config"}]}}


@pytest.mark.parametrize(
    ("spec", "nodes", "has_handler"),
    [
        (NO_CDI, [running("cri-o")], False),
        (NO_CDI, [running("cri-o", product=None)], False),
        (NO_CDI, [running("cri-o"), running("containerd", "n2", product=None)], False),
        (NO_CDI, [running("cri-o"), running("containerd", "n2")], True),
        (NO_CDI, [running("containerd")], True),
        (NO_CDI, [], True),
        (NO_CDI | CRIO_CONFIG, [running("cri-o")], True),
        ({}, [running("cri-o")], True),
    ],
)
def test_a_class_without_a_handler_is_not_added_and_its_author_is_warned(spec, nodes, has_handler):
    beside = [m.policy(**spec), m.runtime_class(), *nodes]
    assert ("runtimeClassName" in mutated(*beside, gpu_pod())["spec"]) == has_handler
    warned = [] if has_handler else [("gpu-runtime-class-missing", "warning")]
    assert verdict(*beside, gpu_pod(runtimeClassName="nvidia")) == warned


@pytest.mark.parametrize(("classes", "added"), [(["nvidia"], False), (["nvidia", "nvidia-cdi"], True)])
def test_in_a_cluster_the_operators_classes_show_whether_cdi_is_its_default(classes, added):
    pod = in_cluster(gpu_pod(), m.policy(), running("cri-o"), *map(m.runtime_class, classes))
    assert ("runtimeClassName" in pod["spec"]) == added


def both(**amounts):
    return {"limits": amounts, "requests": amounts}


@pytest.mark.parametrize(
    ("ranges", "limits", "expected"),
    [
        ([], {}, {}),
        ([], {"cpu": 8, "memory": "16Gi"}, both(cpu="100m", memory="32Mi")),
        ([], {"cpu": "50m", "memory": "20Mi"}, both(cpu="50m", memory="20Mi")),
        ([{"min": {"cpu": "250m", "memory": "1Gi"}}], {"cpu": 8, "memory": "2Gi"}, both(cpu="250m", memory="1024Mi")),
        ([{"min": {"cpu": "250m"}}, {"min": {"cpu": 2}}], {"cpu": 8}, both(cpu="2001m")),
        ([{"default": {"cpu": 2, "memory": "1Gi"}}], {}, both(cpu="100m", memory="32Mi")),
        ([{"max": {GPU: 4}}], {}, both(**{GPU: "0"})),
        ([{"min": {"cpu": 2}}], {"cpu": 2}, None),
        ([{"min": {GPU: 1}}], {}, None),
    ],
)
def test_the_readiness_container_asks_for_little_and_never_for_whole_cpus_or_a_device(ranges, limits, expected):
    beside = [m.limit_range(name=f"r{index}", **each) for index, each in enumerate(ranges)]
    spec = mutated(*beside, m.limit_range("other", min={"cpu": 7}), gpu_pod({GPU: 1, **limits}))["spec"]
    assert spec.get("initContainers", [{"resources": None}])[0]["resources"] == expected


def test_where_limit_ranges_cannot_be_seen_it_stays_just_below_the_served_amount():
    [ready] = in_cluster(gpu_pod({GPU: 1, "cpu": 8, "memory": "2Gi"}))["spec"]["initContainers"]
    assert ready["resources"] == both(cpu="7999m", memory="2048Mi")


def test_it_follows_a_later_webhook_that_makes_the_pod_guaranteed():
    pod = mutated(gpu_pod())
    pod["spec"]["containers"][0]["resources"]["limits"] |= {"cpu": 2, "memory": "1Gi"}
    assert mutated(pod)["spec"]["initContainers"][0]["resources"] == both(cpu="100m", memory="32Mi")


@pytest.mark.parametrize("level", ["own", "pod"])
@pytest.mark.parametrize(
    ("authors", "ours"),
    [(None, None), ("Unconfined", None), ("RuntimeDefault", "RuntimeDefault"), ("Localhost", "RuntimeDefault")],
)
def test_it_has_a_seccomp_profile_only_where_the_author_has_one(level, authors, ours):
    context = {"securityContext": {"seccompProfile": {"type": authors}} if authors else {}}
    [ready] = mutated(gpu_pod(own=context) if level == "own" else gpu_pod(**context))["spec"]["initContainers"]
    assert ready["securityContext"].get("seccompProfile", {}).get("type") == ours


@pytest.mark.parametrize(
    ("fields", "request_", "limit", "warned"),
    [
        ({"min": {"cpu": "200m"}}, "200m", "2100m", False),
        ({"min": {"cpu": 3}}, "3000m", "3000m", False),
        ({"max": {"cpu": 2}}, "0", "2000m", False),
        ({"max": {"cpu": 1}}, "0", "1000m", True),
        ({"maxLimitRequestRatio": {"cpu": 4}}, "526m", "2100m", False),
        ({"maxLimitRequestRatio": {"cpu": 1}}, "2100m", "2100m", False),
        ({"type": "Pod", "max": {"cpu": 3}}, "0", "2100m", False),
        ({"type": "Pod", "max": {"cpu": 2}}, None, None, True),
    ],
)
def test_a_pinned_containers_cpu_keeps_within_the_limit_range(fields, request_, limit, warned):
    documents = m.limit_range(**fields), pinned_pod({EXCLUSIVE: 2})
    resources = mutated(*documents)["spec"]["containers"][0]["resources"]
    assert (resources.get("requests", {}).get("cpu"), resources["limits"].get("cpu")) == (request_, limit)
    assert verdict(*documents) == [("cpu-limit-range", "warning")] * warned


@pytest.mark.parametrize("settings", [{}, NODE_STARTER])
@pytest.mark.parametrize(
    "change",
    [
        lambda app: {"command": ["/secrets/wrap", *app["command"]]},
        lambda app: {"command": ["/secrets/wrap"], "args": app["command"] + app.get("args", [])},
        lambda app: {"command": ["sh"]},
    ],
)
def test_a_wrapped_container_whose_command_was_changed_later_is_left_alone(settings, change):
    pod = mutated(pinned_pod(), **settings)
    [app] = pod["spec"]["containers"]
    app.update(change(app))
    assert verdict(pod, **settings) == [] and mutated(pod, **settings) == pod


def test_a_copy_that_lost_the_installer_gets_it_back():
    pod = mutated(pinned_pod())
    without = pod | {"spec": {name: value for name, value in pod["spec"].items() if name != "initContainers"}}
    assert mutated(without) == pod


@pytest.mark.parametrize(
    ("first", "copied", "expected"),
    [
        (gpu_pod(), False, "void"),
        (gpu_pod(annotations={"hwadmit.io/readiness": "false"}), False, "void"),
        (gpu_pod(), True, "void"),
        (gpu_pod(runtimeClassName="nvidia"), False, None),
        (gpu_pod(annotations={"hwadmit.io/hide-unrequested": "false"}), False, None),
    ],
)
def test_a_container_that_comes_later_sees_no_gpu_under_a_class_that_we_added(first, copied, expected):
    pod = mutated(first)
    pod["spec"]["containers"].append(m.container(name="proxy"))
    if copied:
        del pod["metadata"]["annotations"]
    assert variables(mutated(pod)["spec"]["containers"][1]).get(VISIBLE) == expected
    assert verdict(pod) == []


@pytest.mark.parametrize(
    "pod", [pod for file in sorted(CASES.glob("released/mutated-pods*.json")) for pod in json.loads(file.read_text())]
)
def test_a_pod_that_a_release_mutated_is_not_changed_again(pod):
    assert verdict(pod) == [] and mutated(pod) == pod == in_cluster(pod)


@pytest.mark.parametrize(
    "fields",
    [
        {"labels": {"app": "nvidia-dcgm-exporter"}},
        {"labels": {"app.kubernetes.io/managed-by": "gpu-operator"}},
        {"labels": {"app.kubernetes.io/name": "nvidia-device-plugin"}},
        {"nodeSelector": {"nvidia.com/gpu.deploy.client": "true"}},
        {"annotations": {"kubernetes.io/config.mirror": "x"}},
        {"annotations": {"hwadmit.io/gpu": "true"}},
        {"annotations": {"hwadmit.io/waive": "gpu-visible-devices"}},
        {"resourceClaims": [{"name": "any", "resourceClaimName": "any"}]},
    ],
    ids=str,
)
def test_nothing_that_a_tenant_sets_lifts_a_denial(fields):
    assert verdict(gpu_pod({GPU: "0.5"}, namespace="ml", **fields)) == [("resource-amount", "error")]
    [finding] = judging.findings(seeing_all(namespace="ml", **fields), **DENY)
    assert finding.severity == "error" and "hwadmit.io/gpu" not in finding.help


@pytest.mark.parametrize(
    "variable", [{"value": "$(ALL)"}, {"valueFrom": {"fieldRef": {"fieldPath": "metadata.labels['gpus']"}}}]
)
def test_a_value_that_we_cannot_see_is_refused_only_under_deny(variable):
    pod = m.pod(m.container(env=[{"name": VISIBLE, **variable}]))
    assert (verdict(pod), verdict(pod, **DENY)) == ([], [("gpu-visible-devices", "error")])


@pytest.mark.parametrize("settings", [DENY, {"gpu": DENY["gpu"]}, DENY | {"namespaces": {"ml": "warn"}}], ids=str)
def test_the_admin_names_where_a_monitor_may_see_every_gpu(settings):
    opted = {"annotations": {"hwadmit.io/gpu": "true"}}
    assert verdict(seeing_all(namespace="watch", **opted), **settings) == []
    assert "hwadmit.io/gpu" in judging.findings(seeing_all(namespace="watch"), **settings)[0].help
    monitor = mutated(m.pod(m.container(), namespace="watch", **opted), **settings)["spec"]
    assert (monitor["runtimeClassName"], monitor["tolerations"][0]["key"]) == ("nvidia", GPU)
    assert variables(monitor["containers"][0]) == {}
    for pod, rule in (
        (m.pod(m.container(), namespace="ml", **opted), "gpu-monitor-namespace"),
        (seeing_all(namespace="ml", **opted), "gpu-visible-devices"),
    ):
        [finding] = judging.findings(pod, **settings)
        assert mutated(pod, **settings) == pod and finding.rule == rule and "`gpu.monitor_namespaces`" in finding.help
    assert verdict(gpu_pod(namespace="ml", **opted), **settings) == []


def test_under_deny_no_annotation_keeps_a_container_from_being_hidden_from():
    unhidden = m.pod(m.container(), m.container({GPU: 1}, "b"), annotations={"hwadmit.io/hide-unrequested": "false"})
    assert variables(mutated(unhidden, **DENY)["spec"]["containers"][0]) == {VISIBLE: "void"}


def test_only_nvidias_exact_labels_spare_a_pod_the_warning():
    assert verdict(seeing_all(labels={"app": "nvidia-dcgm"})) == []
    assert verdict(seeing_all(labels={"app": "nvidia-dcgm-loadtest"})) == [("gpu-visible-devices", "warning")]
    assert mutated(gpu_pod(labels={"app": "nvidia-dcgm"}))["spec"]["initContainers"][0]["name"] == READY


def test_the_limit_rangers_note_cannot_be_forged():
    note = {"kubernetes.io/limit-ranger": "LimitRanger plugin set: cpu limit for container app"}
    pod = pinned_pod({EXCLUSIVE: 1, "cpu": 2}, {}, annotations=note)
    pod["spec"]["containers"][0]["resources"]["requests"] = {"cpu": 2}
    assert verdict(pod) == [("cpu-limit-overwritten", "warning")]
    assert verdict(m.limit_range(default={"cpu": 2}), pod) == []


@pytest.mark.parametrize(
    ("before", "own", "after", "named"),
    [
        ({}, HOOK, {}, "app"),
        ({}, {}, HOOK, "after"),
        ({}, {}, {"lifecycle": {"postStart": {"sleep": {"seconds": 40}}}}, "after"),
        ({}, {}, {"lifecycle": {"postStart": {"sleep": {"seconds": 5}}}}, None),
        (HOOK, {}, {}, None),
    ],
)
def test_a_hook_that_would_starve_the_starter_is_named_at_admission_and_in_the_plan(before, own, after, named):
    pinned = m.container({EXCLUSIVE: 1}, command=["/app"], **own)
    pod = m.pod(m.container(name="before", **before), pinned, m.container(name="after", **after))
    assert verdict(pod) == [("cpu-post-start", "warning")] * bool(named)
    assert mutated(pod)["spec"]["containers"][1]["command"][5:-2] == (["--post-start", named] if named else [])


MONITORING = {"name": "NVIDIA_MIG_MONITOR_DEVICES", "value": "all"}
POD_RESOURCES = {"name": "pods", "hostPath": {"path": "/var/lib/kubelet/pod-resources"}}


@pytest.mark.parametrize(("variables", "volumes"), [([MONITORING], []), ([], [POD_RESOURCES])])
def test_a_nodes_agent_may_see_every_gpu_unless_that_is_denied(variables, volumes):
    warned = [("gpu-visible-devices", "warning")]
    pod = m.pod(m.container(env=[{"name": VISIBLE, "value": "all"}, *variables]), volumes=volumes)
    owned = pod | {"metadata": {"name": "agent", "ownerReferences": [{"kind": "DaemonSet"}]}}
    assert verdict(m.workload("DaemonSet", pod)) == verdict(owned) == []
    assert verdict(m.workload("Deployment", pod)) == verdict(m.workload("DaemonSet", seeing_all())) == warned
    assert verdict(m.workload("DaemonSet", pod), **DENY) == [("gpu-visible-devices", "error")]
