"""`hwadmit why`, as a whole process, from a file and on a real API server."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from tools.bench.command import compare
from tools.harness import manifests as m
from tools.harness.apiserver import ApiServer
from tools.harness.install import collection
from tools.harness.programs import HWADMIT

HOSTNAME = "kubernetes.io/hostname"


def objects(count):
    """Every node has one GPU free, and the pod that waits for two also spreads over zones and shuns its own kind."""
    for n in range(count):
        labels = {HOSTNAME: f"n{n}", "zone": f"zone-{n % 3}"}
        yield m.node(f"n{n}", {m.GPU: "5", "memory": "1Ti", "pods": "110"}, labels, count=5)
    for n in range(4 * count):
        yield m.gpu_pod(
            name=f"p{n}", namespace=f"team-{n % 10}", labels={"app": f"app-{n % 50}"}, nodeName=f"n{n // 4}"
        )
    own = {"labelSelector": {"matchLabels": {"app": "app-0"}}}
    yield m.gpu_pod(
        {m.GPU: 2},
        name="waiting",
        namespace="team-0",
        labels={"app": "app-0"},
        tolerations=[{"operator": "Exists"}],  # with no kubelet, each node keeps its taint `not-ready`
        topologySpreadConstraints=[own | {"maxSkew": 5, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}],
        affinity={
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [own | {"topologyKey": HOSTNAME}]}
        },
    )


def many_against_few(folder):
    command = HWADMIT, "why", "pod/waiting", "-n", "team-0"
    of_files, of_clusters = [], []
    for count in (5000, 500):
        path = folder / f"{count}.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": list(objects(count))}))
        of_files.append((*command, "--context", path))
    yield "`why` on 5,000 Nodes with 20,000 pods against a tenth of that, from a file", compare(*of_files, 3)
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        for count in (5000, 500):
            (folder / str(count)).mkdir()
            api = stack.enter_context(closing(ApiServer(folder / str(count))))
            for team in range(10):
                api.namespace(f"team-{team}")
            list(
                pool.map(
                    lambda raw, api=api: api.http.post(collection(raw), json=raw).raise_for_status(), objects(count)
                )
            )
            of_clusters.append((*command, "--kubeconfig", api.kubeconfig))
        yield "The same on a real API server", compare(*of_clusters, 3)
