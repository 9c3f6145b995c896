"""Each bound on a review's time, memory and waiting. Nothing is timed: the work that is sent would never end."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice

import pytest

from tests.support.sabotage import SABOTAGED
from tools.harness import manifests as m
from tools.harness.heavy import HEAVY
from tools.harness.judging import review
from tools.harness.processes import eventually
from tools.harness.server import Server, connect
from webhook.admission import review as reviews
from webhook.server.fair_queue import Debts

pytestmark = pytest.mark.process

BROKEN = m.MIG.replace("v1", "v2")
MOST_WAITING = 300  # as sabotaged.py sets it
BIG_POD = m.gpu_pod(annotations={"padding": "x" * 600_000})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    settings = {"namespaces": {"soft": "warn", "nvidia-gpu-operator": "warn"}}
    with Server(tmp_path_factory.mktemp("server"), settings, command=SABOTAGED) as running:
        client = running.await_ready().client()
        for raw in (BIG_POD, config(), config("gpu-operator")):  # each starts a worker
            client.post("/validate", json=review(raw)).raise_for_status()
        yield running


@pytest.fixture
def post(server):
    client = server.client()

    def send(raw, timeout=30, route="/validate", **fields):
        return client.post(route, params={"timeout": f"{timeout}s"}, json=review(raw, **fields))

    return send


def doing(what, raw):
    annotations = raw["metadata"].get("annotations", {}) | {"test/do": what}
    return raw | {"metadata": raw["metadata"] | {"annotations": annotations}}


def config(namespace="tenant", text=m.MIG):
    return m.mig_config_map(text, namespace=namespace)


def denial(response):
    verdict = response.raise_for_status().json()["response"]
    return "" if verdict["allowed"] else verdict["status"]["message"]


def verdict_on_endless(post, raw, *arguments, **fields):
    """On a busy machine the time may end before the CPU time is spent, and then a caller tries again."""

    def attempt():
        response = post(raw, *arguments, **fields)
        return [] if is_put_off(response) else [response]

    return eventually(attempt, 120)[0]


def is_put_off(response):
    if response.status_code == 503:
        return response.headers["retry-after"] == "1"
    return response.is_success and response.json()["response"].get("status", {}).get("code") == 429


def busy(response):
    """Why the API server is to try again, and then let the failure policy decide."""
    assert response.status_code == 503 and is_put_off(response), response.text
    return response.json()["error"]


@contextmanager
def holding(server, post, raw, threads=4):
    """Keeps the worker that judges `raw` busy. Yields a pool for what is to be sent meanwhile."""
    release = server.folder / "release"
    for stale in server.folder.glob("release*"):
        stale.unlink()
    with ThreadPoolExecutor(threads) as pool:
        held = pool.submit(post, doing(f"hold {release}", raw))
        try:
            own = f"release.{server.daemon.process.pid}.held"
            eventually(lambda: [each for each in server.folder.glob("release.*.held") if each.name != own])
            yield pool
            assert not held.done()
        finally:
            release.touch()
        assert denial(held.result()) == ""


@pytest.mark.parametrize(
    ("raw", "seconds"),
    [(m.gpu_pod(), "0.4"), (config(), "0.8"), (config("gpu-operator"), "1.2")],
    ids=["pod", "tenant", "trusted"],
)
def test_endless_work_is_refused_after_its_share_of_the_timeout_and_its_worker_lives_on(server, post, raw, seconds):
    workers = server.workers()
    message = denial(verdict_on_endless(post, doing("spin", raw), 2))
    assert f"time limit of {seconds}" in message and "[input-limit]" in message
    assert denial(post(raw)) == "" and server.workers() == workers


def test_a_worker_that_no_signal_stops_is_answered_for_and_replaced(server, post):
    workers = server.workers()
    assert is_put_off(post(doing("hang", config("gpu-operator")), 2))
    assert server.workers() == workers  # the answer did not wait for its end
    assert denial(post(config("gpu-operator"))) == "" and server.workers() != workers
    assert "time limit of 1.2 s" in denial(verdict_on_endless(post, doing("hang", BIG_POD), 6))


@pytest.mark.parametrize("raw", [BIG_POD, config()], ids=["pod", "config"])
def test_time_without_a_cpu_is_not_held_against_a_write(post, raw):
    assert denial(post(doing("starve 2.2", raw), 5)) == ""
    assert "time ran out" in busy(post(doing("starve 100", raw), 1))
    assert denial(post(raw)) == ""  # its worker gave up too


@pytest.mark.parametrize(("verb", "named"), [("hoard", "memory limit of 512 MiB"), ("die", "worker process")])
def test_work_that_wants_too_much_memory_or_kills_its_worker_is_a_named_refusal(post, verb, named):
    assert named in denial(post(doing(verb, config())))
    assert denial(post(config())) == ""


def test_a_dry_run_past_a_limit_gets_no_verdict(server):
    response = server.client().post("/v1/dry-run", json=doing("hoard", config()))
    assert response.status_code == 413 and "memory limit" in response.text
    workers, client = server.workers(), server.client()
    response = verdict_on_endless(lambda raw: client.post("/v1/dry-run", json=raw), doing("spin", config()))
    assert response.status_code == 413 and "time limit" in response.text
    assert server.client().post("/v1/dry-run", json=config()).is_success and server.workers() == workers


def test_where_refusals_are_off_it_warns_but_never_admits_a_pod_unmutated(post):
    [warning] = verdict_on_endless(post, doing("spin", config("soft")), 1).json()["response"]["warnings"]
    assert warning.endswith("[input-limit]")
    assert verdict_on_endless(post, doing("spin", m.gpu_pod(namespace="soft")), 1, "/mutating-pods").status_code == 413


def test_the_budget_never_blocks_a_deletion_or_the_operator(post):
    endless = doing("spin", config("gpu-operator"))
    finalized = endless | {"metadata": endless["metadata"] | {"finalizers": ["example.com/keep"]}}
    assert denial(verdict_on_endless(post, endless, 2, old=finalized)) == ""
    assert denial(post(endless, 2, user="system:serviceaccount:gpu-operator:gpu-operator")) == ""
    assert "time limit" in denial(verdict_on_endless(post, endless | {"data": {}}, 2, old=finalized))


def test_a_slow_pod_holds_up_no_ordinary_pod_and_no_config(server, post):
    with holding(server, post, m.gpu_pod()):
        assert denial(post(m.gpu_pod(namespace="other"))) == denial(post(config())) == ""


def test_a_namespace_with_a_slow_pod_gets_less_of_the_event_loop(server, post):
    with holding(server, post, m.gpu_pod(namespace="slow")):
        assert denial(post(doing("dawdle", m.gpu_pod(namespace="other")), 1)) == ""
        assert "its turn" in busy(post(doing("dawdle", m.gpu_pod(namespace="slow")), 1))
    assert denial(post(doing("dawdle", m.gpu_pod(namespace="slow")))) == ""


def test_a_tenants_config_holds_up_no_pod_and_no_trusted_config(server, post):
    with holding(server, post, config()):
        assert denial(post(BIG_POD)) == ""
        assert "mig-version" in denial(post(config("gpu-operator", BROKEN)))
        assert "pool-cpu-list" in denial(post(m.pool_config_map(m.POOLS.replace("4-7", "4-"))))


def test_a_trusted_config_holds_up_no_pod(server, post):
    with holding(server, post, config("gpu-operator")):
        assert denial(post(BIG_POD)) == ""


def test_a_write_whose_turn_comes_too_late_is_left_to_the_api_server(server, post):
    with holding(server, post, config()):
        assert "its turn did not come in time" in busy(post(config(), 1))


def test_the_operators_config_is_never_passed_unjudged_unless_refusals_are_off(server, post):
    with holding(server, post, config("gpu-operator")):
        verdict = post(config("gpu-operator", BROKEN), 1).json()["response"]
        assert not verdict["allowed"] and verdict["status"]["code"] == 429
        assert "its turn" in busy(post(config("nvidia-gpu-operator", BROKEN), 1))


def test_a_full_queue_turns_the_greediest_tenant_away_and_serves_the_others_first(server, post):
    (order := server.folder / "order").write_text("")
    large = doing("note greedy", config()) | {"binaryData": {"padding": "x" * 10_000_000}}
    with holding(server, post, config(), threads=12) as pool:
        greedy = [pool.submit(post, large) for _ in range(7)]  # six fit
        assert "no room" in busy(next(as_completed(greedy)).result())
        modest = pool.submit(post, doing("note modest", config("other")) | {"binaryData": large["binaryData"]})
        assert all("no room" in busy(each.result()) for each in islice(as_completed(greedy), 2))
    assert denial(modest.result()) == ""
    assert order.read_text().split() == ["modest", *["greedy"] * 5]


def queued(server, raw):
    """A connection on which a review has been sent, and the server has read it."""
    body, connection = json.dumps(review(raw)).encode(), connect(server)
    connection.sendall(b"POST /validate HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    connect(server).close()  # a handshake takes the event loop round more than once
    return connection


def test_small_bodies_fill_the_queue_too_but_only_while_their_callers_wait(server, post):
    (order := server.folder / "order").write_text("")
    with holding(server, post, config()), ExitStack() as stack:
        for _ in range(MOST_WAITING):
            stack.enter_context(queued(server, doing("note abandoned", config())))
        assert "no room" in busy(post(config()))
        stack.close()
        eventually(lambda: "its turn" in busy(post(config(), 1)))
    assert denial(post(config())) == "" and order.read_text() == ""


def test_a_namespace_that_was_busy_while_nobody_waited_keeps_its_place(server, post):
    (order := server.folder / "order").write_text("")
    assert denial(post(doing("starve 1", config("early")))) == ""
    with ExitStack() as stack:
        with holding(server, post, config()):
            last = [
                stack.enter_context(queued(server, doing(f"note {name}", config(name)))) for name in ("early", "new")
            ]
        assert all(connection.recv(1000) for connection in last)
    assert order.read_text().split() == ["early", "new"]


def test_a_debt_fades_while_the_queue_is_idle():
    debts = Debts()
    debts.add("busy earlier", 20, now=0)
    debts.add("slow", 2, now=1)
    assert debts.of("busy earlier") > debts.of("slow")
    debts.add("slow", 2, now=61)
    assert debts.of("busy earlier") < debts.of("slow") / 5


def test_a_request_that_never_arrives_whole_is_dropped(server):
    with connect(server) as connection, suppress(ConnectionResetError):
        connection.sendall(b"POST /mutate HTTP/1.1\r\nContent-Length: 900\r\n\r\n{")
        assert connection.recv(1000) == b""


def test_large_bodies_that_are_still_arriving_share_one_budget(lone_server):
    client, padded = lone_server.client(), review(BIG_POD)
    with ExitStack() as stack:

        def start_a_body():
            head = b"POST /mutate HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % 2**24
            with suppress(OSError):  # once the budget is spent, this one is refused too
                stack.enter_context(connect(lone_server)).sendall(head + b" " * (2**24 - 1))

        def is_refused():
            """A probe that overtakes the end of a body gets that one refused, so another takes its place."""
            return "too many large bodies" in client.post("/mutate", json=padded).text or start_a_body()

        for _ in range(8):
            start_a_body()
        eventually(is_refused, 10)
        assert client.post("/mutate", json=review(m.gpu_pod())).is_success
        large = config("gpu-operator", BROKEN) | {"binaryData": {"padding": "x" * 900_000}}
        sent = review(large)
        sent["request"] = {"kind": {"kind": "ConfigMap"}} | sent[
            "request"
        ]  # before the object, as the API server has it
        assert "mig-version" in denial(client.post("/validate", json=sent))
    eventually(lambda: client.post("/mutate", json=padded).is_success)


@pytest.mark.parametrize("name", HEAVY)
def test_every_heavy_object_gets_a_finding_within_the_api_servers_timeout(post, name):
    verdict = verdict_on_endless(post, HEAVY[name], 10).json()["response"]
    assert verdict.get("warnings") or not verdict["allowed"]


@pytest.mark.parametrize("padding", ["x" * 600_000, "x," * 4000], ids=["bytes", "values"])
def test_a_large_pod_is_not_parsed_on_the_event_loop(server, post, padding):
    """Malformed, so that whoever parses it answers at once."""
    head = {"uid": "u", "kind": {"kind": "Pod"}, "namespace": "ml", "object": "HERE"}
    body = json.dumps({"apiVersion": reviews.VERSIONS[0], "request": head}, separators=(",", ":"))
    with holding(server, post, m.gpu_pod()):
        response = server.client().post("/mutate?timeout=1s", content=body.replace('"HERE"', padding))
        assert "its turn" in busy(response)


def run_with_a_budget(code):
    prelude = "import signal, time\nfrom webhook.server import budget\nbudget.install()\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + code], capture_output=True, text=True, timeout=60, check=False
    )
    assert done.returncode == 0, done
    return done.stdout.split()


def test_many_reviews_set_the_timer_once_and_it_stops_when_they_do():
    code = """
calls, setitimer = [], signal.setitimer
signal.setitimer = lambda *arguments: calls.append(arguments[1]) or setitimer(*arguments)
for _ in range(2):
    for _ in range(1000):
        budget.within(1, int)
    while signal.getitimer(signal.ITIMER_REAL)[1]:
        time.sleep(0.01)
print(*calls)
"""
    assert run_with_a_budget(code) == ["0.05", "0", "0.05", "0"]


def test_work_is_not_charged_for_what_ran_before_it():
    code = """
budget.within(1, int)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
while time.thread_time() < 2:
    pass
print(budget.within(1.5, lambda: signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM]) and "done"))
"""
    assert run_with_a_budget(code) == ["done"]


def test_a_ticking_timer_does_not_kill_a_process_as_it_exits():
    code = """
class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.2)
time.kept = SlowToGo()
budget.within(1, int)
"""
    run_with_a_budget(code)
