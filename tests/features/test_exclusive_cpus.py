"""Pods under the kubelet's static CPU policy. tests/e2e holds the same rules to a real kubelet."""

import pytest

from tests.support import cpu_manager as c
from tools.harness import judging
from tools.harness import manifests as m
from webhook.engine import judge
from webhook.engine.attribution import Batch
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings

NOT_EXCLUSIVE, SMT, NUMA = "cpu-not-exclusive", "cpu-smt-alignment", "cpu-numa-alignment"
STATIC_FILE, NO_MEMORY = c.kubelet_file(**c.STATIC), c.sized(4, None)
CLASS = m.runtime_class("performance-radio", "high-performance")
QUOTA, C_STATES = "cpu-quota.crio.io", "cpu-c-states.crio.io"
DEFAULTS = {"default": {"cpu": "200m", "memory": "64Mi"}}
BARE = m.container(name="logs")


def rules(*documents):
    return [rule for rule, _ in judging.verdict(*documents)]


def said(*documents):
    [finding] = judging.findings(*documents)
    return f"{finding.severity.value} {finding.rule} {finding.path}: {finding.message}; {finding.help}"


def tuned(annotations, container=None, name="performance-radio"):
    return m.pod(container or c.sized(), annotations=annotations, runtimeClassName=name)


@pytest.mark.parametrize(
    ("documents", "words"),
    [
        ([c.wanting(NO_MEMORY)], "containers[0]: container `app` has no memory limit"),
        ([c.wanting(c.sized("1500m"))], "limits[cpu]: container `app` has `1500m` of cpu"),
        ([c.wanting(c.sized(requests={"cpu": 1}))], "requests[cpu]: container `app` requests `1` of cpu"),
        ([c.wanting(c.sized(requests={"cpu": 0}))], "requests `0` of cpu"),
        ([c.wanting(c.sized(), initContainers=[BARE])], "init container `logs` has no cpu or memory limit"),
        ([c.wanting(c.sized(), initContainers=[BARE | {"restartPolicy": "Always"}])], "sidecar `logs`"),
        ([c.wanting(c.sized("500m"), initContainers=[c.sized(name="init")])], "`app` has `500m`"),
        ([c.wanting(c.sized(), resources={"limits": {"cpu": 4}})], "spec.resources: the pod has pod-level"),
        ([c.wanting(c.sized(None, more={m.SHARED: 100}, command=["/app"]))], "takes a CPU-Pooler pool"),
        (
            [c.wanting(c.sized(), BARE), m.limit_range(**DEFAULTS, defaultRequest={"cpu": "100m"})],
            "`logs` requests `100m` of cpu with a limit of `200m` (by a LimitRange's defaults)",
        ),
        (
            [m.pod(c.sized(), c.sized("500m", name="b"), annotations={f"{QUOTA}/b": "disable"}, runtimeClassName="x")],
            "container `b` has `500m`",
        ),
    ],
)
def test_a_pod_is_told_what_keeps_it_on_the_shared_cpus(documents, words):
    assert f"warning {NOT_EXCLUSIVE}" in (text := said(*documents)) and words in text


@pytest.mark.parametrize(
    "documents",
    [
        [c.wanting(c.sized("2000m", "1Gi", requests={"cpu": "2", "memory": 2**30}))],
        [c.wanting(c.sized("1.9999"))],  # the API server rounds it up
        [c.wanting(c.sized(), c.sized("4500m", name="other"))],
        [c.wanting(c.sized(), BARE), m.limit_range(**DEFAULTS)],
        [c.wanting(c.sized()), m.limit_range(**DEFAULTS, defaultRequest={"cpu": "100m"})],
        [c.wanting(c.sized(), resources={})],
        [
            c.wanting(c.sized(), resources={"limits": {"cpu": 4}}),
            STATIC_FILE | {"featureGates": {"PodLevelResourceManagers": True}},
        ],
    ],
)
def test_a_pod_that_will_be_pinned_hears_nothing(documents):
    assert rules(*documents) == []


