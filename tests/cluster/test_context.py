"""The watch cache, and objects against each other at admission."""

import json

import httpx
import pytest

from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually, free_port
from tools.harness.server import Server
from webhook.cluster import api as client_api
from webhook.cluster.watcher import Watcher

NODE, POLICY = "/api/v1/nodes/n1", "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
BIG = '  big:\n    - {devices: all, mig-enabled: true, mig-devices: {"7g.80gb": 1}}\n'


@pytest.fixture(scope="module")
def server(api, tmp_path_factory):
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        # The CRD arrives after the server, and the operator runs in a namespace of its own choosing.
        api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
        api.namespace("accelerators")
        api.apply(
            [
                layouts(m.MIG + BIG),
                m.sharing_config_map() | {"metadata": {"name": "sharing", "namespace": "accelerators"}},
            ]
        )
        api.create(
            POLICY.rpartition("/")[0],
            m.policy(mig="layouts", sharing="sharing", default="any") | {"status": {"namespace": "accelerators"}},
        )
        api.create("/api/v1/nodes", m.node(offers={m.GPU: "2"}, mig_config="split"))
        eventually(lambda: label(api, "mig.config", "big").status_code == 400)
        eventually(lambda: install.verdict_of(update(api, layouts(m.MIG.replace("split", "other")))))
        yield running


pytestmark = pytest.mark.usefixtures("server")


def layouts(config, namespace="accelerators"):
    return m.mig_config_map(config, namespace=namespace)


def patch(api, path, change, dry=True, **headers):
    headers["Content-Type"] = "application/merge-patch+json"
    return api.http.patch(path, json=change, params={"dryRun": "All"} if dry else {}, headers=headers)


def label(api, name, value, **headers):
    return patch(api, NODE, {"metadata": {"labels": {f"nvidia.com/{name}": value}}}, **headers)


def update(api, raw):
    return api.http.put(f"{install.collection(raw)}/{raw['metadata']['name']}", json=raw, params={"dryRun": "All"})


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("mig.config", "all-disabled", set()),
        ("mig.config", None, set()),
        ("mig.config.state", "failed", set()),
        ("mig.config", "spilt", {("mig-config-missing", "warning")}),
        ("mig.config", "big", {("mig-config-unusable", "error")}),
        ("device-plugin.config", "any", set()),
        ("device-plugin.config", "other", {("sharing-config-missing", "warning")}),
    ],
)
def test_a_dry_run_of_a_nodes_label_is_refused_only_for_an_unusable_config(api, name, value, expected):
    assert install.verdict_of(label(api, name, value)) == expected


@pytest.mark.parametrize(
    ("name", "rule"), [("mig.config", "mig-config-missing"), ("device-plugin.config", "sharing-config-missing")]
)
def test_a_nodes_label_must_name_a_config_that_exists(api, name, rule):
    assert install.verdict_of(label(api, name, "spilt", dry=False)) == {(rule, "error")}


@pytest.mark.parametrize("user", ["system:node:n1", "system:serviceaccount:accelerators:nvidia-mig-manager"])
def test_kubelets_and_the_operator_are_never_denied(api, user):
    assert label(
        api, "mig.config", "big", **{"Impersonate-User": user, "Impersonate-Group": "system:masters"}
    ).is_success


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (m.MIG, set()),
        (m.MIG.replace("split", "renamed"), {("mig-config-missing", "warning")}),
        (m.MIG.replace("1g.5gb", "1g.10gb").replace("3g.20gb", "3g.40gb"), {("mig-config-unusable", "error")}),
        ("nothing: at all\n", {("mig-unknown-key", "error"), ("mig-missing-key", "error")}),
    ],
)
def test_an_edit_may_remove_but_not_break_a_config_in_use(api, config, expected):
    assert install.verdict_of(update(api, layouts(config))) == expected


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        ({"migManager": {"config": {"name": "later"}}}, "policy-configmap-missing"),
        ({"mig": {"strategy": "single"}}, "mig-strategy"),
        ({"devicePlugin": {"config": {"default": "later"}}}, "sharing-config-missing"),
    ],
)
def test_a_policy_that_is_ahead_of_the_rest_only_warns(api, change, rule):
    assert install.verdict_of(patch(api, POLICY, {"spec": change})) == {(rule, "warning")}


def test_a_tenants_look_alike_changes_nobodys_verdict_or_quota(api):
    api.namespace("tenant")
    api.apply(
        [
            layouts(m.MIG.replace("split", "spilt"), "tenant"),
            m.pool_config_map(m.POOLS.replace("2-3", "8-63"), namespace="tenant"),
        ]
    )
    api.apply([m.pool_config_map()])
    mixed = m.pinned_pod({m.EXCLUSIVE: 1, m.SHARED: 1}, namespace="tenant")
    eventually(lambda: install.dry_run(api, mixed).json()["spec"]["containers"][0]["resources"]["limits"]["cpu"] == "3")
    assert label(api, "mig.config", "spilt", dry=False).status_code == 400
    assert install.verdict_of(install.dry_run(api, m.pinned_pod({m.EXCLUSIVE: 5}))) == {
        ("cpu-pool-too-small", "warning")
    }


def test_the_dry_run_reveals_nothing_of_the_cluster(api, server):
    pod = m.gpu_pod({m.GPU: 5})  # the configs make four of n1's whole GPU
    assert install.verdict_of(install.dry_run(api, pod)) == {("resource-not-offered", "warning")}
    assert server.client(verify=False).post("/v1/dry-run", json=pod).json()["findings"] == []


