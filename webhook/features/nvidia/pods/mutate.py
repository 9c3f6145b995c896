"""Gives GPU pods their runtime class, toleration and readiness init container."""

import posixpath
import re
from collections.abc import Iterable

from webhook.api import builtin
from webhook.api.builtin import Debugging
from webhook.api.context import Context
from webhook.api.mutation import Mutation, literal
from webhook.features.nvidia.pods import classes
from webhook.features.nvidia.pods.checks import RUNTIME_CLASS
from webhook.fields import FieldPath, Json, dig, text_at
from webhook.hardware.dra import device_classes, references
from webhook.hardware.dra.claims import Claim
from webhook.hardware.nvidia import annotations, gpu_pods
from webhook.hardware.nvidia.pod_settings import GpuSettings
from webhook.hardware.nvidia.policy import policy_of
from webhook.hardware.nvidia.toleration import add_toleration, gpu_containers, is_left_alone
from webhook.kube.patch import Patch
from webhook.kube.pods import Container, Pod
from webhook.text import quote

READINESS = "hwadmit-gpu-ready"
# Our annotation once more, for `kubectl debug --copy-to`, which drops annotations but keeps init containers.
_ADDED_CLASS_VARIABLE = "ADDED_RUNTIME_CLASS"
_HOST = "/host"  # at its own path, a read-only `/run` would leave no place for the token's mount
_OWN_KERNEL = ("kata", "gvisor", "runsc")  # these show a container nothing of the node's driver
# Plugins such as Volcano's hand out NVIDIA's GPUs under names of their own, by the variable that `void` overrides.
_GIVES_A_GPU = re.compile(r"^nvidia[.]com/|/.*(gpu|cuda)")


def mutate(mutation: Mutation) -> None:
    pod, settings = mutation.pod, GpuSettings.of(mutation.context).gpu
    asking = gpu_containers(pod)
    if not (asking or gpu_pods.is_monitor(pod, mutation.context)) or is_left_alone(mutation):
        return

    def wanted(setting: bool, switch: str) -> bool:
        return setting and pod.annotations.get(switch) != "false"

    add_toleration(mutation)
    if _is_windows(pod):
        return
    confined = gpu_pods.is_confined(pod, mutation.context)  # then no annotation may open the node's GPUs to it
    hidden_under, added = our_class(pod), None
    waits = wanted(settings.readiness.enabled, annotations.READINESS_SWITCH) and not _has_own_kernel(mutation)
    if wanted(settings.runtime_class, annotations.RUNTIME_CLASS_SWITCH):
        added = _add_runtime_class(mutation)
        hides = asking and settings.hide_unrequested and (confined or wanted(True, annotations.HIDE_SWITCH))
        if added and (hides or pod.annotations.get(annotations.ADDED_CLASS) == added):  # as a second pass would find
            hidden_under = added
    if hidden_under:
        if pod.annotations.get(annotations.ADDED_CLASS) != hidden_under:
            mutation.patch.annotate(annotations.ADDED_CLASS, hidden_under)
        # A GPU's driver decides what its container sees. But any claim would do to get round a denial, and NVIDIA's
        # driver sets `void` too, so under a denial none is spared.
        hidden = pod.all_containers()
        if not confined and "resourceClaims" in pod.raw["spec"]:
            is_first_pass = added or (waits and not mutation.has_container(READINESS))
            spared = _claiming(pod, mutation.context, only_gpus=bool(is_first_pass))
            hidden = [placed for placed in hidden if placed[0] not in spared]
        hide_gpus(mutation.patch, hidden)
    if waits:
        _add_readiness(mutation, asking[0] if asking else pod.spec.containers[0], hidden_under)


def _claiming(pod: Pod, context: Context, only_gpus: bool) -> set[FieldPath]:
    """Finds the containers that list a claim, or one that may be for a GPU.

    Earlier releases spared them all, so a pod that has been here before is not asked what its claims are for.
    """
    resolved = references.resolved(pod, context) if only_gpus else ()
    others = {entry.name for entry, claim in resolved if claim and _is_for_other_devices(claim, context)}
    return {use.container_path for use in pod.derived(references.uses) if use.entry not in others}


def _is_for_other_devices(claim: Claim, context: Context) -> bool:
    drivers = (device_classes.filter_of(option, context).driver for option in claim.options)
    return all(driver and not _GIVES_A_GPU.search(f"/{driver}") for driver in drivers)


