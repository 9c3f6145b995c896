"""Secrets are planted throughout a cluster, and none may reach its snapshot."""

import base64
import json
import re

import pytest

from tests.support import cpu_manager, dra
from tests.support.doctor import READY, crashing, state
from tests.support.snapshots import answer, event, kubelet, take
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.processes import eventually, free_port
from webhook.cluster.recorded import LEFT_OUT

PLANTED = []
PIN, PLAIN_WORD, SHORT_WORD = 731905, "swordfish", "hunter"
TOO_OLD = "unsatisfied condition: cuda>=12.4"
CUDA = "CUDA driver version is insufficient for CUDA runtime version"


def secret(place):
    PLANTED.append(f"s3cr3t-{place}-{len(PLANTED)}x")
    return PLANTED[-1]


def notes(place):
    return {"example.com/token": secret(f"{place}-annotation")}


def container(place, limits=None, name="app", hooks=True):
    def handler(what):
        headers = [{"name": "Authorization", "value": secret(f"{place}-{what}-header")}]
        return {"httpGet": {"port": 80, "path": f"/?key={secret(f'{place}-{what}-query')}", "httpHeaders": headers}}

    values = {name: secret(f"{place}-{name}") for name in ("TOKEN", "NVIDIA_API_KEY", "NUM_SHARD", "NCCL_KEY")}
    values |= {"PIN": str(PIN), "WORD": PLAIN_WORD, "SHORT": SHORT_WORD, "CUDA_VERSION": "12.4", "TASK": "update"}
    env = [{"name": name, "value": value} for name, value in values.items()]
    env.append({"name": "STORED", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "key"}}})
    script = f'# {secret(place + "-comment")}\nrun --tp 1 --key="{secret(place + "-script")}" | tee'
    fields = {"command": [secret(f"{place}-program"), script], "args": ["--tp", secret(f"{place}-argument")]}
    if hooks:
        fields["lifecycle"] = {
            "postStart": {"exec": {"command": [secret(f"{place}-hook")]}},
            "preStop": handler("stop"),
        }
        fields["livenessProbe"] = {"exec": {"command": [secret(f"{place}-probe")]}}
        fields["readinessProbe"] = handler("ready")
    return m.container(limits, name, env=env, workingDir=f"/{secret(place + '-folder')}", **fields)


def pod(place, **spec):
    volumes = [
        {"name": "a", "csi": {"driver": "d.example.com", "volumeAttributes": {"name": secret(f"{place}-csi")}}},
        {"name": "b", "flexVolume": {"driver": "x/y", "options": {"key": secret(f"{place}-flex")}}},
        {"name": "c", "gitRepo": {"repository": f"https://me:{secret(place + '-git')}@example.com/r"}},
    ]
    windows = {"windowsOptions": {"gmsaCredentialSpec": secret(f"{place}-gmsa")}}
    spec |= {"volumes": volumes, "securityContext": windows}
    spec["initContainers"] = [container(f"{place}-init", name="init", hooks=False)]
    return m.pod(container(place, {m.GPU: 1}), name=place, namespace="ml", annotations=notes(place), **spec)


def workloads():
    for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob"):
        yield m.workload(kind, pod(kind.lower()))
    legacy = m.workload("ReplicaSet", pod("legacy"))
    yield m.thing("ReplicationController", "legacy", namespace="ml", spec={"template": legacy["spec"]["template"]})
    for kind, version in (("RayJob", "ray.io/v1"), ("Workload", "kueue.x-k8s.io/v1beta1"), ("Lab", "example.com/v1")):
        spec = {"podSets": [{"name": "a", "template": pod(kind.lower())}], "entrypoint": secret(kind), "suspend": True}
        yield m.thing(kind, "custom", version, "ml", spec=spec | ({} if kind == "Workload" else {"pin": PIN}))
    sound = m.cpus(m.process(args=["--key", secret("pool-argument"), PIN], token=secret("pool-key")))
    broken = {"nokia.k8s.io/cpus": f"""[{{"args": ['{secret("pool-single")}', "{secret("pool-open")}]"""}
    for name, annotations in (("pinned", sound), ("broken", broken)):
        own = {"command": ["/hwadmit/starter", "--process", "1", "2", "/app", secret(f"{name}-plan"), "--"]}
        yield m.pinned_pod(own=own, name=name, namespace="ml", annotations=annotations)
    yield m.pod(m.container({m.SHARED: 1}, args=[secret("first-argument")]), name="no-command", namespace="ml")


