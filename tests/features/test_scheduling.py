"""Hardware pods that no node could take, and their look-alikes."""

import pytest

from tests.support import dra
from tests.support.clusters import REQUIRED
from tests.support.sites import requiring
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually, free_port
from tools.harness.server import Server

AMD, EXCLUSIVE = "amd.com/gpu", "hwadmit.io/exclusive-cpus"
TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}
HOST = {"kubernetes.io/hostname": "host"}
SMALL = m.node("small", {m.GPU: "1", "memory": "16Gi"}, {"pool": "small"} | HOST, count=1)
LARGE = m.node("large", {m.GPU: "8", "memory": "1Ti"}, {"pool": "large"} | HOST, count=8)
ON_SMALL = m.gpu_pod({m.GPU: 4}, nodeSelector={"pool": "small"})
TOO_MANY = m.gpu_pod({m.GPU: 16})
STATUS = m.config_map("cluster-autoscaler-status", "kube-system", {"status": "Running"})


def large(**spec):
    return LARGE | {"spec": spec}


def tainted(key):
    return large(taints=[TAINT | {"key": key}])


def big(**fields):
    return m.gpu_pod({m.GPU: 4}, **fields)


def labelled(node, **metadata):
    own = {field: node["metadata"].get(field, {}) | more for field, more in metadata.items()}
    return node | {"metadata": node["metadata"] | own}


def hungry(cpu, **fields):
    return m.container({"cpu": cpu, "memory": "1Gi"}, name=f"cpu-{cpu}", **fields)


def only(key, *values):
    return {"requirements": [{"key": key, "operator": "In", "values": list(values)}]}


