"""Our client against an API server that throttles, refuses, or has an old-fashioned certificate."""

import json
import logging
import socket
import ssl
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tools.harness import install
from tools.harness import manifests as m
from tools.harness.apiserver import ApiServer
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from webhook.cluster import api as client_api
from webhook.cluster import watcher

FLOW = "flowcontrol.apiserver.k8s.io/v1"


def pauses_after(api, monkeypatch, status):
    """The API server cannot be made to send an ERROR event at will, so one is put into its real watch."""
    monkeypatch.setenv("KUBECONFIG", str(api.kubeconfig))
    client, pauses = client_api.connect(), []
    monkeypatch.setattr(client, "watch", lambda *_: [{"type": "ERROR", "object": status}])

    def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 8:
            raise SystemExit

    monkeypatch.setattr(watcher, "time", SimpleNamespace(sleep=sleep, monotonic=time.monotonic))
    with pytest.raises(SystemExit):
        watcher.Watcher(client, "/api/v1/namespaces", bool, lambda *_: None)._run()
    return pauses


@pytest.mark.parametrize("code", [410, 500, 504])
def test_a_watch_that_keeps_ending_in_an_error_backs_off(api, monkeypatch, caplog, code):
    caplog.set_level(logging.INFO)
    pauses = pauses_after(api, monkeypatch, {"code": code, "message": "no"})
    assert pauses[0] <= 0.1 and min(pauses[-2:]) >= 2.5
    assert set(caplog.messages) == {"watch expired" if code == 410 else "watch interrupted"}


def test_a_watch_waits_as_long_as_it_is_asked_to(api, monkeypatch):
    assert set(pauses_after(api, monkeypatch, {"code": 429, "details": {"retryAfterSeconds": 7}})) == {7}


@contextmanager
def throttled(api, account):
    """A priority level that runs one request at a time, and answers 429 to the others."""
    level = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    who = {"kind": "ServiceAccount", "serviceAccount": {"namespace": "default", "name": account}}
    what = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "clusterScope": True, "namespaces": ["*"]}
    rules = [{"subjects": [who], "resourceRules": [what]}]
    schema = {"priorityLevelConfiguration": {"name": "none"}, "matchingPrecedence": 2, "rules": rules}
    documents = [
        m.thing("PriorityLevelConfiguration", "none", FLOW, spec={"type": "Limited", "limited": level}),
        m.thing("FlowSchema", "none", FLOW, spec=schema),
    ]
    api.apply(documents)
    try:
        yield
    finally:
        api.kubectl("delete", "-f", "-", text=m.text(*documents))


def rejections(api):
    lines = api.http.get("/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith("apiserver_flowcontrol_rejected_requests"))


def test_check_waits_out_a_429(api):
    api.kubectl("create", "serviceaccount", "ci")
    api.kubectl("create", "clusterrolebinding", "ci", "--clusterrole=cluster-admin", "--serviceaccount=default:ci")
    kubeconfig, results = api.kubeconfig_of("default", "ci"), []
    token = json.loads(kubeconfig.read_text())["users"][0]["user"]["token"].strip()
    check = threading.Thread(
        target=lambda: results.append(hwadmit("check", "--cluster", kubeconfig=kubeconfig, own_process=True))
    )
    trust, address = ssl.create_default_context(cafile=api.ca_file), ("127.0.0.1", api.http.base_url.port)
    unfinished = f"POST /api/v1/nodes HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\nContent-Length: 9\r\n\r\n"
    with throttled(api, "ci"), ExitStack() as stack:

        def take_the_seat():
            connection = trust.wrap_socket(socket.create_connection(address), server_hostname=address[0])
            stack.enter_context(connection).sendall(unfinished.encode())
            return api.http.get("/api/v1/nodes", headers={"Authorization": f"Bearer {token}"}).status_code == 429

        eventually(take_the_seat)
        before = rejections(api)
        check.start()
        eventually(lambda: rejections(api) > before)
    check.join()
    assert (results[0].returncode, results[0].stderr) == (0, "")


def write_pair_without_key_usage(folder):
    now, keys = datetime.now(UTC), [ec.generate_private_key(ec.SECP256R1()) for _ in range(2)]
    names = [x509.Name.from_rfc4514_string(f"CN={name}") for name in ("old-ca", "localhost")]
    extensions = [
        x509.BasicConstraints(ca=True, path_length=None),
        x509.SubjectAlternativeName([x509.DNSName("localhost")]),
    ]
    for file, key, name, extension in zip(("ca.crt", "tls.crt"), keys, names, extensions, strict=True):
        builder = x509.CertificateBuilder(
            names[0], name, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
        )
        certificate = builder.add_extension(extension, critical=True).sign(keys[0], hashes.SHA256())
        (folder / file).write_bytes(certificate.public_bytes(Encoding.PEM))
    (folder / "tls.key").write_bytes(keys[1].private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))


def test_a_ca_that_kubectl_takes_is_taken_and_a_strangers_is_not(api, tmp_path, monkeypatch):
    write_pair_without_key_usage(tmp_path)
    old = ApiServer(tmp_path, host="localhost", own_certificate=True)
    try:
        assert old.get("namespace", "default")
        # urllib3 turns strict checking on from this version.
        monkeypatch.setattr(urllib3.util.ssl_, "sys", SimpleNamespace(version_info=max(sys.version_info[:2], (3, 13))))
        monkeypatch.setenv("KUBECONFIG", str(old.kubeconfig))
        assert client_api.connect().call("GET", "/version")["major"] == "1"
        old.kubeconfig.write_text(old.kubeconfig.read_text().replace(str(old.ca_file), str(api.ca_file)))
        with pytest.raises(client_api.ApiError, match="CERTIFICATE_VERIFY_FAILED"):
            client_api.connect().call("GET", "/version")
    finally:
        old.close()


def test_a_replica_that_cannot_watch_classes_stops_adding_one_and_starts_again(api, tmp_path):
    def spec_of_a_gpu_pod():
        response = install.dry_run(api, m.gpu_pod())
        assert response.is_success, response.text
        return response.json()["spec"], install.verdict_of(response)

    api.apply([m.runtime_class()])
    with install.installed(api, tmp_path):
        api.restart()  # a watch that is only catching up costs no pod its class
        assert eventually(spec_of_a_gpu_pod)[0]["runtimeClassName"] == "nvidia"

        role = api.get("clusterrole", "hwadmit")
        path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/hwadmit"
        api.patch(path, {"rules": [rule for rule in role["rules"] if rule["resources"] != ["runtimeclasses"]]})
        api.restart()  # which ends the watch that was granted before
        api.kubectl("delete", "runtimeclass", "nvidia")
        spec, verdict = eventually(spec_of_a_gpu_pod)
        assert "runtimeClassName" not in spec and verdict == {("gpu-runtime-class-missing", "warning")}

        api.apply([m.runtime_class()])
        api.patch(path, {"rules": role["rules"]})
        eventually(lambda: "runtimeClassName" in spec_of_a_gpu_pod()[0])
