import base64
import json
import re
import socket
from collections import Counter

import jsonpatch
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.judging import review
from tools.harness.server import connect

ROUTES = ["/mutate", "/validate", "/mutating-pods"]
BAD_POD = m.pinned_pod(annotations=m.cpus(m.process(cpus=3)))


@pytest.fixture
def client(lone_server):
    return lone_server.client()


def answer(client, route, body):
    return client.post(route, json=body).raise_for_status().json()["response"]


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
@pytest.mark.parametrize("route", ["/mutate", "/mutating-pods"])
def test_a_review_is_answered_in_its_own_version_with_a_patch_that_applies(client, route, version):
    reply = client.post(route + "?timeout=10s", json=review(m.gpu_pod(), version=version)).json()
    response = reply["response"]
    assert (reply["apiVersion"], reply["kind"]) == (f"admission.k8s.io/{version}", "AdmissionReview")
    assert (response["uid"], response["allowed"], response["patchType"]) == ("a-uid", True, "JSONPatch")
    patch = json.loads(base64.b64decode(response["patch"]))
    assert jsonpatch.apply_patch(m.gpu_pod(), patch) == judging.mutated(m.gpu_pod())


def test_only_validation_denies_and_a_denial_has_no_patch(client):
    replies = [answer(client, route, review(BAD_POD)) for route in ROUTES]
    assert [(each["allowed"], "patch" in each) for each in replies] == [(True, True), (False, False), (False, False)]


def test_a_mutations_finding_comes_back_as_a_one_line_warning(client):
    [warning] = answer(client, "/mutate", review(m.pod(m.container({m.SHARED: 5, "cpu": 1}, "a\nb"))))["warnings"]
    assert "\n" not in warning and warning.endswith("[cpu-limit-overwritten]")


def test_many_findings_stay_within_what_the_api_server_passes_on(client):
    config = m.MIG + "".join(f"  c {n}: [{{devices: {n}, mig-enabled: false}}]\n" for n in range(200))
    response = answer(client, "/validate", review(m.mig_config_map(config)))
    assert sum(map(len, response["warnings"])) < 4096 and "more warnings" in response["warnings"][-1]
    assert response["status"]["message"].startswith("200 errors") and "150 more" in response["status"]["message"]


@pytest.mark.parametrize(
    "body",
    [
        review(m.thing("Gadget", "g", "example.com/v1", spec=BAD_POD["spec"])),
        review(None, BAD_POD, operation="DELETE"),
        review(BAD_POD, user="system:node:n1"),
        review(m.mig_config_map("mig-configs: ["), user="system:serviceaccount:gpu-operator:gpu-operator"),
        review(BAD_POD, m.pinned_pod(), subResource="resize"),
        review(m.gpu_pod(labels={"new": "label"}), m.gpu_pod()),
        review(BAD_POD | {"metadata": BAD_POD["metadata"] | {"finalizers": []}}, BAD_POD),
        review({"apiVersion": "v1", "kind": "Pod", "metadata": {}, "spec": 3}),
    ],
)
@pytest.mark.parametrize("route", ROUTES)
def test_writes_that_are_never_denied_or_patched(client, route, body):
    assert answer(client, route, body) == {"uid": "a-uid", "allowed": True}


def test_a_tenants_account_cannot_pass_for_the_operators(client):
    assert not answer(client, "/validate", review(BAD_POD, user="system:serviceaccount:ml:gpu-operator"))["allowed"]


