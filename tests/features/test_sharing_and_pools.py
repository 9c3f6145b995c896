import pytest

from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import worst
from tools.harness.manifests import EXCLUSIVE, POOLS, SHARED, SHARING, cpus, pinned_pod, process


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("sharing:\n  timeSlicing", "Sharing:\n  timeslicing", "fine"),
        ("  timeSlicing", "  mps:\n  timeSlicing", "fine"),
        ("version: v1", "imex: {channelIDs: [0]}\nflags: {plugin: {deviceListStrategy: [envvar, cdi-cri]}}", None),
        ("    resources", "    RenameByDefault: true\n    resources", "warning"),
        ("nvidia.com/gpu", "gpus", "warning"),
        ("replicas: 4", "replicas: 4\n        rename: small", "warning"),
        ("version: v1", "version: v1\nresources: {gpus: []}", "warning"),
        ("resources", "Resources", "error"),
        ("nvidia.com/gpu", "GPU", "error"),
        ("replicas: 4", "replicas: 4\n        devices: 0", "error"),
        ("version: v1", "version: v2", "error"),
        ("version: v1", "version: v1\nresources: [a]", "error"),
        ("version: v1", "version: v1\nimex: {channelIDs: [1]}", "warning"),
        ("version: v1", "version: v1\nflags: {plugin: {deviceIDStrategy: UUID}}", "error"),
    ],
)
def test_the_device_plugins_grammar(old, new, expected):
    config = SHARING.replace(old, new if expected else f"{old}\n{new}")
    assert worst(m.sharing_config_map(config)) == (expected or "fine")


def test_mps_against_the_policy_and_the_node():
    mps = m.sharing_config_map(SHARING.replace("timeSlicing", "mps").replace("4", "20"))
    old_card = m.node(product="Tesla-V100", gpu_compute_major="7", gpu_compute_minor="0")
    selected = {"sharing": "sharing", "default": "any"}
    assert judging.verdict(m.policy("none", **selected), mps, m.node()) == []
    assert judging.verdict(m.policy("mixed", **selected), mps, m.node()) == [("sharing-mps-with-mig", "error")]
    assert judging.verdict(m.policy("none", **selected), mps, old_card) == [("sharing-replicas", "error")]


def test_the_policys_strategy_overrides_the_files():
    config = m.sharing_config_map(SHARING + "flags: {migStrategy: mixed}\n")
    assert judging.verdict(m.policy("single", sharing="sharing", default="any"), config) == [
        ("sharing-no-effect", "warning")
    ]


@pytest.mark.parametrize(
    ("cpus", "expected"),
    [
        *((each, "fine") for each in ("5", "010", '"7,4,4,+5"')),
        *((each, "warning") for each in ('"7-4"', '"4-5-6"', '"4--6"', "", "~")),
        *((each, "error") for each in ('"4,"', "4-", "-4", "0x10", "4.0", '" 4"', "|\n      4", '"٤"', "{a: b}")),
    ],
)
def test_cpu_lists_keep_their_literal_text(cpus, expected):
    assert worst(m.pool_config_map(POOLS.replace('"4-7"', cpus))) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("  role: worker", "  matchLabels: {role: worker}", "error"),
        ('cpus: "4-7"', 'cpuset: "4-7"', "error"),
        ("exclusive-pool", "exclusive_", "error"),
        ("nodeSelector", "nodeselector", "error"),
        ("  default:", "pools:\n  default:", "warning"),
    ],
)
def test_the_pool_grammar(old, new, expected):
    assert worst(m.pool_config_map(POOLS.replace(old, new))) == expected


def test_a_repeated_pools_key_adds_to_the_first():
    repeated = m.pool_config_map(POOLS.replace("  default:", "pools:\n  default:"))
    assert judging.verdict(repeated, pinned_pod()) == [("config-duplicate-key", "warning")]


def test_a_file_without_a_selector_only_warns_beside_one_that_has_it():
    bare = POOLS[: POOLS.index("nodeSelector")]
    assert worst(m.pool_config_map(**{"poolconfig-b": bare})) == "warning"
    assert worst(m.pool_config_map(bare, **{"poolconfig-b": bare})) == "error"


def test_a_pod_must_fit_one_file_with_all_its_pools():
    other = POOLS.replace("worker", "edge").replace('"4-7"', '"9"').replace("2-3", "2-8")
    pools = m.pool_config_map(**{"poolconfig-b": other})
    assert judging.verdict(pools, pinned_pod({EXCLUSIVE: 1, SHARED: 7000})) == []
    assert judging.verdict(pools, pinned_pod({EXCLUSIVE: 2, SHARED: 7000})) == [("cpu-pool-too-small", "error")]


@pytest.mark.parametrize(
    ("annotation", "rules"),
    [
        ("[]", []),
        ("null", []),
        ("", ["cpu-annotation-syntax"]),
        ("[{}]", ["cpu-annotation-shape"] * 2),
        ("[" * 5000, ["input-limit"]),
        (
            '[{"container":"app","processes":[{"process":"/a","args":[null,"\\ud800"],"pool":"exclusive-pool","cpus":1}]}]',
            [],
        ),
        (
            '[{"container":"app","processes":[{"process":"/a\\u0000","pool":"exclusive-pool","cpus":1}]}]',
            ["cpu-annotation-shape"],
        ),
        (
            '[{"container":"app","processes":[{"process":"/a","pool":"exclusive-pool","cpus":9,"CPUS":1}]}]',
            ["cpu-annotation-ignored-key"],
        ),
        (
            '[{"container":"app","processes":[{"proces":"/a","pool":"exclusive-pool","cpus":"1"}]}]',
            ["cpu-annotation-shape"] * 2,
        ),
    ],
)
def test_the_annotation_is_decoded_as_go_does(annotation, rules):
    found = judging.verdict(pinned_pod(annotations={"nokia.k8s.io/cpus": annotation}))
    assert [rule for rule, _ in found] == rules


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"])
def test_every_workloads_template_is_judged(kind):
    bad = m.workload(kind, pinned_pod(annotations=cpus(process(cpus=3))))
    assert judging.verdict(bad) == [("cpu-exclusive-sum", "error")]


def test_templates_inside_other_kinds_are_judged_but_policy_patterns_are_not():
    template = {"spec": m.gpu_pod({m.GPU: "0.5"})["spec"]}
    ray = m.thing("RayCluster", "ray", "ray.io/v1", spec={"workerGroupSpecs": [{"template": template}]})
    [finding] = judging.findings(ray)
    assert finding.path == "spec.workerGroupSpecs[0].template.spec.containers[0].resources.limits[nvidia.com/gpu]"
    assert judging.findings(m.thing("ClusterPolicy", "p", "kyverno.io/v1", spec={"pattern": template})) == []


def test_mps_is_recognised_without_its_neighbours():
    assert worst(m.sharing_config_map("version: v1\nsharing:\n  mps: {}\n")) == "error"
    assert (
        worst(m.sharing_config_map(SHARING.replace("sharing", "sharring").replace("timeSlicing", "mps"))) == "warning"
    )


def test_a_misspelt_runtime_class_field_is_named():
    assert judging.verdict(m.gpu_pod(runtimeClass="nvidia")) == [("pod-field-misplaced", "error")]
