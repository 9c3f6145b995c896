"""Nodes of each platform, and the installs that are held to them."""

from tools.harness import judging
from tools.harness import manifests as m

K3S = {"kubeletVersion": "v1.33.5+k3s1", "containerRuntimeVersion": "containerd://2.1.4-k3s1"}
COS = {"kubeletVersion": "v1.32.4-gke.1000", "osImage": "Container-Optimized OS from Google"}
V100 = {"nvidia.com/gpu.product": "Tesla-V100-SXM2-32GB"}
DEDICATED = {"key": "dedicated", "value": "training", "effect": "NoSchedule"}
PRESENT = {"nvidia.com/gpu.present": "true"}
GPU_CLUSTER = m.thing("GPUCluster", "gpu-cluster", "nvidia.com/v1alpha1", spec={"draDriver": {}})


def node(name="n1", labels=None, taints=(), gpus=1, card=PRESENT, **info):
    labels = {"kubernetes.io/hostname": name} | card | (labels or {})
    raw = m.node(name, {"memory": "64Gi", "pods": "110"} | ({m.GPU: str(gpus)} if gpus else {}), labels, product=None)
    status = {"nodeInfo": info, "conditions": [{"type": "Ready", "status": "True"}]}
    return raw | {"spec": {"taints": list(taints)}, "status": raw["status"] | status}


def cpu_node(name="cpu-1", **fields):
    return node(name, gpus=0, card={}, **fields)


def env(**variables):
    return {"env": [{"name": name, "value": value} for name, value in variables.items()]}


def release(chart="gpu-operator", version="v26.3.3", namespace="gpu-operator", spec=None, **values):
    spec = {"chart": {"spec": {"chart": chart, "version": version}}, "values": values} | (spec or {})
    return m.thing("HelmRelease", chart, "helm.toolkit.fluxcd.io/v2", namespace, spec=spec)


def plugin_release(version="0.17.4", namespace="devices", **values):
    return release("nvidia-device-plugin", version, namespace, **values)


def dra_release(**values):
    return release("nvidia-dra-driver-gpu", "25.8.1", "devices", gpuResourcesEnabledOverride=True, **values)


def policy(version="v26.3.3", **spec):
    labels = {"app.kubernetes.io/version": version} if version else None
    return m.thing("ClusterPolicy", "cluster-policy", "nvidia.com/v1", labels=labels, spec=spec)


def image(version, **more):
    return {"repository": "nvcr.io/nvidia", "image": "driver", "version": version, **more}


def nvidia_driver(version, name="own", **spec):
    return m.thing("NVIDIADriver", name, "nvidia.com/v1alpha1", spec=image(version, **spec))


def plugin(name="plugin", namespace="kube-system", own=None, volumes=(), **spec):
    container = m.container(image="nvcr.io/nvidia/k8s-device-plugin:v0.17.4") | (own or {})
    sockets = {"name": "sockets", "hostPath": {"path": "/var/lib/kubelet/device-plugins"}}
    return m.workload(
        "DaemonSet", m.pod(container, name=name, namespace=namespace, volumes=[sockets, *volumes], **spec)
    )


def quota(namespace="gpu-operator", priority="system-node-critical"):
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": [priority]}
    spec = {"hard": {"pods": "100"}, "scopeSelector": {"matchExpressions": [scope]}}
    return m.thing("ResourceQuota", "critical", namespace=namespace, spec=spec)


def found(*objects, **settings):
    return [one for one in judging.findings(*objects, **settings) if one.rule.startswith("stack-")]


def said(*objects, **settings):
    return [f"{one.rule}: {one.message}" for one in found(*objects, **settings)]


def nfd_worker(**spec):
    container = m.container(name="worker", image="test.local/node-feature-discovery:1", command=["nfd-worker"])
    return m.workload(
        "DaemonSet", m.pod(container, name="gpu-node-feature-discovery-worker", namespace="gpu-operator", **spec)
    )
