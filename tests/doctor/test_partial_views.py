"""The doctor with few rights, and on a dump of nodes and pods. What it did not see is neither well nor at fault."""

import json

import pytest

from tests.support.doctor import (
    MANAGER,
    OPERANDS,
    PLUGIN,
    PODS,
    READY,
    Case,
    changing,
    crashing,
    doctor,
    not_ready,
    outline,
    policy,
    resource_slice,
    waiting,
)
from tools.harness import install
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from webhook.cluster import api as clusters
from webhook.cluster.evidence import ClusterEvidence
from webhook.engine.settings import Settings
from webhook.features.nvidia.operator import sandboxes

pytestmark = pytest.mark.usefixtures("installed")

GPUS, DRA = {m.GPU: "2"}, "nvidia-dra-driver-gpu-kubelet-plugin"
UPGRADE = "nvidia.com/gpu-driver-upgrade-state"


def account(api, stage, name, resources, namespace=None):
    """Has the right to read these, in one namespace or in all."""
    group, scope = "rbac.authorization.k8s.io/v1", "Role" if namespace else "ClusterRole"
    path = f"/apis/{group}" + f"/namespaces/{namespace}" * bool(namespace)
    rules = [{"apiGroups": ["*"], "resources": resources, "verbs": ["get", "list"]}]
    role = {"apiGroup": group.partition("/")[0], "kind": scope, "name": name}
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "default"}]
    stage.create("/api/v1/namespaces/default/serviceaccounts", m.thing("ServiceAccount", name))
    stage.create(f"{path}/{scope.lower()}s", m.thing(scope, name, group, rules=rules))
    stage.create(
        f"{path}/{scope.lower()}bindings", m.thing(f"{scope}Binding", name, group, roleRef=role, subjects=subjects)
    )
    return api.kubeconfig_of("default", name)


def test_a_tenant_gets_one_message_and_no_verdict(api, stage):
    kubeconfig = account(api, stage, "tenant", ["*"], "default")
    result = hwadmit("doctor", kubeconfig=kubeconfig)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert "neither the cluster's nodes nor its pods (forbidden)" in result.stderr and "`hwadmit why" in result.stderr
    result = hwadmit("doctor", "--format=json", kubeconfig=kubeconfig)
    report = json.loads(result.stdout)
    assert (result.returncode, report["healthy"]) == (2, False)
    assert {"what": "nodes", "why": "forbidden"} in report["unread"]


@pytest.mark.parametrize("resource", ["nodes", "pods"])
def test_with_either_kind_it_gives_a_verdict_and_one_line_for_the_rest(api, stage, resource):
    stage.node(GPUS)
    result = hwadmit("doctor", kubeconfig=account(api, stage, "viewer", [resource]))
    unread, total = result.stdout.splitlines()
    assert (result.returncode, total) == (0, "no faults in what could be read")
    assert unread.startswith("could not read the webhook configurations, ") and unread.endswith(": forbidden")


def test_with_nodes_alone_it_finds_what_they_show(api, stage):
    stage.node(GPUS, status=not_ready())
    stage.node(GPUS, name="n2", labels={UPGRADE: "upgrade-failed"})
    stage.node({m.GPU: "1"}, name="n3", status=READY | {"capacity": GPUS})
    report = doctor(api, account(api, stage, "viewer", ["nodes"]))
    assert outline(report) == ["gpu-devices-missing", "gpu-driver-upgrade-stalled", "gpu-node-not-ready"]


def test_a_tenants_rights_are_enough_to_explain_a_sandbox(api, stage):
    pod = stage.holder(phase="Pending")
    stage.event(pod, "FailedCreatePodSandBox", "no runtime")
    client = clusters.connect(str(account(api, stage, "tenant", ["*"], "default")), None)
    found = sandboxes.failing.run(ClusterEvidence(client, Settings()).about(pod))
    assert [fault.check for fault in found] == ["sandbox-failing"]


