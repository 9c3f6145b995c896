"""A node whose GPUs are served by DRA offers no extended resource to wait for."""

from tests.support.doctor import NODES, OPERANDS, READY, Stage
from tests.support.plans import plan
from tests.support.stack import GPU_CLUSTER, node, nvidia_driver
from tools.harness import manifests as m
from webhook.cluster.api import connect
from webhook.plan import acting, node_steps

PLUGIN = "nvidia-dra-driver-kubelet-plugin"


def test_such_a_node_is_back_once_its_kubelet_plugin_is_ready(api):
    steps = plan([node(gpus=0), GPU_CLUSTER, nvidia_driver("580.95.05")], nvidia_driver("580.126.20")).steps
    work = next(step for step in steps if getattr(step, "nodes", None)).nodes[0]
    cluster = acting.Cluster(connect(str(api.kubeconfig), None), None, [], 1, None)
    api.namespace("gpu-operator")
    stage = Stage(api)
    try:
        stage.node()
        stage.operand(PLUGIN, status={})
        assert "to offer a GPU" in node_steps.awaited_offers(work, cluster, set())
        api.patch(f"{OPERANDS}/{PLUGIN}/status", {"status": READY})
        assert node_steps.awaited_offers(work, cluster, set()) is None
        api.patch(f"{NODES}/n1/status", {"status": {"capacity": {m.GPU: "0"}}})  # a device plugin is to come back too
        assert "to offer a GPU" in node_steps.awaited_offers(work, cluster, set())
    finally:
        stage.remove()
