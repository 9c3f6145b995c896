"""Each of these differs in one thing from a case that has a cause or a step of its own, and must not get that."""

import pytest

from tests.support.doctor import ago, crashing, state
from tests.support.why import ask, bound, event, node, owned, pending, running, with_metadata, workload
from tools.harness import manifests as m

NODE, CPU_NODE = node(), node("cpu-1", gpus=0)
MIG, PRODUCT = "nvidia.com/mig-1g.5gb", "nvidia.com/gpu.product"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
TOO_OLD = "CUDA driver version is insufficient for CUDA runtime version"
BUSY = " preemption: 0/9 nodes are available: 1 No preemption victims found, 8 Preemption is not helpful."
HOPELESS = " preemption: 0/9 nodes are available: 9 Preemption is not helpful."


def text(objects, target="app"):
    return " ".join(f"[{one['id']}] {one['message']}; {one['next']}" for one in ask(objects, target)["causes"])


def choosing(key, operator, *values, field="matchExpressions"):
    term = {field: [{"key": key, "operator": operator, "values": list(values)}]}
    return {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}}


def told(clauses, tail=HOPELESS, limits=None, **spec):
    return pending(limits, said=f"0/9 nodes are available: {clauses}.{tail}", **spec)


def with_conditions(raw, *conditions):
    return raw | {"status": raw["status"] | {"conditions": list(conditions)}}


def leaving(pod):
    return with_metadata(pod, deletionTimestamp=ago(5))


def of_revision(pod, revision):
    return owned(
        with_metadata(pod, labels={"pod-template-hash": revision}), workload("ReplicaSet", name=f"a-{revision}")
    )


def of_job_set(pod, name="train"):
    return with_metadata(pod, labels={"jobset.sigs.k8s.io/jobset-name": name})


def pressed(key, ready):
    return with_conditions(
        node(taints=[{"key": f"node.kubernetes.io/{key}", "effect": "NoSchedule"}]), {"type": "Ready", "status": ready}
    )


def failed(**status):
    return bound({"phase": "Failed", "containerStatuses": [state("app", {"terminated": {"exitCode": 1}})]} | status)


def nominated(pod):
    return pod | {"status": pod["status"] | {"nominatedNodeName": "n1"}}


def tainted(name, key, gpus=2, **more):
    return node(name, gpus, taints=[{"key": key, "effect": "NoSchedule"}], **more)


def near(app, key):
    return {"podAffinity": {REQUIRED: [{"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": key}]}}


def asking_cpu(request, limit=None):
    return pending(
        own={"resources": {"requests": {"cpu": request}, "limits": {m.GPU: 1} | ({"cpu": limit} if limit else {})}}
    )


def mig_node(**labels):
    return node(labels={f"nvidia.com/{key.replace('_', '.')}": value for key, value in labels.items()})


