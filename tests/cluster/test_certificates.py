import base64
import ssl
import time
from contextlib import ExitStack

import pytest

from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually, free_port
from tools.harness.server import Server

SECRET = "/api/v1/namespaces/hwadmit/secrets/hwadmit-tls"


@pytest.fixture
def settings(api):
    api.kubectl("delete", install.WEBHOOK_KINDS, "hwadmit", "--ignore-not-found")
    api.http.delete(SECRET)
    return install.register(api, free_port())


def stored(api):
    return {
        name: base64.b64decode(value).decode() for name, value in api.http.get(SECRET).json().get("data", {}).items()
    }


def bundles(api):
    configurations = api.get(install.WEBHOOK_KINDS)["items"]
    hooks = [hook for each in configurations for hook in each["webhooks"]]
    return {base64.b64decode(hook["clientConfig"].get("caBundle", "")).decode() for hook in hooks}


def presented(server, ca_file=None):
    return ssl.get_server_certificate(("127.0.0.1", server.port()), ca_certs=ca_file)


def test_bootstrap_makes_a_webhook_work_and_running_it_again_changes_nothing(api, settings, tmp_path):
    def versions():
        return [
            each["metadata"]["resourceVersion"]
            for each in [api.http.get(SECRET).json(), *api.get(install.WEBHOOK_KINDS)["items"]]
        ]

    account = api.kubeconfig_of("hwadmit", "hwadmit")
    assert "made a new CA" in hwadmit("certs", "bootstrap", kubeconfig=account).stdout
    before = versions()
    assert hwadmit("certs", "bootstrap", kubeconfig=account).stdout == "the certificates are up to date\n"
    assert versions() == before
    assert {hwadmit("certs", "export-ca", kubeconfig=account).stdout} == bundles(api) == {stored(api)["ca.crt"]}
    for name, text in stored(api).items():
        (tmp_path / name).write_text(text)
    files = {"tls_cert_file": str(tmp_path / "tls.crt"), "tls_private_key_file": str(tmp_path / "tls.key")}
    with Server(tmp_path, {"server": settings["server"] | files}, account, certs=False):
        install.await_admission(api)


def test_replicas_agree_on_one_secret_and_mend_what_is_damaged(api, settings, tmp_path):
    with ExitStack() as stack:
        ports = [settings["server"]["port"], 0, 0]
        replicas = [
            stack.enter_context(install.start(api, tmp_path / str(n), settings | {"server": {"port": port}}))
            for n, port in enumerate(ports)
        ]
        good = eventually(lambda: stored(api))
        assert {presented(each.await_ready()) for each in replicas} == {good["tls.crt"]}

        for kind in install.WEBHOOK_KINDS.split(","):
            wipe = '[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]'
            api.kubectl("patch", kind, "hwadmit", "--type=json", "-p", wipe)
        eventually(lambda: bundles(api) == {good["ca.crt"]})

        api.patch(SECRET, {"stringData": {"tls.key": good["ca.key"]}})
        eventually(lambda: stored(api) == good)
        api.http.delete(SECRET)
        eventually(lambda: stored(api) == good)
        assert {presented(each) for each in replicas} == {good["tls.crt"]}
        install.await_admission(api)


def test_no_pod_fails_while_the_certificate_and_the_ca_renew_by_themselves(api, settings, tmp_path):
    settings["certificates"] |= {"ca_lifetime_seconds": 45, "lifetime_seconds": 21, "overlap_seconds": 4}
    with install.start(api, tmp_path, settings) as server:
        install.await_admission(api)
        first_ca, leaves, sizes = stored(api)["ca.crt"], set(), set()
        deadline = time.monotonic() + 90
        while first_ca in (bundle := min(bundles(api), key=len)) and time.monotonic() < deadline:
            server.ca_file.write_text(bundle)
            leaves.add(presented(server, server.ca_file))
            sizes.add(bundle.count("BEGIN"))
            assert "initContainers" in install.dry_run(api, m.gpu_pod()).raise_for_status().json()["spec"]
        assert first_ca not in bundle and sizes == {1, 2} and len(leaves) >= 3
        assert len(server.logged("listening")) == 1


@pytest.mark.parametrize("annotation", [{"hwadmit.io/format": "2"}, {"cert-manager.io/certificate-name": "x"}])
def test_a_secret_that_is_not_ours_to_change_is_left_alone(api, settings, annotation):
    api.apply([m.thing("Secret", "hwadmit-tls", namespace="hwadmit", annotations=annotation, stringData={"a": "b"})])
    assert hwadmit("certs", "bootstrap", kubeconfig=api.kubeconfig).returncode == 2
    assert stored(api) == {"a": "b"}
