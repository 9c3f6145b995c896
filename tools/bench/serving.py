"""The server alone."""

import http.client
import json
import multiprocessing
import statistics
import time
from itertools import product

from tools.bench import load
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.heavy import HEAVY
from tools.harness.processes import free_port
from tools.harness.programs import HWADMIT
from tools.harness.server import Server


def throughput(folder):
    other, bare = free_port(), free_port()
    with Server(folder, command=[*load.on_core(0), HWADMIT, "serve"]) as server, load.baseline(folder, other, 0):
        ours = server.await_ready().port()
        pods = {"pod-three-pools.yaml": load.THREE_POOLS, "a GPU pod": load.GPU_POD}
        for route, (name, pod) in product(("/mutate", "/validate"), pods.items()):
            review = load.as_the_api_server_sends(pod)
            rounds = [[load.wrk(folder, port, review, 1, route, core=1)[0] for port in (ours, other)] for _ in range(9)]
            ratio, rate = statistics.median(a / b for a, b in rounds), statistics.median(a for a, _ in rounds)
            yield f"`{route}` of {name}, against the FastAPI route", f"{ratio:.2f} ({rate:,.0f} a second)"
        with load.baseline(folder, bare, 0, framework="bare"):
            rounds = [[load.wrk(folder, port, review, 2, core=1)[0] for port in (bare, other)] for _ in range(5)]
        yield (
            "The route's work with no framework, against the route",
            f"{statistics.median(a / b for a, b in rounds):.2f}",
        )


def post_until(server, route, review, seconds, pause=0.0, statuses=(200, 503)):
    """Each request's duration. A tenant may crowd out its own writes, which then get 503."""
    body, durations = json.dumps(review, separators=(",", ":")).encode(), []
    connection = http.client.HTTPSConnection("127.0.0.1", server.port(), context=server.trust())
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        began = time.perf_counter()
        connection.request("POST", f"{route}?timeout=10s", body)
        response = connection.getresponse()
        assert response.read() and response.status in statuses
        durations.append(time.perf_counter() - began)
        time.sleep(pause)
    connection.close()
    return durations


def p99(server, pod):
    return statistics.quantiles(post_until(server, "/mutate", pod, 3, 0.002, [200]), n=100)[98]


def tail(folder):
    config = load.big_config(6500)
    broken = m.mig_config_map(config[:-300] + config[-300:].replace('"3g', ' "3g', 1))
    pod = load.as_the_api_server_sends(load.GPU_POD)
    with Server(folder) as server:
        server.await_ready()
        for name, raw in (HEAVY | {"1 MB broken config": broken}).items():
            review = judging.review(raw)
            head = {
                "uid": "a-uid",
                "kind": {"kind": raw["kind"]},
                "namespace": "tenant",
            }  # first, as the API server has it
            review["request"] = head | review["request"] | head
            routes = ["/validate", "/validate", "/mutate" if raw["kind"] == "Pod" else "/validate"]
            ratios, quiet = [], []
            for _ in range(3):
                quiet.append(p99(server, pod))
                fork = multiprocessing.get_context("fork")
                writers = [fork.Process(target=post_until, args=(server, route, review, 3)) for route in routes]
                for writer in writers:
                    writer.start()
                ratios.append(p99(server, pod) / quiet[-1])
                for writer in writers:
                    writer.join()
                    assert writer.exitcode == 0
            detail = f"worst {max(ratios):.2f}; quiet {1000 * statistics.median(quiet):.2f} ms"
            figure = f"{statistics.median(ratios):.2f} ({detail})"
            yield f"p99 of pod reviews while a tenant posts `{name}`, against the quiet p99", figure