SIDECAR = hungry(5, restartPolicy="Always")
SPREAD = {"topologyKey": "rack", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
CLASS = m.runtime_class("sandbox", scheduling={"nodeSelector": {"pool": "small"}})
HEAVY_CLASS = m.runtime_class("nvidia", overhead={"podFixed": {"cpu": "2"}})
# The objects, words of the line that is blamed, and words of the message.
UNSCHEDULABLE = {
    "a selector": ([SMALL, LARGE, ON_SMALL], "pool: small", "`large`, has `pool=large`"),
    "an affinity": ([LARGE, big(**requiring("pool", "In", "larg"))], "larg", "to be `larg`"),
    "a taint": ([SMALL, large(taints=[TAINT]), big()], "gpu: 4", "taint `team=a:NoSchedule`"),
    "a node's name": ([SMALL, LARGE, big(nodeName="small")], "nodeName", "is not `small`"),
    "memory": ([LARGE, m.gpu_pod({m.GPU: 1, "memory": "2Ti"})], "memory: 2Ti", "1024Gi of `memory`"),
    "a sidecar": ([LARGE, big(initContainers=[SIDECAR, hungry(4)])], "cpu: 5", "asks for 9"),
    "pod-level": ([LARGE, big(resources={"requests": {"cpu": 9}})], "cpu: 9", "asks for 9"),
    "a default": ([LARGE, m.limit_range(defaultRequest={"cpu": 9}), big()], "gpu: 4", "asks for 9"),
    "a class": ([SMALL, LARGE, CLASS, big(runtimeClassName="sandbox")], "Name: sandbox", "RuntimeClass `sandbox`"),
    "the class that we add": ([LARGE, HEAVY_CLASS, m.gpu_pod({m.GPU: 1, "cpu": 7})], "cpu: 7", "asks for 9"),
    "a spread": ([LARGE, big(topologySpreadConstraints=[SPREAD])], "rack", "no label `rack`"),
    "two vendors": (
        [LARGE, m.node("amd", {AMD: "1"}, product=None), m.gpu_pod({m.GPU: 1, AMD: 1})],
        "gpu: 1",
        "has no",
    ),
    "an empty term": (
        [LARGE, big(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}]}}})],
        "gpu: 4",
        "empty",
    ),
    "huge pages": ([LARGE, m.gpu_pod({"hugepages-1Gi": "1Gi", "cpu": 1})], "hugepages", "no `hugepages-1Gi`"),
    "an annotation": ([LARGE, m.pod(hungry(9), annotations={EXCLUSIVE: "true"})], "cpu: 9", "asks for 9"),
    "a template": ([SMALL, LARGE, m.workload("CronJob", ON_SMALL)], "pool: small", "`large`"),
    "a NodePool's label": ([SMALL, LARGE, m.node_pool(labels={"pool": "x"}), ON_SMALL], "pool: small", "nearest"),
    "a NodePool's choice": ([SMALL, LARGE, m.node_pool(**only("pool", "x")), ON_SMALL], "pool: small", "nearest"),
    "a NodePool's taint": ([SMALL, LARGE, m.node_pool(taints=[TAINT]), ON_SMALL], "pool: small", "nearest"),
}
FINE = {
    "no Nodes": [ON_SMALL],
    "a cordon": [large(unschedulable=True), big()],
    "a node that is not ready": [tainted("node.kubernetes.io/not-ready"), big()],
    "a toleration": [large(taints=[TAINT]), big(tolerations=[TAINT])],
    "the toleration that we add": [tainted(m.GPU), big()],
    "one that the API server may add": [
        m.node(offers={AMD: "1"}) | {"spec": {"taints": [TAINT | {"key": AMD}]}},
        m.gpu_pod({AMD: 1}),
    ],
    "one that Kueue may add": [large(taints=[TAINT]), big(labels={"kueue.x-k8s.io/queue-name": "q"})],
    "one that an unseen class may add": [large(taints=[TAINT]), big(runtimeClassName="nvidia-sandbox")],
    "a taint that a named node ignores": [large(taints=[TAINT]), big(nodeName="large")],
    "init containers in turn": [LARGE, big(initContainers=[hungry(4), SIDECAR])],
    "a DaemonSet": [SMALL, LARGE, m.workload("DaemonSet", ON_SMALL)],
    "a Node that is only a patch": [SMALL, m.node("other", labels={"team": "a"}, product=None), ON_SMALL],
    "a Node without the kubelet's labels": [
        m.node(offers={m.GPU: "2"}),
        m.gpu_pod(nodeSelector={"kubernetes.io/arch": "amd64"}),
    ],
    "a pod that has been scheduled": [
        SMALL,
        LARGE,
        ON_SMALL | {"status": {"conditions": [{"type": "PodScheduled", "status": "True"}]}},
    ],
    "a resource that no node lists": [LARGE, m.gpu_pod({m.GPU: 1, "example.com/licence": 1})],
    "an ordinary pod": [LARGE, m.pod(hungry(9))],
    "one that only mentions a GPU": [LARGE, m.pod(hungry(9), tolerations=[{"key": m.GPU, "operator": "Exists"}])],
    "one that opts out": [LARGE, m.pod(hungry(9), annotations={EXCLUSIVE: "false"})],
    "a name that the API server refuses": [LARGE, m.gpu_pod({m.GPU: 1, "cpus": 1})],
    "an operator that it refuses": [LARGE, big(**requiring("pool", "in", "large"))],
}
AUTOSCALERS = {
    "an empty NodePool": m.node_pool(),
    "a NodePool with a choice": m.node_pool(**only("pool", "x", "small")),
    "a NodePool's startup taint": m.node_pool(startupTaints=[TAINT]),
    "Karpenter's node": m.node("k", {}, {"karpenter.sh/nodepool": "unseen"}, product=None),
    "a node's annotation": labelled(
        m.node("c", {}, product=None), annotations={"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    ),
    "the status": STATUS,
    "its Deployment": m.workload("Deployment", m.pod(m.container(), name="aws-cluster-autoscaler")),
    "OpenShift's": m.thing("MachineAutoscaler", "gpu", "autoscaling.openshift.io/v1beta1"),
    "Cluster API's": m.thing(
        "MachineDeployment",
        "gpu",
        "cluster.x-k8s.io/v1beta1",
        annotations={"cluster.x-k8s.io/cluster-api-autoscaler-node-group-max-size": "4"},
    ),
}


@pytest.mark.parametrize("name", UNSCHEDULABLE)
def test_one_warning_is_at_what_keeps_the_pod_from_the_nearest_node(name):
    objects, blamed, words = UNSCHEDULABLE[name]
    [finding] = judging.findings(*objects)
    assert (finding.rule, finding.severity.value) == ("pod-unschedulable", "warning")
    assert blamed in m.text(*objects).splitlines()[finding.line - 1] and words in finding.message


@pytest.mark.parametrize("name", FINE)
def test_a_look_alike_is_left_alone(name):
    assert judging.verdict(*FINE[name]) == []


@pytest.mark.parametrize(
    ("own", "rule"),
    [
        ({"resources": {"limits": {m.GPU: 0.5}}}, "resource-amount"),
        ({"resources": {"requests": {m.GPU: 1}}}, "resource-request-limit"),
        ({"resources": {"limits": {"nvidia.com/mig-1g.5gb+me": 1}}}, "resource-name"),
        ({"resources": {"limits": {"nvidia.com/gpus": 1}}}, "gpu-resource-name"),
        ({"resources": {"limits": {"amd.com/gpus": 1}}}, "accelerator-resource-name"),
        ({"resources": {"limits": {m.GPU: 1, "cpu": 1, "hugepages-2M": "4M"}}}, "hugepages-size"),
        ({"resources": {"limits": {m.GPU: 1, "cpu": 1, "hugepages-2Mi": "3Mi"}}}, "hugepages-amount"),
        ({"resources": {"limits": {m.GPU: 1}}, "tolerations": [TAINT]}, "pod-field-misplaced"),
    ],
)
def test_a_pod_that_does_not_say_what_was_meant_gets_only_that_finding(own, rule):
    assert [rule for rule, _ in judging.verdict(large(taints=[TAINT]), m.pod(m.container(**own)))] == [rule]


def test_too_large_a_request_keeps_its_own_rule():
    assert judging.verdict(SMALL, LARGE, TOO_MANY) == [("resource-not-offered", "warning")]


@pytest.mark.parametrize("name", AUTOSCALERS)
@pytest.mark.parametrize("pod", [ON_SMALL, TOO_MANY], ids=["selector", "amount"])
def test_any_sign_of_an_autoscaler_silences_it(name, pod, tmp_path):
    for file, objects in {"nodes": [SMALL, LARGE], "app": [pod]}.items():
        (tmp_path / f"{file}.yaml").write_text(m.text(*objects))
    assert "no known node" in hwadmit("check", tmp_path).stdout
    (tmp_path / "scaling.yaml").write_text(m.text(AUTOSCALERS[name]))
    assert "no known node" not in hwadmit("check", tmp_path).stdout


@pytest.mark.parametrize(("holder", "rules"), [("n1", []), ("n2", []), ("tainted", ["pod-unschedulable"])])
def test_any_one_of_the_nodes_that_look_alike_may_have_the_device(holder, rules):
    nodes = [m.node(name, {}, product=None) for name in ("n1", "n2", "tainted")]
    nodes[-1]["spec"] = {"taints": [TAINT]}
    devices = dra.stock_class(), dra.resource_slice(dra.gpu(), node=holder)
    assert [rule for rule, _ in judging.verdict(*nodes, *devices, dra.template(), dra.pod())] == rules


def test_a_horizontal_pod_autoscaler_brings_no_node():
    scaler = m.thing("HorizontalPodAutoscaler", "app-autoscaler", "autoscaling/v2")
    assert judging.verdict(SMALL, LARGE, scaler, ON_SMALL) == [("pod-unschedulable", "warning")]


def test_the_server_sees_autoscalers_come_and_go_with_the_charts_rights(api, tmp_path):
    def warns():
        return ("pod-unschedulable", "warning") in install.verdict_of(install.dry_run(api, ON_SMALL))

    settings = install.register(api, free_port())
    api.define("karpenter.sh", "NodePool", "nodepools", "Cluster")
    for node in (SMALL, LARGE):
        api.create("/api/v1/nodes", node)
    with Server(tmp_path, settings, api.kubeconfig_of("hwadmit", "hwadmit"), certs=False) as server:
        server.await_ready()
        install.await_admission(api)
        for sign in (m.node_pool(), STATUS):
            eventually(warns)
            api.apply([sign])
            eventually(lambda: not warns())
            api.kubectl("delete", "-f", "-", text=m.text(sign))
        eventually(warns)


@pytest.mark.parametrize(("added", "rules"), [('[{"operator": "Exists"}]', []), ("[]", ["pod-unschedulable"])])
def test_a_namespace_may_add_the_toleration(added, rules):
    namespace = m.thing("Namespace", "ml", annotations={"scheduler.alpha.kubernetes.io/defaultTolerations": added})
    workload = m.workload("Deployment", big(namespace="ml"))
    assert [rule for rule, _ in judging.verdict(tainted("team"), namespace, workload)] == rules


def test_a_claim_that_is_not_in_sight_may_bring_the_toleration_of_gpu_nodes():
    pod, unschedulable = m.workload("Deployment", dra.pod()), [("pod-unschedulable", "warning")]
    assert judging.verdict(tainted(m.GPU), pod) == []
    assert judging.verdict(tainted("team"), pod) == unschedulable
    assert judging.verdict(tainted(m.GPU), dra.template(dra.request(of="net.example.com")), pod) == unschedulable
