"""`mig design --cluster` on fleets of two models, with selectors. Each test has a cluster of its own."""

import json

import pytest

from tests.support import plans
from tools.harness import manifests as m
from tools.harness.command import hwadmit

A100, H100, T4 = "NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3", "Tesla-T4"
SMALL, HALF, LABEL = "nvidia.com/mig-1g.10gb", "nvidia.com/mig-3g.40gb", "nvidia.com/mig.config"
OFFERS = {"all-disabled": {m.GPU: 1}, "all-1g.10gb": {SMALL: 7}, "all-3g.40gb": {HALF: 2}}
POLICY = m.policy(driver={"version": "580.65.06"}) | {"status": {"namespace": "gpu-operator"}}
POLICY["metadata"]["labels"] = {"team": "platform"}


@pytest.fixture
def cluster(api):
    """Gives a function that fills the emptied cluster with nodes and pods."""

    def fill(*objects):
        api.lend()
        api.namespace("default")
        api.namespace("gpu-operator")
        api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
        api.create("/apis/nvidia.com/v1/clusterpolicies", POLICY)
        for raw in objects:
            api.create("/api/v1/nodes" if raw["kind"] == "Node" else "/api/v1/namespaces/default/pods", raw)

    return fill


def node(name, product=A100, config="all-disabled", memory="64Gi", spec=None, **labels):
    offers = {"pods": "110", "memory": memory} | {key: str(amount) for key, amount in OFFERS[config].items()}
    raw = m.node(name, offers, {"kubernetes.io/hostname": name, **labels}, product, count=1, mig_config=config)
    return raw | {"spec": spec or {}}


def pods(name, resource, amount=1, **spec):
    return [m.gpu_pod({resource: 1}, name=f"{name}-{number}", **spec) for number in range(amount)]


def design(api, *arguments):
    return hwadmit("mig", "design", "--cluster", *arguments, kubeconfig=api.kubeconfig)


def relabelled(result):
    assert result.returncode == 0, result.stderr
    return [raw["metadata"]["name"] for raw in m.parse(result.stdout) if raw["kind"] == "Node"]


@pytest.mark.parametrize(("chosen", "other"), [("left", "right"), ("right", "left")])
def test_it_changes_a_node_that_the_pending_pods_select(api, cluster, chosen, other):
    cluster(node(chosen, pool="web"), node(other), *pods("web", SMALL, 2, nodeSelector={"pool": "web"}))
    result = design(api, "--gpu", "a100-80gb")
    assert other not in result.stdout
    assert relabelled(result) == [chosen]


@pytest.mark.parametrize(("memory", "chosen"), [("8Gi", "a"), ("32Gi", "b")])
def test_it_changes_a_node_that_has_the_memory_for_the_pod(api, cluster, memory, chosen):
    modest = m.gpu_pod({SMALL: 1, "memory": "1Gi"}, name="a-modest")
    cluster(node("a", memory="16Gi"), node("b"), modest, m.gpu_pod({SMALL: 1, "memory": memory}))
    assert relabelled(design(api)) == [chosen]


@pytest.mark.parametrize(
    "closed", [{"unschedulable": True}, {"taints": [{"key": "node.kubernetes.io/unreachable", "effect": "NoExecute"}]}]
)
def test_it_counts_on_a_closed_node_only_if_all_are_closed(api, cluster, closed):
    cluster(node("a", spec=closed), *pods("web", SMALL))
    assert relabelled(design(api)) == ["a"]
    for raw in (node("b"), node("c", config="all-1g.10gb", spec=closed)):
        api.create("/api/v1/nodes", raw)
    result = design(api)
    assert relabelled(result) == ["b"] and "left out node `a`, `c`: it is cordoned or not ready" in result.stderr


def test_a_demand_that_the_other_model_serves_is_not_served_again(api, cluster):
    cluster(node("a"), node("h", H100, "all-1g.10gb"), *pods("on", SMALL, 4, nodeName="h"), *pods("web", SMALL, 3))
    assert "Rebuilds 0 GPUs" in design(api, "--gpu", "a100-80gb").stdout
    assert relabelled(design(api)) == []
    api.create("/api/v1/namespaces/default/pods", *pods("more", SMALL))
    result = design(api, "--gpu", "a100-80gb")
    assert relabelled(result) == ["a"] and '"1g.10gb": 1\n' in result.stdout


def test_each_model_serves_the_pods_that_select_it(api, cluster):
    on_a100 = pods("web", SMALL, nodeSelector={"nvidia.com/gpu.product": A100})
    cluster(node("a"), node("h", H100, "all-1g.10gb"), *on_a100)
    assert relabelled(design(api)) == relabelled(design(api, "--gpu", "a100-80gb")) == ["a"]


def test_two_models_serve_one_demand_once(api, cluster):
    cluster(node("a"), node("h", H100), *pods("web", SMALL, 3))
    result = design(api)
    assert len(relabelled(result)) == 1 and "on 1 x a100-80gb and 1 x h100-80gb" in result.stdout
    refused = design(api, "whole=1")
    assert refused.returncode == 2 and "pass --gpu with one of `a100-80gb`, `h100-80gb`" in refused.stderr


