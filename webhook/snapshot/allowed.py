"""Lists the fields that a snapshot keeps of each kind. Messages are kept here, and `messages` then goes over them."""

import re
from typing import Any

from webhook.cluster.recorded import LEFT_OUT
from webhook.fields import text_at
from webhook.hardware.dra import nvidia
from webhook.snapshot import containers, metadata, rules
from webhook.snapshot.rules import OTHERS, Cut, Fields, Rule, anywhere, drop, drop_unless_number, keep, kept, leave_out


def _status(names: str = "", **more: Rule) -> Fields:
    """Builds the rule for a status. Nothing compares one with a manifest, so what goes needs no mark."""
    return {**kept(names), "conditions": _CONDITION, OTHERS: drop_unless_number, **more}


_CONDITION: Fields = kept("type status reason message lastTransitionTime lastUpdateTime lastHeartbeatTime") | {
    OTHERS: drop
}
_CLAIM = kept("accessModes resources selector storageClassName volumeMode volumeName")
_PROJECTED: Fields = {"downwardAPI": keep, "configMap": kept("name"), "secret": kept("name secretName")}
_VOLUME: Fields = kept("name emptyDir hostPath persistentVolumeClaim") | {
    **_PROJECTED,
    "projected": {"sources": _PROJECTED},
    "csi": kept("driver"),
    "ephemeral": {"volumeClaimTemplate": {"metadata": metadata.OF_A_TEMPLATE, "spec": _CLAIM}},
}
_POD_SPEC: Fields = kept(
    """nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulerName schedulingGates os
    priorityClassName preemptionPolicy runtimeClassName restartPolicy overhead resources resourceClaims readinessGates
    serviceAccountName serviceAccount imagePullSecrets dnsPolicy"""
) | {
    **dict.fromkeys(("containers", "initContainers", "ephemeralContainers"), containers.trim_each),
    "securityContext": containers.SECURITY,
    "volumes": _VOLUME,
}
_RUN: Fields = kept("reason message startedAt finishedAt") | {OTHERS: drop_unless_number}
_CONTAINER_STATUS: Fields = kept("name image allocatedResources allocatedResourcesStatus") | {
    **dict.fromkeys(("state", "lastState"), dict.fromkeys(("waiting", "running", "terminated"), _RUN)),
    OTHERS: drop_unless_number,
}
_POD_STATUS = _status(
    "phase reason message startTime qosClass nominatedNodeName resourceClaimStatuses extendedResourceClaimStatus",
    containerStatuses=_CONTAINER_STATUS,
    initContainerStatuses=_CONTAINER_STATUS,
)
_WORKLOAD: Fields = kept(
    """selector strategy updateStrategy podManagementPolicy serviceName ordinals completionMode podFailurePolicy
    podReplacementPolicy successPolicy managedBy"""
) | {
    "template": {"metadata": metadata.OF_A_TEMPLATE, "spec": _POD_SPEC},
    "volumeClaimTemplates": {"metadata": metadata.OF_A_TEMPLATE, "spec": _CLAIM},
}
_CRON_JOB: Fields = kept("schedule timeZone concurrencyPolicy") | {
    "jobTemplate": {"metadata": metadata.OF_A_TEMPLATE, "spec": _WORKLOAD}
}
_WORKLOAD_STATUS = _status(
    "startTime completionTime lastScheduleTime active completedIndexes failedIndexes currentRevision updateRevision"
)

# The operator's settings that shape what a node offers, and its switches.
_OPERAND_VARIABLES = [
    re.compile(r"\A(?:MIG_STRATEGY|DEVICE_(?:ID|LIST)_STRATEGY|CRIO_CONFIG_MODE)=[-\w,]*\Z"),
    re.compile(r"\A(?:CONTAINERD|RUNTIME)_(?:SOCKET|(?:DROP_IN_)?CONFIG(?:_SOURCES?)?|RESTART_MODE)=[-\w/.=,]*\Z"),
    re.compile(r"\A\w+=(?:true|false)\Z"),
]
_OPERAND_OPTIONS = [re.compile(r"-?-mig-strategy[= \n]\w+")]


