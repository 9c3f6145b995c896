import pytest

from tests.support.doctor import ago
from tests.support.why import ask, event, expect, ids, node, owned, pending, running, with_metadata, workload
from tools.harness import manifests as m

CPU_NODE = node("cpu-1", gpus=0)
TAINT = {"key": "dedicated", "value": "research", "effect": "NoSchedule"}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def apart(app):
    term = {"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": "kubernetes.io/hostname"}
    return {"podAntiAffinity": {REQUIRED: [term]}}


def test_the_fewest_and_smallest_holders_are_the_ones_to_stop():
    holders = [running("big", {m.GPU: 5}), running("middle", {m.GPU: 2}, age=3 * 86400), running("small")]
    answer = ask([node(gpus=8), CPU_NODE, *holders, pending({m.GPU: 2})])
    expect(answer, "scheduling", "devices-held", "`ml/middle` (2, for 3 days)", "wait for `ml/middle` on `n1`")
    assert ids(answer) == ["devices-held"]


def test_a_daemon_sets_pod_is_never_the_one_to_stop():
    agent = owned(running("agent"), workload("DaemonSet"))
    expect(
        ask([node(gpus=3), agent, running("big", {m.GPU: 2}), pending()]),
        "scheduling",
        "devices-held",
        "wait for `ml/big`",
    )


def test_a_terminating_pod_holds_its_gpus_and_a_finished_one_does_not():
    leaving = with_metadata(running("leaving", {m.GPU: 2}), deletionTimestamp=ago(7200))
    done = running("done", {m.GPU: 2}) | {"status": {"phase": "Succeeded"}}
    answer = ask([node(), leaving, done, pending()])
    expect(answer, "scheduling", "devices-held", "`ml/leaving` (2, terminating for 2 hours)")
    assert "ml/done" not in str(answer)


@pytest.mark.parametrize(("others", "id"), [(1, "devices-scattered"), (2, "devices-held")])
def test_gpus_are_scattered_only_if_enough_are_free_in_all(others, id):
    cluster = [node("n1"), node("n2"), running("a"), running("b", {m.GPU: others}, on="n2"), pending({m.GPU: 2})]
    expect(ask(cluster), "scheduling", id, "ask for at most 1")


@pytest.mark.parametrize(("old_hash", "id"), [("old", "rollout-waits-for-device"), ("new", "devices-held")])
def test_a_rollout_that_waits_for_its_own_old_pod(old_hash, id):
    def of_revision(pod, revision):
        return owned(
            with_metadata(pod, labels={"pod-template-hash": revision}), workload("ReplicaSet", name=f"chat-{revision}")
        )

    expect(
        ask([node(gpus=1), of_revision(running("first"), old_hash), of_revision(pending(), "new")]), "scheduling", id
    )


def test_a_request_is_broken_down_where_a_sidecar_and_overhead_add_to_it():
    sidecar = m.container({"memory": "8Gi"}, name="proxy", restartPolicy="Always")
    pod = pending(
        {m.GPU: 1, "memory": "56Gi"}, initContainers=[sidecar], runtimeClassName="kata", overhead={"memory": "1Gi"}
    )
    words = (
        "asks for 65Gi",
        "8Gi for the sidecar `proxy`",
        "1Gi as the overhead of the RuntimeClass `kata`",
        "at most 64Gi",
    )
    expect(ask([node(), pod]), "scheduling", "request-too-large", *words)


def test_a_node_that_is_full_of_pods():
    cluster = [node(offers={"pods": "1"}), running("other", {"cpu": 1}), pending()]
    expect(ask(cluster), "scheduling", "resource-taken", "`pods`", "`ml/other`")


def test_both_a_busy_node_and_a_tainted_one_are_told_but_not_one_that_is_both():
    nodes = [node("n1"), node("n2", taints=[TAINT]), node("n3", taints=[TAINT | {"key": "other"}]), CPU_NODE]
    answer = ask([*nodes, running("a", {m.GPU: 2}), running("b", {m.GPU: 2}, on="n3"), pending()])
    assert ids(answer) == ["devices-held", "taint-not-tolerated"] and "n3" not in str(answer["causes"])
    assert [(one["name"], one["fits"]) for one in answer["nodes"]] == [(n, False) for n in ("cpu-1", "n1", "n2", "n3")]


def test_where_several_things_keep_it_from_the_nearest_node_each_says_so():
    answer = ask([node(taints=[TAINT]), running("a", {m.GPU: 2}), pending()])
    assert ids(answer) == ["taint-not-tolerated", "devices-held"]
    assert all("one of 2 things that keep it from `n1`" in cause["next"] for cause in answer["causes"])


