import base64
import json
import os
import signal
import ssl
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.judging import CASES, review
from tools.harness.processes import eventually
from tools.harness.programs import HWADMIT
from tools.harness.server import Server, children_of
from webhook.tls import issuing

pytestmark = pytest.mark.process

POD = review(m.gpu_pod())


def presented(server):
    """On a new connection, since a pooled one hides a bad rotation."""
    return ssl.get_server_certificate(("127.0.0.1", server.port()))


def test_with_no_certificate_it_makes_its_own_and_logs_the_ca(tmp_path):
    with Server(tmp_path, certs=False) as server:
        server.await_ready()
        server.ca_file.write_text(server.logged("made a certificate of our own")[0]["ca"])
        assert server.client().post("/mutate", json=POD).json()["response"]["allowed"]


def test_a_new_pair_is_picked_up_and_a_bad_one_never_replaces_it(tmp_path):
    other = tmp_path / "other"
    hwadmit("certs", "bootstrap", "--out", other)
    with Server(tmp_path) as server:
        first = presented(server.await_ready())
        for count, damaged in enumerate([(other / "tls.crt").read_text(), "rubbish"], 1):
            (tmp_path / "tls.crt").write_text(damaged)
            eventually(lambda count=count: len(server.logged("keeping what was loaded before")) >= count)
            assert presented(server) == first
        for name in ("tls.crt", "tls.key", "ca.crt"):
            (other / name).replace(tmp_path / name)
        eventually(lambda: presented(server) == (tmp_path / "tls.crt").read_text())
        assert server.client().get("/readyz").is_success


def test_a_client_certificate_is_demanded_on_the_webhooks_port_only(tmp_path):
    def identity(name):
        pair = issuing.new_authority(datetime.now(UTC), 3600)
        (tmp_path / f"{name}.pem").write_bytes(issuing.pem([pair.certificate]) + pair.key_pem())
        return tmp_path / f"{name}.pem"

    known, stranger = identity("known"), identity("stranger")
    with Server(tmp_path, {"server": {"client_ca_file": str(known), "dry_run_port": 0}}) as server:

        def client(certificate):
            trust = server.trust()
            if certificate:
                trust.load_cert_chain(certificate)
            return server.client(verify=trust)

        assert client(known).post("/mutate", json=POD).is_success
        for certificate in (None, stranger):
            with pytest.raises(httpx.TransportError):
                client(certificate).post("/mutate", json=POD)
        assert server.client("dry_run_port").post("/v1/dry-run", content=m.MIG).is_success


def test_after_sigterm_it_is_unready_but_answers_and_closes_connections(tmp_path):
    with Server(tmp_path, {"server": {"drain_seconds": 3}}) as server:
        client = server.await_ready().client()
        assert "connection" not in client.post("/mutate", json=POD).headers
        server.daemon.process.terminate()
        eventually(lambda: server.client().get("/readyz").status_code == 503)
        eventually(lambda: client.post("/mutate", json=POD).raise_for_status().headers.get("connection") == "close")
        assert server.daemon.process.wait(30) == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_dead_worker_is_replaced_and_none_outlives_the_server(tmp_path):
    config = review(m.mig_config_map("version: v1\nmig-configs: {}"))
    with Server(tmp_path) as server:
        client = server.await_ready().client()
        assert not client.post("/validate", json=config).json()["response"]["allowed"]
        for worker in server.workers():
            os.kill(worker, signal.SIGKILL)
        assert not client.post("/validate", json=config).json()["response"]["allowed"]
        [worker] = server.workers()
    status = Path(f"/proc/{worker}/status")
    eventually(lambda: not status.exists() or "zombie" in status.read_text(), errors=(OSError,))


def test_a_server_that_can_start_no_more_workers_exits_so_that_it_is_restarted(tmp_path):
    with Server(tmp_path) as server:
        server.await_ready().client().post("/validate", json=review(m.mig_config_map())).raise_for_status()
        [template] = children_of(server.daemon.process.pid)
        os.kill(template, signal.SIGKILL)
        assert server.daemon.process.wait(30) == 2
        assert "needs a restart" in server.daemon.log.read_text()