def test_an_update_is_denied_only_for_what_it_introduces(client):
    old = m.mig_config_map(broken := m.MIG.replace('"3g.20gb": 1', '"3g.20gb": 2'))
    moved = answer(client, "/validate", review(m.mig_config_map("# a new line\n" + broken), old))
    assert moved["allowed"] and "mig-capacity" in moved["warnings"][0]
    worse = answer(client, "/validate", review(m.mig_config_map(broken.replace("v1", "v2")), old))
    assert "mig-version" in worse["status"]["message"] and "mig-capacity" not in worse["status"]["message"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{", "not JSON"),
        (b"\xff", "not JSON"),
        (b"", "not JSON"),
        (b"[" * 100_000, "nesting limit"),
        (b"[" * 1_000_000, "nesting limit"),
        (b"[" + b"[]," * 5_000_000, "1,000,000"),
        (b"[]", "not an AdmissionReview"),
        (b'{"apiVersion": []}', "apiVersion"),
        (b'{"apiVersion": "admission.k8s.io/v1", "request": {}}', "uid"),
        (b'{"apiVersion": "admission.k8s.io/v1", "request": {"uid": "", "object": 1}}', "request.object"),
    ],
    ids=lambda value: repr(value[:20]),
)
@pytest.mark.parametrize("route", ROUTES)
def test_a_malformed_review_gets_a_clear_answer_and_the_connection_goes_on(client, route, body, message):
    response = client.post(route, content=body)
    assert response.status_code == 400 and message in response.json()["error"]
    assert answer(client, route, review(m.gpu_pod()))["allowed"]


@pytest.mark.parametrize("route", [*ROUTES, "/v1/dry-run"])
def test_an_oversized_body_is_refused_however_it_is_sent(client, route):
    megabyte = b" " * 2**20
    for content in (megabyte * 17, iter([megabyte] * 17)):
        response = client.post(route, content=content)
        assert response.status_code == 413 and "16 MiB" in response.text


def test_a_pod_that_nests_too_deep_to_walk_is_refused_by_name(client):
    body = json.dumps(review(m.gpu_pod(own={"odd": "HERE"}))).replace('"HERE"', '{"a":' * 900 + "1" + "}" * 900)
    response = client.post("/validate", content=body)
    assert response.status_code == 400 and "nesting limit" in response.text


def test_slow_and_vanishing_clients_hold_up_nobody(lone_server, client):
    silent = socket.create_connection(("127.0.0.1", lone_server.port()))
    stalled = [connect(lone_server) for _ in range(40)]
    for number, connection in enumerate(stalled):
        connection.sendall(b"POST /mutate HTTP/1.1\r\nContent-Length: 900\r\n\r\n{"[: 10 + number])
    assert answer(client, "/mutate", review(m.gpu_pod()))["allowed"]
    for connection in [silent, *stalled]:
        connection.close()
    assert answer(client, "/mutate", review(m.gpu_pod()))["allowed"]
    assert lone_server.logged("internal error") == []


def test_an_endless_header_is_cut_off(lone_server):
    with connect(lone_server) as connection:
        connection.sendall(b"POST /mutate HTTP/1.1\r\nX: " + b"x" * 70_000)
        assert b"64 KiB" in connection.recv(1000)


def test_the_dry_run_gates_by_status_and_returns_the_mutated_objects(client):
    good = client.post("/v1/dry-run", content=m.text(m.gpu_pod()))
    assert (good.status_code, good.json()["objects"][0]["spec"]["runtimeClassName"]) == (200, "nvidia")
    for body, rule in (
        (m.MIG.replace("v1", "v2"), "mig-version"),
        ("a: [", "yaml-syntax"),
        (b"\xff\xfe", "file-encoding"),
    ):
        bad = client.post("/v1/dry-run", content=body)
        assert (bad.status_code, bad.json()["findings"][0]["rule"]) == (422, rule)
    warned = m.text(m.gpu_pod({"nvidia.com/gpus": 1}))
    assert [client.post(f"/v1/dry-run?strict={on}", content=warned).status_code for on in (False, True)] == [200, 422]


def test_uploads_keep_their_names_and_are_one_set(client):
    uploads = [("file", ("pools é.yaml", m.POOLS)), ("other", ("pod.yaml", m.text(m.pinned_pod({m.EXCLUSIVE: 5}))))]
    response = client.post("/v1/dry-run?format=github", files=uploads)
    assert response.text.startswith("::error file=pod.yaml,line=") and "cpu-pool-too-small" in response.text


@pytest.mark.parametrize(
    "options",
    [
        {"content": b" \n"},
        {"content": m.MIG, "params": {"format": "yaml"}},
        {"content": b"--a\r\n", "headers": {"content-type": "multipart/form-data; boundary=a"}},
        {"content": m.MIG, "headers": {"content-type": "multipart/form-data"}},
    ],
)
def test_a_dry_run_that_cannot_be_made_is_no_verdict(client, options):
    response = client.post("/v1/dry-run", **options)
    assert response.status_code == 400 and response.json()["error"]


