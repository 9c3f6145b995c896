"""What a replica holds in a large cluster."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tools.bench import command, load
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.apiserver import ApiServer
from tools.harness.programs import HWADMIT, ROOT
from tools.harness.server import Server, children_of


def realistic_node(number):
    labels = {f"feature.node.kubernetes.io/cpu-cpuid.FLAG{flag}": "true" for flag in range(90)}
    labels |= {"kubernetes.io/hostname": f"node-{number}", "nvidia.com/gfd.timestamp": str(1_700_000_000 + number)}
    labels |= {"pool": "serve" if number % 4 == 0 else "train", "topology.kubernetes.io/zone": f"zone-{number % 3}"}
    gpus = 1 if number % 4 == 0 else 8
    offers = {m.GPU: str(gpus), "memory": f"{2_113_412_000 + number * 37 % 1009 * 4}Ki", "pods": "110"}
    node = m.node(f"node-{number}", offers, labels, count=gpus, mig_config="all-disabled")
    node["status"]["images"] = [
        {"names": [f"registry.example/image-{n}@sha256:{n:064}", f"registry.example/image-{n}:1.0"], "sizeBytes": 10**9}
        for n in range(50)
    ]
    node["status"]["conditions"] = [
        {"type": kind, "status": "False", "reason": "KubeletHasSufficient", "message": "kubelet is fine"}
        for kind in "ABCDE"
    ]
    return node


def proportional_mb(pid):
    """PSS, in which a page that several processes share counts once in all."""
    return int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1]) * 1024 / 1e6


def family_of(pid):
    return [pid, *(member for child in children_of(pid) for member in family_of(child))]


def replica(folder):
    command.compile_package()
    with closing(ApiServer(folder)) as api:
        with ThreadPoolExecutor(4) as pool:
            assert all(
                pool.map(lambda n: api.http.post("/api/v1/nodes", json=realistic_node(n)).is_success, range(5000))
            )
        as_in_the_image = ["env", *re.findall(r"MALLOC_\w+=\d+", (ROOT / "Dockerfile").read_text()), HWADMIT, "serve"]
        with Server(folder / "ours", kubeconfig=api.kubeconfig, command=as_in_the_image) as server:
            client, pid = server.await_ready().client(), server.daemon.process.pid
            assert (
                "no known node has more than 8"
                in client.post("/validate", json=load.as_the_api_server_sends(m.gpu_pod({m.GPU: 9}))).text
            )
            # One write for each worker, which is then sent the Nodes.
            slow_pod = m.gpu_pod(annotations={"padding": "x" * 600_000})
            for raw in (slow_pod, m.node(), m.mig_config_map(namespace="tenant")):
                client.post("/validate", json=judging.review(raw)).raise_for_status()
            review, sent = load.as_the_api_server_sends(load.GPU_POD), 0
            before = sum(map(proportional_mb, family_of(pid)))
            for route in ("/mutate", "/validate") * 30:
                sent += load.wrk(folder, server.port(), review, 3, route)[1] if sent < 200_000 else 0
            serving, *others = map(proportional_mb, family_of(pid))
    after = serving + sum(others)
    yield "A replica with 5,000 Nodes", f"{before:.0f} MB, and {after:.0f} MB after {sent:,} requests"
    yield "Its serving process, and each of its others", ", ".join(f"{size:.0f} MB" for size in (serving, *others))