FULL = running("other", {m.GPU: 2})
SET = workload("ReplicaSet")
DISRUPTED = {"type": "DisruptionTarget", "status": "True", "message": "preempted by a pod"}
CLASS = m.runtime_class(scheduling={"nodeSelector": {"pool": "a"}})
KARPENTER = {"reportingComponent": "karpenter"}
STARTING_PLUGIN = pending({"cpu": 1}, name="nvidia-device-plugin-x", namespace="gpu-operator", nodeName="n1", said="")
SLICE = m.thing("ResourceSlice", "a", "resource.k8s.io/v1", spec={"driver": "gpu.nvidia.com"})
SERVING = m.thing("DeviceClass", "a", "resource.k8s.io/v1", spec={"extendedResourceName": "example.com/fpga"})
SPREAD = {"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
GATED = {"type": "PodScheduled", "status": "False", "reason": "SchedulingGated", "message": "it is gated"}
QUEUED = {"labels": {"kueue.x-k8s.io/queue-name": "team"}}
UP = {
    "containerStatuses": [state("app", {"running": {}}, ready=True)],
    "conditions": [{"type": "Ready", "status": "False"}],
}
# The objects, words that the causes have, and words that they must not have.
PODS = {
    "a node that is coming has no gap": (
        [CPU_NODE, m.node_pool(), pending({MIG: 1}), event(pending(), "Nominated", "x", **KARPENTER)],
        "Karpenter says",
        "gap",
    ),
    "Karpenter and MIG": ([CPU_NODE, m.node_pool(), pending({MIG: 1})], "NodeOverlay", "ResourceClaims"),
    "Karpenter and CPUs": ([CPU_NODE, m.node_pool(), pending({"cpu": 99})], "request-too-large", "gap"),
    "Karpenter and claims": (
        [CPU_NODE, m.node_pool(), pending(resourceClaims=[{"name": "a"}])],
        "ignores pods with",
        "NodeOverlay",
    ),
    "Karpenter is not the scheduler": (
        [pending(said=""), event(pending(), "FailedScheduling", "no type", **KARPENTER)],
        "Karpenter says",
        "scheduler says",
    ),
    "NotIn": ([NODE, pending(**choosing(PRODUCT, "NotIn", m.A100))], "loosen", "select `"),
    "a label that another node has": (
        [node(labels={"zone": "eu-1a"}), node("n2", 0, {"zone": "eu-1b"}), pending(nodeSelector={"zone": "eu-1b"})],
        "select `eu-1a`",
        "did you mean",
    ),
    "a key that another node has": (
        [node(labels={"pools": "a"}), node("n2", 0, {"pool": "a"}), pending(nodeSelector={"pool": "a"})],
        "kubectl label",
        "did you mean",
    ),
    "a label with the same value": (
        [node(labels={"example.com/pool": "a"}), pending(nodeSelector={"node-pool": "a"})],
        "`example.com/pool=a`?",
        "kubectl",
    ),
    "a label with another value": (
        [node(labels={"example.com/pool": "b"}), pending(nodeSelector={"node-pool": "a"})],
        "kubectl",
        "did you mean",
    ),
    "a label that is merely true": (
        [node(labels={"example.com/pool": "true"}), pending(nodeSelector={"node-pool": "true"})],
        "kubectl",
        "did you mean",
    ),
    "an affinity is the pod's own": (
        [NODE, CLASS, pending(runtimeClassName="nvidia", **choosing("pool", "In", "a"))],
        "node affinity",
        "RuntimeClass",
    ),
    "pressure": ([pressed("disk-pressure", "False"), pending()], "disk-pressure", "not been Ready"),
    "a taint that lags": ([pressed("not-ready", "True"), pending()], "not-ready", "not been Ready"),
    "a pod for one node": (
        [NODE, CPU_NODE, pending(**choosing("metadata.name", "In", "cpu-1", field="matchFields"))],
        "not offered by `cpu-1`",
        "`n1`",
    ),
    "only the absent device counts": ([CPU_NODE, pending({m.GPU: 1, "cpu": 99})], "no node offers", "`cpu`"),
    "another vendor's device": ([NODE, CPU_NODE, pending({"amd.com/gpu": 1, "cpu": 99})], "no node offers", "`cpu`"),
    "a holder that is leaving": ([NODE, leaving(FULL), pending()], "to terminate", "stop it"),
    "a sibling that is leaving": ([NODE, owned(leaving(FULL), SET), owned(pending(), SET)], "to terminate", "maxSurge"),
    "a sibling": ([NODE, owned(FULL, SET), owned(pending(), SET)], "run no more", "wait for"),
    "another owner": ([NODE, owned(FULL, workload("Job")), owned(pending(), SET)], "wait for", "run no more"),
    "another JobSet": ([NODE, of_job_set(FULL, "other"), of_job_set(pending())], "wait for", "run no more"),
    "another namespace's JobSet": (
        [NODE, with_metadata(of_job_set(FULL), namespace="b"), of_job_set(pending())],
        "wait for",
        "run no more",
    ),
    "an old pod that is leaving": (
        [NODE, of_revision(leaving(FULL), "old"), of_revision(pending(), "new")],
        "to terminate",
        "maxSurge",
    ),
    "a nominated holder": (
        [
            NODE,
            nominated(pending({m.GPU: 2}, name="urgent")),
            pending(priority=0),
        ],
        "nominated and not yet bound",
        "wait for",
    ),
    "a tenant's selector": (
        [told("9 node(s) didn't match Pod's node affinity/selector", nodeSelector={"a": "b"})],
        "`a In b`",
        "its node",
    ),
    "a tenant's port": (
        [told("9 node(s) didn't have free ports", own={"ports": [{"hostPort": 80}]})],
        "80/TCP",
        "Insufficient",
    ),
    "a tenant's volume": (
        [told("9 node(s) had volume node affinity conflict", volumes=[{"persistentVolumeClaim": {"claimName": "w"}}])],
        "the claim `w`",
        "selector",
    ),
    "a tenant's large pod": ([told("9 Insufficient cpu", limits={"cpu": 99})], "even if other pods left", "wait"),
    "a tenant's absent GPU": ([told("2 Insufficient cpu, 9 Insufficient nvidia.com/gpu")], "may have none", "`cpu`"),
    "a tenant's port on a busy node": (
        [told("7 node(s) were unschedulable, 2 node(s) didn't match pod anti-affinity rules", BUSY)],
        "anti-affinity",
        "cordoned",
    ),
    "a tenant's node that is named": (
        [
            told(
                "1 Insufficient cpu, 8 node(s) didn't satisfy plugin(s) [NodeAffinity]",
                BUSY,
                {"cpu": 1},
                **choosing("metadata.name", "In", "n7", field="matchFields"),
            )
        ],
        "its node `n7`",
        "of 9",
    ),
    "no words": ([NODE, bound(crashing())], "are not known", '""'),
    "no driver labels": (
        [node(gpus=0), bound(crashing(TOO_OLD), own={"image": "cuda:13.0"})],
        "driver is not known",
        "may not have reached",
    ),
    "no card labels": ([node(gpus=0), bound(crashing("CUDA out of memory"))], "card is not known", "MiB"),
    "a first crash": ([NODE, failed()], "logs app -c app`", "--previous"),
    "a crash after a restart": (
        [NODE, failed(containerStatuses=[state("app", {"terminated": {"exitCode": 1}}, restartCount=2)])],
        "logs app -c app`",
        "--previous",
    ),
    "preempted": ([NODE, failed(conditions=[DISRUPTED])], "[pod-evicted]", "exits"),
    "about to be preempted": ([NODE, bound(crashing("boom") | {"conditions": [DISRUPTED]})], "boom", "evicted"),
    "ended by its deadline": (
        [NODE, failed(conditions=[DISRUPTED], reason="DeadlineExceeded")],
        "DeadlineExceeded",
        "evicted",
    ),
    "failed, and still marked Ready": (
        [NODE, failed(conditions=[{"type": "Ready", "status": "True"}])],
        "exits",
        "evicted",
    ),
    "a Node without conditions": ([with_conditions(NODE), bound(crashing("boom"))], "boom", "Ready"),
    "a refusal of another sort": (
        [NODE, bound({"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "no"})],
        "mend what",
        "reboot",
    ),
    "a fourth sort of node": ([*(tainted(f"n{n}", f"k{n}") for n in range(4)), pending()], "`k2:", "`k3:"),
    "a cordoned node's other taint": ([tainted("n1", "team", unschedulable=True), pending()], "`team:", "not Ready"),
    "the taint of a cordon alone": (
        [tainted("n1", "node.kubernetes.io/unschedulable"), pending()],
        "has the taint",
        "is cordoned",
    ),
    "a node that is cut up": (
        [node(offers={m.GPU: "0", MIG: "7"}), CPU_NODE, pending({m.GPU: 1, "cpu": 99})],
        "99 of `cpu`",
        "`cpu-1`",
    ),
    "a CPU pod and a team's node": (
        [tainted("n1", "team"), node("n2", 0, unschedulable=True), pending({"cpu": 1})],
        "`team:",
        "nvidia",
    ),
    "a GPU pod and the GPU taint": (
        [tainted("n1", m.GPU), node("n2", unschedulable=True), pending()],
        "`nvidia.com/gpu:",
        "held",
    ),
    "a node without the affinity's key": (
        [NODE, pending(affinity=near("db", "zone"))],
        "has no such label",
        "no such pod",
    ),
    "an affinity with no pod": (
        [NODE, pending(affinity=near("db", "kubernetes.io/hostname"))],
        "no such pod",
        "could run on",
    ),
    "an affinity's pod elsewhere": (
        [
            NODE,
            CPU_NODE,
            running("db", {"cpu": 1}, on="cpu-1", labels={"app": "db"}),
            pending(affinity=near("db", "kubernetes.io/hostname")),
        ],
        "`ml/db` is in `cpu-1`",
        "namespace",
    ),
    "a claim and no slices": (
        [told("9 cannot allocate all claims", resourceClaims=[{"name": "a"}])],
        "no ResourceSlice",
        "held by",
    ),
    "an init container that runs": (
        [NODE, bound({"initContainerStatuses": [state("i", {"running": {}})]}, initContainers=[m.container(name="i")])],
        "has not finished",
        "not ready",
    ),
    "a pod that its kubelet has not seen": (
        [NODE, bound({"phase": "Pending", "startTime": None})],
        "has not taken it up",
        "to pull",
    ),
    "a node without the spread's key": (
        [NODE, pending(topologySpreadConstraints=[SPREAD])],
        "label the node",
        "matching pods",
    ),
    "CPUs and a MIG config": ([mig_node(mig_config="split"), pending({"cpu": 99})], "has only 8", "MIG"),
    "MIG that is off": ([mig_node(mig_config="all-disabled"), pending({m.GPU: 3})], "has only 2", "MIG"),
    "MIG that is off and wanted": (
        [mig_node(mig_config="all-disabled"), pending({MIG: 1})],
        "`all-disabled`",
        "strategy",
    ),
    "no MIG config": ([NODE, pending({MIG: 1})], "has 2 of", "by the MIG"),
    "single without MIG": ([mig_node(mig_strategy="single"), pending({MIG: 1})], "has 2 of", "strategy"),
    "a MIG product under mixed": (
        [mig_node(mig_strategy="mixed", gpu_product="A-MIG-1g"), pending({MIG: 1})],
        "has 2 of",
        "strategy",
    ),
    "no DRA driver": ([CPU_NODE, pending()], "install its device plugin", "ResourceClaim"),
    "DRA and another device": (
        [CPU_NODE, SLICE, pending({"amd.com/gpu": 1})],
        "install its device plugin",
        "ResourceClaim",
    ),
    "DRA beside a plugin": ([NODE, SLICE, pending({MIG: 1})], "ask for `nvidia.com/gpu`", "ResourceClaim"),
    "a resource that DRA serves": (
        [NODE, SERVING, pending({"example.com/fpga": 1})],
        "scheduler says",
        "no node offers",
    ),
    "one that the scheduler lacks": (
        [NODE, SERVING, told("9 Insufficient example.com/fpga", limits={"example.com/fpga": 1})],
        "no node offers",
        "scheduler",
    ),
    "a gate that has gone": ([with_conditions(pending(), GATED)], "said nothing", "gated"),
    "a condition without words": (
        [
            with_conditions(pending(), GATED | {"reason": "x", "message": ""}),
            event(pending(), "FailedScheduling", "no room"),
        ],
        "no room",
        "nothing",
    ),
    "another gate under Kueue": ([pending(schedulingGates=[{"name": "a"}], **QUEUED)], "gate `a`", "Kueue"),
    "a node's pod limit": (
        [node(offers={"pods": "1"}), running("a", {"cpu": 1}), pending()],
        "needs a place",
        "0 of its",
    ),
    "a request below its limit": ([NODE, asking_cpu(9, 10)], "9 of `cpu` on", "its limit"),
    "a GPU's limit": (
        [NODE, pending(own={"resources": {"requests": {m.GPU: 3}, "limits": {m.GPU: 3}}})],
        "3 of `nvidia.com/gpu` on",
        "its limit",
    ),
    "only a limit": ([NODE, pending({"cpu": 9})], "9 of `cpu` on", "its limit"),
    "a small init container": (
        [NODE, pending({"cpu": 9}, initContainers=[m.container({"cpu": 1}, "i")])],
        "9 of `cpu` on",
        "init",
    ),
    "no higher priority": ([NODE, FULL, pending(priority=0, preemptionPolicy="Never")], "wait for", "outranks"),
    "a pod that may preempt": ([NODE, FULL, pending(priority=9)], "wait for", "outranks"),
    "nobody to preempt": (
        [NODE, owned(FULL, SET), owned(pending(priority=9, preemptionPolicy="Never"), SET)],
        "run no more",
        "outranks",
    ),
    "none free": ([NODE, FULL, pending()], "all 2 of `n1`", "at most"),
    "CPUs without devices": ([NODE, running("a", {"cpu": 8}), pending({"cpu": 1})], "resource-taken", "is free, but"),
    "CPUs and devices both": (
        [NODE, running("a", {"cpu": 8, m.GPU: 2}), pending({"cpu": 1, m.GPU: 1})],
        "resource-taken",
        "is free, but",
    ),
    "reserved CPUs": (
        [NODE | {"status": NODE["status"] | {"capacity": {"cpu": "16"}}}, pending({"cpu": 9})],
        "request-too-large",
        "unhealthy",
    ),
    "a silent default scheduler": ([NODE, pending(said="")], "whether kube-scheduler runs", "scheduler says"),
    "a scheduler that is down": (
        [NODE, bound(crashing(), name="volcano-scheduler-1"), pending(said="", schedulerName="volcano")],
        "install or start",
        "though",
    ),
    "a scheduler's other pod": (
        [NODE, running("volcano-admission-1"), pending(said="", schedulerName="volcano")],
        "install or start",
        "though",
    ),
    "a pod that failed without containers": ([NODE, bound({"phase": "Failed"})], "gives no reason", "starting"),
    "a readiness gate": ([NODE, bound(UP, readinessGates=[{"conditionType": "lb"}])], "for want of `lb`", "logs"),
}


@pytest.mark.parametrize("name", PODS)
def test_a_pod(name):
    objects, wanted, unwanted = PODS[name]
    said = text(objects)
    assert wanted in said and unwanted not in said, said


def test_a_plugin_that_is_starting_is_not_called_broken():
    plugin = with_metadata(STARTING_PLUGIN, creationTimestamp=ago(5))
    assert "may only be starting" in text([node(gpus=0, labels={"nvidia.com/gpu.present": "true"}), plugin, pending()])


def job(name, owner, age, *conditions):
    raw = workload("Job", {"conditions": [{"type": type, "status": "True"} for type in conditions]}, name)
    return owned(with_metadata(raw, creationTimestamp=ago(age)), owner)


def stateful(kind="StatefulSet", own="old", latest="new"):
    controller = workload(kind, {"updateRevision": latest})
    return [
        controller,
        owned(with_metadata(bound(crashing("boom")), labels={"controller-revision-hash": own}), controller),
    ]


def refused(message, pod=None):
    controller = workload("Job", pod=pod)
    return [controller, event(controller, "FailedCreate", f'pods "a" is forbidden: {message}')]


def over(key, asked, used, most):
    return refused(f"exceeded quota: team, requested: {key}={asked}, used: {key}={used}, limited: {key}={most}")


def naming(**spec):
    return workload("Job", pod=m.gpu_pod(namespace="ml", **spec))


def under_kueue(state):
    controller = workload("Job", suspend=True)
    status = {"admissionChecks": [{"name": "provisioning", "state": state}]}
    return [controller, owned(m.thing("Workload", "w", "kueue.x-k8s.io/v1beta2", "ml", status=status), controller)]


USER = running("user", own={"resources": {"requests": {"cpu": 1}, "limits": {"cpu": 3}}})
SCOPED = m.thing("ResourceQuota", "team", namespace="ml", spec={"scopes": ["Terminating"]})
RESTING = workload("CronJob") | {"spec": {"suspend": True}}
CRON, JOB_SET = workload("CronJob"), m.thing("JobSet", "app", "jobset.x-k8s.io/v1alpha2", "ml")
DEPLOYMENT, OWN = workload("Deployment"), {"labels": {"app": "app"}}
OTHERS_JOB = m.thing("Job", "app", "batch.volcano.sh/v1alpha1", "ml")
SAYING = {"conditions": [{"type": "Progressing", "status": "False", "message": "it timed out"}]}
WORKLOADS = {
    "an earlier Job that still runs": (
        [CRON, early := job("a", CRON, 900), job("b", CRON, 5, "Complete"), owned(bound(crashing("boom")), early)],
        "cj",
        "boom",
        "lacks",
    ),
    "an earlier Job of a JobSet": (
        [JOB_SET, job("a", JOB_SET, 900, "Failed"), job("b", JOB_SET, 5, "Complete")],
        "jobset",
        "`a` has failed",
        "lacks",
    ),
    "a Deployment without its ReplicaSets": (
        [DEPLOYMENT, bound(crashing("boom"), **OWN), pending(name="stranger")],
        "deploy",
        "boom",
        "stranger",
    ),
    "another project's Job": ([OTHERS_JOB], "jobs.batch.volcano.sh", "has no pod", "lacks"),
    "a controller's own words": ([workload("StatefulSet", SAYING)], "sts", "it timed out", "no reason"),
    "a DaemonSet that was never stored": (
        [m.workload("DaemonSet", m.gpu_pod(namespace="ml"))],
        "ds",
        "no status",
        "wants no pod",
    ),
    "a pod that stays": (
        [two := workload("StatefulSet", replicas=2), owned(running("app-0"), two)],
        "sts",
        "lacks 1 pod",
        "terminating",
    ),
    "the latest revision": (stateful(own="new"), "sts", "boom", "revision"),
    "no revision": (stateful(own=""), "sts", "boom", "revision"),
    "no latest revision": (stateful(latest=""), "sts", "boom", "revision"),
    "a ReplicaSet's revision": (stateful("ReplicaSet"), "rs", "boom", "revision"),
    "a refused pod's unscheduled replacement": (
        [SET, owned(with_metadata(failed(reason="Evicted"), name="a"), SET), owned(pending({m.GPU: 9}), SET)],
        "rs",
        "request-too-large",
        "evicted",
    ),
    "a quota on limits": ([USER, *over("limits.cpu", 2, 3, 4)], "job", "`ml/user` (3", "finished"),
    "a quota on requests": ([USER, *over("requests.cpu", 2, 3, 4)], "job", "`ml/user` (1", "finished"),
    "a refusal names its controller": (refused("no"), "job", "the Job `app`", "Deployment"),
    "a failed Job with its pod": (
        [
            over_and_done := job("app", CRON, 5, "Failed"),
            owned(failed(), over_and_done),
            event(pending(name="app-abcde"), "BackOff", "x"),
        ],
        "job",
        "has failed",
        "deleted pods",
    ),
    "a failed Job whose pod we warned of": (
        [job("app", CRON, 5, "Failed"), event(pending(name="app-abcde"), "AdmissionWarning", "x")],
        "job",
        "has failed",
        "deleted pods",
    ),
    "a quota with another scope": ([USER, SCOPED, *over("requests.cpu", 2, 3, 4)], "job", "`Terminating`", "ml/user"),
    "a quota that is too small": ([USER, *over("requests.cpu", 5, 1, 4)], "job", "at most 3", "free"),
    "a quota that is used up": ([USER, *over("requests.cpu", 1, 1, 1)], "job", "free 1", "at most"),
    "a quota on objects": ([USER, *over("count/jobs.batch", 3, 1, 2)], "job", "objects that take", "at most"),
    "a quota on storage": ([USER, *over("requests.storage", 3, 1, 2)], "job", "objects that take", "at most"),
    "a quota on finished pods": ([failed(), *over("count/pods", 1, 1, 1)], "job", "(1, Failed)", "at most"),
    "a class that exists by now": (
        [m.runtime_class(), *refused('RuntimeClass "nvidia" not found')],
        "job",
        "does now",
        "create it",
    ),
    "a class that exists": (
        [m.runtime_class(), naming(runtimeClassName="nvidia")],
        "job",
        "lacks 1 pod",
        "RuntimeClass",
    ),
    "a class that always exists": (
        [
            m.thing("PriorityClass", "a", "scheduling.k8s.io/v1"),
            m.runtime_class(),
            naming(priorityClassName="system-node-critical"),
        ],
        "job",
        "lacks 1 pod",
        "Class",
    ),
    "a check that is pending": (under_kueue("Pending"), "job", "`provisioning`", "no reason"),
    "a check that is ready": (under_kueue("Ready"), "job", "no reason", "provisioning"),
    "a suspended CronJob": ([RESTING], "cj", "suspended", "lacks"),
    "a suspended CronJob's Job": (
        [RESTING, own := job("a", RESTING, 5), owned(bound(crashing("boom")), own)],
        "cj",
        "boom",
        "suspended",
    ),
    "a suspended Job's pod": (
        [held := workload("Job", suspend=True), owned(running("a"), held)],
        "job",
        "suspended",
        "lacks",
    ),
}


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload(name):
    objects, kind, wanted, unwanted = WORKLOADS[name]
    said = text([NODE, *objects], f"{kind}/app")
    assert wanted in said and unwanted not in said, said