def test_workers_outlast_the_signal_that_starts_a_drain_and_hold_no_listener(tmp_path):
    with Server(tmp_path) as server:
        client = server.await_ready().client()
        client.post("/validate", json=review(m.mig_config_map())).raise_for_status()
        [template], [worker] = children_of(server.daemon.process.pid), server.workers()
        for process in (template, worker):
            os.kill(process, signal.SIGTERM)
            held = [os.readlink(each) for each in Path(f"/proc/{process}/fd").iterdir() if int(each.name) > 2]
            assert len([each for each in held if each.startswith("socket:")]) == 1
        client.post("/validate", json=review(m.mig_config_map())).raise_for_status()
        assert server.workers() == {worker}


def test_an_internal_error_in_a_worker_is_logged_by_its_type_and_stack_alone(tmp_path):
    sabotage = (
        "from webhook.__main__ import main; from webhook.admission import decide\n"
        "decide.answer = lambda route, review, *rest: int(str(review.object)); main()"
    )
    with Server(tmp_path, command=[sys.executable, "-c", sabotage, "serve"]) as server:
        assert server.await_ready().client().post("/validate", json=review(m.mig_config_map())).status_code == 500
        [entry] = server.logged("internal error")
        assert entry["error"] == "ValueError" and entry["stack"][-1].endswith("<lambda>")
        assert "mig-configs" not in server.daemon.log.read_text()


def test_an_internal_error_is_http_500_and_logs_no_contents(tmp_path):
    sabotage = (
        "from webhook.__main__ import main; from webhook.engine import pods\n"
        "mutate = pods._mutated\n"
        "pods._mutated = lambda pod, *rest: int(str(pod)) if pod.namespace else mutate(pod, *rest); main()"
    )
    with Server(tmp_path, command=[sys.executable, "-c", sabotage, "serve"]) as server:
        client = server.await_ready().client()
        assert client.post("/mutate", json=POD).status_code == 500
        assert server.logged("internal error")[0]["error"] == "ValueError"
        assert "busybox" not in server.daemon.log.read_text()
        assert 'outcome="error"' in client.get("/metrics").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--tls-cert-file", "a"], "give both"),
        (["--tls-cert-file", "none", "--tls-private-key-file", "none"], "cannot read none"),
        (["--tls-cert-file", __file__, "--tls-private-key-file", __file__], "not valid PEM"),
    ],
)
def test_a_server_that_cannot_start_says_why(arguments, message):
    result = hwadmit("serve", "--port", "0", *arguments)
    assert result.returncode == 2 and message in result.stderr


def test_a_taken_port_is_named(lone_server):
    assert "cannot listen on 127.0.0.1" in hwadmit("serve", "--port", lone_server.port()).stderr


@pytest.mark.parametrize("program", [HWADMIT.with_name("cpu-device-webhook"), HWADMIT], ids=lambda path: path.name)
def test_cpu_poolers_flags_route_and_pool_folder(tmp_path, program):
    hwadmit("certs", "bootstrap", "--out", tmp_path)
    (tmp_path / "poolconfig-a.yaml").write_text(m.POOLS)
    flags = [f"-tls-cert-file={tmp_path}/tls.crt", "--tls-private-key-file", tmp_path / "tls.key"]
    flags += ["-alsologtostderr", "-v=4", "-logtostderr=true", "-stderrthreshold", "INFO", "-cfs-quotas", "shared"]
    with Server(tmp_path, {"cpu": {"pool_folder": str(tmp_path)}}, certs=False, command=[program, *flags]) as server:
        client = server.await_ready().client()

        def patch(pod):
            response = client.post("/mutating-pods", json=review(pod, version="v1beta1")).json()["response"]
            return {each["path"]: each["value"] for each in json.loads(base64.b64decode(response.get("patch", "W10=")))}

        three_pools = patch(m.parse((CASES / "cpu/pod-three-pools.yaml").read_text())[0])
        assert three_pools["/spec/containers/1/command"] == ["/opt/bin/process-starter"]
        assert "/spec/containers/1/resources/limits/cpu" not in three_pools
        assert patch(m.gpu_pod()) == {}
        mixed, limit = m.pinned_pod({m.EXCLUSIVE: 1, m.SHARED: 100}), "/spec/containers/0/resources/limits/cpu"
        assert patch(mixed)[limit] == "3000m"
        (tmp_path / "poolconfig-a.yaml").write_text(m.POOLS.replace("2-3", "2"))
        eventually(lambda: patch(mixed)[limit] == "2000m")
