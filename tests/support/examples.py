"""For each rule, documents that break it and nothing else, and nearly the same documents that break no rule."""

import json
from typing import NamedTuple

from tests.support import manifests as m
from tests.support.manifests import EXCLUSIVE, GPU, MIG, POOLS, SHARED, SHARING, cpus, gpu_pod, pinned_pod, process


class Example(NamedTuple):
    failing: str | bytes
    passing: str
    settings: dict


def changed(documents, old, new, **settings):
    passing = m.text(*documents) if isinstance(documents, list) else m.text(documents)
    assert old in passing, (old, passing)
    return Example(passing.replace(old, new, 1), passing, settings)


def pair(failing, passing, beside=(), **settings):
    return Example(m.text(*beside, failing), m.text(*beside, passing), settings)


def annotated(*processes, limits=None, **options):
    return pinned_pod(limits, annotations=cpus(*processes or [process()], **options))


def env(name, value):
    return {"env": [{"name": name, "value": value}]}


def mounting(path):
    own = {"volumeMounts": [{"name": "own", "mountPath": path}]}
    return pinned_pod(own=own, volumes=[{"name": "own", "emptyDir": {}}])


mig, sharing, pools = m.mig_config_map(), m.sharing_config_map(), m.pool_config_map()
filtered = m.mig_config_map(MIG.replace("- devices: [0]", '- device-filter: "0x20B010DE"\n      devices: [0]'))
mig_cluster = [m.policy(mig="layouts"), mig, m.node(mig_config="split")]
shared_cluster = [m.policy("none", sharing="sharing", default="any"), sharing, m.node(offers={GPU: 8})]
mps = m.sharing_config_map(SHARING.replace("timeSlicing", "mps"))
two_files = m.pool_config_map(**{"poolconfig-b.yaml": POOLS.replace("worker", "edge")})
entry = {"container": "app", "processes": [process()]}
twice = pinned_pod(annotations={"nokia.k8s.io/cpus": json.dumps([entry, entry])})
host_path = gpu_pod(namespace="ml", volumes=[{"name": "marks", "hostPath": {"path": "/run/nvidia/validations"}}])
NODE_STARTER = {"process_starter_path": "/opt/bin/process-starter"}
RECOVERY = {"recovery": {"enabled": True}}

