"""What we say of generated pods and of kubelet settings, against what the real kubelet does with them."""

import json
import random
from collections import Counter
from itertools import count

import pytest

from tests.e2e.lab import CPU_STATE
from tests.e2e.machine import made_up_machine
from tests.support import cpu_manager as c
from tests.support.doctor import doctor
from tools.harness import judging
from tools.harness import manifests as m
from tools.harness.processes import eventually
from webhook.hardware.cpu import amounts
from webhook.kube import cpulist
from webhook.kube.limit_ranges import LimitRange
from webhook.kube.pods import Pod

PODS_EACH = 80
NODES = {
    "static": {},
    "full-cores": c.FULL_CORES,
    "one-numa-node": c.ONE_NUMA_NODE,
    "pod-scope": c.ONE_NUMA_NODE | c.FULL_CORES | {"topologyManagerScope": "pod"},
}
DEFAULTS = {"default": {"cpu": "200m", "memory": "32Mi"}}
LIMIT_RANGES = {
    "no-defaults": {},
    "equal-defaults": DEFAULTS,
    "lower-requests": DEFAULTS | {"defaultRequest": {"cpu": "100m"}},
    "whole-defaults": {"max": {"cpu": "12"}, "default": {"cpu": "1", "memory": "32Mi"}},
}
REASONS = {"cpu-smt-alignment": "SMTAlignmentError", "cpu-numa-alignment": "TopologyAffinityError"}
# The kubelet admits the pod and then waits for this, so that nothing is started.
HELD = {
    "volumes": [{"name": "absent", "configMap": {"name": "absent"}}],
    "automountServiceAccountToken": False,
    "nodeName": "n1",
}
MOUNT = {"volumeMounts": [{"name": "absent", "mountPath": "/absent"}]}


@pytest.fixture(scope="module")
def running(lab):
    """Two pods that start while the machine is real, and its policy `none`."""
    # On a machine with two CPUs, the replicas' usual requests would leave no room for a whole one.
    lab.helm("upgrade --install --reset-values", {"resources": {"requests": {"cpu": "100m"}}})
    namespace = lab.namespace("shared-cpus")
    pods = [
        c.wanting(c.sized("10m"), name="fraction", namespace=namespace, nodeName="n1"),
        m.pod(c.sized(1, None), name="no-memory", namespace=namespace, nodeName="n1"),
    ]
    lab.apply(pods)
    eventually(lambda: {each["status"]["phase"] for each in lab.pods(namespace)} == {"Running"}, 60)
    yield diagnosed(lab)
    remove_pods(lab, namespace)


@pytest.fixture(scope="module")
def configure(lab, running):
    for namespace, fields in LIMIT_RANGES.items():
        lab.namespace(namespace)
        if fields:
            lab.apply([m.limit_range(namespace, **fields)])
    with made_up_machine(lab) as function:
        yield function


def diagnosed(lab):
    own = (each for each in doctor(lab)["faults"] if each["check"].endswith(("pinned", "alignment")))
    return {(each["check"], each["object"].rpartition("/")[2]) for each in own}


def remove_pods(lab, namespace):
    assert lab.http.delete(f"/api/v1/namespaces/{namespace}/pods", params={"gracePeriodSeconds": 0}).is_success


def starts(lab):
    """Whether the kubelet comes up with its settings, or exits."""
    kubelet = lab.daemons["kubelet"]
    kubelet.start()
    answers = "/api/v1/nodes/n1/proxy/healthz"
    eventually(lambda: kubelet.process.poll() is not None or lab.http.get(answers).is_success, 60)
    return kubelet.process.poll() is None


def use(lab, configure, settings):
    configure(**settings)
    assert starts(lab)
    eventually(lambda: lab.get("node", "n1")["status"]["allocatable"]["cpu"] == "14")
    # For its first seconds a kubelet leaves the reason out of a refused pod's status.
    too_large = (
        m.pod(c.sized(100) | MOUNT, name=f"probe-{number}", namespace="no-defaults", **HELD) for number in count()
    )
    eventually(lambda: fate(lab, next(too_large))[0])
    remove_pods(lab, "no-defaults")


def generated_container(chance, name, cpus, **fields):
    cpu = chance.choice([cpus, cpus, cpus, f"{cpus}000m", f"{cpus}.0", f"{cpus - 1}.9999", f"{cpus - 1}500m", "100m"])
    shapes = [
        *[c.sized(cpu), c.sized(cpu, requests={"cpu": cpu, "memory": 64 * 2**20})] * 8,
        c.sized(cpu, None),
        c.sized(None, None),
        c.sized(None, requests={"cpu": "200m"}),
        c.sized(cpu, requests={"cpu": chance.choice(["50m", 0])}),
        c.sized(cpu, requests={"memory": "32Mi"}),
    ]
    return chance.choice(shapes) | MOUNT | {"name": name, **fields}


def generated_pod(chance, name):
    """With at most 12 CPUs at a time, so that the scheduler would have let it through."""
    left, containers, early = 12, [], []
    for number in range(chance.choice([1, 1, 2, 3])):
        cpus = chance.randint(1, max(1, left - 2))
        containers.append(generated_container(chance, f"app{number}", cpus))
        left -= cpus
    if has_sidecar := left > 0 and chance.random() < 0.25:
        early.append(generated_container(chance, "sidecar", chance.randint(1, min(left, 2)), restartPolicy="Always"))
    if chance.random() < 0.3:
        early.append(generated_container(chance, "init", chance.randint(1, 10 if has_sidecar else 12)))
    chance.shuffle(early)
    whole = {"cpu": 12, "memory": "1Gi"}
    pod_level = {"resources": {"limits": whole, "requests": whole}} if chance.random() < 0.05 else {}
    annotations = c.WANTS if chance.random() < 0.8 else None
    fields = {"name": name, "namespace": chance.choice(list(LIMIT_RANGES)), "annotations": annotations}
    return m.pod(*containers, initContainers=early, **fields, **HELD, **pod_level)


