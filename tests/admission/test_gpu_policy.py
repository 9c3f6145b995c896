"""The MutatingAdmissionPolicy, on a real API server with no replica running, against the Python mutation."""

from contextlib import closing, contextmanager

import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.doctor import faults
from tests.support.mutation import running, variables
from tests.support.other_webhook import other_webhook
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.apiserver import LOOPBACK, ApiServer
from tools.harness.command import hwadmit
from tools.harness.processes import eventually
from webhook.cluster import api as client_api
from webhook.cluster import check_cluster
from webhook.engine import judge
from webhook.engine.objects import KubeObject
from webhook.engine.settings import Settings
from webhook.hardware.nvidia.names import GPUS

VISIBLE = "NVIDIA_VISIBLE_DEVICES"
FACTS = "/apis/hwadmit.io/v1/gpufacts/hwadmit"
MARK = "policy.hwadmit.io/completed"
OUR_TOLERATION = {"key": m.GPU, "operator": "Exists", "effect": "NoSchedule"}
NAMESPACES = ["default", "watch", "soft", "legacy", "kube-system", "accelerators"]
CONFINING = {
    "rules": {"gpu-visible-devices": "deny"},
    "namespaces": {"soft": "warn"},
    "exempt_namespaces": ["legacy"],
    "gpu": {"monitor_namespaces": ["watch"]},
}
PROFILES = {
    "default": {},
    "confining": CONFINING,
    "sparing": {"gpu": {"toleration": False, "hide_unrequested": False, "monitor_namespaces": ["default"]}},
}


def some(required=None, **fields):
    return st.fixed_dictionaries(required or {}, optional=fields)


def one_of(*values):
    return st.sampled_from(values)


def containers(name):
    others = ("nvidia.com/gpumem", "volcano.sh/vgpu-number", "gpu.example/fan", "cpu")
    amounts = {key: one_of("0", "1", "1") for key in (m.GPU, "nvidia.com/mig-1g.5gb", *others)}
    variable = one_of({"name": "A", "value": "$(B)"}, {"name": VISIBLE, "value": "none"}, {"name": VISIBLE})
    limits = one_of({m.GPU: "1"}, {"nvidia.com/gpu.shared": "2"}) | some(**amounts)
    own = {"name": st.just(name), "image": st.just("image")}
    return some(
        own, env=st.lists(variable, max_size=2), resources=some(limits=limits, claims=one_of([], [{"name": "gpu"}]))
    )


TOLERATIONS = one_of(
    {"operator": "Exists"},
    {"operator": "Exists", "effect": "NoExecute"},
    {"key": m.GPU, "value": "present"},
    {"key": m.GPU, "operator": "Exists", "effect": "PreferNoSchedule"},
    {"key": "other", "operator": "Exists"},
)
SWITCHES = {
    f"hwadmit.io/{name}": one_of("true", "true", "false")
    for name in ("gpu", "toleration", "runtime-class", "hide-unrequested")
}
RARITIES = one_of(
    *[{}] * 8,
    {"runtimeClassName": "nvidia"},
    {"runtimeClassName": "other"},
    {"os": {"name": "windows"}},
    {"nodeSelector": {"kubernetes.io/os": "windows"}},
    {"nodeSelector": {"pool": "gpu"}},
    {"nodeSelector": {"pool": "cpu"}},
)


@st.composite
def pods(draw):
    regular = [draw(containers(f"c{number}")) for number in range(draw(st.integers(1, 3)))]
    spec = draw(
        some(initContainers=st.tuples(containers("init")).map(list), tolerations=st.lists(TOLERATIONS, max_size=2))
    )
    annotations = draw(some(**SWITCHES, **{"hwadmit.io/added-runtime-class": one_of("nvidia", "other")}))
    spec["resourceClaims"] = [{"name": "gpu", "resourceClaimName": "unknown"}]
    namespace = draw(one_of(*["default"] * 4, *NAMESPACES))
    return m.pod(*regular, namespace=namespace, annotations=annotations, **spec, **draw(RARITIES))


def requests_a_gpu(pod):
    limits = (
        each.get("resources", {}).get("limits", {})
        for key in ("containers", "initContainers")
        for each in pod["spec"].get(key, [])
    )
    return any(amount != "0" and name in GPUS for each in limits for name, amount in each.items())


def completion(pod):
    spec = pod["spec"]
    everyone = spec["containers"] + spec.get("initContainers", [])
    return {
        "class": spec.get("runtimeClassName"),
        "tolerations": spec.get("tolerations", []).count(OUR_TOLERATION),  # the API server merges the others
        "annotations": {key: text for key, text in pod["metadata"].get("annotations", {}).items() if key != MARK},
        "env": {each["name"]: each.get("env", []) for each in everyone if not each["name"].startswith("hwadmit")},
    }


@pytest.fixture(scope="module", autouse=True)
def cluster(api):
    for namespace in NAMESPACES:
        api.namespace(namespace)
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    api.create("/apis/nvidia.com/v1/clusterpolicies", m.policy() | {"status": {"namespace": "accelerators"}})
    api.apply([m.runtime_class(scheduling={"nodeSelector": {"pool": "gpu"}}), m.runtime_class("other")])


@contextmanager
def serving(api, folder, own_settings=None, **values):
    api.http.delete(FACTS)
    values |= {"gpuPolicy": "always", "settings": own_settings or {}}
    with install.installed(api, folder, values) as server:
        eventually(lambda: api.http.get(FACTS).is_success)
        yield server