def test_a_node_without_the_device_hides_nothing_that_is_wrong_with_one_that_has_it():
    cut = node("mig", offers={m.GPU: "0", "nvidia.com/mig-1g.5gb": "7"})
    assert "devices-held" in ids(ask([cut, node(taints=[TAINT]), running("a", {m.GPU: 2}), pending()]))


def test_a_daemon_sets_pod_is_told_about_its_own_node():
    own = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n2"]}]}]}
    pod = pending({"cpu": 4, "memory": "99Gi"}, affinity={"nodeAffinity": {REQUIRED: own}})
    answer = ask([node(offers={"memory": "1Ti"}), node("n2"), running("a", {"cpu": 8}, on="n2"), pod])
    assert sorted(ids(answer)) == ["request-too-large", "resource-taken"]


def test_a_node_that_is_down_is_told_once_with_its_condition():
    taints = [{"key": "node.kubernetes.io/unreachable", "effect": effect} for effect in ("NoSchedule", "NoExecute")]
    down = node(taints=taints)
    condition = {"type": "Ready", "status": "Unknown", "message": "Kubelet stopped", "lastTransitionTime": ago(7200)}
    down["status"] = down["status"] | {"conditions": [condition]}
    answer = ask([down, pending()])
    expect(answer, "scheduling", "node-not-ready", 'not been Ready for 2 hours: "Kubelet stopped"')
    assert len(answer["causes"]) == 1


def test_a_cordon_is_told_once_and_with_the_upgrade_behind_it():
    taint = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
    labels = {"nvidia.com/gpu-driver-upgrade-state": "drain-required"}
    answer = ask([node(labels=labels, unschedulable=True, taints=[taint]), pending()])
    expect(answer, "scheduling", "node-cordoned", "`drain-required`")
    assert "uncordon" not in str(answer) and len(answer["causes"]) == 1


@pytest.mark.parametrize(
    ("selector", "step"),
    [
        ({"nvidia.com/gpu-product": m.A100}, f"did you mean the label `nvidia.com/gpu.product={m.A100}`?"),
        ({"pool": "serving"}, "select `train` instead"),
        ({"team": "a b; c"}, "kubectl label --overwrite node n1 'team=a b; c'`"),
    ],
)
def test_a_selector_gets_its_smallest_change(selector, step):
    expect(
        ask([node(labels={"pool": "train"}), pending(nodeSelector=selector)]), "scheduling", "selector-unmatched", step
    )


@pytest.mark.parametrize(
    ("labels", "offers", "asked", "words"),
    [
        (
            {"mig.strategy": "single", "gpu.product": f"{m.A100}-MIG-1g.5gb", "mig.config": "all-1g.5gb"},
            {m.GPU: "14"},
            "nvidia.com/mig-1g.5gb",
            ["the MIG strategy `single`", "`all-1g.5gb`", "ask for `nvidia.com/gpu`"],
        ),
        (
            {"gpu.sharing-strategy": "time-slicing", "device-plugin.config": "four"},
            {m.GPU: "0", f"{m.GPU}.shared": "8"},
            m.GPU,
            ["the sharing config `four` (time-slicing)", "ask for `nvidia.com/gpu.shared`"],
        ),
        ({}, {}, "nvidia.co/gpu", ["did you mean `nvidia.com/gpu`?"]),
    ],
)
def test_a_resource_that_no_node_offers_is_traced_to_its_config(labels, offers, asked, words):
    gpu_node = node(labels={f"nvidia.com/{key}": value for key, value in labels.items()}, offers=offers)
    answer = ask([gpu_node, node("cpu-1", 0, taints=[TAINT]), pending({asked: 1})])
    expect(answer, "scheduling", "pod-resource-not-offered", *words)
    assert len(answer["causes"]) == 1


def test_a_gpu_node_that_offers_nothing_gets_the_doctors_diagnosis():
    driver = pending({"cpu": 1}, name="nvidia-driver-daemonset-x", namespace="gpu-operator", nodeName="n1")
    answer = ask([node(gpus=0, labels={"nvidia.com/gpu.present": "true"}), CPU_NODE, driver, pending()])
    expect(answer, "scheduling", "gpu-driver", "Node/n1", "the driver's pod is not ready")


def test_unhealthy_gpus_are_told_beside_the_busy_ones():
    short = node(gpus=4)
    short["status"]["allocatable"] = short["status"]["allocatable"] | {m.GPU: "2"}
    assert ids(ask([short, running("a", {m.GPU: 2}), pending()])) == ["devices-held", "gpu-devices-missing"]