def _operand_variables(env: Any, cut: Cut) -> Any:
    return containers.of_variables(env, _OPERAND_VARIABLES, cut) if type(env) is list else leave_out(env, cut)


def _operand_arguments(args: Any, cut: Cut) -> Any:
    is_list = type(args) is list
    return containers.of_command(list(map(str, args)), _OPERAND_OPTIONS, cut) if is_list else leave_out(args, cut)


_OPERATOR = anywhere(
    kept(
        """repository image version imagePullPolicy imagePullSecrets resources name default strategy mode root rootFS
        runtimeClass defaultRuntime defaultWorkload defaultMode installDir driverInstallDir kubeletRootDir driverType
        kernelModuleType secretName configMapName labels additionalLabels nodeSelector nodeAffinity tolerations
        priorityClassName updateStrategy maxUnavailable podSelector interval scrapeTimeout internalTrafficPolicy"""
    )
    | {"env": _operand_variables, "args": _operand_arguments, "annotations": {OTHERS: leave_out}}
)


def _opaque(config: Any, cut: Cut) -> Any:
    """Keeps the parameters of the drivers whose configs we check, and of others only what kind they are."""
    is_checked = text_at(config, "driver") in (nvidia.DRIVER, nvidia.DOMAIN_DRIVER)
    parameters = keep if is_checked else kept("apiVersion kind") | {OTHERS: leave_out}
    return rules.apply({"driver": keep, "parameters": parameters}, config, cut)


_DEVICE_CONFIG: Fields = kept("requests source") | {"opaque": _opaque}
_DEVICES: Fields = {"devices": kept("requests constraints results") | {"config": _DEVICE_CONFIG}}


def _kernel_arguments(args: Any, cut: Cut) -> Any:
    if type(args) is not list:
        return leave_out(args, cut)
    return [one if one in ("nosmt", "nosmt=force") else leave_out(one, cut) for one in args]


def _provider(id: Any, _: Cut) -> Any:
    """Keeps which provider made a node, and not the account or the machine."""
    return re.sub(r"(?s)(^[-\w]+://)?.+", rf"\1{LEFT_OUT}", str(id))


def _kind(spec: Rule = leave_out, status: Fields | None = None, /, **more: Rule) -> Fields:
    return {
        **kept("apiVersion kind"),
        "metadata": metadata.OF_AN_OBJECT,
        "spec": spec,
        "status": status or _status(),
        **more,
    }