def test_the_output_goes_straight_into_plan(api, cluster):
    taint = {"key": "kept", "effect": "NoSchedule"}
    cluster(
        *(node("1e3"), node("a-kept", spec={"taints": [taint]}), node("y", H100), node("z", H100, "all-3g.40gb")),
        *pods("web", SMALL, 2, nodeSelector={"nvidia.com/gpu.product": A100}),
        *pods("batch", HALF, 3, nodeSelector={"nvidia.com/gpu.product": H100}),
    )
    result = design(api)
    _, first, _, policy = m.parse(result.stdout)
    assert relabelled(result) == ["1e3", "y"] and "Do not pass it to `kubectl apply`" in result.stdout
    assert first == m.thing("Node", "1e3", labels={LABEL: first["metadata"]["labels"][LABEL]})
    assert policy["metadata"] == POLICY["metadata"]
    assert policy["spec"] == POLICY["spec"] | {"migManager": {"config": {"name": "custom-mig-config"}}}
    planned = hwadmit("plan", "-", "--cluster", "--format", "json", text=result.stdout, kubeconfig=api.kubeconfig)
    plan = json.loads(planned.stdout)
    assert (planned.returncode, plan["safe"]) == (0, True)
    assert [finding["rule"] for finding in plan["findings"]] == ["stack-misses-nodes"]  # for the taint of `a-kept`
    assert {one["name"]: one["after"] for one in plan["nodes"]} == {"1e3": {SMALL: 2}, "y": {HALF: 1}}


def test_apply_carries_the_output_out_and_then_nothing_is_left_to_do(api, cluster):
    cluster(node("n1"), node("h", H100, "all-3g.40gb"), *pods("on", HALF, 2, nodeName="h"), *pods("web", SMALL, 2))
    made = design(api).stdout
    offers = {"status": {"allocatable": {m.GPU: "0", SMALL: "2"}}}
    config = m.parse(made)[1]["metadata"]["labels"][LABEL]
    with plans.mig_manager(api, config, lambda: api.patch("/api/v1/nodes/n1/status", offers)):
        applied = hwadmit("apply", "-", "--yes", "--timeout=30", text=made, kubeconfig=api.kubeconfig, own_process=True)
    assert applied.returncode == 0, applied.stdout + applied.stderr
    again = design(api)
    assert m.parse(again.stdout) == m.parse(made)[:1] and not again.stderr


def test_plan_leaves_a_policy_of_helm_to_helm(api, cluster):
    cluster(node("a"), *pods("web", SMALL))
    release = {"meta.helm.sh/release-name": "gpus", "meta.helm.sh/release-namespace": "gpu-operator"}
    annotations = release | {"kubectl.kubernetes.io/last-applied-configuration": "{}"}
    api.patch("/apis/nvidia.com/v1/clusterpolicies/cluster-policy", {"metadata": {"annotations": annotations}})
    made = design(api).stdout
    assert m.parse(made)[-1]["metadata"]["annotations"] == release
    planned = hwadmit("plan", "-", "--cluster", text=made, kubeconfig=api.kubeconfig)
    assert planned.returncode == 0 and "helm upgrade gpus" in planned.stdout


@pytest.mark.parametrize("selector", [{LABEL: "all-1g.10gb"}, {f"{SMALL}.count": "7"}])
def test_a_node_keeps_the_config_that_a_pod_selects(api, cluster, selector):
    choosy = pods("choosy", SMALL, nodeSelector=selector)
    cluster(node("a", config="all-1g.10gb", **selector), *choosy, *pods("batch", HALF))
    result = design(api)
    assert (result.returncode, result.stdout) == (1, "") and "the best design is 1 device short" in result.stderr
    api.create("/api/v1/nodes", node("b"))
    assert relabelled(design(api)) == ["b"]


def test_a_running_pod_may_stay_on_a_node_that_it_no_longer_selects(api, cluster):
    cluster(node("a", config="all-1g.10gb"), *pods("old", SMALL, nodeName="a", nodeSelector={"pool": "gone"}))
    result = design(api, "1g.10gb=6")
    assert relabelled(result) == [] and "Serves 1g.10gb=7 on" in result.stdout


def test_it_does_not_count_on_running_pods_leaving_a_node_that_stays_as_it_is(api, cluster):
    nodes = node("a", config="all-3g.40gb", pool="a"), node("b", config="all-3g.40gb"), node("c", pool="a")
    cluster(*nodes, *pods("on", HALF, 2, nodeName="a"), *pods("web", HALF, nodeSelector={"pool": "a"}))
    result = design(api)
    assert relabelled(result) == ["c"] and not result.stderr


def test_it_says_when_running_pods_have_to_make_room(api, cluster):
    cluster(
        node("a", pool="a"),
        node("b"),
        *pods("on", m.GPU, nodeName="a"),
        *pods("web", m.GPU, nodeSelector={"pool": "a"}),
    )
    assert "room for `Pod/default/web-0` only once you move other pods off node `a`" in design(api).stderr