@pytest.mark.parametrize(
    ("fields", "others", "wants"),
    [
        ({}, [], False),
        ({"annotations": {QUOTA: "enable"}}, [], False),
        ({"annotations": {QUOTA: "disable"}, "runtimeClassName": "tuned"}, [], True),
        ({"runtimeClassName": "performance-radio"}, [], True),
        ({"runtimeClassName": "performance-radio"}, [m.runtime_class("performance-radio", "kata")], False),
        ({"runtimeClassName": "tuned"}, [m.runtime_class("tuned", "high-performance")], True),
        ({"runtimeClassName": "performance-radio", "annotations": {"hwadmit.io/exclusive-cpus": "false"}}, [], False),
        ({}, [STATIC_FILE], True),
        ({"annotations": {"hwadmit.io/exclusive-cpus": "false"}}, [STATIC_FILE], False),
        ({"namespace": "kube-system"}, [STATIC_FILE], False),
        ({}, [STATIC_FILE, c.kubelet_file(cpuManagerPolicy="none")], False),
        ({}, [c.kubelet_file(cpuManagerPolicy="none"), STATIC_FILE], False),
        ({}, [c.kubelet_config(**c.STATIC)], True),
        ({}, [c.kubelet_config("master", **c.STATIC)], False),
        ({}, [c.profile()], False),
        ({"nodeSelector": c.RADIO}, [c.profile()], True),
        (
            {"nodeSelector": c.RADIO},
            [c.profile({"performance.openshift.io/dra-resource-management": "true"})],
            False,
        ),
        ({}, [c.profile(), c.node()], True),
        ({}, [c.profile(), c.node(), c.node("n2", c.WORKER)], False),
        ({}, [c.profile(), c.kubelet_config(cpuManagerPolicy="none"), c.node(), c.node("n2", c.WORKER)], False),
        ({"nodeName": "n1"}, [c.profile(), c.node(), c.node("n2", c.WORKER)], True),
        ({"nodeSelector": c.RADIO}, [c.profile(), c.node(), c.node("n2", c.WORKER)], True),
    ],
)
def test_only_a_pod_that_shows_the_wish_is_told(fields, others, wants):
    assert rules(m.pod(NO_MEMORY, **fields), *others) == [NOT_EXCLUSIVE] * wants


@pytest.mark.parametrize(("operator", "wants"), [("Exists", True), ("DoesNotExist", False)])
@pytest.mark.parametrize("nodes", [[], [c.node(), c.node("n2", c.WORKER)]], ids=["no nodes", "nodes"])
def test_required_affinity_chooses_the_nodes_too(operator, wants, nodes):
    terms = [{"matchExpressions": [{"key": next(iter(c.RADIO)), "operator": operator}]}]
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    assert rules(m.pod(NO_MEMORY, affinity=affinity), c.profile(), *nodes) == [NOT_EXCLUSIVE] * wants


@pytest.mark.parametrize(
    ("container", "wants"),
    [
        (BARE, False),
        (c.sized("1500m"), False),
        (c.sized(4, requests={"cpu": 2}), False),
        (c.sized(1, requests={"memory": "32Mi"}), False),
        (c.sized(4, requests={"memory": "32Mi"}), True),
    ],
)
def test_on_static_nodes_a_pod_that_is_written_to_burst_is_left_alone(container, wants):
    assert rules(STATIC_FILE, m.workload("Deployment", m.pod(container))) == [NOT_EXCLUSIVE] * wants


def test_the_policy_is_blamed_only_if_no_node_that_suits_may_be_static():
    none = c.kubelet_config(cpuManagerPolicy="none")
    assert "under KubeletConfig `worker`" in said(none, c.wanting(c.sized()))
    assert rules(none, m.pod(c.sized())) == []
    nodes = [c.node(labels=c.WORKER | c.RADIO), c.node("n2", c.WORKER)]
    assert rules(none, c.profile(), *nodes, c.wanting(c.sized())) == []


def test_files_that_disagree_show_no_policy():
    files = [STATIC_FILE, c.kubelet_file(cpuManagerPolicy="none")]
    assert rules(*files, m.pod(NO_MEMORY), c.wanting(c.sized(), name="other")) == []


def in_cluster(raw, *others):
    return [each.rule for each in judge.judge(KubeObject(raw), judging.cluster_of(others), Batch()).findings]


def test_a_config_for_an_unknown_pool_says_nothing_of_any_node():
    config = c.kubelet_config(**c.STATIC)
    assert rules(config, m.pod(NO_MEMORY)) == [NOT_EXCLUSIVE]
    config["spec"]["machineConfigPoolSelector"] = {"matchLabels": {"custom-kubelet": "pinning"}}
    assert rules(config, m.pod(NO_MEMORY), m.pool_config_map()) == []
    assert rules(config, c.kubelet_file(cpuManagerPolicy="none"), c.wanting(c.sized())) == []
    assert in_cluster(m.pod(NO_MEMORY), config) == in_cluster(config, m.pool_config_map()) == []


def test_a_later_limit_range_does_not_reach_a_stored_pod():
    pod, limit_range = c.wanting(NO_MEMORY, namespace="a"), m.limit_range("a", **DEFAULTS)
    assert in_cluster(pod, limit_range) == []
    assert in_cluster(pod | {"status": {"qosClass": "Burstable"}}, limit_range) == [NOT_EXCLUSIVE]


