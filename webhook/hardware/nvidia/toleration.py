"""Gives a pod the toleration for GPU nodes, however it gets its GPU."""

from webhook.api.mutation import Mutation
from webhook.fields import Json
from webhook.hardware.nvidia import annotations, gpu_pods, names
from webhook.hardware.nvidia.pod_settings import GpuSettings
from webhook.kube.pods import Container, Pod


def only_tolerate(mutation: Mutation) -> None:
    """Adds the toleration to a pod that gets its GPU in another way.

    One that also requests a GPU has it from `mutate`.
    """
    if not (
        gpu_containers(mutation.pod) or gpu_pods.is_monitor(mutation.pod, mutation.context) or is_left_alone(mutation)
    ):
        add_toleration(mutation)


def gpu_containers(pod: Pod) -> list[Container]:
    return list(filter(gpu_pods.asks, pod.spec.containers + pod.spec.init_containers))


def is_left_alone(mutation: Mutation) -> bool:
    declines = mutation.pod.annotations.get(annotations.OPT_IN) == "false"
    return declines or not (mutation.pod.spec.containers and GpuSettings.of(mutation.context).gpu.mutate)


def add_toleration(mutation: Mutation) -> None:
    pod, settings = mutation.pod, GpuSettings.of(mutation.context).gpu
    is_wanted = settings.toleration and pod.annotations.get(annotations.TOLERATION_SWITCH) != "false"
    if is_wanted and not any(map(tolerates, pod.spec.tolerations)):
        mutation.patch.append(("spec", "tolerations"), {"key": names.GPU, "operator": "Exists", "effect": "NoSchedule"})


def tolerates(toleration: Json) -> bool:
    """Returns whether a toleration covers GPU nodes. A narrower one of the same key is the author's choice."""
    everything = not toleration.get("key") and toleration.get("operator") == "Exists"
    return (everything or toleration.get("key") == names.GPU) and toleration.get("effect") in (None, "", "NoSchedule")