def test_pods_that_only_a_fixed_node_can_take_come_first_on_it(api, cluster):
    on_t4 = {"nodeSelector": {"nvidia.com/gpu.product": T4}}
    cluster(node("a", config="all-1g.10gb"), node("t", T4), *pods("any", m.GPU))
    assert relabelled(design(api)) == []
    for pod in pods("t4", m.GPU, 2, **on_t4):
        api.create("/api/v1/namespaces/default/pods", pod)
    result = design(api)
    assert relabelled(result) == ["a"] and "left out `Pod/default/t4-1`: it is for other nodes" in result.stderr


def test_a_pod_that_waits_for_a_larger_fixed_node_is_no_shortfall(api, cluster):
    large = m.node("t", {m.GPU: "2"}, product=T4)
    cluster(node("a"), large, *pods("on", m.GPU, nodeName="t"), m.gpu_pod({m.GPU: 2}))
    result = design(api)
    assert relabelled(result) == [] and "too few GPUs for one pod" in result.stderr


def test_a_product_that_may_be_two_models_needs_the_flag(api, cluster, tmp_path):
    profiles = [{"name": "1g.10gb", "memory_slices": 1}]
    twin = {"name": "twin", "products": [A100], "compute_slices": 7, "memory_slices": 8, "profiles": profiles}
    (settings := tmp_path / "settings.yaml").write_text(m.text({"gpu_models": [twin]}))
    cluster(node("a"), *pods("web", SMALL))
    result = design(api, "--config", settings)
    assert result.returncode == 2 and "the model may be `a100-80gb`, `twin`" in result.stderr
    assert relabelled(design(api, "--config", settings, "--gpu", "twin")) == ["a"]


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        (pods("web", SMALL, 8, nodeSelector={"pool": "a"}), ["8 needed, 7 there", "`Pod/default/web-0`", "node `a`"]),
        (pods("web", HALF, 5), ["GPUs run out", f"1 of `{HALF}` for `Pod/default/web-0`", "node `a`, `h`"]),
        ([m.gpu_pod({m.GPU: 2})], ["a pod of `Pod/default/app`, on one node of 1"]),
    ],
)
def test_it_says_what_runs_out_and_for_whom(api, cluster, wanted, words):
    cluster(node("a", pool="a"), node("h", H100), *wanted)
    result = design(api)
    assert (result.returncode, result.stdout) == (1, "") and all(part in result.stderr for part in words), result.stderr


def test_a_pods_devices_are_not_left_on_two_nodes(api, cluster):
    halves = [node(name, config="all-3g.40gb") for name in "ab"]
    held = [*pods("on-a", HALF, nodeName="a"), *pods("on-b", HALF, nodeName="b")]
    cluster(*halves, *held, m.gpu_pod({HALF: 2}))
    assert "room for `Pod/default/app` only once you move other pods off node `a`" in design(api).stderr
    api.create("/api/v1/nodes", node("c"))
    result = design(api)
    assert relabelled(result) == ["c"] and '"3g.40gb": 2\n' in result.stdout and not result.stderr


def test_a_pod_with_several_devices_changes_nothing_where_one_node_has_them(api, cluster):
    nodes = [node(name, config="all-1g.10gb") for name in "ab"]
    claim = [{"name": "a", "persistentVolumeClaim": {"claimName": "a"}}]
    running = m.gpu_pod({SMALL: 5}, name="running", nodeName="b", volumes=claim)
    cluster(*nodes, running, m.gpu_pod({SMALL: 6}, volumes=claim), *pods("web", SMALL, 3))
    result = design(api)
    assert relabelled(result) == [] and result.stderr.startswith("did not read the volumes of `Pod/default/app`, which")


def test_pods_that_fit_only_in_total_get_no_design(api, cluster):
    cluster(node("a"), node("b"), *(m.gpu_pod({SMALL: 4}, name=name) for name in ("p", "q", "r")))
    result = design(api)
    assert (result.returncode, result.stdout) == (1, "") and "its devices on one node" in result.stderr


@pytest.mark.parametrize("is_block", [True, False])
def test_the_config_map_loses_nothing(api, cluster, is_block):
    configs = "# ask the platform team\n    all-disabled: [{devices: all, mig-enabled: false}]  # new nodes\n"
    text = f"mig-configs:\n{configs}version: v1\n" if is_block else f"version: v1\nmig-configs: {{\n{configs}}}\n"
    stored = m.config_map("own", "gpu-operator", {"config.yaml": text, "notes": "keep"})
    stored["metadata"] |= {"labels": {"team": "platform"}, "annotations": {"owner": "ann"}}
    cluster(node("a"), *pods("web", SMALL))
    api.apply([stored])
    api.patch(
        "/apis/nvidia.com/v1/clusterpolicies/cluster-policy", {"spec": {"migManager": {"config": {"name": "own"}}}}
    )
    result = design(api)
    made, changed = m.parse(result.stdout)
    written = made["data"]["config.yaml"]
    assert made | {"data": made["data"] | {"config.yaml": text}} == stored
    assert set(m.parse(written)[0]["mig-configs"]) == {"all-disabled", changed["metadata"]["labels"][LABEL]}
    assert (configs in written, "anew" in result.stderr) == (is_block, not is_block)