def test_neither_a_limit_ranges_cpus_nor_a_pools_show_the_wish():
    assert rules(STATIC_FILE, m.limit_range(default={"cpu": "2"}), m.pod(BARE)) == []
    assert NOT_EXCLUSIVE not in rules(STATIC_FILE, m.pinned_pod({m.EXCLUSIVE: 2, "cpu": 2}))


def test_what_is_not_pinned_is_not_refused():
    assert rules(STATIC_FILE | c.FULL_CORES, c.wanting(c.sized(3), resources={"limits": {"cpu": 4}})) == [NOT_EXCLUSIVE]


def test_unseen_limit_ranges_may_fill_in_what_a_template_lacks():
    deployment = KubeObject(m.workload("Deployment", c.wanting(c.sized(), BARE)))
    listed = judging.cluster_of([], Settings())
    unlisted = listed.with_tables({"/LimitRange": listed.blank})
    assert [len(judge.judge(deployment, each, Batch()).findings) for each in (listed, unlisted)] == [1, 0]


ONE_NODE_PROFILE = c.profile(numa={"topologyPolicy": "single-numa-node"})
WITH_SMT, WITHOUT_SMT = (c.node(labels=c.RADIO | {c.SMT: value}) for value in ("true", "false"))
WHOLE_CORES = STATIC_FILE | c.FULL_CORES
OPTION_OFF = {"kubeletconfig.experimental": '{"cpuManagerPolicyOptions": {"full-pcpus-only": "false"}}'}


@pytest.mark.parametrize(
    ("cpus", "init", "others", "expected"),
    [
        ([3], None, [WHOLE_CORES], [SMT]),
        ([3], None, [STATIC_FILE, WITH_SMT], []),
        ([3], None, [WHOLE_CORES, WITHOUT_SMT], []),
        ([3], None, [WHOLE_CORES, WITH_SMT, c.node("n2", {c.SMT: "false"})], []),
        ([3], None, [ONE_NODE_PROFILE, WITH_SMT], [SMT]),
        ([3], None, [ONE_NODE_PROFILE, c.node()], []),
        ([3], None, [c.profile(OPTION_OFF, **ONE_NODE_PROFILE["spec"]), WITH_SMT], []),
        ([3], None, [c.profile(additionalKernelArgs=["nosmt"], **ONE_NODE_PROFILE["spec"]), WITH_SMT], []),
        ([4, "500m"], None, [WHOLE_CORES], []),
        ([4], 1, [WHOLE_CORES], [SMT]),
        ([8], 8, [WHOLE_CORES, WITH_SMT], [SMT]),
        ([6], 6, [WHOLE_CORES, WITH_SMT], []),
        ([9], None, [c.topology(6, 8)], [NUMA]),
        ([8], 8, [c.topology(6, 8)], []),
        ([15], None, [c.topology(6, 8)], []),
        ([9], None, [c.topology(6, 8, policy="best-effort")], []),
        ([9], None, [c.topology(6, 8), c.topology(16, 16, name="n2")], []),
        ([9], None, [c.topology(6, 8), c.kubelet_file(cpuManagerPolicy="none")], []),
        (["9500m"], None, [c.topology(6, 8)], []),
        ([6, 6], None, [c.topology(6, 8)], []),
        ([7, 7], None, [c.topology(6, 8)], [NUMA]),
        ([10], None, [c.topology(0, 0), c.node(labels={c.NUMA: "true"})], []),
        ([10], None, [c.topology(0, 0), c.node(labels={c.NUMA: "true"}), STATIC_FILE], [NUMA]),
        ([6, 6], None, [c.topology(6, 8, scope="pod")], [NUMA]),
        ([10], None, [ONE_NODE_PROFILE, c.node(labels=c.RADIO | {c.NUMA: "true"})], [NUMA]),
        ([10], None, [ONE_NODE_PROFILE, c.node()], []),
    ],
)
def test_a_refusal_is_foretold_only_if_every_node_that_suits_would_refuse(cpus, init, others, expected):
    containers = [c.sized(each, name=f"c{number}") for number, each in enumerate(cpus)]
    pod = m.pod(*containers, initContainers=[c.sized(init, name="init")] if init else [])
    assert rules(pod, *others) == expected


@pytest.mark.parametrize(
    ("annotations", "words"),
    [
        ({QUOTA: "false"}, "ignores `false`"),
        ({QUOTA: "housekeeping"}, "ignores `housekeeping`"),
        ({"cpu-loadbalancing.crio.io": "disable"}, "did you mean `cpu-load-balancing.crio.io`?"),
        ({"cpu-quota.cri-o.io": "disable"}, f"did you mean `{QUOTA}`?"),
        ({f"{QUOTA}/ap": "disable"}, "did you mean `app`?"),
        ({"cpu-shared.crio.io": "enable"}, "names no container"),
        ({f"{C_STATES}/app": "disable"}, "is for the whole pod"),
        ({"cpu-freq-governor.crio.io": "performace"}, "warning crio-power-setting"),
        ({C_STATES: "max_latency:0"}, "error crio-power-setting"),
    ],
)
def test_an_annotation_that_crio_ignores_or_refuses_is_named(annotations, words):
    assert words in said(CLASS, tuned(annotations))


