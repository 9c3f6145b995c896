"""Behind a real API server."""

import base64
import http.client
import json
import re
import ssl
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from tools.bench import command, load
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.apiserver import ApiServer
from tools.harness.processes import free_port
from tools.harness.programs import HWADMIT, ROOT
from tools.harness.server import Server

GROUP = "admissionregistration.k8s.io/v1beta1"
NEW_PODS = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
SET_CLASS = {
    "patchType": "JSONPatch",
    "jsonPatch": {"expression": "[JSONPatch{op: 'add', path: '/spec/runtimeClassName', value: 'nvidia'}]"},
}
POLICY = {"matchConstraints": {"resourceRules": [NEW_PODS]}, "reinvocationPolicy": "Never", "mutations": [SET_CLASS]}
CEL = [
    m.thing("MutatingAdmissionPolicy", "class", GROUP, spec=POLICY),
    m.thing("MutatingAdmissionPolicyBinding", "class", GROUP, spec={"policyName": "class"}),
]


def registration(api, port, ca_file):
    configurations = [each for each in install.rendered(api) if "webhooks" in each]
    for hook in (hook for each in configurations for hook in each["webhooks"]):
        url = f"https://127.0.0.1:{port}{hook['clientConfig']['service']['path']}"
        hook["clientConfig"] = {"url": url, "caBundle": base64.b64encode(ca_file.read_bytes()).decode()}
    return configurations


def median_creation(api, raw, count=150):
    connection = http.client.HTTPSConnection(
        api.url.removeprefix("https://"), context=ssl.create_default_context(cafile=api.ca_file)
    )
    headers = {"Authorization": api.http.headers["authorization"], "Content-Type": "application/json"}
    body, durations = json.dumps(raw).encode(), []
    for _ in range(count):
        began = time.perf_counter()
        connection.request("POST", f"{install.collection(raw)}?dryRun=All", body, headers)
        response = connection.getresponse()
        assert response.read() and response.status == 201
        durations.append(1000 * (time.perf_counter() - began))
    connection.close()
    return statistics.median(durations)


def added_time(folder):
    objects = {
        "GPU pod": load.as_the_api_server_sends(load.GPU_POD)["request"]["object"],
        "ordinary pod": m.pod(m.container({"cpu": "1"})),
        "ordinary ConfigMap": m.config_map("a", "default", {"a": "b" * 1000}),
    }
    other, fixed = free_port(), free_port()
    with closing(ApiServer(folder)) as api, Server(folder / "ours", kubeconfig=api.kubeconfig) as server:
        api.namespace("default")
        api.apply([m.runtime_class()])
        answer = server.await_ready().client().post("/mutate", json=load.as_the_api_server_sends(load.GPU_POD)).json()
        with (
            load.baseline(server.folder, other),
            load.baseline(server.folder, fixed, patch=answer["response"]["patch"]),
        ):
            ports = {"hwadmit": server.port(), "nothing": other, "fixed": fixed}
            setups = {"none": [], "cel": CEL} | {
                name: registration(api, port, server.ca_file) for name, port in ports.items()
            }
            times = defaultdict(list)
            for name, documents in list(setups.items()) * 4:
                if documents:
                    api.apply(documents)
                time.sleep(1.2)  # a registration takes a moment to apply, and the last to go
                for kind, raw in objects.items() if name in ("none", "hwadmit") else list(objects.items())[:1]:
                    times[name, kind].append(median_creation(api, raw))
                if documents:
                    api.kubectl("delete", "-f", "-", text=m.text(*documents))

    def added(name, kind="GPU pod"):
        return statistics.median(times[name, kind]) - statistics.median(times["none", kind])

    alone = statistics.median(times["none", "GPU pod"])
    detail = f"{added('hwadmit'):.2f} ms against {added('nothing'):.2f} ms, on {alone:.2f} ms"
    yield (
        "Time added to a GPU pod's creation, against a do-nothing webhook",
        f"{added('hwadmit') / added('nothing'):.2f} ({detail})",
    )
    yield "The same, against a webhook that returns our patch ready-made", f"{added('hwadmit') / added('fixed'):.2f}"
    yield (
        "A one-line CEL mutation, against the do-nothing webhook",
        f"{added('cel') / added('nothing'):.2f} ({added('cel'):.2f} ms)",
    )
    for kind in list(objects)[1:]:
        ratio = 1 + added("hwadmit", kind) / statistics.median(times["none", kind])
        yield (
            f"Creating an {kind} with our `matchConditions`, against none",
            f"{ratio:.2f} ({added('hwadmit', kind):+.2f} ms)",
        )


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


def resident_mb(pid):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000


def memory(folder):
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
            review, sizes, sent = load.as_the_api_server_sends(load.GPU_POD), [resident_mb(pid)], 0
            while sent < 200_000 and len(sizes) < 60:
                sent += load.wrk(folder, server.port(), review, 3)[1]
                sizes.append(resident_mb(pid))
            workers = [resident_mb(each) for each in server.workers()]
    yield (
        "Serving process with 5,000 Nodes",
        f"{sizes[0]:.0f} MB; {sizes[1]:.1f} MB under load, {sizes[-1]:.1f} MB after {sent:,} requests",
    )
    yield f"Its {len(workers)} workers together", f"{sum(workers):.0f} MB"
