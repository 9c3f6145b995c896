"""Admission, `check --cluster` and the doctor, on a real API server."""

import json
import threading
from contextlib import closing

import pytest

from tests.support import dra as o
from tests.support.doctor import Stage, doctor
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.apiserver import LOOPBACK, ApiServer
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from webhook.cluster import api as client_api
from webhook.cluster import check_cluster
from webhook.engine.settings import Settings
from webhook.hardware.dra.claims import TEMPLATE

TOLERATION = {"key": m.GPU, "operator": "Exists", "effect": "NoSchedule"}
PENDING = {"status": {"phase": "Pending"}}
HOPPER = f"{o.ATTRIBUTE}.architecture == 'Hopper'"
ALLOCATED = {
    "allocation": {"devices": {"results": [{"request": "gpu", "driver": o.NVIDIA, "pool": "n1", "device": "d0"}]}}
}


@pytest.fixture
def stage(api):
    for name in ("default", "gpu-operator"):
        api.namespace(name)
    staged = Stage(api)
    yield lambda *objects: [staged.create(install.collection(raw), raw) for raw in objects]
    staged.remove()


def faults(api, kubeconfig=None):
    found = doctor(api, kubeconfig)["faults"]
    return {each["object"].rpartition("/")[2]: each for each in found if each["check"].startswith("pod-")}


def test_the_doctor_says_why_each_pod_waits_or_has_no_device(api, stage):
    stage(
        m.node(offers={}, product=None) | {"spec": {"taints": [{"key": m.GPU, "effect": "NoSchedule"}]}},
        o.stock_class(),
        o.resource_slice(o.gpu()),
        o.claim(name="free"),
        o.claim(name="held") | {"status": ALLOCATED},
        o.claim(o.request(HOPPER), name="hopper"),
        o.claim(o.request(of=o.MIG), name="mig"),
        o.pod(name="no-template") | PENDING,
        o.pod(name="no-match", claim="hopper") | PENDING,
        o.pod(name="no-class", claim="mig") | PENDING,
        o.pod(name="tainted", claim="free") | PENDING,
        o.pod(name="bypassing", claim="free", nodeName="n1") | PENDING,
        o.pod(m.container(), name="in-vain", claim="held", nodeName="n1") | {"status": {"phase": "Running"}},
        o.pod(name="in-the-queue", claim="free", tolerations=[TOLERATION]) | PENDING,
        o.pod(name="starting", claim="held", nodeName="n1") | PENDING,
        o.pod(name="running", claim="held", nodeName="n1") | {"status": {"phase": "Running"}},
    )
    [pod] = stage(o.pod(name="refused", claim="held", nodeName="n1") | PENDING)
    involved = {"kind": "Pod", "namespace": "default", "name": "refused", "uid": pod["metadata"]["uid"]}
    stage(m.thing("Event", "e", reason="FailedPrepareDynamicResources", message="no gate", involvedObject=involved))
    expected = {
        "no-template": ("pod-claim-missing", "ResourceClaimTemplate `one`"),
        "no-match": ("pod-claim-unsatisfiable", "architecture == 'Hopper'"),
        "no-class": ("pod-claim-unsatisfiable", o.MIG),
        "tainted": ("pod-claim-not-tolerating", m.GPU),
        "bypassing": ("pod-claim-not-allocated", "nodeName"),
        "in-vain": ("pod-claim-unused", "`gpu`"),
        "refused": ("pod-claim-not-prepared", "no gate"),
    }
    found = faults(api)
    assert {name: each["check"] for name, each in found.items()} == {name: id for name, (id, _) in expected.items()}
    assert all(words in found[name]["cause"] for name, (_, words) in expected.items()), found


