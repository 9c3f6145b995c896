"""Objects for the tests of the static CPU manager."""

from tools.harness import manifests as m
from webhook.hardware.cpu import kinds

WANTS = {"hwadmit.io/exclusive-cpus": "true"}
WORKER, RADIO = {"node-role.kubernetes.io/worker": ""}, {"node-role.kubernetes.io/radio": ""}
SMT, NUMA = "feature.node.kubernetes.io/cpu-hardware_multithreading", "feature.node.kubernetes.io/memory-numa"
STATIC = {"cpuManagerPolicy": "static", "reservedSystemCPUs": "0,1"}
FULL_CORES = {"cpuManagerPolicyOptions": {"full-pcpus-only": "true"}}
ONE_NUMA_NODE = {"topologyManagerPolicy": "single-numa-node"}


def define_kinds(api):
    for kind in (kinds.KUBELET_CONFIG, kinds.PROFILE, kinds.TOPOLOGY):
        api.define(kind.group, kind.name, kind.plural, "Cluster", kind.version)


def sized(cpu=2, memory="64Mi", name="app", requests=None, more=None, **fields):
    limits = {key: value for key, value in {"cpu": cpu, "memory": memory, **(more or {})}.items() if value is not None}
    return m.container(name=name, resources={"limits": limits, "requests": requests or {}}, **fields)


def wanting(*containers, **fields):
    return m.pod(*containers, annotations=WANTS, **fields)


def kubelet_file(**settings):
    return {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", **settings}


def kubelet_config(pool="worker", **settings):
    selector = {"matchLabels": {f"pools.operator.machineconfiguration.openshift.io/{pool}": ""}}
    spec = {"machineConfigPoolSelector": selector, "kubeletConfig": settings}
    return m.thing("KubeletConfig", pool, "machineconfiguration.openshift.io/v1", spec=spec)


def profile(annotations=None, **spec):
    spec = {"nodeSelector": RADIO, "cpu": {"reserved": "0-1", "isolated": "2-15"}} | spec
    return m.thing("PerformanceProfile", "radio", "performance.openshift.io/v2", annotations=annotations, spec=spec)


def node(name="n1", labels=RADIO, cpus=16, reserved=2, offers=None):
    status = {"capacity": {"cpu": str(cpus)}, "allocatable": {"cpu": str(cpus - reserved), **(offers or {})}}
    return m.thing("Node", name, labels=labels, status=status)


def topology(*cpus, name="n1", policy="single-numa-node", scope="container"):
    attributes = [{"name": "topologyManagerPolicy", "value": policy}, {"name": "topologyManagerScope", "value": scope}]
    zones = [
        {"name": f"node-{number}", "type": "Node", "resources": [{"name": "cpu", "allocatable": str(count)}]}
        for number, count in enumerate(cpus)
    ]
    return m.thing("NodeResourceTopology", name, "topology.node.k8s.io/v1alpha2", attributes=attributes, zones=zones)
