"""Builds the pod by which the doctor sees whether GPU pods are completed."""

from webhook.api.diagnosis import TrialPod, TrialPolicy
from webhook.api.names import WAIVER
from webhook.fields import Json, mappings_at
from webhook.hardware.nvidia.annotations import OPT_IN
from webhook.hardware.nvidia.names import GPU
from webhook.hardware.nvidia.pod_settings import GpuSettings

# The chart's admission policy knows this name and leaves the pod alone, so that only the webhook can have changed it.
# It asks for a GPU by a name that no quota counts.
_POD = {
    "metadata": {"generateName": "hwadmit-doctor-", "annotations": {WAIVER: "gpu-resource-name,resource-not-offered"}},
    "spec": {
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": [
            {
                "name": "trial",
                "image": "trial",
                "resources": {"limits": {"cpu": "100m", "memory": "32Mi", f"{GPU}.hwadmit-doctor": "1"}},
                "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
            }
        ],
    },
}


def _is_mutated(pod: Json) -> bool:
    spec = pod["spec"]
    tolerates = any(toleration.get("key") == GPU for toleration in mappings_at(spec, "tolerations"))
    injected = any(container["name"].startswith("hwadmit-") for container in mappings_at(spec, "initContainers"))
    return injected or tolerates or bool(spec.get("runtimeClassName"))


TRIAL_POD = TrialPod(
    raw=_POD,
    declining={OPT_IN: "false"},
    noun="GPU pod",
    is_wanted=lambda evidence: GpuSettings.of(evidence).gpu.mutate,
    is_mutated=_is_mutated,
    switched_off_by="gpu.mutate: false",
    policy=TrialPolicy(
        name="hwadmit-gpu-pods",
        is_installed=lambda evidence: GpuSettings.of(evidence).gpu.publish_facts,
        generate_name="hwadmit-doctor-policy-",
        mark="policy.hwadmit.io/completed",
        switched_off_by="gpuPolicy: never",
    ),
)