def fate(lab, pod):
    """The kubelet's reason for refusing the pod, and the number of CPUs that each container has to itself."""
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    lab.create(f"/api/v1/namespaces/{namespace}/pods", pod)
    stored = eventually(lambda: "startTime" in (seen := lab.pod(namespace, name))["status"] and seen, 60)
    entries = json.loads(CPU_STATE.read_text()).get("entries", {}).get(stored["metadata"]["uid"], {})
    pinned = {container: cpulist.parse(cpus).mask.bit_count() for container, cpus in entries.items()}
    return stored["status"].get("reason"), pinned


def test_the_doctor_asks_the_kubelet_and_reads_its_refusals(lab, running, configure):
    assert running == {("pod-not-pinned", "fraction")}
    use(lab, configure, c.STATIC | c.FULL_CORES | c.ONE_NUMA_NODE)
    for name, cpus in (("odd", 3), ("large", 10)):
        fate(lab, m.pod(c.sized(cpus), name=name, namespace="shared-cpus", nodeName="n1"))
    assert diagnosed(lab) - running == {
        ("pod-not-pinned", "no-memory"),
        ("pod-smt-alignment", "odd"),
        ("pod-numa-alignment", "large"),
    }
    remove_pods(lab, "shared-cpus")


@pytest.mark.parametrize("node", NODES)
def test_pods_are_pinned_and_refused_as_we_say(lab, configure, node):
    remove_pods(lab, "shared-cpus")
    settings, chance, seen = c.STATIC | NODES[node], random.Random(node), Counter()
    use(lab, configure, settings)
    managers = {
        "policy": settings.get("topologyManagerPolicy", "none"),
        "scope": settings.get("topologyManagerScope", "container"),
    }
    known = [c.kubelet_file(**settings), c.node(labels={c.SMT: "true"}), c.topology(6, 8, **managers)]
    for number in range(PODS_EACH):
        pod = generated_pod(chance, f"{node}-{number}")
        namespace = pod["metadata"]["namespace"]
        limit_range = m.limit_range(namespace, **LIMIT_RANGES[namespace])
        verdict = judging.verdict(*known, limit_range, pod)
        rules = {rule for rule, severity in verdict if severity == "warning"}
        assert len(rules) == len(set(verdict)), pod
        reason, pinned = fate(lab, pod)
        remove_pods(lab, namespace)

        foretold = {REASONS[rule] for rule in rules - {"cpu-not-exclusive"}}
        if reason:
            assert reason in (foretold or REASONS.values()), (reason, pod)
            seen["refused, as foretold" if foretold else "refused, not foretold"] += 1
            continue
        assert not foretold, pod
        view = Pod.of(pod, namespace)
        ours = amounts.pinned(view, amounts.of(view, LimitRange.of(limit_range)))
        assert {each.container.name: each.whole_cpus for each in ours} == pinned, pod
        is_pinned = bool(pinned.keys() - {"init"})
        if is_pinned or "annotations" in pod["metadata"]:
            assert ("cpu-not-exclusive" in rules) != is_pinned, pod
        seen["pinned" if is_pinned else "not pinned"] += 1
    print(f"\n{node}: {dict(seen)}")
    assert min(seen["pinned"], seen["not pinned"]) >= 5
    assert seen["refused, as foretold"] >= (5 if NODES[node] else 0) and seen["refused, not foretold"] <= 2


def options(**chosen):
    return c.STATIC | {"cpuManagerPolicyOptions": {name.replace("_", "-"): value for name, value in chosen.items()}}


SETTINGS = [
    {"cpuManagerPolicy": "static"},
    {"cpuManagerPolicy": "static", "kubeReserved": {"memory": "1Gi"}},
    {"cpuManagerPolicy": "static", "systemReserved": {"cpu": "100m"}},
    c.STATIC | {"cpuManagerPolicy": "Static"},
    *(c.STATIC | {"reservedSystemCPUs": cpus} for cpus in (1, "0, 1", "3-1", "15-16", "0,14-15")),
    c.STATIC | {"kubeReservedCgroup": "/kube"},
    c.STATIC | {"topologyManagerPolicy": "single-numa"},
    c.STATIC | {"topologyManagerScope": "Pod"},
    c.STATIC | {"memoryManagerPolicy": "none"},
    c.STATIC | {"memoryManagerPolicy": "Static"},
    c.FULL_CORES,
    *(options(full_pcpus_only=value) for value in (True, "yes", "True")),
    options(full_pcpu_only="true"),
    options(full_pcpus_only="true", distribute_cpus_across_numa="true", strict_cpu_reservation="true"),
    options(prefer_align_cpus_by_uncorecache="true", distribute_cpus_across_numa="true"),
]


def test_the_kubelet_exits_on_just_the_settings_that_we_find_fault_with(lab, configure):
    disagreements = []
    for settings in SETTINGS:
        configure(**settings)
        verdict = judging.verdict(c.kubelet_file(**settings), c.node())
        if starts(lab) == bool(verdict):
            disagreements.append((settings, verdict))
    assert disagreements == []