def operand(place):
    env = [{"name": "HTTPS_PROXY", "value": secret(f"{place}-variable")}]
    return {"env": env, "args": [secret(f"{place}-argument")], "annotations": {"name": secret(f"{place}-note")}}


def configs():
    yield m.thing("Secret", "keys", namespace="ml", stringData={"key": secret("secret")})
    for namespace in ("ml", "gpu-operator"):
        yield m.config_map(secret("name"), namespace, {"config.yaml": secret("unrelated")})
    for raw in (m.mig_config_map(), m.sharing_config_map(), m.pool_config_map()):
        binary = {"key": base64.b64encode(secret("binary").encode()).decode()}
        yield raw | {"data": raw["data"] | {"notes": secret("other-key")}, "binaryData": binary}
    yield m.config_map("metrics", "gpu-operator", {"list.csv": secret("named-by-the-policy")})
    yield m.config_map("cluster-autoscaler-status", "kube-system", {"status": secret("autoscaler")})
    exporter = operand("exporter") | {"config": {"name": "metrics"}}
    validator = {"plugin": operand("validator")}
    yield m.policy(
        mig="layouts", sharing="sharing", driver=operand("driver"), validator=validator, dcgmExporter=exporter
    )
    yield m.thing("NVIDIADriver", "own", "nvidia.com/v1alpha1", spec=operand("own-driver"))
    kubelet_settings = {"staticPodURLHeader": {"key": [secret("kubelet")]}}
    yield m.thing(
        "KubeletConfig", "k", "machineconfiguration.openshift.io/v1", spec={"kubeletConfig": kubelet_settings}
    )
    snippet = {"kubeletconfig.experimental": json.dumps({"staticPodURL": secret("snippet")})}
    spec = {"additionalKernelArgs": [secret("kernel")]}
    yield m.thing("PerformanceProfile", "p", "performance.openshift.io/v2", annotations=snippet, spec=spec)
    yield m.node_pool(userData=secret("node-pool"))
    yield m.thing("ServiceAccount", "robot", namespace="ml", annotations=notes("account"))
    opaque = [{"opaque": {"driver": "other.example.com", "parameters": {"name": secret("opaque"), "pin": PIN}}}]
    yield dra.claim(dra.request(), namespace="ml", config=opaque)
    yield m.thing("DeviceClass", "other", dra.V1, spec={"config": opaque})


def storage():
    options = [f"password={secret('mount-option')}"]
    csi = {"driver": "d.example.com", "volumeHandle": secret("handle"), "volumeAttributes": {"key": secret("volume")}}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "csi": csi, "mountOptions": options}
    fields = {"provisioner": "d.example.com", "parameters": {"name": secret("class")}, "mountOptions": options}
    return [m.thing("PersistentVolume", "v", spec=spec), m.thing("StorageClass", "c", "storage.k8s.io/v1", **fields)]


