"""The commonest reports. Each mistake stands beside the look-alikes that are left alone."""

import pytest

from tests.support.workloads import (
    LARGE,
    PRIVILEGED,
    PRODUCT,
    SMALL,
    deployment,
    driver,
    inside,
    queue,
    quota,
    ray,
    required,
)
from tools.harness import judging
from tools.harness import manifests as m

SHM = {"volumeMounts": [{"name": "shm", "mountPath": "/dev/shm/"}]}
MEMORY_VOLUME = [{"name": "shm", "emptyDir": {"medium": "Memory"}}]
ONE, TWO = m.node(offers={m.GPU: "1"}, count=1), m.node(offers={m.GPU: "2"})
SHARING = [m.policy(sharing="sharing", default="any"), m.sharing_config_map()]
SHARED_NODE = m.node(offers={m.GPU: "8"}, product=f"{m.A100}-SHARED")


def env(**variables):
    return {"env": [{"name": name, "value": value} for name, value in variables.items()]}


def running(*args, gpus=2, shm=True, own=None, **fields):
    mounted = (SHM, {"volumes": MEMORY_VOLUME}) if shm else ({}, {})
    return m.gpu_pod({m.GPU: gpus}, {"args": list(args)} | mounted[0] | (own or {}), **mounted[1], **fields)


def capable(given, *args, image="app", **variables):
    return running(*args, gpus=1, own=env(NVIDIA_DRIVER_CAPABILITIES=given, **variables) | {"image": image})


def selecting(product, resource=m.GPU):
    return m.gpu_pod({resource: 1}, nodeSelector={PRODUCT: product})


def privileged(gpus, fields=None):
    return m.gpu_pod({m.GPU: gpus}, PRIVILEGED, **fields or {})


def on(**labels):
    return {"nodeSelector": labels}


def avoiding(pool):
    term = {"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": [pool]}]}
    return {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}}
    }


def rolling(**fields):
    return {"strategy": {"rollingUpdate": fields}}


def leader_worker_set(pod):
    return inside("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderWorkerTemplate", "workerTemplate", pod=pod)


