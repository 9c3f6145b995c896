"""Gives GPU pods their runtime class, toleration and readiness init container."""

import posixpath

from webhook.core import names
from webhook.core.findings import Json
from webhook.core.mutation import Mutation, literal
from webhook.core.objects import dig
from webhook.core.pods import Container, Pod
from webhook.gpu import pods

READINESS = "hwadmit-gpu-ready"
_OWN_KERNEL = ("kata", "gvisor", "runsc")  # these show a container nothing of the node's driver


def mutate(mutation: Mutation) -> None:
    pod, settings = mutation.pod, mutation.context.settings.gpu
    asking = list(filter(pods.asks, pod.spec.containers + pod.spec.init_containers))
    choice = pod.annotations.get(names.OPT_IN)
    if not (asking or choice == "true") or choice == "false" or not pod.spec.containers:
        return
    if pods.is_left_alone(pod, mutation.context):
        return

    def wanted(setting: bool, switch: str) -> bool:
        return setting and pod.annotations.get(switch) != "false"

    if wanted(settings.toleration, names.TOLERATION_SWITCH) and not any(map(_tolerates, pod.spec.tolerations)):
        toleration = {"key": names.GPU, "operator": "Exists", "effect": "NoSchedule"}
        mutation.patch.append(("spec", "tolerations"), toleration)
    if _is_windows(pod):
        return
    added = wanted(settings.runtime_class, names.RUNTIME_CLASS_SWITCH) and _add_runtime_class(mutation)
    if added and asking and wanted(settings.hide_unrequested, names.HIDE_SWITCH):
        _hide_gpus(mutation)
    if wanted(settings.readiness.enabled, names.READINESS_SWITCH) and not _has_own_kernel(mutation):
        _add_readiness(mutation, asking[0] if asking else pod.spec.containers[0])


def _tolerates(toleration: Json) -> bool:
    """A narrower toleration of the same key is the author's choice."""
    everything = not toleration.get("key") and toleration.get("operator") == "Exists"
    return (everything or toleration.get("key") == names.GPU) and toleration.get("effect") in (None, "", "NoSchedule")


def _is_windows(pod: Pod) -> bool:
    return "windows" in (dig(pod.raw, "spec", "os", "name"), pod.spec.node_selector.get("kubernetes.io/os"))


def _has_own_kernel(mutation: Mutation) -> bool:
    name = mutation.pod.spec.runtime_class
    if not name:
        return False
    known = (mutation.context.runtime_classes or {}).get(name)
    return any(word in name or (known and word in known.handler) for word in _OWN_KERNEL)


def _add_runtime_class(mutation: Mutation) -> bool:
    pod, context = mutation.pod, mutation.context
    name = context.settings.gpu.runtime_class_name or (context.policy.runtime_class if context.policy else "nvidia")
    if pod.spec.runtime_class is not None or pods.class_is_absent(name, context):
        return False
    # The API server refuses a pod whose selector contradicts its class's.
    known = (context.runtime_classes or {}).get(name)
    if known and any(pod.spec.node_selector.get(key, value) != value for key, value in known.node_selector.items()):
        return False
    mutation.patch.put(("spec", "runtimeClassName"), name)
    return True


def _hide_gpus(mutation: Mutation) -> None:
    """CUDA images ask for every GPU, and the runtime that we added would hand them over."""
    for path, container in mutation.pod.all_containers():
        if not container.amounts("nvidia.com/") and not container.variable(pods.VISIBLE_DEVICES):
            mutation.patch.append((*path, "env"), {"name": pods.VISIBLE_DEVICES, "value": "void"})


def _add_readiness(mutation: Mutation, serves: Container) -> None:
    if mutation.has_container(READINESS):
        return
    context = mutation.context
    settings = context.settings.gpu.readiness
    command = ["hwadmit-probe", "--timeout", str(settings.timeout_seconds), "--on-timeout", settings.on_timeout]
    for path in settings.driver_paths:
        command += ["--driver", literal(path)]
    mounts: list[Json] = []
    privileged = context.pod_security.get(mutation.pod.namespace) == "privileged"
    if settings.marker == "always" or (settings.marker == "auto" and context.policy and privileged):
        folder = posixpath.dirname(settings.marker_path)
        volume = mutation.volume("hwadmit-gpu-marker", {"hostPath": {"path": folder, "type": "DirectoryOrCreate"}})
        mounts.append({"name": volume, "mountPath": folder, "readOnly": True})
        command += ["--marker", literal(settings.marker_path)]
    mutation.inject(READINESS, command, serves, mounts)
