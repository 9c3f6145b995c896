"""Small valid objects, for tests to change."""

import json

import yaml

from webhook.yamlkit import writing

MIG = """\
version: v1
mig-configs:
  all-disabled:
    - devices: all
      mig-enabled: false
  split:
    - devices: [0]
      mig-enabled: true
      mig-devices:
        "1g.5gb": 2
        "3g.20gb": 1
    - devices: [1]
      mig-enabled: false
"""
SHARING = """\
version: v1
sharing:
  timeSlicing:
    resources:
      - name: nvidia.com/gpu
        replicas: 4
"""
POOLS = """\
pools:
  exclusive-pool:
    cpus: "4-7"
  shared-pool:
    cpus: "2-3"
  default:
    cpus: "0-1"
nodeSelector:
  role: worker
"""
A100 = "NVIDIA-A100-SXM4-40GB"
EXCLUSIVE, SHARED, GPU = "nokia.k8s.io/exclusive-pool", "nokia.k8s.io/shared-pool", "nvidia.com/gpu"
RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 1000,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def text(*documents):
    return "---\n".join(each if isinstance(each, str) else writing.dump(each) for each in documents)


def parse(source):
    return [each for each in yaml.safe_load_all(source) if each]


def thing(kind, name, version="v1", namespace=None, labels=None, annotations=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {"apiVersion": version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def config_map(name, namespace, data):
    return thing("ConfigMap", name, namespace=namespace, data=data)


def mig_config_map(config=MIG, name="layouts", key="config.yaml", namespace="gpu-operator"):
    return config_map(name, namespace, {key: config})


def sharing_config_map(config=SHARING, key="any"):
    return config_map("sharing", "gpu-operator", {key: config})


def pool_config_map(config=POOLS, key="poolconfig-a.yaml", namespace="kube-system", **more):
    return config_map("cpu-pooler-configmap", namespace, {key: config, **more})


def policy(strategy="mixed", mig=None, sharing=None, default=None, **spec):
    spec["mig"] = {"strategy": strategy}
    if mig:
        spec["migManager"] = {"config": {"name": mig}}
    if sharing:
        spec["devicePlugin"] = {"config": {"name": sharing} | ({"default": default} if default else {})}
    return thing("ClusterPolicy", "cluster-policy", "nvidia.com/v1", spec=spec)


def node(name="n1", offers=None, labels=None, product=A100, count=2, **nvidia):
    own = {"gpu.product": product, "gpu.count": str(count)} if product else {}
    own |= {key.replace("_", ".").replace("device.plugin", "device-plugin"): value for key, value in nvidia.items()}
    status = (
        {"status": {"allocatable": {"cpu": "8", **offers}, "capacity": {"cpu": "8", **offers}}}
        if offers is not None
        else {}
    )
    return thing(
        "Node", name, labels={f"nvidia.com/{key}": value for key, value in own.items()} | (labels or {}), **status
    )


def node_pool(name="gpu", labels=None, **spec):
    template = {"metadata": {"labels": labels or {}}, "spec": spec}
    return thing("NodePool", name, "karpenter.sh/v1", spec={"template": template})


def namespace(name, level):
    return thing("Namespace", name, labels={"pod-security.kubernetes.io/enforce": level})


def limit_range(namespace=None, type="Container", name="range", **fields):
    return thing("LimitRange", name, namespace=namespace, spec={"limits": [{"type": type, **fields}]})


def runtime_class(name="nvidia", handler=None, **fields):
    return thing("RuntimeClass", name, "node.k8s.io/v1", handler=handler or name, **fields)


def container(limits=None, name="app", **fields):
    return (
        {"name": name, "image": "test.local/busybox:1"} | ({"resources": {"limits": limits}} if limits else {}) | fields
    )


def pod(*containers, name="app", namespace=None, labels=None, annotations=None, **spec):
    return thing("Pod", name, "v1", namespace, labels, annotations, spec={"containers": list(containers), **spec})


def gpu_pod(limits=None, own=None, **fields):
    return pod(container(limits or {GPU: 1}, **own or {}), **fields)


def process(program="/app", pool="exclusive-pool", cpus=1, **more):
    return {"process": program, "pool": pool, "cpus": cpus, **more}


def cpus(*processes, container="app"):
    return {"nokia.k8s.io/cpus": json.dumps([{"container": container, "processes": processes}], indent=1)}


def pinned_pod(limits=None, own=None, **fields):
    return pod(container(limits or {EXCLUSIVE: 1}, **{"command": ["/app"]} | (own or {})), **fields)


def workload(kind, of, **spec):
    metadata = of["metadata"]
    labels = {"app": metadata["name"]} | metadata.get("labels", {})
    template = {"metadata": {"labels": labels, "annotations": metadata.get("annotations", {})}, "spec": of["spec"]}
    if kind in ("Job", "CronJob"):
        job = {"template": template | {"spec": {"restartPolicy": "Never"} | of["spec"]}, **spec}
        spec = job if kind == "Job" else {"schedule": "0 3 * * *", "jobTemplate": {"spec": job}}
    else:
        spec = {"selector": {"matchLabels": labels}, "template": template, **spec}
    return thing(
        kind, metadata["name"], "batch/v1" if "Job" in kind else "apps/v1", metadata.get("namespace"), spec=spec
    )