# For each rule, the objects and some words of the finding.
MISTAKES = {
    "gpu-privileged": [
        ([m.gpu_pod(own=PRIVILEGED)], "sees every GPU"),
        ([m.gpu_pod({"amd.com/gpu": 1}, PRIVILEGED)], "amd.com/gpu"),
        ([m.node(offers={m.GPU: "16"}), m.gpu_pod({m.GPU: 8}, PRIVILEGED)], "requests 8"),
        ([TWO, m.node("n2", {m.GPU: "1"}, {"pool": "small"}), privileged(1, avoiding("small"))], "requests 1"),
        ([m.node("n2", {m.GPU: "4"}, {"pool": "big"}), ONE, privileged(1, on(pool="big"))], "is privileged"),
        ([m.node("n2", {m.GPU: "4"}), ONE, privileged(2)], "requests 2"),
        ([privileged(2, on(card="nvidia-gb200"))], "requests 2 of"),
        ([privileged(4, on(card="nvidia-h200-141gb", zone="a"))], "requests 4"),
        ([privileged(3, on(**{"kubernetes.io/os": "linux"}))], "requests 3"),
        ([privileged(6, on(**{f"{m.GPU}.count": "8"}))], "requests 6"),
        ([m.gpu_pod({SMALL: 4}, PRIVILEGED)], SMALL),
        ([m.gpu_pod({f"{m.GPU}.shared": 1}, PRIVILEGED, **on(pool="a"))], ".shared"),
    ],
    "gpu-mig-profiles-mixed": [([m.gpu_pod({SMALL: 1, LARGE: 1})], LARGE), ([m.gpu_pod({SMALL: 1, m.GPU: 1})], SMALL)],
    "gpu-parallelism": [
        ([running("--tensor-parallel-size", "4")], "request 4"),
        ([running("vllm serve m \\\n  --tensor_parallel_size=4")], "request 4"),
        ([running("-tp", "2", "-pp", "2")], "2 pipeline stages"),
        ([running("--tp-size=$(TP)", own=env(TP="4"))], "request 4"),
        ([running(own=env(NUM_SHARD="4"))], "`NUM_SHARD`"),
    ],
    "gpu-shared-memory": [
        ([running("torchrun", "train.py", shm=False)], "`torchrun`"),
        ([running("--tensor-parallel-size=2", shm=False)], "`--tensor-parallel-size`"),
        ([running(shm=False, own=env(NCCL_DEBUG="INFO"))], "`NCCL`"),
        ([running(shm=False, own=env(NUM_SHARD="2"))], "`NUM_SHARD`"),
    ],
    "gpu-driver-capabilities": [
        ([capable("compute,utility", "ffmpeg", "-c:v", "h264_nvenc")], "`compute,utility,video`"),
        ([capable("compute", image="lscr.io/linuxserver/jellyfin:10")], "lacks `video`"),
        ([capable("compute", MUJOCO_GL="egl")], "lacks `graphics`"),
        ([capable("compute,utilty")], "did you mean `utility`?"),
    ],
    "gpu-product-selector": [
        ([SHARED_NODE, selecting(m.A100)], f"{m.A100}-SHARED"),
        ([SHARED_NODE, m.gpu_pod(affinity=required(PRODUCT, m.A100))], "-SHARED"),
        ([TWO, selecting(f"{m.A100}-SHARED")], f"labelled `{m.A100}`"),
        ([selecting("NVIDIA-A100-SXM4-80GB", SMALL)], "1g.10gb"),
        ([selecting("Tesla-T4", SMALL)], "no MIG"),
    ],
    "gpu-rollout-stuck": [
        ([ONE, deployment()], "for 1 pod"),
        ([TWO, deployment(replicas=2)], "for 2 pods"),
        ([m.node(offers={m.GPU: "4"}, count=4), deployment(replicas=4, **rolling(maxUnavailable=0))], "for 4 pods"),
        ([ONE, m.node("n2", {m.GPU: "1"}, {"pool": "a"}, count=1), deployment(selector={"pool": "a"})], "for 1 pod"),
        ([m.node(offers={"amd.com/gpu": "1"}, product=None), deployment({"amd.com/gpu": 1})], "amd.com/gpu"),
    ],
    "quota-key-uncounted": [
        ([quota({m.GPU: 2})], f"write `requests.{m.GPU}`"),
        ([quota({"limits.amd.com/gpu": 2})], "write `requests.amd.com/gpu`"),
        ([quota({f"limits.{m.GPU}": 2, f"requests.{m.GPU}": 8})], "caps nothing"),
    ],
    "quota-resource-name": [
        ([quota({"requests.nvidia.com/gpus": 2})], f"`requests.{m.GPU}`"),
        ([quota({"requests.nvidia.com/mig-1g5gb": 2})], f"`requests.{SMALL}`"),
        ([queue("nvidia/gpu")], f"write `{m.GPU}`"),
        ([queue(f"requests.{m.GPU}", version="v1beta1")], f"write `{m.GPU}`"),
        ([queue("google.com/tpus", "Cohort")], "write `google.com/tpu`"),
    ],
    "policy-driver-overlap": [
        ([driver("a"), driver("b", {"pool": "b"})], "the same nodes"),
        ([driver("a", default=True), driver("b", default=True)], "both the default"),
        ([m.node(labels={"os": "x", "pool": "b"}), driver("a", {"os": "x"}), driver("b", {"pool": "b"})], "node `n1`"),
    ],
}
LOOK_ALIKES = {
    "privileged with a whole usual node": [m.gpu_pod({m.GPU: 8}, PRIVILEGED)],
    "privileged with a board of four": [privileged(4)],
    "privileged with a whole GB200 node": [privileged(4, on(card="nvidia-gb200"))],
    "privileged on a card that is rented in any number": [privileged(2, on(card="nvidia-l4"))],
    "privileged on a Grace Hopper": [privileged(1, on(**{PRODUCT: "NVIDIA-GH200-480GB"}))],
    "privileged anywhere but on a large board": [privileged(1, avoiding("nvidia-b200"))],
    "privileged with the count that it selects": [privileged(2, on(**{f"{m.GPU}.count": "2"}))],
    "privileged with all of a smaller node": [ONE, m.node("n2", {m.GPU: "8"}), privileged(1)],
    "privileged with the rest in its sidecar": [
        TWO,
        m.pod(m.container({m.GPU: 1}, **PRIVILEGED), m.container({m.GPU: 1}, "other")),
    ],
    "privileged with the whole known node": [ONE, m.gpu_pod(own=PRIVILEGED)],
    "a privileged sidecar": [m.pod(m.container({m.GPU: 1}), m.container(name="rdma", **PRIVILEGED))],
    "a profile a container": [m.pod(m.container({SMALL: 2}), m.container({LARGE: 1}, "other"))],
    "parallelism that fits": [running("--tensor-parallel-size", "2")],
    "parallelism in a comment": [running("# --tensor-parallel-size 4\nserve")],
    "parallelism that a script picks": [running("if big; then a --tp 8; else a --tp 2; fi")],
    "parallelism known on the node": [running("--tensor-parallel-size", "$(nproc)")],
    "an option over its variable": [running("--num-shard=2", own=env(NUM_SHARD="4"))],
    "a longer option": [running("--tp-timeout", "60")],
    "parallelism over nodes": [running("--tp", "4", "--nnodes", "2")],
    "parallelism over ray": [running("--tp", "4", "--distributed-executor-backend", "ray")],
    "parallelism in a group": [leader_worker_set(running("--tp", "4"))],
    "parallelism with all GPUs": [running("--tp", "16", gpus=8, own=PRIVILEGED)],
    "parallelism in a group by its variable": [running("--tp", "4", own=env(LWS_GROUP_SIZE="2"))],
    "a group's pod": [running("--tp", "4", labels={"leaderworkerset.sigs.k8s.io/name": "group"})],
    "several GPUs in one process": [running("python", "serve.py", shm=False)],
    "one process": [running("torchrun", "--nproc_per_node=1", shm=False)],
    "one GPU": [running("torchrun", gpus=1, shm=False)],
    "the host's shared memory": [running("torchrun", shm=False, hostIPC=True)],
    "no use of shared memory": [running("torchrun", shm=False, own=env(NCCL_SHM_DISABLE="1"))],
    "KubeRay mounts it": [ray(running("torchrun", shm=False))],
    "all capabilities": [capable("all", "h264_nvenc")],
    "the capability": [capable("video, utility", "h264_nvenc", "nvidia-smi")],
    "the image's capabilities": [running("h264_nvenc", gpus=1)],
    "capabilities from a variable": [capable("$(CAPABILITIES)", "h264_nvenc")],
    "capabilities with another vendor": [m.gpu_pod({"amd.com/gpu": 1}, env(NVIDIA_DRIVER_CAPABILITIES="none"))],
    "capabilities under CDI": [m.policy(cdi={"enabled": True}), capable("compute", "h264_nvenc")],
    "the shared product": [SHARED_NODE, selecting(f"{m.A100}-SHARED")],
    "either product": [SHARED_NODE, m.gpu_pod(affinity=required(PRODUCT, m.A100, f"{m.A100}-SHARED"))],
    "any other product": [SHARED_NODE, m.gpu_pod(affinity=required(PRODUCT, m.A100, operator="NotIn"))],
    "a product that may come": [TWO, m.node_pool(), selecting("NVIDIA-L4")],
    "a profile of that card": [selecting(m.A100, SMALL)],
    "a profile of an unknown card": [selecting("NVIDIA-Z900", SMALL)],
    "a profile of a card whose profiles are deduced": [selecting("NVIDIA-H20-3e", SMALL)],
    "a card that is about to be partitioned": [
        m.policy("single"),
        m.node(offers={m.GPU: "2"}, mig_config="all-1g.5gb"),
        selecting(f"{m.A100}-MIG-1g.5gb"),
    ],
    "a card that is about to be shared": [*SHARING, TWO, selecting(f"{m.A100}-SHARED")],
    "a rollout on a card that is about to be shared": [*SHARING, ONE, deployment()],
    "a rollout under HAMi": [ONE, deployment({m.GPU: 1, "nvidia.com/gpumem": 1000})],
    "a rollout with no nodes": [deployment()],
    "a rollout with room": [TWO, deployment()],
    "a rollout with room elsewhere": [ONE, m.node("n2", {m.GPU: "1"}, count=1), deployment()],
    "recreation": [ONE, deployment(strategy={"type": "Recreate"})],
    "one pod unavailable": [ONE, deployment(**rolling(maxUnavailable=1))],
    "no surge": [ONE, deployment(**rolling(maxSurge=0))],
    "a quarter of four": [m.node(offers={m.GPU: "4"}, count=4), deployment(replicas=4)],
    "replicas left to an autoscaler": [ONE, m.workload("Deployment", m.gpu_pod())],
    "no replicas": [ONE, deployment(replicas=0)],
    "Karpenter adds a node": [m.node("n1", {m.GPU: "1"}, {"karpenter.sh/nodepool": "gpu"}, count=1), deployment()],
    "a StatefulSet stops its pod first": [ONE, m.workload("StatefulSet", m.gpu_pod())],
    "a counted quota": [quota({f"requests.{m.GPU}": 2, "limits.cpu": 8, "count/pods": 5})],
    "a limit that repeats the request": [quota({f"requests.{m.GPU}": 2, f"limits.{m.GPU}": 2})],
    "HAMi's quota": [quota({f"limits.{m.GPU}": 2, "limits.nvidia.com/gpumem": 4000})],
    "a name of the admin's": [quota({"requests.nvidia.com/a100": 2, "requests.nvidia.com/gpu-t4": 2})],
    "a queue": [queue(m.GPU), queue("cpu", "Cohort")],
    "drivers by pool": [m.node(labels={"pool": "a"}), driver("a", {"pool": "a"}), driver("b", {"pool": "b"})],
    "drivers that no known node joins": [driver("a", {"os": "x"}), driver("b", {"pool": "b"})],
    "a default driver": [driver("a", default=True), driver("b", {"pool": "b"})],
}


@pytest.mark.parametrize(
    ("rule", "objects", "words"),
    [pytest.param(rule, *case, id=f"{rule}-{case[1]}") for rule, cases in MISTAKES.items() for case in cases],
)
def test_a_mistake_gets_one_warning(rule, objects, words):
    [finding] = judging.findings(*objects)
    assert (finding.rule, finding.severity.value) == (rule, "warning")
    assert words in f"{finding.message} {finding.help}"


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_a_look_alike_is_left_alone(name):
    assert judging.verdict(*LOOK_ALIKES[name]) == []


@pytest.mark.parametrize(
    "pod",
    [
        running("--tp", "4", own=env(NVIDIA_VISIBLE_DEVICES="all")),
        running("--tp", "4", resourceClaims=[{"name": "more", "resourceClaimName": "gpus"}]),
    ],
)
def test_parallelism_is_not_judged_where_gpus_may_come_another_way(pod):
    assert "gpu-parallelism" not in dict(judging.verdict(pod))
