"""Refusals as a real API server and controller manager word them, and callers with few rights."""

from itertools import cycle

import pytest

from tests.support.fleet import control_plane
from tests.support.why import expect, ids, node, running, tenant, why
from tools.harness import manifests as m
from tools.harness.command import hwadmit
from tools.harness.install import collection
from tools.harness.processes import eventually


@pytest.fixture(scope="module")
def cluster(api):
    with control_plane(api, "clusterrole-aggregation,resourcequota,statefulset"):
        eventually(lambda: api.get("clusterrole", "edit").get("rules"))
        yield api


def quota(**hard):
    return m.thing("ResourceQuota", "team", spec={"hard": hard})


def policy(message):
    group, rule = (
        "admissionregistration.k8s.io/v1",
        {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]},
    )
    match = {"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "policy"}}}
    spec = {"matchConstraints": match, "validations": [{"expression": "false", "message": message}]}
    binding = {"policyName": "no", "validationActions": ["Deny"]}
    return [
        m.thing("ValidatingAdmissionPolicy", "no", group, spec=spec),
        m.thing("ValidatingAdmissionPolicyBinding", "no", group, spec=binding),
    ]


def dead_webhook():
    hook = {
        "name": "pods.hwadmit.io",
        "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "dead"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    return [m.thing("ValidatingWebhookConfiguration", "dead", "admissionregistration.k8s.io/v1", webhooks=[hook])]


REFUSALS = {
    "large": ([quota(**{"requests.nvidia.com/gpu": 1})], {}, "quota-exceeded", "`team` allows 1", "ask for at most 1"),
    "count": ([quota(pods=0)], {}, "quota-exceeded", "allows 0 of `pods`"),
    "amounts": ([quota(**{"limits.cpu": 1})], {}, "quota-needs-amounts", "`team`", "limits.cpu"),
    "most": ([m.limit_range(max={"memory": "1Gi"})], {}, "limit-range", "LimitRange `range`", "is 1Gi"),
    "priority": ([], {"priorityClassName": "urgent"}, "object-missing", "PriorityClass `urgent`"),
    "account": ([], {"serviceAccountName": "reader"}, "object-missing", "ServiceAccount `reader`", "in `account`"),
    "policy": (policy("exceeded quota: of patience"), {}, "admission-denied", "Policy `no`", "of patience"),
    "dead": (dead_webhook(), {}, "admission-unreachable", "`pods.hwadmit.io`", "hwadmit doctor"),
}


@pytest.mark.parametrize(("name", "kind"), list(zip(REFUSALS, cycle(["Deployment", "Job", "StatefulSet"]))))
def test_a_refusal_is_traced_to_its_object(cluster, name, kind):
    objects, spec, id, *words = REFUSALS[name]
    pod = m.gpu_pod({m.GPU: 2, "memory": "2Gi"}, namespace=cluster.namespace(name), **spec)
    if objects:
        cluster.apply(objects, "-n", name)
    eventually(lambda: cluster.http.post(collection(pod), json=pod, params={"dryRun": "All"}).is_error)
    cluster.apply([m.workload(kind, pod)])
    eventually(lambda: ids(why(f"{kind}/app", namespace=name, kubeconfig=cluster.kubeconfig)) == [id], 60)
    for caller in (cluster.kubeconfig, tenant(cluster, name)):
        expect(why(f"{kind}/app", namespace=name, kubeconfig=caller), "creation", id, *words)


def test_a_caller_sees_no_more_than_it_may_list(cluster):
    cluster.create("/api/v1/nodes", node(gpus=4))
    cluster.patch("/api/v1/nodes/n1", {"spec": {"taints": None}})
    for pod in (running("mine"), running("private", {m.GPU: 3}, namespace="default")):
        cluster.create(collection(pod), pod | {"metadata": {"name": pod["metadata"]["name"]}})
    cluster.apply([m.gpu_pod(namespace="ml")])
    eventually(lambda: "Unschedulable" in str(cluster.get("-n", "ml", "pod", "app")))
    expect(why("app", kubeconfig=cluster.kubeconfig), "scheduling", "devices-held", "`default/private` (3")

    caller = tenant(cluster, "ml")
    answer = why("app", kubeconfig=caller)
    expect(answer, "scheduling", "devices-held", "`ml/mine` (1")
    assert "private" not in str(answer) and answer["nodes"] == []

    cluster.kubectl("create", "clusterrole", "nodes", "--verb=list", "--resource=nodes")
    cluster.kubectl("create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--serviceaccount=ml:tenant")
    answer = eventually(lambda: (found := why("app", kubeconfig=caller))["nodes"] and found)
    assert answer["nodes"][0]["fits"] is None and ids(answer) == ["devices-held"] and "private" not in str(answer)
    assert {"what": "pods", "why": "forbidden"} in answer["unread"]

    refused = hwadmit("why", "private", "-n", "default", kubeconfig=caller)
    assert refused.returncode == 2 and "forbidden" in refused.stderr


def test_a_custom_kind_is_found_by_its_short_name(cluster):
    cluster.define("ray.io", "RayJob", "rayjobs", version="v1")
    cluster.create(
        "/apis/ray.io/v1/namespaces/ml/rayjobs", m.thing("RayJob", "tune", "ray.io/v1", spec={"suspend": True})
    )
    cluster.patch(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/rayjobs.ray.io",
        {"spec": {"names": {"shortNames": ["rj"]}}},
    )
    eventually(lambda: "rj" in cluster.http.get("/apis/ray.io/v1").text)
    for spelling in ("rj", "RayJob", "rayjobs.ray", "rayjob.v1.ray.io"):
        expect(why(f"{spelling}/tune", kubeconfig=cluster.kubeconfig), "queue", "suspended")