def test_check_judges_files_against_the_cluster_and_what_runs_there(api):
    def check(*arguments, text=None):
        report = hwadmit("check", "--cluster", "--format=json", *arguments, text=text, kubeconfig=api.kubeconfig)
        return {(each["rule"], each["object"], each["line"]) for each in json.loads(report.stdout)["findings"]}

    assert check("-", text=m.text(layouts(m.MIG))) == set()
    assert check("-", text=m.text(layouts(m.MIG.replace("split", "x")))) == {
        ("mig-config-missing", "ConfigMap/accelerators/layouts", 8)
    }
    assert check("-", text=m.text(m.node(product=None, mig_config="big"))) == {("mig-config-unusable", "Node/n1", 6)}
    api.apply(
        [
            m.workload("Deployment", m.gpu_pod({"nvidia.com/gpus": 1})),
            m.mig_config_map(m.MIG.replace("3g.20", "3g.21"), "odd"),
        ]
    )
    running = check()
    assert {
        ("gpu-resource-name", "Deployment/default/app", None),
        ("mig-unknown-profile", "ConfigMap/gpu-operator/odd", 11),
    } <= running


@pytest.mark.parametrize(("version", "judged"), [("batch.volcano.sh/v1alpha1", True), ("batch/v1", False)])
def test_check_judges_a_pod_unless_it_judges_the_pods_owner(api, version, judged):
    pod = m.gpu_pod({"nvidia.com/gpus": 1}, name=f"owned-{judged}".lower())
    pod["metadata"]["ownerReferences"] = [{"apiVersion": version, "kind": "Job", "name": "train", "uid": "1"}]
    api.apply([pod])
    assert (pod["metadata"]["name"] in hwadmit("check", "--cluster", kubeconfig=api.kubeconfig).stdout) == judged


def test_the_cache_follows_the_cluster_after_an_api_server_restart(api, server):
    api.daemon.kill()
    assert server.client(verify=False).get("/readyz").is_success
    api.restart()
    api.create("/api/v1/nodes", m.node("n2", {m.GPU: "8"}))

    def verdict():
        return install.verdict_of(install.dry_run(api, m.gpu_pod({m.GPU: 9}))), install.dry_run(
            api, m.gpu_pod({m.GPU: 5})
        )

    eventually(lambda: verdict()[0] and verdict()[1].is_success and not install.verdict_of(verdict()[1]))
    api.http.delete("/api/v1/nodes/n2")
    eventually(lambda: install.verdict_of(verdict()[1]))


def test_an_expired_watch_lists_again(api, monkeypatch):
    api.restart()  # which forgets the history that a watch could resume from
    monkeypatch.setenv("KUBECONFIG", str(api.kubeconfig))
    seen, versions = {}, []

    class Stale(Watcher):
        def load(self, *options):
            versions.append(super().load(*options))
            if len(versions) > 2:
                raise SystemExit
            return "2" if len(versions) == 1 else None

    with pytest.raises(SystemExit):
        Stale(client_api.connect(), "/api/v1/nodes", lambda raw: True, lambda changed, _: seen.update(changed))._run()
    assert seen == {("", "n1"): True}


def test_it_is_not_ready_and_gives_no_verdict_before_its_first_sync(api, tmp_path):
    api.kubectl("create", "serviceaccount", "late")
    with Server(tmp_path, {"server": {"port": free_port()}}, api.kubeconfig_of("default", "late")) as waiting:
        client = waiting.client()
        eventually(lambda: client.get("/healthz").is_success, errors=(httpx.TransportError,))
        eventually(lambda: waiting.logged("watch interrupted"))
        assert "first sync" in client.get("/readyz").text
        assert client.post("/mutate", json={}).headers["retry-after"] == "1"
        api.kubectl("create", "clusterrolebinding", "late", "--clusterrole=hwadmit", "--serviceaccount=default:late")
        waiting.await_ready()
        assert 'hwadmit_cache_age_seconds{watch="nodes"}' in client.get("/metrics").text


def test_it_is_ready_with_no_right_to_any_optional_kind_but_one_look_is_refused(api, tmp_path):
    api.kubectl("create", "serviceaccount", "least")
    api.kubectl("create", "clusterrole", "least", "--verb=list,watch", "--resource=nodes,namespaces,runtimeclasses")
    api.kubectl("create", "clusterrolebinding", "least", "--clusterrole=least", "--serviceaccount=default:least")
    account = api.kubeconfig_of("default", "least")
    with Server(tmp_path, {}, account) as limited:
        limited.await_ready()
        refused = {
            each["path"].rpartition("/")[2] for each in limited.logged("not allowed to watch; judging without it")
        }
        assert refused >= {"clusterpolicies", "configmaps", "limitranges", "performanceprofiles"}
    looked = hwadmit("check", "--cluster", "-", text=m.text(m.gpu_pod()), kubeconfig=account)
    assert looked.returncode == 2 and "clusterpolicies.nvidia.com is forbidden" in looked.stderr


def test_flags_choose_the_kubeconfig_and_its_context(api, tmp_path):
    config = json.loads(api.kubeconfig.read_text()) | {"current-context": "gone"}
    (tmp_path / "config").write_text(json.dumps(config))
    for command in (["check", "--cluster"], ["doctor"], ["certs", "export-ca"]):
        chosen = [*command, "--kubeconfig", tmp_path / "config"]
        assert hwadmit(*chosen).returncode == 2 and hwadmit(*chosen, "--kube-context", "test").returncode in (0, 1)