EXAMPLES = {
    "config-duplicate-key": changed(mig, '"3g.20gb"', '"1g.5gb"'),
    "config-ignored-text": pair(m.mig_config_map(MIG + "---\nversion: v1\n"), m.mig_config_map(MIG + "---\n")),
    "configmap-shape": changed(mig, "config.yaml: |", "config.yaml:"),
    "cpu-annotation-container": pair(annotated(container="ap"), annotated()),
    "cpu-annotation-ignored-key": pair(annotated(process(arg=["-v"])), annotated(process(args=["-v"]))),
    "cpu-annotation-pool": pair(annotated(process(pool=EXCLUSIVE)), annotated()),
    "cpu-annotation-repeated-container": pair(twice, annotated()),
    "cpu-annotation-shape": pair(annotated(process(cpus=True)), annotated()),
    "cpu-annotation-syntax": changed(annotated(), '"cpus": 1', '"cpus": NaN'),
    "cpu-exclusive-sum": pair(annotated(process(cpus=3)), annotated(process(cpus=2))),
    "cpu-init-container-pool": pair(
        m.pod(m.container(), initContainers=[m.container({EXCLUSIVE: 1}, "init")]), pinned_pod()
    ),
    "cpu-limit-overwritten": pair(pinned_pod({EXCLUSIVE: 1, "cpu": "2"}), pinned_pod({EXCLUSIVE: 1, "memory": "2Gi"})),
    "cpu-limit-range": pair(pinned_pod({EXCLUSIVE: 3}), pinned_pod({EXCLUSIVE: 2}), [m.limit_range(max={"cpu": 2})]),
    "cpu-mount-conflict": pair(mounting("/hwadmit"), mounting("/data")),
    "cpu-no-command": pair(m.pod(m.container({EXCLUSIVE: 1})), m.pod(m.container({SHARED: 100}))),
    "cpu-node-starter-hostpath": changed(
        [m.namespace("rt", "privileged"), pinned_pod(namespace="rt")], "privileged", "baseline", **NODE_STARTER
    ),
    "cpu-node-starter-no-path": changed(pinned_pod(), "/app", "app", **NODE_STARTER),
    "cpu-pod-limit": changed(pinned_pod(resources={"limits": {"cpu": "2"}}), "'2'", "'1'"),
    "cpu-pool-too-small": pair(pinned_pod({EXCLUSIVE: 5}), pinned_pod({EXCLUSIVE: 4}), [pools]),
    "cpu-post-start": changed(
        pinned_pod(own={"lifecycle": {"preStop": {"exec": {"command": ["/a"]}}}}), "preStop", "postStart"
    ),
    "cpu-reserved-variable": changed(pinned_pod(own=env("MY_CPUS", "1")), "MY_", "EXCLUSIVE_"),
    "cpu-several-pools": changed(pinned_pod({EXCLUSIVE: 1, SHARED: 1}), "shared-pool", "exclusive-other"),
    "cpu-shared-sum": changed(annotated(process(pool="shared-pool", cpus=200), limits={SHARED: 200}), "200", "150"),
    "cpu-unknown-pool": pair(pinned_pod({"nokia.k8s.io/default": 1}), pinned_pod({"nokia.k8s.io/sriov_ens1": 1})),
    "file-encoding": Example(MIG.encode("utf-16"), MIG, {}),
    "gpu-hostpath-forbidden": changed([m.namespace("ml", "privileged"), host_path], "privileged", "restricted"),
    "gpu-init-container": changed(
        m.pod(m.container(), initContainers=[m.container({GPU: 1}, "init", restartPolicy="Always")]),
        "restartPolicy: Always",
        "workingDir: /",
    ),
    "gpu-resource-name": changed(gpu_pod({"nvidia.com/mig-1g.5gb": 1}), "1g.5gb", "1g-5gb"),
    "gpu-runtime-class-missing": changed(
        [m.policy(cdi={"nriPluginEnabled": False}), gpu_pod(runtimeClassName="nvidia")], "false", "true"
    ),
    "gpu-shared-request": changed([*shared_cluster, gpu_pod({GPU: 2})], "timeSlicing", "mps"),
    "gpu-visible-devices": changed(m.pod(m.container(**env("NVIDIA_VISIBLE_DEVICES", "void"))), "void", "all"),
    "input-limit": changed(pools, "4-7", "4-99999999999"),
    "mig-capacity": changed(mig, '"3g.20gb": 1', '"3g.20gb": 2'),
    "mig-config-missing": changed(mig_cluster, "mig.config: split", "mig.config: spilt"),
    "mig-config-name": changed(mig, "split:", "on:"),
    "mig-config-unusable": changed(mig_cluster, m.A100, "NVIDIA-H100-80GB-HBM3"),
    "mig-data-key": changed(mig, "config.yaml", "config.yml"),
    "mig-disabled-with-devices": changed(mig, "mig-enabled: true", "mig-enabled: false"),
    "mig-edits-operator-default": changed(mig, "layouts", "default-mig-parted-config"),
    "mig-gpu-not-covered": changed(mig_cluster, "count: '2'", "count: '4'"),
    "mig-matches-nothing": changed(filtered, "0x20B010DE", "0x10DE20B0"),
    "mig-missing-key": changed(mig, "    version: v1\n", ""),
    "mig-never-settles": changed(mig, '"1g.5gb"', '"1c.1g.5gb"'),
    "mig-no-all-disabled": changed(mig_cluster, "all-disabled", "whole"),
    "mig-overlap": changed(mig, "[1]", "all"),
    "mig-profile-name": changed(mig, "1g.5gb", "1g.5GB"),
    "mig-strategy": changed(mig_cluster, "mixed", "single"),
    "mig-unknown-key": changed(filtered, "device-filter", "device-filters"),
    "mig-unknown-profile": changed(mig, "3g.20gb", "3g.21gb"),
    "mig-version": changed(mig, "version: v1", "version: 1"),
    "mig-wrong-gpu": changed(filtered, "0x20B010DE", "0x233010DE"),
    "mig-wrong-type": changed(mig, "mig-enabled: true", 'mig-enabled: "true"'),
    "mig-yaml-indent": changed(mig, '"3g.20gb"', ' "3g.20gb"'),
    "mig-yaml-syntax": changed(mig, "[0]", "[0"),
    "pod-annotation-unread": changed(gpu_pod(annotations={"hwadmit.io/readiness": "false"}), "readiness", "readyness"),
    "pod-field-misplaced": changed(gpu_pod(), "limits", "limit"),
    "pod-field-type": changed(gpu_pod(own=env("WORKERS", "4")), "'4'", "4"),
    "policy-configmap-missing": changed(mig_cluster, "layouts", "layout"),
    "policy-value": changed(m.policy(), "mixed", "mix"),
    "pool-cpu-list": changed(pools, "4-7", "4-7:2"),
    "pool-data-key": changed(pools, "poolconfig-a", "poolconfig"),
    "pool-empty": changed(pools, '"4-7"', '""'),
    "pool-name": changed(pools, "exclusive-pool", "exclusive-unshared"),
    "pool-name-prefix": changed(
        pools, "      shared-pool:", "      exclusive-pool-ht:\n        hyperThreadingPolicy: multiThreaded"
    ),
    "pool-no-default": changed(pools, "default", "exclusive-too"),
    "pool-no-selector": changed(pools, "    nodeSelector:\n      role: worker\n", ""),
    "pool-nodes": changed([pools, m.node(offers={}, labels={"role": "worker"})], "4-7", "4-9"),
    "pool-overlap": changed(pools, "2-3", "1-3"),
    "pool-selector-clash": changed(two_files, "edge", "worker"),
    "pool-threading-policy": changed(pools, '"4-7"', '"4-7"\n        hyperThreadingPolicy: multithreaded'),
    "pool-two-shared": changed(pools, "exclusive-pool", "shared-too"),
    "pool-unknown-key": changed(pools, '"4-7"', '"4-7"\n        hyperthreadingPolicy: multiThreaded'),
    "pool-wrong-type": changed(pools, '"4-7"', "[4, 5]"),
    "pool-yaml-indent": changed(pools, '  cpus: "2-3"', 'cpus: "2-3"'),
    "pool-yaml-syntax": changed(pools, '"0-1"', '"0-1'),
    "recovery-bare-pod": pair(gpu_pod(), m.workload("Deployment", gpu_pod()), **RECOVERY),
    "recovery-job-unprotected": changed(m.workload("Job", gpu_pod()), "Never", "OnFailure", **RECOVERY),
    "resource-amount": pair(gpu_pod({GPU: 0.5}), gpu_pod({GPU: "1000m"})),
    "resource-name": changed(gpu_pod({"nvidia.com/mig-1g.5gb.me": 1}), ".me", "+me"),
    "resource-not-offered": pair(gpu_pod({GPU: 3}), gpu_pod({GPU: 2}), [m.node(offers={GPU: 2})]),
    "resource-request-limit": changed(gpu_pod(), "limits", "requests"),
    "sharing-config-missing": changed(shared_cluster, "default: any", "default: anny"),
    "sharing-missing-key": changed(sharing, "            replicas: 4\n", ""),
    "sharing-mps-with-mig": changed(mps, "nvidia.com/gpu", "nvidia.com/mig-1g.5gb"),
    "sharing-never-selected": changed(shared_cluster, "      default: any\n", ""),
    "sharing-no-effect": changed(sharing, "replicas: 4", "replicas: 4\n            devices: [0]"),
    "sharing-replicas": changed(mps, "replicas: 4", "replicas: 49"),
    "sharing-resource-name": changed(sharing, "nvidia.com/gpu", "amd.com/gpu"),
    "sharing-unknown-key": changed(sharing, "timeSlicing", "time_slicing"),
    "sharing-value": changed(sharing, "version: v1", "version: v1\n    flags: {migStrategy: Mixed}"),
    "sharing-wrong-type": changed(sharing, "replicas: 4", 'replicas: "4"'),
    "sharing-yaml-indent": changed(sharing, "replicas", " replicas"),
    "sharing-yaml-syntax": changed(sharing, "replicas: 4", "replicas: [4"),
    "yaml-syntax": changed(gpu_pod(), "kind: Pod", "kind Pod"),
}
