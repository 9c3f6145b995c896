"""Checks programs that spread over several GPUs, against what their container is given."""

import re
from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.pitfalls import command_lines, gpu_containers
from webhook.features.pitfalls.command_lines import CommandOption
from webhook.features.pitfalls.gpu_containers import GpuContainer
from webhook.fields import text_at
from webhook.hardware.nvidia.gpu_pods import VISIBLE_DEVICES
from webhook.kube.pods import Container, Pod
from webhook.text import plural, quote

PARALLELISM = warning(
    id="gpu-parallelism",
    summary="A model server is told to use more GPUs than its container gets",
    why="vLLM, SGLang and TGI stop at start when their tensor parallelism, times their pipeline parallelism, is above "
    "the GPUs that they see. Nothing is said of a server that spans several pods.",
    fix="raise the limit, or lower the option",
)
SHARED_MEMORY = warning(
    id="gpu-shared-memory",
    summary="Several processes on several GPUs have the default `/dev/shm`",
    why="NCCL and PyTorch pass data through `/dev/shm`, which has 64 MiB. They may then fail with a bus error or "
    "`No space left on device`. It takes a sign of several processes, such as `torchrun` or tensor parallelism.",
    fix="mount an `emptyDir` with `medium: Memory` at `/dev/shm`",
)

TENSOR = command_lines.option_pattern("--tensor-parallel-size", "--tp-size", "--tp", "-tp", "--num-shard")
TENSOR_VARIABLES = ("NUM_SHARD", "NIM_TENSOR_PARALLEL_SIZE")  # TGI's and NIM's; an option wins over them
PIPELINE = command_lines.option_pattern("--pipeline-parallel-size", "--pp-size", "-pp")
PROCESSES = command_lines.option_pattern("--nproc-per-node", "--num-processes")
LAUNCHER = re.compile(r"\b(?:torchrun|deepspeed|horovodrun|mpirun|mpiexec|accelerate\s+launch|all_reduce_perf)\b")
SPANS_PODS = re.compile(r"(?i)--nnodes|--dist[-_]init[-_]addr|--master[-_]addr|(?<![a-z])ray(?![a-z])|multi[-_]?node")
# Their controllers join the pods of a group, and KubeRay also mounts `/dev/shm`.
_RAY, _LEADER_WORKER_SET = "ray.io/", "leaderworkerset."


@check(on=POD, rules=[PARALLELISM, SHARED_MEMORY])
def check_launches(pod: Pod, _: Context) -> Iterator[Finding]:
    for asking in gpu_containers.of(pod):
        container, gpus = asking.container, sum(asking.gpus.values())
        if not (container.command or container.args or container.env):
            continue
        tensor = [*command_lines.options(container, TENSOR)] or [*command_lines.variables(container, TENSOR_VARIABLES)]
        if tensor and not _may_have_more_gpus(pod, container):
            yield from _parallelism(asking, tensor, gpus)
        if gpus > 1 and not _has_shared_memory(pod, container) and (sign := _sign_of_processes(container, tensor)):
            message = f"container {quote(container.name)} uses {quote(sign)} on {gpus} GPUs with a `/dev/shm` of 64 MiB"
            yield SHARED_MEMORY.at(asking.place_of(next(iter(asking.gpus))), message)


def _parallelism(asking: GpuContainer, tensor: list[CommandOption], gpus: int) -> Iterator[Finding]:
    """Checks a launcher's parallelism against its container's GPUs.

    A script may choose between several commands, so the smallest counts.
    """
    least = min(tensor, key=lambda option: option.number or 0)
    stages = min((option.number or 1 for option in command_lines.options(asking.container, PIPELINE)), default=1)
    needed = (least.number or 0) * stages
    if needed > gpus:
        told = f"a tensor parallelism of {least.number}" + (f" in {stages} pipeline stages" if stages > 1 else "")
        message = f"container {quote(asking.container.name)} is given {told}, but only {plural(gpus, 'GPU')}"
        yield PARALLELISM.at((*asking.path, *least.path), message, f"request {needed}, or lower {quote(least.name)}")


def _may_have_more_gpus(pod: Pod, container: Container) -> bool:
    return bool(
        container.is_privileged
        or container.variable(VISIBLE_DEVICES)
        or pod.raw["spec"].get("resourceClaims")
        or SPANS_PODS.search(command_lines.text_of(container))
        or any(variable.name.startswith(("RAY_", "LWS_")) for variable in container.env)
        or any(label.startswith((_RAY, _LEADER_WORKER_SET)) for label in pod.labels)
        or text_at(pod.holder, "apiVersion").startswith((_RAY, _LEADER_WORKER_SET))
    )


def _has_shared_memory(pod: Pod, container: Container) -> bool:
    unused = container.variable("NCCL_SHM_DISABLE")
    return (
        any(mount.path.rstrip("/") in ("/dev/shm", "/dev") for mount in container.mounts)
        or pod.raw["spec"].get("hostIPC") is True
        or bool(unused and unused[1].value == "1")
        or text_at(pod.holder, "apiVersion").startswith(_RAY)
    )


def _sign_of_processes(container: Container, tensor: list[CommandOption]) -> str | None:
    counted = [*tensor, *command_lines.options(container, PROCESSES)]
    if counted:
        return next((option.name for option in counted if option.number != 1), None)
    launcher = LAUNCHER.search(command_lines.text_of(container))
    has_nccl = any(variable.name.startswith("NCCL_") for variable in container.env)
    return " ".join(launcher[0].split()) if launcher else "NCCL" if has_nccl else None
