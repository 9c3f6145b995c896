"""A steady stream of hardware pod creations, and of new TLS connections to each ready replica."""

import base64
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import httpx

from tools.harness import manifests as m
from tools.harness.processes import eventually

PODS = "/api/v1/namespaces/stream/pods"
LONGEST_SECONDS = 420


@dataclass
class Seen:
    mutated: int = 0
    unmutated: int = 0
    in_a_row: int = 0
    handshakes: int = 0
    failed: list = field(default_factory=list, repr=False)
    bad_handshakes: list = field(default_factory=list, repr=False)
    leaves: set = field(default_factory=set, repr=False)
    bundles: set = field(default_factory=set, repr=False)


def create(make, lab, seen):
    pod = make(schedulerName="none") | {"metadata": {"generateName": "app-"}}
    try:
        created = lab.http.post(PODS, json=pod)
        assert created.is_success, created.text
    except (httpx.TransportError, AssertionError) as failure:
        seen.failed.append(str(failure))
        seen.in_a_row = 0
        return
    spec = created.json()["spec"]
    complete = "initContainers" in spec and ("runtimeClassName" in spec or make is not m.gpu_pod)
    seen.mutated += complete
    seen.unmutated += not complete
    seen.in_a_row += 1
    with suppress(httpx.TransportError):
        lab.http.delete(f"{PODS}/{created.json()['metadata']['name']}")


def shake_hands(lab, seen):
    """Pooled connections hide a bad rotation."""
    try:
        hook = lab.http.get("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/hwadmit").json()
        slices = lab.http.get("/apis/discovery.k8s.io/v1/namespaces/hwadmit/endpointslices").json()["items"]
        bundle = base64.b64decode(hook["webhooks"][0]["clientConfig"]["caBundle"]).decode()
    except (httpx.TransportError, KeyError):
        return  # the API server is restarting
    seen.bundles.add(bundle)
    trust = ssl.create_default_context(cadata=bundle)
    ready = {each["addresses"][0] for one in slices for each in one["endpoints"] or () if each["conditions"]["ready"]}
    for address in ready:
        try:
            with (
                socket.create_connection((address, 8443), 5) as plain,
                trust.wrap_socket(plain, server_hostname="hwadmit.hwadmit.svc") as connection,
            ):
                seen.leaves.add(connection.getpeercert(binary_form=True))
                seen.handshakes += 1
        except OSError as failure:
            seen.bad_handshakes.append(str(failure))


@contextmanager
def stream(lab, makers=(m.gpu_pod, m.gpu_pod)):
    lab.namespace("stream")
    seen, done = Seen(), threading.Event()
    deadline = time.monotonic() + LONGEST_SECONDS

    def repeat(action, pause):
        while not done.wait(pause) and time.monotonic() < deadline:
            action(lab, seen)

    jobs = [*((partial(create, make), 0.1) for make in makers), (shake_hands, 0.3)]
    threads = [threading.Thread(target=repeat, args=job) for job in jobs]
    for thread in threads:
        thread.start()
    try:
        eventually(lambda: seen.mutated and seen.handshakes)
        yield seen
    finally:
        done.set()
        for thread in threads:
            thread.join()
        lab.http.delete(PODS)  # a restart of the API server may have come between a pod's creation and its deletion
