"""Workloads that use hardware, and the objects that place and limit them."""

from tools.harness import manifests as m

PRIVILEGED = {"securityContext": {"privileged": True}}
PRODUCT, SMALL, LARGE = "nvidia.com/gpu.product", "nvidia.com/mig-1g.5gb", "nvidia.com/mig-3g.20gb"


def required(key, *values, operator="In"):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}


def deployment(limits=None, selector=None, **spec):
    return m.workload("Deployment", m.gpu_pod(limits, nodeSelector=selector or {}), **{"replicas": 1} | spec)


def quota(hard):
    return m.thing("ResourceQuota", "gpus", spec={"hard": hard})


def queue(name, kind="ClusterQueue", version="v1beta2"):
    flavors = [{"name": "a100", "resources": [{"name": name, "nominalQuota": 8}]}]
    spec = {"resourceGroups": [{"coveredResources": [name], "flavors": flavors}]}
    return m.thing(kind, "team", f"kueue.x-k8s.io/{version}", spec=spec)


def driver(name, selector=None, **spec):
    return m.thing("NVIDIADriver", name, "nvidia.com/v1alpha1", spec={"nodeSelector": selector or {}, **spec})


def inside(version, kind, *steps, pod):
    spec = {"spec": pod["spec"]}
    for step in reversed(steps):
        spec = {step: spec}
    return m.thing(kind, "group", version, spec=spec)


def ray(pod):
    return inside("ray.io/v1", "RayCluster", "headGroupSpec", "template", pod=pod)