def test_without_the_right_to_list_claims_the_commands_work_and_blame_nobody(api, stage):
    stage(m.node(offers={}, product=None), o.template(), o.pod(name="fine") | PENDING, m.gpu_pod() | PENDING)
    groups = ["", "apps", "batch", "node.k8s.io", "nvidia.com", "admissionregistration.k8s.io", "kueue.x-k8s.io"]
    rbac = "rbac.authorization.k8s.io/v1"
    rules = [{"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list"]}]
    api.apply([m.thing("ClusterRole", "no-dra", rbac, rules=rules), m.thing("ServiceAccount", "no-dra")])
    api.kubectl("create", "clusterrolebinding", "no-dra", "--clusterrole=no-dra", "--serviceaccount=default:no-dra")
    limited = api.kubeconfig_of("default", "no-dra")
    assert {name: each["check"] for name, each in faults(api, limited).items()} == {"app": "pod-resource-not-offered"}
    result = hwadmit("check", "--cluster", "--format", "json", kubeconfig=limited)
    assert result.returncode == 0 and "resourceclaims" in str(json.loads(result.stdout)["skipped"]), result


def test_a_replica_keeps_no_selector_of_a_tenant(api, stage, monkeypatch):
    stage(o.template(o.request(HOPPER)))
    monkeypatch.setenv("KUBECONFIG", str(api.kubeconfig))
    kept = check_cluster.context(client_api.connect(), Settings()).table(TEMPLATE).get("one", "default")
    assert o.NVIDIA in str(kept) and "Hopper" not in str(kept)


def tolerations(api, pod):
    return [
        each
        for each in install.dry_run(api, pod).raise_for_status().json()["spec"]["tolerations"]
        if each == TOLERATION
    ]


def test_pods_with_claims_are_completed_and_never_depend_on_us(api, tmp_path):
    with install.installed(api, tmp_path):
        api.apply(
            [o.stock_class(), m.runtime_class(), o.template(), o.template(o.request(of="net.example.com"), name="nic")]
        )
        eventually(lambda: tolerations(api, o.pod()) == [TOLERATION])
        spec = install.dry_run(api, o.pod()).json()["spec"]
        assert "runtimeClassName" not in spec and "initContainers" not in spec
        assert tolerations(api, o.pod(template="nic")) == []
        assert install.verdict_of(install.dry_run(api, o.pod(template="ones"))) == {("dra-claim-missing", "warning")}

        # As in Helm's order. A watch that lags is stood in for by a template that comes late, and belies the guess.
        assert tolerations(api, o.pod(template="to-come")) == [TOLERATION]
        late = o.template(o.request(of="net.example.com"), name="late")
        writer = threading.Timer(0.05, api.create, (install.collection(late), late))
        writer.start()
        assert tolerations(api, o.pod(template="late")) == []
        writer.join()
    assert tolerations(api, o.pod()) == []
    assert install.dry_run(api, o.template(name="while-down")).is_success
    assert "failed calling webhook" in install.dry_run(api, m.pinned_pod()).text


@pytest.mark.process
def test_a_cluster_with_only_a_beta_works_and_nothing_seems_missing(tmp_path):
    beta = "resource.k8s.io/v1beta1"
    with closing(ApiServer(tmp_path, flags=[*LOOPBACK, f"--runtime-config={o.V1}=false,{beta}=true"])) as api:
        assert api.http.get(f"/apis/{o.V1}/deviceclasses").status_code == 404
        with install.installed(api, tmp_path / "hwadmit") as server:
            server.await_ready()
            api.apply([o.template({"name": "gpu", **o.option()}, version=beta)])
            assert api.apply([o.pod()]).stderr == ""
            assert hwadmit("check", "--cluster", "--strict", kubeconfig=api.kubeconfig).returncode == 0
            assert faults(api) == {}


@pytest.mark.process
def test_the_doctor_knows_that_a_class_can_serve_a_limit(tmp_path):
    with closing(ApiServer(tmp_path, flags=[*LOOPBACK, "--feature-gates=DRAExtendedResource=true"])) as api:
        api.namespace("default")
        for raw in (m.node(offers={}, product=None), m.gpu_pod()):
            api.create(install.collection(raw), raw)
        assert faults(api)["app"]["check"] == "pod-resource-not-offered"
        api.apply([o.stock_class(extendedResourceName=m.GPU)])
        assert faults(api) == {}