_NO_MORE: Fields = {OTHERS: leave_out}
OF_OTHER_KINDS = _NO_MORE | _kind(
    _NO_MORE | {"suspend": keep, "runPolicy": _NO_MORE | {"suspend": keep}}, {"conditions": _CONDITION, OTHERS: drop}
)
_MONITOR = _kind(kept("selector namespaceSelector"))
_WEBHOOKS = _kind(
    webhooks=kept("name failurePolicy namespaceSelector objectSelector rules")
    | {"clientConfig": {"service": kept("name namespace")}}
)
# By group and kind.
BY_KIND: dict[str, Rule] = {
    "/Pod": _kind(_POD_SPEC, _POD_STATUS),
    **dict.fromkeys(
        ("apps/Deployment", "apps/StatefulSet", "apps/DaemonSet", "apps/ReplicaSet", "batch/Job"),
        _kind(_WORKLOAD, _WORKLOAD_STATUS),
    ),
    "/ReplicationController": _kind(_WORKLOAD, _WORKLOAD_STATUS),
    "batch/CronJob": _kind(_CRON_JOB, _WORKLOAD_STATUS),
    "/Node": _kind(
        kept("taints") | {"providerID": _provider},
        _status(
            "capacity allocatable runtimeHandlers",
            nodeInfo=kept("architecture operatingSystem osImage kernelVersion containerRuntimeVersion kubeletVersion")
            | {OTHERS: drop},
        ),
    ),
    "/Namespace": _kind(kept("finalizers"), _status("phase")),
    "/ConfigMap": _kind(data=keep),  # `config_maps` has trimmed it
    "/Service": _kind(kept("selector ports type")),
    "/Event": kept(
        "apiVersion kind type reason message involvedObject series firstTimestamp lastTimestamp eventTime source"
    )
    | {
        "reportingComponent": keep,
        "metadata": kept("name namespace uid creationTimestamp") | {OTHERS: drop},
        OTHERS: drop_unless_number,
    },
    "/LimitRange": _kind(keep),
    "/ResourceQuota": _kind(keep, _status("hard used")),
    "/PersistentVolumeClaim": _kind(_CLAIM, _status("phase accessModes capacity")),
    "/PersistentVolume": _kind(
        kept("accessModes capacity claimRef nodeAffinity storageClassName volumeMode persistentVolumeReclaimPolicy")
        | {"csi": kept("driver")},
        _status("phase"),
    ),
    "storage.k8s.io/StorageClass": _kind(**kept("provisioner volumeBindingMode allowedTopologies reclaimPolicy")),
    "storage.k8s.io/CSINode": _kind({"drivers": kept("name allocatable topologyKeys")}),
    "node.k8s.io/RuntimeClass": _kind(**kept("handler overhead scheduling")),
    "scheduling.k8s.io/PriorityClass": _kind(**kept("preemptionPolicy")),
    "policy/PodDisruptionBudget": _kind(keep, _status("disruptedPods")),
    "admissionregistration.k8s.io/MutatingWebhookConfiguration": _WEBHOOKS,
    "admissionregistration.k8s.io/ValidatingWebhookConfiguration": _WEBHOOKS,
    "coordination.k8s.io/Lease": _kind(kept("renewTime")),
    "resource.k8s.io/ResourceClaim": _kind(
        _DEVICES,
        _status(
            "reservedFor",
            allocation=_DEVICES | kept("nodeSelector allocationTimestamp"),
            devices=_status("driver pool device"),
        ),
    ),
    "resource.k8s.io/ResourceClaimTemplate": _kind({"metadata": metadata.OF_A_TEMPLATE, "spec": _DEVICES}),
    "resource.k8s.io/DeviceClass": _kind(kept("selectors extendedResourceName") | {"config": _DEVICE_CONFIG}),
    "resource.k8s.io/ResourceSlice": _kind(keep),
    "resource.nvidia.com/ComputeDomain": _kind(kept("channel"), _status("status")),
    **dict.fromkeys(
        ("nvidia.com/ClusterPolicy", "nvidia.com/NVIDIADriver", "nvidia.com/GPUCluster"),
        _kind(_OPERATOR, _status("state namespace")),
    ),
    "karpenter.sh/NodePool": _kind(
        kept("limits")
        | {
            "template": {
                "metadata": metadata.OF_A_TEMPLATE,
                "spec": kept("requirements taints startupTaints nodeClassRef"),
            }
        },
        _status("resources"),
    ),
    **{f"kueue.x-k8s.io/{name}": _kind(keep) for name in ("ClusterQueue", "Cohort", "LocalQueue")},
    "kueue.x-k8s.io/Workload": _kind(
        kept("queueName priorityClassName priorityClassRef") | {"podSets": kept("name")},
        _status("admission requeueState", admissionChecks=kept("name state message") | {OTHERS: drop}),
    ),
    "machineconfiguration.openshift.io/KubeletConfig": _kind(
        {"machineConfigPoolSelector": keep, "kubeletConfig": metadata.KUBELET}
    ),
    "performance.openshift.io/PerformanceProfile": _kind(
        kept(
            """cpu hugepages nodeSelector numa net realTimeKernel workloadHints hardwareTuning kernelPageSize
            machineConfigLabel machineConfigPoolSelector"""
        )
        | {"additionalKernelArgs": _kernel_arguments},
        _status("runtimeClass"),
    ),
    "topology.node.k8s.io/NodeResourceTopology": _kind(**kept("attributes topologyPolicies zones")),
    "monitoring.coreos.com/Prometheus": _kind(
        kept("serviceMonitorSelector serviceMonitorNamespaceSelector podMonitorSelector podMonitorNamespaceSelector")
    ),
    "monitoring.coreos.com/ServiceMonitor": _MONITOR,
    "monitoring.coreos.com/PodMonitor": _MONITOR,
}