def await_policy(api, tolerations=1):
    def acts():
        response = install.dry_run(api, m.gpu_pod())
        assert response.is_success, response.text
        done = completion(response.json())
        return (done["class"], done["tolerations"]) == ("nvidia", tolerations)

    eventually(acts, 60)  # the API server looks for new kinds every 30 s


@pytest.mark.parametrize("profile", PROFILES)
def test_with_no_replica_the_policy_completes_a_pod_as_the_webhook_does(api, tmp_path, monkeypatch, profile):
    with serving(api, tmp_path, PROFILES[profile]):
        pass
    await_policy(api, tolerations=int(profile != "sparing"))
    monkeypatch.setenv("KUBECONFIG", str(api.kubeconfig))
    context = check_cluster.context(client_api.connect(), Settings.model_validate(PROFILES[profile]))
    changed = []

    @settings(max_examples=300)
    @given(pods())
    def compare(pod):
        expected = jsonpatch.apply_patch(pod, judge.mutate_new(KubeObject(pod), context).patch)
        response = install.dry_run(api, pod)
        if "failed calling webhook" in response.text:  # the policy passed it by, so it had to wait for a replica
            assert expected == pod and pod["metadata"]["namespace"] not in ("legacy", "kube-system")
            assert pod["metadata"]["namespace"] == "accelerators" or not requests_a_gpu(pod)
        elif pod["spec"].get("runtimeClassName") is None or response.is_success:
            assert response.is_success, response.text
            assert completion(response.json()) == completion(expected)
            changed.append(completion(expected) != completion(pod))

    compare()
    assert changed.count(True) > 60 and changed.count(False) > 30


def test_with_no_replica_later_containers_are_hidden_from_and_only_pinned_pods_are_refused(api, tmp_path):
    with serving(api, tmp_path):
        assert "initContainers" in install.dry_run(api, m.gpu_pod()).json()["spec"]
        assert "webhook" not in hwadmit("doctor", kubeconfig=api.kubeconfig).stdout
    await_policy(api)
    sidecar = [{"op": "add", "path": "/spec/containers/-", "value": m.container(name="proxy")}]
    with other_webhook(api, tmp_path / "other", lambda _: sidecar):
        pod = m.gpu_pod(name="meshed", labels={"mesh": "on"})
        eventually(lambda: "proxy" in install.dry_run(api, pod).text)
        api.apply([pod])
    for name in ("first", "second"):
        api.kubectl("debug", "meshed", "--profile=general", "--image=cuda", f"--container={name}")
    spec = api.get("pod", "meshed")["spec"]
    assert [variables(each) for each in spec["containers"] + spec["ephemeralContainers"]] == [
        {},
        *[{VISIBLE: "void"}] * 3,
    ]
    assert "failed calling webhook" in install.dry_run(api, m.pinned_pod({m.EXCLUSIVE: 1, m.GPU: 1})).text
    assert faults(api).keys() == {"webhook-unreachable"}
    assert install.dry_run(api, m.gpu_pod(annotations={"hwadmit.io/gpu": "false"})).is_success


def test_without_its_facts_the_policy_lets_no_pod_in_bare(api, tmp_path):
    with serving(api, tmp_path):
        eventually(lambda: faults(api) == {}, 60)
    api.http.delete(FACTS)
    eventually(lambda: "failed calling webhook" in install.dry_run(api, m.gpu_pod(name="bare")).text)


@pytest.mark.parametrize("choice", ["auto", "always"])
def test_with_the_feature_gate_off_gpu_pods_fail_closed_and_the_doctor_says_so(tmp_path, choice):
    with closing(ApiServer(tmp_path, flags=[*LOOPBACK, "--feature-gates=MutatingAdmissionPolicy=false"])) as api:
        api.apply([m.runtime_class()])
        with install.installed(api, tmp_path / "server", {"gpuPolicy": choice}, live=True):
            eventually(lambda: api.http.get(FACTS).is_success)
            assert api.get("mutatingadmissionpolicy", "hwadmit-gpu-pods")
            assert faults(api).keys() == {"admission-policy-inactive"}
        assert "failed calling webhook" in install.dry_run(api, m.gpu_pod()).text
        assert faults(api).keys() == {"webhook-unreachable", "admission-policy-inactive"}


def test_the_admin_can_keep_gpu_pods_failing_closed(api, tmp_path):
    with serving(api, tmp_path, webhook={"podFailurePolicy": "Fail"}):
        pass
    assert "failed calling webhook" in install.dry_run(api, m.gpu_pod(name="closed")).text
    assert faults(api).keys() == {"webhook-unreachable"}  # and nothing is known of the policy


def test_the_facts_follow_the_cluster_and_are_restored(api, tmp_path):
    def published():
        facts = api.http.get(FACTS).json()
        owners = [each["name"] for each in facts["metadata"].get("ownerReferences", [])]
        return facts.get("spec", {}).get("runtimeClass"), owners

    with serving(api, tmp_path):
        api.patch(FACTS, {"spec": {"runtimeClass": "other"}})
        eventually(lambda: published() == ("nvidia", ["nvidia"]))
        api.create("/api/v1/nodes", running("cri-o"))
        api.patch("/apis/nvidia.com/v1/clusterpolicies/cluster-policy", {"spec": {"cdi": {"enabled": False}}})
        eventually(lambda: published() == ("", []))
        eventually(lambda: "runtimeClassName" not in install.dry_run(api, m.gpu_pod(name="crio")).json()["spec"])
        api.kubectl("delete", "node", "n1")
        eventually(lambda: published() == ("nvidia", ["nvidia"]))