def test_anti_affinity_names_the_pod_from_either_side():
    own = ask([node(), running("first", labels={"app": "chat"}), pending(affinity=apart("chat"))])
    expect(own, "scheduling", "pod-anti-affinity", "`app=chat`", "`ml/first` on `n1`")
    others = ask([node(), running("loner", affinity=apart("chat")), pending(labels={"app": "chat"})])
    expect(others, "scheduling", "pod-anti-affinity", "the pod anti-affinity of `ml/loner` on `n1`")


MOUNTING = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "weights"}}]}


def claim(name="weights"):
    return m.thing("PersistentVolumeClaim", name, namespace="ml", spec={"storageClassName": "fast"})


def storage_class(name="fast", mode="Immediate"):
    return m.thing("StorageClass", name, "storage.k8s.io/v1", volumeBindingMode=mode)


@pytest.mark.parametrize(
    ("storage", "words"),
    [
        ([claim("weight")], "does not exist; create it; did you mean `weight`?"),
        ([claim(), storage_class("fast-ssd")], "there is no StorageClass `fast`"),
        (
            [claim(), event(claim(), "ProvisioningFailed", 'storageclass.storage.k8s.io "fast" not found')],
            "no StorageClass `fast`",
        ),
        ([claim(), storage_class(), event(claim(), "ProvisioningFailed", "over quota")], '"over quota"'),
    ],
)
def test_a_claim_that_is_not_bound(storage, words):
    answer = ask([node(), *storage, pending(**MOUNTING)])
    expect(answer, "scheduling", "volume-not-bound", words)
    assert len(answer["causes"]) == 1


@pytest.mark.parametrize("storage", [[], [claim()], [claim(), storage_class(mode="WaitForFirstConsumer")]])
def test_a_claim_that_may_only_wait_for_its_pod_is_not_blamed(storage):
    answer = ask([node(), running("a", {m.GPU: 2}), *storage, pending(**MOUNTING)])
    assert ids(answer) == ["devices-held"] and len(answer["nodes"][0]["reasons"]) == 1


def test_a_pod_that_fits_now_is_not_called_fine():
    expect(
        ask([node(), pending()]),
        "scheduling",
        "scheduler-said",
        "it does not fit",
        "nothing that now keeps it from `n1`",
    )


def test_another_scheduler_that_runs_is_not_called_absent():
    volcano = running("volcano-scheduler-1", {"cpu": 1}, namespace="volcano-system")
    answer = ask([node(), volcano, pending(said="", schedulerName="volcano")])
    expect(answer, "scheduling", "scheduler-silent", "though `volcano-system/volcano-scheduler-1` runs")
    answer = ask([node(), volcano, pending(said="pod group is not ready", schedulerName="volcano")])
    expect(answer, "scheduling", "scheduler-said", "pod group is not ready")


def test_a_resource_that_only_its_scheduler_counts_is_not_called_absent():
    answer = ask([node(), pending({m.GPU: 1, "nvidia.com/gpumem": 3000}, schedulerName="hami-scheduler")])
    assert "pod-resource-not-offered" not in ids(answer) and answer["nodes"][0]["fits"] is None


def test_a_pod_that_preempts():
    victim, pod = with_metadata(running("victim", {m.GPU: 2}), deletionTimestamp=ago(5)), pending()
    pod["status"]["nominatedNodeName"] = "n1"
    expect(ask([node(), victim, pod]), "scheduling", "preempting", "`n1`", "waits for `ml/victim`")


def test_a_node_on_its_way_comes_first_and_a_refusal_after_the_cause():
    pod = pending({"nvidia.com/mig-1g.5gb": 1})
    coming = event(pod, "TriggeredScaleUp", "pod triggered scale-up: [{gpu 0->1}]", "Normal", age=60)
    expect(ask([CPU_NODE, pod, coming]), "scheduling", "autoscaler", "gpu 0->1", "wait for the node")
    refusal = event(pod, "NotTriggerScaleUp", "pod didn't trigger scale-up", "Normal")
    assert ids(ask([CPU_NODE, pod, coming, refusal])) == ["pod-resource-not-offered", "autoscaler", "autoscaler-gap"]


@pytest.mark.parametrize(("declared", "gaps"), [({}, 1), ({"nvidia.com/gpu.product": m.A100}, 0)])
def test_karpenter_knows_only_the_labels_that_a_node_pool_declares(declared, gaps):
    pod = pending(nodeSelector={"nvidia.com/gpu.product": m.A100})
    assert ids(ask([CPU_NODE, m.node_pool(labels=declared), pod])).count("autoscaler-gap") == gaps