def test_each_listener_has_only_its_own_routes(lone_server):
    def served(name):
        client = lone_server.client(name)
        posts = {route for route in ("/mutate", "/v1/dry-run") if client.post(route).status_code != 404}
        return posts | {route for route in ("/healthz", "/readyz", "/metrics") if client.get(route).is_success}

    probes = {"/healthz", "/readyz"}
    assert served("port") == probes | {"/mutate", "/v1/dry-run", "/metrics"}
    assert served("dry_run_port") == probes | {"/v1/dry-run"}
    assert served("health_port") == probes | {"/metrics"}


def test_logs_and_metrics_hold_rules_but_no_contents(lone_server, client):
    config = m.mig_config_map("version: secret-text\nmig-configs: {}", 'name\n{"level": "forged"}')
    assert not answer(client, "/validate", review(config))["allowed"]
    client.get("/secret-text")
    metrics = client.get("/metrics").text
    assert 'hwadmit_findings_total{rule="mig-version",severity="error"}' in metrics
    assert 'hwadmit_request_seconds_count{route="/validate"}' in metrics
    assert "\nhwadmit_certificate_expiry_timestamp_seconds " in metrics
    assert lone_server.logged("findings")[-1]["rules"]["mig-version"] == "error"
    assert "secret-text" not in metrics + lone_server.daemon.log.read_text() and "forged" not in metrics


def test_pipelined_reviews_are_answered_in_order_whichever_way_each_goes(lone_server):
    objects = [m.gpu_pod(), m.mig_config_map(), m.gpu_pod(), m.gpu_pod(annotations={"a": "x" * 200_000}), m.gpu_pod()]
    requests = b""
    for number, raw in enumerate(objects):
        body = json.dumps(review(raw, uid=f"uid-{number}")).encode()
        last = b"Connection: close\r\n" if number == len(objects) - 1 else b""
        requests += b"POST /validate HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n%s" % (last, len(body), body)
    with connect(lone_server) as connection:
        connection.sendall(requests)
        answers = b"".join(iter(lambda: connection.recv(65536), b""))
    assert re.findall(rb"uid-(\d)", answers) == [b"0", b"1", b"2", b"3", b"4"]


def head_and_body(extra=b""):
    body = json.dumps(review(m.gpu_pod())).encode()
    return b"POST /mutate HTTP/1.1\r\n%sContent-Length: %d\r\n\r\n" % (extra, len(body)), body


def test_a_response_is_one_tls_record_and_continue_comes_before_the_body(lone_server):
    head, body = head_and_body(b"Expect: 100-continue\r\n")
    with connect(lone_server) as connection:
        connection.sendall(head)
        assert connection.recv(65536).startswith(b"HTTP/1.1 100 ")
        connection.sendall(body)
        assert json.loads(connection.recv(65536).partition(b"\r\n\r\n")[2])["response"]["allowed"]


def test_a_client_that_closes_its_own_side_first_is_answered(lone_server):
    with socket.create_connection(("127.0.0.1", lone_server.port("health_port")), 20) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(65536).endswith(b"ok\n")


def test_each_request_counts_once_and_in_every_bucket_from_its_own(client):
    def samples():
        families = text_string_to_metric_families(client.get("/metrics").text)
        found = (each for family in families for each in family.samples if each.labels.get("route") == "/mutating-pods")
        return Counter({(each.name, each.labels.get("le") or each.labels.get("outcome")): each.value for each in found})

    before = samples()
    for raw in (m.gpu_pod(), m.gpu_pod(), BAD_POD):
        answer(client, "/mutating-pods", review(raw))
    added = samples() - before
    assert [added["hwadmit_requests_total", outcome] for outcome in ("patched", "denied")] == [2, 1]
    buckets = [added["hwadmit_request_seconds_bucket", bound] for bound in ("0.0005", "0.01", "1.0", "10.0", "+Inf")]
    assert buckets == sorted(buckets) and buckets[-2:] == [3, 3] == [added["hwadmit_request_seconds_count", None]] * 2
    assert added["hwadmit_request_seconds_sum", None] > 0
