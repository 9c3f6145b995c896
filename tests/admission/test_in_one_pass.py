"""Valid changes of several objects go through in Helm's and kubectl's order, and under a tenant's load."""

import threading
import time

import pytest
import yaml

from tools.harness import install
from tools.harness import manifests as m
from tools.harness.heavy import HEAVY
from tools.harness.processes import eventually

MPS = m.SHARING.replace("timeSlicing", "mps")
UNIFORM = m.MIG[: m.MIG.index("  split")] + "  split: [{devices: all, mig-enabled: true, mig-devices: {1g.5gb: 7}}]\n"


@pytest.fixture(scope="module", autouse=True)
def server(api, tmp_path_factory):
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    api.apply([m.runtime_class()])
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        api.create("/api/v1/nodes", m.node(offers={m.GPU: "2"}))
        yield running


@pytest.fixture
def release(api, tmp_path):
    """Installs or upgrades a chart that, like the operator's, holds the ConfigMaps and the ClusterPolicy."""
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump({"apiVersion": "v2", "name": "operator", "version": "1.0.0"}))

    def upgrade(*documents):
        (tmp_path / "templates/all.yaml").write_text(m.text(*documents))
        api.run("helm", "upgrade", "--install", "operator", tmp_path, "-n", "gpu-operator")
        assert api.get("clusterpolicy", "cluster-policy")["spec"] == documents[0]["spec"]

    yield upgrade
    api.run("helm", "uninstall", "operator", "-n", "gpu-operator", check=False)
    api.kubectl("label", "node", "n1", "nvidia.com/mig.config-", "nvidia.com/device-plugin.config-")


def test_helm_renames_a_sharing_key_together_with_the_default(release):
    for key in ("old", "new"):
        release(m.policy("none", sharing="sharing", default=key), m.sharing_config_map(key=key))


def test_helm_changes_the_strategy_together_with_a_layout(api, release):
    release(m.policy("single", "layouts"), m.mig_config_map(UNIFORM))
    api.kubectl("label", "node", "n1", "nvidia.com/mig.config=split")
    release(m.policy("mixed", "layouts"), m.mig_config_map())
    release(m.policy("single", "layouts"), m.mig_config_map(UNIFORM))


def test_helm_changes_the_strategy_together_with_the_way_of_sharing(release):
    for strategy, config in (("mixed", m.SHARING), ("none", MPS), ("mixed", m.SHARING)):
        release(m.policy(strategy, sharing="sharing", default="any"), m.sharing_config_map(config))


def test_kubectl_renames_selected_configs_also_after_a_dry_run_of_the_batch(api, release):
    policy = m.policy("mixed", "layouts", "sharing")
    release(policy, m.mig_config_map(), m.sharing_config_map())
    for name in (f"name-{number}" for number in range(5)):
        batch = [
            m.mig_config_map(m.MIG.replace("split", name)),
            m.sharing_config_map(key=name),
            m.node(mig_config=name, device_plugin_config=name),
        ]
        api.apply(batch, "--dry-run=server")
        api.apply(batch)
    assert "mig-config-missing" in api.apply([m.node(mig_config="name-0")], check=False).stderr


def test_a_label_waits_for_a_config_that_the_watch_has_not_brought_yet(api, release):
    release(m.policy("mixed", "layouts"), m.mig_config_map())
    eventually(lambda: install.verdict_of(install.dry_run(api, m.node("n2", mig_config="late"))))
    path = "/api/v1/namespaces/gpu-operator/configmaps/layouts"
    lagging = threading.Timer(0.1, api.patch, [path, {"data": {"config.yaml": m.MIG.replace("split", "late")}}])
    lagging.start()
    try:
        api.patch("/api/v1/nodes/n1", {"metadata": {"labels": {"nvidia.com/mig.config": "late"}}})
    finally:
        lagging.join()


def test_under_a_tenants_load_gpu_pods_are_completed_and_a_broken_operator_config_is_refused(api):
    api.namespace("tenant")
    end, done, answers = time.monotonic() + 60, threading.Event(), []

    def pester(raw):
        while not done.is_set() and time.monotonic() < end:
            answers.append((raw, install.dry_run(api, raw | {"metadata": raw["metadata"] | {"namespace": "tenant"}})))

    threads = [threading.Thread(target=pester, args=[raw]) for raw in [*HEAVY.values(), *[HEAVY["aliases"]] * 2]]
    for thread in threads:
        thread.start()
    try:
        while sum(raw is HEAVY["aliases"] for raw, _ in answers) < 3 and time.monotonic() < end:
            refused = install.dry_run(api, m.mig_config_map(m.MIG.replace("v1", "v2")))
            assert install.verdict_of(refused) == {("mig-version", "error")}
            assert install.dry_run(api, m.gpu_pod()).json()["spec"]["runtimeClassName"] == "nvidia"
    finally:
        done.set()
        for thread in threads:
            thread.join()
    # A tenant's own config that waits past its timeout is left to the failure policy. No node reads it.
    judged = [raw["kind"] for raw, response in answers if install.verdict_of(response)]
    assert judged.count("Pod") == sum(raw["kind"] == "Pod" for raw, _ in answers) > 3
    assert "ConfigMap" in judged