BUSY = (
    " preemption: 0/9 nodes are available: 1 No preemption victims found for incoming pod, "
    "8 Preemption is not helpful for scheduling."
)
HOPELESS = " preemption: 0/9 nodes are available: 9 Preemption is not helpful for scheduling."


@pytest.mark.parametrize(
    ("said", "id"),
    [
        (f"3 node(s) had untolerated taint(s), 6 Insufficient nvidia.com/gpu.{BUSY}", "devices-held"),
        (f"9 Insufficient nvidia.com/gpu.{HOPELESS}", "scheduler-said"),
        (f"1 Insufficient cpu, 8 Insufficient nvidia.com/gpu.{BUSY}", "resource-taken"),
        (
            f"8 Insufficient nvidia.com/gpu, 1 node(s) didn't have free ports for the requested pod ports.{BUSY}",
            "host-port-taken",
        ),
        (
            f"8 Insufficient nvidia.com/gpu, 1 node(s) had untolerated taint {{a: b, c}}.{HOPELESS}",
            "taint-not-tolerated",
        ),
    ],
)
def test_without_nodes_the_schedulers_message_is_read(said, id):
    answer = ask([pending(said=f"0/9 nodes are available: {said}")])
    expect(answer, "scheduling", id)
    assert answer["nodes"] == [] and {"what": "nodes", "why": "not in the files"} in answer["unread"]


def volume(name, **spec):
    place = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["cpu-1"]}]}
    return m.thing(
        "PersistentVolume",
        name,
        spec={"storageClassName": "fast", "nodeAffinity": {"required": {"nodeSelectorTerms": [place]}}} | spec,
    )


def test_only_the_free_volumes_of_its_class_are_told():
    volumes = volume("free"), volume("taken", claimRef={"name": "a"}), volume("slow", storageClassName="slow")
    pod = pending(said="1 node(s) didn't find available persistent volumes to bind", **MOUNTING)
    answer = ask([node(), claim(), storage_class(mode="WaitForFirstConsumer"), *volumes, pod])
    assert answer["causes"][0]["message"].endswith("of its free PersistentVolumes, `free` is for `cpu-1`")


def test_only_the_pod_that_has_an_exclusive_claim_is_named():
    exclusive = claim() | {"spec": {"accessModes": ["ReadWriteOncePod"], "volumeName": "free"}}
    done = running("done", **MOUNTING) | {"status": {"phase": "Succeeded"}}
    pods = done, running("other", {"cpu": 1}), running("user", **MOUNTING), pending(**MOUNTING)
    assert ask([node(), exclusive, *pods])["causes"][0]["message"].endswith("in use by `ml/user`")


def test_a_node_that_takes_no_more_volumes():
    limit = m.thing(
        "CSINode", "n1", "storage.k8s.io/v1", spec={"drivers": [{"name": "ebs", "allocatable": {"count": 0}}]}
    )
    disk = m.thing("PersistentVolume", "disk", spec={"csi": {"driver": "ebs", "volumeHandle": "a"}})
    answer = ask([node(), limit, disk, claim() | {"spec": {"volumeName": "disk"}}, pending(**MOUNTING)])
    expect(answer, "scheduling", "volume-out-of-reach", "at most 0 volumes of `ebs`")


def test_a_claim_that_is_made_with_the_pod_or_names_no_class_is_not_called_missing():
    assert "volume-not-bound" not in ids(
        ask([node(), claim(), pending(volumes=[{"name": "a", "ephemeral": {"x": 1}}])])
    )
    expect(
        ask([node(), claim() | {"spec": {}}, storage_class(), pending(**MOUNTING)]),
        "scheduling",
        "volume-not-bound",
        "names no StorageClass",
    )


def test_a_dump_of_one_namespace_does_not_show_a_node_to_be_free():
    saved = [
        with_metadata(node(), resourceVersion="7"),
        pending(said="0/1 nodes are available: 1 Insufficient nvidia.com/gpu."),
    ]
    answer = ask(saved)
    assert answer["nodes"][0]["fits"] is None and "nothing that now keeps it" not in str(answer["causes"])
    assert {"what": "pods", "why": "the files hold only those of `ml`"} in answer["unread"]
    assert ask([*saved, running("proxy", {"cpu": 1}, namespace="kube-system")])["nodes"][0]["fits"] is True