def echoes(stored, volume):
    """Gives events as the kubelet, the runtime and the controllers word them."""
    own = stored["spec"]["containers"][0]
    token, (program, script) = own["env"][0]["value"], own["command"]
    key = script.split('"')[1]
    said = [
        ("FailedPostStartHook", f"Exec lifecycle hook failed: {secret('hook-output')}"),
        ("Unhealthy", f"Liveness probe failed: {secret('probe-output')}"),
        ("SyncFailed", f"cannot sync: {secret('another-controller')}"),
        ("Failed", f'exec: "{program}": executable file not found in $PATH'),
        ("Failed", f"cannot run {json.dumps(script)}"),
        ("Failed", f"the key {key} is not valid, nor is {token}."),
        ("Failed", f'invalid environment variable "INJECTED={secret("null-byte")}\\x00"'),
        ("Failed", f"cannot set STORED={secret('from-a-secret')} here"),
        ("Failed", f'cannot pull: Get "https://example.com/blob?signature={secret("signed")}": EOF'),
        ("FailedCreate", f'spec.containers[0].env[9].value: Invalid value: "{secret("added-by-a-webhook")}"'),
        ("FailedCreate", f'a policy refuses {PLAIN_WORD}, "{SHORT_WORD}" and {PIN}'),
        ("Failed", f"{TOO_OLD}, please update your driver"),
        ("FailedMount", f"Mounting arguments: -t cifs -o {secret('mount-secret')}\nOutput: denied"),
        ("FailedMount", f"bad option {volume['spec']['mountOptions'][0]}"),
    ]
    yield from (event(stored, *words, name=f"e{number}") for number, words in enumerate(said))
    earlier = stored | {"metadata": stored["metadata"] | {"uid": "another"}}
    yield event(earlier, "Failed", f"cannot run {secret('earlier-pod')}", "earlier")
    gone = stored | {"metadata": stored["metadata"] | {"name": "gone"}}
    yield event(gone, "Failed", f"cannot run {secret('deleted-pod')}", "gone")


def running(api, logs):
    def create(raw, status):
        return api.create(install.collection(raw), raw | {"status": status})

    def terminated(message, reason):
        return {
            "containerStatuses": [state("app", {"terminated": {"exitCode": 128, "reason": reason, "message": message}})]
        }

    owner = {"apiVersion": "example.com/v1", "kind": "Lab", "name": "custom", "uid": "u"}
    raw = pod("crashing", nodeName="n1")
    raw["metadata"]["ownerReferences"] = [owner]
    logs["crashing"] = f"key {secret('log')}\n{CUDA} {secret('beside-an-error')}\n"
    stored = create(raw, crashing())
    debugger = {"spec": {"ephemeralContainers": [container("debugger", name="debug", hooks=False)]}}
    api.patch("/api/v1/namespaces/ml/pods/crashing/ephemeralcontainers", debugger)
    create(pod("ended", nodeName="n1"), crashing(secret("termination-message")))
    hook = {"waiting": {"reason": "PostStartHookError", "message": secret("hook-status")}}
    create(pod("hooked", nodeName="n1"), {"containerStatuses": [state("app", hook)]})
    raw = pod("unstarted", nodeName="n1")
    program = raw["spec"]["containers"][0]["command"][0]
    create(raw, terminated(f'exec: "{program}": not found', "StartError") | {"message": f"cannot run {program}"})
    raw = pod("exporter", nodeName="n1", labels={"app": "nvidia-dcgm-exporter"})
    logs["exporter"] = f"no DCGM, with {raw['spec']['containers'][0]['env'][0]['value']}"
    create(raw, crashing())
    # What a controller says of its pod's value, which its own spec does not have.
    condition = {"type": "Failed", "status": "True", "message": stored["spec"]["containers"][0]["args"][1]}
    status = {"conditions": [condition], "jobLog": secret("status"), "pin": PIN}
    api.patch("/apis/example.com/v1/namespaces/ml/labs/custom/status", {"status": status})
    return stored


