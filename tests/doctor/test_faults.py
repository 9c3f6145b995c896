"""Each fault is staged on a real API server, with the statuses that a kubelet and the operator would write."""

import base64
import json

import pytest

from tests.support.doctor import PODS, crashing, doctor, faults
from tools.harness import install, judging
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from webhook.doctor.ids import MEANINGS
from webhook.engine.registry import RULES


@pytest.fixture(scope="module", autouse=True)
def server(api, tmp_path_factory):
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    for kind, plural in (("Prometheus", "prometheuses"), ("ServiceMonitor", "servicemonitors")):
        api.define("monitoring.coreos.com", kind, plural)
    with install.installed(api, tmp_path_factory.mktemp("hwadmit")) as running:
        yield running


def test_it_is_quiet_on_a_healthy_cluster_and_changes_nothing(api, stage):
    stage.node({m.GPU: "2"})
    stage.validator()
    stage.exporter({"release": "main"})
    for app in ("nvidia-driver-daemonset", "nvidia-container-toolkit-daemonset", "nvidia-device-plugin-daemonset"):
        stage.operand(app)
    before = api.get("pods,nodes,secrets,configmaps,events", "-A")
    assert doctor(api) == {"healthy": True, "faults": [], "unread": []}
    assert hwadmit("doctor", kubeconfig=api.kubeconfig).stdout == "no faults\n"
    assert api.get("pods,nodes,secrets,configmaps,events", "-A") == before