def machines(stage):
    policy(stage, sandboxWorkloads={"enabled": True, "defaultWorkload": "vm-passthrough"})
    stage.node(labels={"nvidia.com/gpu.deploy.sandbox-device-plugin": "true"})


def failed_layout(stage):
    stage.failed_mig(m.MIG)
    stage.operand(MANAGER)


def lingering(stage):
    changing(stage, "pending", 0)
    stage.operand(PLUGIN)
    stage.api.http.delete(f"{OPERANDS}/{PLUGIN}")


def refused(stage):
    job = m.workload("Job", m.gpu_pod())
    stage.node(GPUS)
    stage.refused("a-job", owner=stage.create(install.collection(job), job))
    stage.refused("bare")


def healthy(stage):
    policy(stage)
    stage.node(GPUS)
    stage.validator()
    stage.operand(PLUGIN, labels={"app": PLUGIN, "app.kubernetes.io/managed-by": "gpu-operator"})
    stage.holder()


DUMPED = {
    "healthy": Case(healthy, [], "not in the files"),
    "no plugin": Case(lambda s: (s.node(), s.operand(PLUGIN, crashing("no NVML"))), ["gpu-device-plugin"], "no NVML"),
    "no plugin, and a pod that waits": Case(
        lambda s: (s.node(), s.operand(PLUGIN, waiting())), ["gpu-device-plugin"], minutes=6
    ),
    "no plugin under the operator": Case(
        lambda s: (s.node(), s.operand("operand", labels={"app.kubernetes.io/managed-by": "gpu-operator"})),
        ["gpu-device-plugin"],
    ),
    "a pod that asks too much": Case(
        lambda s: (s.node(GPUS), s.create(PODS, m.gpu_pod({m.GPU: 3}))), ["pod-resource-not-offered"]
    ),
    "a pod that waits for Karpenter": Case(
        lambda s: (s.node(GPUS, labels={"karpenter.sh/nodepool": "gpu"}), s.create(PODS, m.gpu_pod({m.GPU: 3}))), []
    ),
    "DRA": Case(lambda s: (s.node(), s.operand(DRA), resource_slice(s)), [], "resourceslices; not in the files"),
    "DRA crashing": Case(lambda s: (s.node(), s.operand(DRA, crashing("x"))), ["gpu-dra-driver"]),
    "virtual machines": Case(machines, []),
    "MIG change": Case(lambda s: changing(s, "pending", 1), ["..."], "nothing says since when"),
    "MIG change held up": Case(lingering, ["mig-stuck"], "cannot terminate", minutes=8),
    "MIG failed": Case(failed_layout, ["mig-failed"], never="nothing wrong"),
    "upgrade": Case(lambda s: s.node(GPUS, labels={UPGRADE: "drain-required"}), ["..."], minutes=60),
    "refused pods": Case(refused, ["pod-refused-by-kubelet"], "Pod/default/bare", never="a-job"),
}


@pytest.mark.parametrize("name", DUMPED)
def test_a_dump_of_nodes_and_pods_gives_what_it_shows_and_no_more(stage, tmp_path, name):
    def from_a_dump(api):
        (tmp_path / "dump.yaml").write_text(api.kubectl("get", "nodes,pods", "-A", "-o", "yaml").stdout)
        return json.loads(hwadmit("doctor", "--format=json", "--context", tmp_path / "dump.yaml").stdout)

    stage.operand("bystander", node="elsewhere")  # a dump with no pod says nothing of pods
    DUMPED[name].check(stage, from_a_dump)


def test_a_node_that_a_file_gives_without_a_status_lacks_nothing(tmp_path):
    (tmp_path / "cut.yaml").write_text(m.text(m.node(gpu_present="true"), m.pod(m.container())))
    assert hwadmit("doctor", "--context", tmp_path / "cut.yaml").stdout.endswith("no faults in what could be read\n")
