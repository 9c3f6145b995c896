"""`hwadmit mig design --cluster`, as a whole process, on a real API server."""

import random
import subprocess
import time
from contextlib import closing

from tools.harness import manifests as m
from tools.harness.apiserver import ApiServer
from tools.harness.programs import HWADMIT

PRODUCTS = ("NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3")
SMALL, MIDDLE, HALF = (f"nvidia.com/mig-{profile}" for profile in ("1g.10gb", "2g.20gb", "3g.40gb"))
CONFIGS = {"all-disabled": (m.GPU, 8), "all-1g.10gb": (SMALL, 56), "all-3g.40gb": (HALF, 16)}
NODES, POOLS, ZONES, DEPLOYMENTS = 1000, 10, 3, 60


def fill(api):
    chance = random.Random(1)

    def selector(labels):
        return dict(chance.sample(sorted(labels.items()), chance.randint(0, 2)))

    def some_labels():
        return {
            "nvidia.com/gpu.product": chance.choice(PRODUCTS),
            "pool": f"pool-{chance.randrange(POOLS)}",
            "zone": f"zone-{chance.randrange(ZONES)}",
        }

    api.namespace("default")
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    api.create("/apis/nvidia.com/v1/clusterpolicies", m.policy(driver={"version": "580.65.06"}))
    for name in (f"n{number}" for number in range(NODES)):
        labels, config = some_labels(), chance.choice(list(CONFIGS))
        resource, amount = CONFIGS[config]
        offers = {resource: str(amount), "memory": "1Ti", "pods": "110"}
        node = m.node(name, offers, labels | {"kubernetes.io/hostname": name}, count=8, mig_config=config)
        api.create("/api/v1/nodes", node)
        for number in range(chance.choice([0, 4, 8])):
            limits = {resource: 1, "memory": f"{chance.randint(1, 64)}Gi"}
            pod = m.gpu_pod(limits, name=f"{name}-{number}", nodeName=name, nodeSelector=selector(labels))
            api.create("/api/v1/namespaces/default/pods", pod)
    for number in range(DEPLOYMENTS):
        pod = m.gpu_pod({chance.choice([m.GPU, SMALL, MIDDLE, HALF]): 1}, nodeSelector=selector(some_labels()))
        deployment = m.workload("Deployment", pod, replicas=chance.randint(10, 150))
        deployment["metadata"]["name"] = f"app-{number}"
        api.create("/apis/apps/v1/namespaces/default/deployments", deployment)


def fleet(folder):
    with closing(ApiServer(folder)) as api:
        fill(api)
        began = time.perf_counter()
        made = subprocess.check_output(
            [HWADMIT, "mig", "design", "--cluster", "--kubeconfig", api.kubeconfig], text=True
        )
        seconds = time.perf_counter() - began
    rebuilds = made.splitlines()[0].rpartition(". ")[2]
    yield f"`mig design --cluster` of {NODES:,} Nodes of two models", f"{seconds:.1f} s ({rebuilds})"