def test_crios_valid_annotations_pass():
    annotations = {
        "cpu-load-balancing.crio.io": "true",
        "irq-load-balancing.crio.io/app": "housekeeping",
        C_STATES: "max_latency:10",
        "cpu-freq-governor.crio.io": "schedutil",
        "cpu-shared.crio.io/app": "enable",
        "cpuset.crio.io/app": "0-1",
    }
    assert rules(CLASS, tuned(annotations)) == []


def test_a_c_state_is_refused_only_where_crio_surely_acts_on_it():
    wrong = {C_STATES: "off"}
    assert judging.verdict(tuned(wrong)) == [("crio-power-setting", "warning")]
    assert {severity for _, severity in judging.verdict(CLASS, tuned(wrong, NO_MEMORY))} == {"warning"}


def test_annotations_need_a_class_that_allows_them():
    asks = {QUOTA: "disable"}
    assert "`performance-radio`" in said(c.profile(), m.pod(c.sized(), annotations=asks))
    assert "crio-runtime-class" in said(m.runtime_class("a", "crun"), tuned(asks, name="a"))
    assert "did you mean `performance-radio`?" in said(c.profile(), tuned(asks, name="performance-raido"))
    assert "did you mean `performance-radio`?" in said(c.profile(), tuned(asks, name="radio"))
    assert rules(c.profile(), tuned(asks, name="performance-elsewhere")) == []
    assert rules(c.profile(), tuned(asks)) == rules(m.runtime_class("a", "low-latency"), tuned(asks, name="a")) == []


def test_an_annotation_on_the_workload_is_reported_unless_its_pods_have_it_too():
    for pod, expected in ((m.pod(c.sized()), ["crio-annotation"]), (tuned({QUOTA: "disable"}), [])):
        deployment = m.workload("Deployment", pod)
        deployment["metadata"]["annotations"] = {QUOTA: "disable"}
        assert rules(deployment) == expected


def test_such_a_pod_is_never_changed():
    pod = tuned(c.WANTS | {QUOTA: "disable"}, c.sized("1500m", more={"hugepages-2Mi": "2Mi"}))
    assert judging.mutated(STATIC_FILE, CLASS, pod) == pod


@pytest.mark.parametrize(("memory", "rule"), [("64Mi", SMT), (None, NOT_EXCLUSIVE)])
def test_a_mutated_gpu_pod_gets_the_findings_of_the_plain_one(memory, rule):
    pod = m.pod(c.sized(3, memory, more={m.GPU: 1}), annotations={QUOTA: "disable"})
    known = [WHOLE_CORES, m.runtime_class()]
    mutated = judging.mutated(*known, pod)
    assert mutated["spec"]["initContainers"]
    assert sorted(rules(*known, pod)) == sorted(rules(*known, mutated)) == [rule, "crio-runtime-class"]


def with_volume(medium, *sizes, is_mounted=True):
    mounts = [{"name": "pages", "mountPath": "/pages"}] * is_mounted
    container = c.sized(more={f"hugepages-{size}": "1Gi" for size in sizes}, volumeMounts=mounts)
    return m.pod(container, volumes=[{"name": "pages", "emptyDir": {"medium": medium}}])


@pytest.mark.parametrize(
    ("documents", "is_refused"),
    [
        ([with_volume("HugePages")], True),
        ([with_volume("HugePages", is_mounted=False)], False),
        ([with_volume("HugePages"), m.limit_range(default={"hugepages-2Mi": "2Mi"})], False),
        ([with_volume("HugePages", "2Mi", "1Gi")], True),
        ([with_volume("HugePages-1Gi", "2Mi", "1Gi")], False),
        ([with_volume("HugePages-2048Ki", "2Mi")], False),
        ([with_volume("HugePages-1Gi", "2Mi")], True),
        ([with_volume("Hugepages", "2Mi")], True),
        ([with_volume("Memory")], False),
    ],
)
def test_a_huge_page_volume_needs_one_requested_size(documents, is_refused):
    assert rules(*documents) == ["hugepages-volume"] * is_refused


@pytest.mark.parametrize(("size", "meant"), [("2048Ki", "2Mi"), ("1G", "1Gi"), ("32Mi", None), ("64Ki", None)])
def test_a_page_size_must_be_written_as_the_kubelet_writes_it(size, meant):
    helps = [each.help for each in judging.findings(m.pod(c.sized(more={f"hugepages-{size}": size})))]
    assert helps == ([f"did you mean `hugepages-{meant}`?"] if meant else [])
