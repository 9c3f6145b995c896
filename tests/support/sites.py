"""A small GPU cluster and its workloads, for plans to change."""

from tests.support.plans import BIG, SMALL, holder
from tools.harness import manifests as m

SPLIT = {m.GPU: "1", SMALL: "2", BIG: "1"}
PLAIN = "version: v1\n"
PODS = [holder("whole", m.GPU), holder("small", SMALL), holder("big", BIG)]
TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}


def sharing(**configs):
    return m.config_map("sharing", "gpu-operator", {"plain": PLAIN, "quarters": m.SHARING} | configs)


def site(offers=SPLIT, pods=PODS, **labels):
    node = m.node(offers=offers, **{"mig_config": "split"} | labels)
    return [m.policy(mig="layouts", sharing="sharing", default="plain"), m.mig_config_map(), sharing(), node, *pods]


def deployment(limits=None, **spec):
    return m.workload("Deployment", m.gpu_pod(limits or {BIG: 1}, **spec))


def requiring(key, operator, *values):
    terms = [{"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}]
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    }
