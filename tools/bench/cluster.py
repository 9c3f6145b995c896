"""Behind a real API server."""

import base64
import http.client
import json
import ssl
import statistics
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from tools.bench import load
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.apiserver import ApiServer
from tools.harness.processes import eventually, free_port
from tools.harness.server import Server

GPU_POD = load.as_the_api_server_sends(load.GPU_POD)["request"]["object"]
BURST, IN_FLIGHT = 2000, 50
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


def with_false_conditions(configurations):
    """The same webhooks, each of which the API server must still prepare the object for."""
    never = [{"name": "never", "expression": "false"}]
    return [
        each | {"webhooks": [hook | {"matchConditions": never} for hook in each["webhooks"]]} for each in configurations
    ]


@contextmanager
def registered(api, documents):
    if documents:
        api.apply(documents)
    time.sleep(1.2)  # a registration takes a moment to apply, and the last to go
    yield
    if documents:
        api.kubectl("delete", "-f", "-", text=m.text(*documents))


def creations(api, raw, count, query=""):
    """Each one's milliseconds, and the object that it made."""
    connection = http.client.HTTPSConnection(
        api.url.removeprefix("https://"), context=ssl.create_default_context(cafile=api.ca_file)
    )
    headers = {"Authorization": api.http.headers["authorization"], "Content-Type": "application/json"}
    body, made = json.dumps(raw).encode(), []
    for _ in range(count):
        began = time.perf_counter()
        connection.request("POST", install.collection(raw) + query, body, headers)
        response = connection.getresponse()
        text = response.read()
        assert response.status == 201, text
        made.append((1000 * (time.perf_counter() - began), text))
    connection.close()
    return made


def median_creation(api, raw, count=150):
    return statistics.median(duration for duration, _ in creations(api, raw, count, "?dryRun=All"))


@contextmanager
def webhooks(folder):
    """An API server, and the registrations of hwadmit, a webhook that does nothing and one with our patch fixed."""
    nothing, fixed = free_port(), free_port()
    with closing(ApiServer(folder)) as api, Server(folder / "ours", kubeconfig=api.kubeconfig) as server:
        api.namespace("default")
        api.apply([m.runtime_class()])
        patch = eventually(lambda: patch_with_class(server))
        with load.baseline(server.folder, nothing), load.baseline(server.folder, fixed, patch=patch):
            ports = {"hwadmit": server.port(), "nothing": nothing, "fixed": fixed}
            yield api, {name: registration(api, port, server.ca_file) for name, port in ports.items()}


def patch_with_class(server):
    response = server.await_ready().client().post("/mutate", json=load.as_the_api_server_sends(load.GPU_POD))
    patch = response.json()["response"]["patch"]
    return patch if b"runtimeClassName" in base64.b64decode(patch) else None


def burst(folder):
    pod = GPU_POD | {"metadata": {"generateName": "burst-", "namespace": "default"}}
    rates = defaultdict(list)
    with webhooks(folder) as (api, setups), ThreadPoolExecutor(IN_FLIGHT) as pool:
        for name in ("hwadmit", "fixed", "fixed", "hwadmit") * 2:
            with registered(api, setups[name]):
                began = time.perf_counter()
                shares = list(pool.map(lambda _: creations(api, pod, BURST // IN_FLIGHT), range(IN_FLIGHT)))
                rates[name].append(BURST / (time.perf_counter() - began))
            assert all(b"hwadmit-probe" in made for share in shares for _, made in share)
    ratio = statistics.median(ours / fixed for ours, fixed in zip(rates["hwadmit"], rates["fixed"], strict=True))
    yield (
        f"GPU pods a second in a burst of {BURST:,}, against a webhook that returns our patch ready-made",
        f"{ratio:.2f} ({statistics.median(rates['hwadmit']):.0f} a second)",
    )


def added_time(folder):
    times = defaultdict(list)
    with webhooks(folder) as (api, registrations):
        for name, documents in list(({"none": [], "cel": CEL} | registrations).items()) * 8:
            with registered(api, documents):
                times[name].append(median_creation(api, GPU_POD))

    def added(name):
        return statistics.median(times[name]) - statistics.median(times["none"])

    detail = (
        f"{added('hwadmit'):.2f} ms against {added('nothing'):.2f} ms, on {statistics.median(times['none']):.2f} ms"
    )
    yield (
        "Time added to a GPU pod's creation, against a do-nothing webhook",
        f"{added('hwadmit') / added('nothing'):.2f} ({detail})",
    )
    yield "The same, against a webhook that returns our patch ready-made", f"{added('hwadmit') / added('fixed'):.2f}"
    yield (
        "A one-line CEL mutation, against the do-nothing webhook",
        f"{added('cel') / added('nothing'):.2f} ({added('cel'):.2f} ms)",
    )


def ordinary(folder):
    """Two API servers take turns, since the machine's speed drifts by more than a registration costs."""
    objects = {"pod": m.pod(m.container({"cpu": "1"})), "ConfigMap": m.config_map("a", "default", {"a": "b" * 1000})}
    for name in "ab":
        (folder / name).mkdir()
    with closing(ApiServer(folder / "a")) as first, closing(ApiServer(folder / "b")) as second:
        for api in (first, second):
            api.namespace("default")
        ours = registration(first, free_port(), first.ca_file)  # nothing listens there, as nothing is called
        for name, documents in (
            ("our conditions", ours),
            ("conditions that are just `false`", with_false_conditions(ours)),
        ):
            pairs = defaultdict(list)
            for hooked, bare in ((first, second), (second, first)):
                with registered(hooked, documents):
                    for kind, raw in list(objects.items()) * 40:
                        pairs[kind].append([median_creation(api, raw, 15) for api in (hooked, bare)])
            for kind, times in pairs.items():
                ratio, more = statistics.median(a / b for a, b in times), statistics.median(a - b for a, b in times)
                yield f"Creating an ordinary {kind} under {name}, against no webhook", f"{ratio:.2f} ({more:+.2f} ms)"