def hide_from_debuggers(debugging: Debugging, context: Context) -> list[Json]:
    patch = Patch(debugging.pod.raw)
    if GpuSettings.of(context).gpu.mutate and our_class(debugging.pod):
        hide_gpus(patch, debugging.containers)
    return patch.operations


def our_class(pod: Pod) -> str | None:
    """Returns the pod's runtime class, if we added it and hide the GPUs under it."""
    name = pod.spec.runtime_class
    if name is None or pod.annotations.get(annotations.ADDED_CLASS) == name:
        return name
    notes = (
        container.variable(_ADDED_CLASS_VARIABLE)
        for container in pod.spec.init_containers
        if container.name == READINESS
    )
    return name if any(note and note[1].value == name for note in notes) else None


def _is_windows(pod: Pod) -> bool:
    return "windows" in (dig(pod.raw, "spec", "os", "name"), pod.spec.node_selector.get("kubernetes.io/os"))


def _has_own_kernel(mutation: Mutation) -> bool:
    name = mutation.pod.spec.runtime_class
    if not name:
        return False
    known = mutation.context.table(builtin.RUNTIME_CLASS).get(name)
    return any(word in name or (known and word in known.handler) for word in _OWN_KERNEL)


def _add_runtime_class(mutation: Mutation) -> str | None:
    pod, context = mutation.pod, mutation.context
    if pod.spec.runtime_class is not None:
        return None
    name = context.derived(classes.addable)
    if name is None:
        if context.table(builtin.RUNTIME_CLASS).stale:
            preferred = quote(classes.preferred(context))
            message = f"hwadmit cannot see whether the RuntimeClass {preferred} still exists, so it is not added"
            help = "set `runtimeClassName` if the pod needs it; hwadmit's log says why its watch fails"
            mutation.findings.append(RUNTIME_CLASS.at(("spec",), message, help))
        return None
    # The API server refuses a pod whose selector contradicts its class's.
    known = context.table(builtin.RUNTIME_CLASS).get(name)
    if known and any(pod.spec.node_selector.get(key, value) != value for key, value in known.node_selector.items()):
        return None
    mutation.patch.put(("spec", "runtimeClassName"), name)
    return name


def hide_gpus(patch: Patch, containers: Iterable[tuple[FieldPath, Container]]) -> None:
    """Hides the GPUs from containers.

    CUDA images ask for every GPU, and the runtime that we added would hand them over.
    """
    for path, container in containers:
        has_gpu = any(map(_GIVES_A_GPU.search, container.amounts("")))
        if not has_gpu and not container.variable(gpu_pods.VISIBLE_DEVICES):
            patch.append((*path, "env"), gpu_pods.NO_GPUS)


def _add_readiness(mutation: Mutation, serves: Container, hidden_under: str | None) -> None:
    if mutation.has_container(READINESS):
        mutation.keep_guaranteed(READINESS, serves)
        return
    size = mutation.size_beside(serves)
    if not size.harmless:  # the pod can do without it
        return
    context = mutation.context
    settings = GpuSettings.of(context).gpu.readiness
    command = ["hwadmit-probe", "--timeout", str(settings.timeout_seconds), "--on-timeout", settings.on_timeout]
    for path in settings.driver_paths:
        command += ["--driver", literal(path)]
    mounts: list[Json] = []
    is_suited = policy_of(context) and builtin.pod_security(context, mutation.pod.namespace) == "privileged"
    if settings.marker == "always" or (settings.marker == "privileged" and is_suited):
        folder = posixpath.dirname(settings.marker_path)
        volume = mutation.volume("hwadmit-gpu-marker", {"hostPath": {"path": folder, "type": "DirectoryOrCreate"}})
        mounts.append({"name": volume, "mountPath": folder, "readOnly": True})
        command += ["--marker", literal(settings.marker_path)]
    elif settings.marker == "auto" and is_suited and (mount := _own_mount_of(settings.marker_path, mutation.pod)):
        mounts.append(mount)
        command += ["--marker", literal(_HOST + settings.marker_path)]
    env = [{"name": _ADDED_CLASS_VARIABLE, "value": hidden_under}] if hidden_under else []
    mutation.inject(READINESS, command, serves, size, mounts, env)


def _own_mount_of(marker: str, pod: Pod) -> Json | None:
    """Mounts a hostPath of the pod's that holds the marker.

    An SCC or a policy that we cannot see may forbid a new one.
    """
    for volume in pod.spec.volumes:
        path = text_at(volume, "hostPath", "path")
        if path and marker.startswith(path.rstrip("/") + "/"):
            return {"name": volume.get("name"), "mountPath": _HOST + path.rstrip("/"), "readOnly": True}
    return None
