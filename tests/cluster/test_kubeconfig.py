"""We reach the cluster that kubectl reaches, as the user that it is, or refuse by name."""

import json
import os
import select
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tools.harness.command import hwadmit
from tools.harness.programs import program
from webhook.cluster import api as client_api
from webhook.errors import UserError

REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never"}
ROBOT = "system:serviceaccount:default:robot"


@pytest.fixture(scope="module")
def tokens(api):
    api.kubectl("create", "serviceaccount", "robot")
    robot = api.kubectl("create", "token", "robot").stdout.strip()
    return {"admin": api.http.headers["Authorization"].split()[1], "robot": robot}


@pytest.fixture
def write(api, tmp_path, monkeypatch):
    """Writes a kubeconfig whose context is named as its file. No other is in reach."""
    for name in list(os.environ):
        if name.startswith("KUBE") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".kube").mkdir()

    def written(user, name="config", **cluster):
        cluster = {"server": api.url, "certificate-authority": str(api.ca_file)} | cluster
        config = {
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "current-context": name,
        }
        (tmp_path / ".kube" / name).write_text(json.dumps(config))
        return tmp_path / ".kube" / name

    return written


def ours():
    return client_api.connect().call("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", REVIEW)["status"][
        "userInfo"
    ]


def user_of_both():
    said = subprocess.run([program("kubectl"), "auth", "whoami", "-o=json"], capture_output=True, input=b"", timeout=60)
    assert said.returncode == 0, said.stderr
    user = ours()
    assert user == json.loads(said.stdout)["status"]["userInfo"]
    return user


def plugin(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return {"exec": PLUGIN | {"command": f"./{path.name}"}}


def giving(token):
    return "echo '" + json.dumps(PLUGIN | {"kind": "ExecCredential", "status": {"token": token}}) + "'"


def test_in_a_pod_the_kubeconfig_beats_the_service_account(write, tokens, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")
    path = write({"token": tokens["robot"]})
    assert user_of_both()["username"] == ROBOT
    path.unlink()
    asked = []
    monkeypatch.setattr("kubernetes.config.load_incluster_config", asked.append)  # tests/e2e has a real pod
    client_api.connect()
    assert len(asked) == 1


def test_of_several_files_the_first_current_context_wins(write, tokens, tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    files = [
        tmp_path / "absent",
        tmp_path / "empty",
        write({"token": tokens["robot"]}, "a"),
        write({"token": tokens["admin"]}, "b"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    assert user_of_both()["username"] == ROBOT


def test_impersonation_is_honoured(write, tokens):
    extra = {"example.com/scope": ["read", "write"]}
    write({"token": tokens["admin"], "as": "zoë", "as-uid": "7", "as-groups": ["ml", "ops"], "as-user-extra": extra})
    assert user_of_both() == {
        "username": "zoë",
        "uid": "7",
        "groups": ["ml", "ops", "system:authenticated"],
        "extra": extra,
    }


def test_a_token_file_beats_a_token_and_a_token_beats_a_plugin(write, tokens, tmp_path):
    (tmp_path / ".kube/token").write_text(tokens["robot"] + "\n")
    write({"token": tokens["admin"], "tokenFile": "token"})
    assert user_of_both()["username"] == ROBOT
    write(plugin(tmp_path / ".kube/login", giving(tokens["robot"])))
    assert user_of_both()["username"] == ROBOT
    write({"token": tokens["admin"], "exec": PLUGIN | {"command": "not-installed"}})
    assert user_of_both()["username"] == "admin"


@pytest.mark.parametrize(
    ("user", "named"),
    [
        (
            {"exec": PLUGIN | {"command": "not-installed", "installHint": "see the wiki"}},
            "`not-installed`: see the wiki",
        ),
        ({"exec": PLUGIN | {"command": "false"}}, "the `exec` of the kubeconfig's user `config` gave no credential"),
        ({"auth-provider": {"name": "azure"}}, "`auth-provider`"),
        ({"tokenFile": "absent"}, "cannot read"),
    ],
)
def test_a_user_without_its_credential_is_refused_by_name(write, user, named):
    result = hwadmit("check", "--cluster", kubeconfig=write(user))
    assert result.returncode == 2 and named in result.stderr


def test_a_context_whose_user_is_gone_is_refused(write, tokens):
    path = write({"token": tokens["admin"]})
    path.write_text(json.dumps(json.loads(path.read_text()) | {"users": []}))
    with pytest.raises(UserError, match="no user `config`"):
        client_api.connect()


@contextmanager
def listening(handle):
    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            handle(self)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_socks_proxy_is_used_and_looks_the_name_up(api, write, tokens, monkeypatch):
    asked = []

    def socks(client):
        client.rfile.read(client.rfile.read(2)[1])
        client.wfile.write(b"\x05\x00")
        asked.append(client.rfile.read(client.rfile.read(5)[4] + 2)[:-2])
        client.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        with socket.create_connection(("127.0.0.1", int(api.url.rpartition(":")[2]))) as server:
            other = {client.request: server, server: client.request}
            while (ready := select.select(other, [], [], 5)[0]) and (data := ready[0].recv(65536)):
                other[ready[0]].sendall(data)

    monkeypatch.setenv("NO_PROXY", "localhost")
    with listening(socks) as address:
        write(
            {"token": tokens["robot"]},
            server="https://localhost:1",
            **{"proxy-url": f"socks5://{address}", "tls-server-name": "127.0.0.1"},
        )
        assert user_of_both()["username"] == ROBOT
    assert set(asked) == {b"localhost"}


def test_the_environments_proxy_is_not_for_this_machine_and_an_unknown_one_is_refused(write, tokens, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "ftp://127.0.0.1:1")
    write({"token": tokens["robot"]})
    assert user_of_both()["username"] == ROBOT
    write({"token": tokens["robot"]}, server="https://cluster.invalid")
    with pytest.raises(UserError, match="`ftp` proxy"):
        client_api.connect()


def test_no_credential_is_sent_in_the_clear(write, tokens):
    heads = []

    def answer(client):
        heads.append(b"".join(iter(client.rfile.readline, b"\r\n")))
        client.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n{}")

    with listening(answer) as address:
        write({"token": tokens["admin"]}, server=f"http://{address}")
        assert client_api.connect().call("GET", "/version") == {}
        write({"token": tokens["admin"]}, server=address)
        with pytest.raises(UserError, match="does not begin with https://"):
            client_api.connect()
    assert len(heads) == 1 and tokens["admin"].encode() not in heads[0]