@pytest.fixture(scope="module")
def planted(api):
    api.define("nvidia.com", "ClusterPolicy", "clusterpolicies", "Cluster")
    api.define("nvidia.com", "NVIDIADriver", "nvidiadrivers", "Cluster", "v1alpha1")
    api.define("karpenter.sh", "NodePool", "nodepools", "Cluster")
    api.define("kueue.x-k8s.io", "Workload", "workloads", version="v1beta1")
    api.define("ray.io", "RayJob", "rayjobs")
    api.define("example.com", "Lab", "labs")
    cpu_manager.define_kinds(api)
    for name in ("default", "ml", "gpu-operator"):
        api.namespace(name)
    logs, volumes = {}, storage()
    with kubelet(api, logs) as address:
        node = m.node(offers={m.GPU: "2"}) | {"spec": {"providerID": f"aws:///{secret('machine')}"}}
        node["metadata"]["annotations"] = notes("node")
        api.create("/api/v1/nodes", node | {"status": node["status"] | READY | address})
        api.apply([*workloads(), *configs(), *volumes])
        keyed = m.workload("Deployment", pod("applied"))
        api.apply(
            [keyed, volumes[1] | {"metadata": {"name": "keyed"}, "parameters": {secret("key"): "x"}}], "--server-side"
        )
        api.apply(list(echoes(running(api, logs), volumes[0])))
        # Last, as no server answers it. It takes only the doctor's dry-run pod.
        url = f"https://127.0.0.1:{free_port()}/{secret('webhook')}"
        rules = [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}]
        hook = {"name": "pods.hwadmit.io", "clientConfig": {"url": url}, "rules": rules, "sideEffects": "None"}
        kind = "MutatingWebhookConfiguration", "hwadmit", "admissionregistration.k8s.io/v1"
        api.apply([m.thing(*kind, webhooks=[hook | {"admissionReviewVersions": ["v1"]}])])
        api.namespace("hwadmit")
        api.apply([m.thing("Secret", "hwadmit-tls", namespace="hwadmit", stringData={"tls.key": secret("tls")})])
        eventually(lambda: not install.dry_run(api, m.gpu_pod()).is_success)
        yield api


def spellings(text):
    """Gives a text, and what its base64 has whatever comes before it."""
    encoded = (base64.b64encode(b"." * shift + text.encode()).decode() for shift in range(3))
    return [text, *(one[4:-4] for one in encoded)]


def found_in(file):
    text = file.read_text()
    return [one for one in PLANTED if any(spelling in text for spelling in spellings(one))]


@pytest.fixture(scope="module")
def snapshot(planted, tmp_path_factory):
    return take(planted.kubeconfig, tmp_path_factory.mktemp("planted"))


def test_no_planted_secret_is_in_it(snapshot):
    assert len(PLANTED) > 400 and found_in(snapshot) == []
    assert re.findall(rf"s3cr3t\S*|{PLAIN_WORD}|{SHORT_WORD}|\b{PIN}\b", snapshot.read_text()) == []


def test_nor_is_the_way_to_the_cluster(planted, snapshot):
    token = json.loads(planted.kubeconfig.read_text())["users"][0]["user"]["token"]
    assert [word for word in (token, "127.0.0.1", str(planted.folder)) if word in snapshot.read_text()] == []


def test_the_objects_that_held_them_are_in_it(snapshot):
    header, *objects = json.loads(snapshot.read_text())["items"]
    kinds = {raw["kind"] for raw in objects}
    assert kinds >= {raw["kind"] for raw in (*workloads(), *configs(), *storage())} - {"Secret"}
    assert "Secret" not in kinds and len(header["logs"]) == 2
    said = {raw["message"] for raw in objects if raw["kind"] == "Event"}
    assert {f'exec: "{LEFT_OUT}": executable file not found in $PATH', f"Liveness probe failed: {LEFT_OUT}"} <= said
    assert f"{TOO_OLD}, please update your driver" in said


def test_doctor_has_what_only_a_live_cluster_can_tell(snapshot):
    causes = {fault["check"]: fault["cause"] for fault in answer("doctor", "--context", snapshot)[1]["faults"]}
    assert "connection refused" in causes["webhook-unreachable"] and "damaged" in causes["certificate"]
    assert "no DCGM" in causes["dcgm-exporter-failing"]


def test_logs_are_whole_only_when_asked_for(planted, tmp_path):
    places = {
        one.rpartition("-")[0].removeprefix("s3cr3t-") for one in found_in(take(planted.kubeconfig, tmp_path, "--logs"))
    }
    assert places == {"log", "beside-an-error", "termination-message", "exporter-TOKEN"}