STAGED = {
    "no driver": (
        lambda s: (s.node(), s.validator("driver-validation")),
        {"gpu-driver": "no working driver", "validator-stuck": "driver-validation"},
    ),
    "driver build": (
        lambda s: (s.node(), s.operand("nvidia-driver-daemonset", crashing("no kernel headers"))),
        {"gpu-driver": "no kernel headers"},
    ),
    "driver clash": (
        lambda s: (
            s.node(),
            s.operand("nvidia-driver-daemonset", crashing("module 'nvidia' appears to be already loaded")),
        ),
        {"gpu-driver-clash": "preinstalled"},
    ),
    "toolkit": (
        lambda s: (
            s.node(),
            s.operand("nvidia-driver-daemonset"),
            s.operand("nvidia-container-toolkit-daemonset", crashing("x")),
        ),
        {"gpu-toolkit": "not ready"},
    ),
    "no toolkit": (
        lambda s: (s.node(), s.validator("toolkit-validation")),
        {"gpu-toolkit": "nvidia-smi", "validator-stuck": "toolkit-validation"},
    ),
    "runtime": (
        lambda s: (s.node(), s.sandbox_failure('no runtime for "nvidia" is configured')),
        {"gpu-runtime": "handler", "sandbox-failing": "no runtime"},
    ),
    "no plugin": (lambda s: s.node(), {"gpu-device-plugin": "no device plugin"}),
    "plugin": (
        lambda s: (s.node(), s.operand("nvidia-device-plugin-daemonset", crashing("x"))),
        {"gpu-device-plugin": "not ready"},
    ),
    "kind": (
        lambda s: s.node(spec={"providerID": "kind://docker/kind/n1"}),
        {"gpu-node-is-container": "itself a container"},
    ),
    "cuda": (lambda s: (s.node({m.GPU: "1"}), s.validator("cuda-validation")), {"validator-stuck": "cuda-validation"}),
    "young validator": (lambda s: (s.node({m.GPU: "1"}), s.validator("cuda-validation", None)), {}),
    "old toolkit": (
        lambda s: (
            s.node({m.GPU: "1"}),
            s.operand("nvidia-container-toolkit-daemonset", image="toolkit:1.6.0-ubi8"),
            s.sandbox_failure("x"),
        ),
        {"sandbox-old-toolkit": "1.6.0"},
    ),
    "exporter": (
        lambda s: s.operand("nvidia-dcgm-exporter", crashing("x", "OOMKilled")),
        {"dcgm-exporter-failing": "memory"},
    ),
    "no monitor": (lambda s: s.exporter(), {"dcgm-exporter-not-scraped": "no ServiceMonitor"}),
    "unselected monitor": (lambda s: s.exporter({"release": "other"}), {"dcgm-exporter-not-scraped": "no Prometheus"}),
    "mig slip": (
        lambda s: s.failed_mig(m.MIG.replace('"3g', ' "3g')),
        {"mig-failed": 'config.yaml line 11 (`"3g.20gb": 1`)'},
    ),
    "mig card": (
        lambda s: s.failed_mig(m.MIG.replace("1g.5gb", "1g.10gb").replace("20gb", "40gb")),
        {"mig-failed": "line 7"},
    ),
    "mig unexplained": (lambda s: s.failed_mig(m.MIG), {"mig-failed": "found nothing wrong"}),
    "default edited": (
        lambda s: s.create(
            "/api/v1/namespaces/gpu-operator/configmaps", m.mig_config_map(name="default-mig-parted-config")
        ),
        {"mig-default-edited": "`split`"},
    ),
    "cpuset behind a hook": (
        lambda s: s.create(
            PODS,
            judging.mutated(m.pinned_pod(own={"lifecycle": {"postStart": {"exec": {"command": ["/wait"]}}}}))
            | {"status": crashing("hwadmit-starter: expected the cpuset 4, but after 30 s it is 0-7.")},
        ),
        {"cpuset-mismatch": "`postStart` hook of `app`"},
    ),
    "cpuset": (
        lambda s: s.create(
            PODS,
            judging.mutated(m.pinned_pod())
            | {"status": crashing("hwadmit-starter: expected the cpuset 4, but after 30 s it is 0-7.")},
        ),
        {"cpuset-mismatch": "it is 0-7"},
    ),
    "other crash": (lambda s: s.create(PODS, judging.mutated(m.pinned_pod()) | {"status": crashing("segfault")}), {}),
    "refused": (
        lambda s: s.create(
            PODS,
            m.gpu_pod() | {"status": {"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "too large"}},
        ),
        {"pod-refused-by-kubelet": "too large"},
    ),
    "pending": (
        lambda s: (s.node({"nvidia.com/gpu.shared": "4"}), s.create(PODS, m.gpu_pod())),
        {"pod-resource-not-offered": "`nvidia.com/gpu`"},
    ),
}


@pytest.mark.parametrize("name", STAGED)
def test_it_names_each_staged_fault(api, stage, name):
    prepare, expected = STAGED[name]
    prepare(stage)
    found = faults(api)
    assert found.keys() == expected.keys()
    assert all(words in found[check] for check, words in expected.items()), found


def test_a_reboot_is_one_fault_with_its_effects(api, stage):
    stage.node()
    stage.operand("nvidia-driver-daemonset", crashing("no kernel headers"))
    stage.validator("driver-validation")
    stage.operand("nvidia-dcgm-exporter", crashing("no NVML"))
    stage.sandbox_failure("x")
    stage.create(PODS, m.gpu_pod(name="replacement"))
    for number in range(7):
        stage.refused(f"dead-{number}")
    text = hwadmit("doctor", kubeconfig=api.kubeconfig).stdout
    assert text.startswith("fault[gpu-driver]: Node/n1\n") and text.endswith("\n1 fault\n"), text
    assert text.count("effect[") == 5 and "Pod/default/dead-4 and 2 more" in text
    listed = [(each["group"], each["is_effect"]) for each in doctor(api)["faults"]]
    assert listed == [(1, False), *[(1, True)] * 11]


def test_faults_with_other_causes_stay_apart_and_alike_ones_are_told_once(api, stage):
    stage.node()
    stage.node({m.GPU: "2"}, name="n2")
    stage.create(PODS, m.gpu_pod({m.GPU: 3}))
    stage.refused("first", "n2")
    stage.refused("second", "n2")
    text = hwadmit("doctor", kubeconfig=api.kubeconfig).stdout
    assert "fault[pod-refused-by-kubelet]: Pod/default/first, Pod/default/second\n" in text
    assert text.endswith("\n3 faults\n") and "effect[" not in text


def test_explain_knows_its_ids():
    assert not MEANINGS.keys() & RULES.keys()
    for id in ("ca-bundle", "mig-failed"):
        assert hwadmit("explain", id).stdout.startswith(f"{id} (doctor): {MEANINGS[id][:30]}")
    assert "did you mean `validator-stuck`?" in hwadmit("explain", "validator-stuk").stderr


def test_it_says_what_it_could_not_read_and_does_not_guess(api, stage):
    stage.node()
    api.kubectl("create", "serviceaccount", "viewer")
    role = api.get("clusterrole", "hwadmit")
    rules = [each for each in role["rules"] if each["resources"] != ["pods"]]
    api.apply([role | {"metadata": {"name": "viewer"}, "rules": rules}])
    api.kubectl("create", "clusterrolebinding", "viewer", "--clusterrole=viewer", "--serviceaccount=default:viewer")
    report = doctor(api, api.kubeconfig_of("default", "viewer"))
    assert report["faults"] == []
    assert {each["what"] for each in report["unread"]} >= {"pods", "the certificate Secret", "a dry-run pod in default"}


def test_it_names_faults_of_our_own_install(api, server):
    def change(field, value):
        patch = json.dumps([{"op": "replace", "path": f"/webhooks/0/{field}", "value": value}])
        for kind in install.WEBHOOK_KINDS.split(","):
            api.kubectl("patch", kind, "hwadmit", "--type=json", "-p", patch)

    server.daemon.kill()
    assert faults(api).keys() == {"webhook-unreachable"}
    change("failurePolicy", "Ignore")
    eventually(lambda: faults(api).keys() == {"webhook-not-mutating"})
    change("clientConfig/caBundle", "")
    assert "empty" in faults(api)["ca-bundle"]
    change("clientConfig/caBundle", base64.b64encode(api.ca_file.read_bytes()).decode())
    assert "does not trust" in faults(api)["ca-bundle"]
    api.patch("/api/v1/namespaces/hwadmit/secrets/hwadmit-tls", {"stringData": {"tls.key": "rubbish"}})
    assert "damaged" in faults(api)["certificate"]
    api.kubectl("annotate", install.WEBHOOK_KINDS, "hwadmit", "cert-manager.io/inject-ca-from=hwadmit/hwadmit")
    assert "Secret/hwadmit/hwadmit-cert-manager-tls" in {each["object"] for each in doctor(api)["faults"]}
    api.kubectl("delete", install.WEBHOOK_KINDS, "hwadmit")
    assert faults(api).keys() == {"webhook-not-registered"}
