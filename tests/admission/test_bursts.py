"""Our own overload is never the writer's fault."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import burst, dra
from tests.support.sabotage import SABOTAGED
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.processes import eventually, free_port
from tools.harness.server import Server


@pytest.fixture
def server(api, tmp_path):
    # Every write fails closed here, so one that is created was judged. No test is to depend on the machine's speed.
    with install.installed(api, tmp_path, {"webhook": {"failurePolicy": "Fail", "timeoutSeconds": 30}}) as running:
        yield running


def test_2000_claims_with_300_in_flight_are_all_created(api, server):
    assert burst.create(api, dra.claim(), 2000, 300) == {"created": 2000}


def test_2000_large_pods_with_300_in_flight_are_all_completed(api, server):
    def injected(pod):
        return pod["spec"]["initContainers"][0]["name"]

    assert burst.create(api, burst.training_pod(), 2000, 300, injected) == {"hwadmit-gpu-ready": 2000}


def put_off(server):
    text = server.client(verify=False).get("/metrics").text
    return sum(map(float, re.findall(r'outcome="unavailable",route="/validate"} (\S+)', text)))


def test_kubectl_sends_the_operators_config_again_if_we_could_not_get_to_it(api, tmp_path):
    settings = install.register(api, free_port(), {"webhook": {"timeoutSeconds": 3}})
    release, broken = tmp_path / "release", m.mig_config_map(m.MIG.replace("v1", "v2"))
    broken["metadata"]["annotations"] = {"test/do": f"hold {release}"}
    kubeconfig = api.kubeconfig_of("hwadmit", "hwadmit")
    with Server(tmp_path, settings, kubeconfig, certs=False, command=SABOTAGED) as server, ThreadPoolExecutor() as pool:
        install.await_admission(api)
        eventually(lambda: install.dry_run(api, broken).status_code == 429, 60)
        before = put_off(server)
        applied = pool.submit(api.apply, [broken], check=False)
        eventually(lambda: put_off(server) > before)
        release.touch()
        assert "mig-version" in applied.result().stderr
