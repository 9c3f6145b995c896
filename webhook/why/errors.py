"""Recognises the known errors of CUDA, NVML and the container runtime, and sets them against the pod and its node."""

import re
from collections.abc import Callable
from typing import NamedTuple

from webhook.api.diagnosis import last_line, logs_command
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia import cuda
from webhook.hardware.nvidia.names import DOMAIN, GPU, is_gpu
from webhook.kube.metadata import labels_of
from webhook.text import quote
from webhook.why.answer import Cause
from webhook.why.reads import Reads
from webhook.why.wording import pod_name, quotation


class Failing(NamedTuple):
    """Holds the container that holds a pod up. Its status is empty if the kubelet has written none."""

    reads: Reads
    pod: Json
    status: Json

    @property
    def name(self) -> str:
        return text_at(self.status, "name")

    @property
    def subject(self) -> str:
        return f"container {quote(self.name)} of {pod_name(self.pod)}" if self.name else pod_name(self.pod)

    @property
    def container(self) -> Json:
        every = mappings_at(self.pod, "spec", "containers") + mappings_at(self.pod, "spec", "initContainers")
        return next((one for one in every if one["name"] == self.name), every[0])

    @property
    def node_name(self) -> str:
        return text_at(self.pod, "spec", "nodeName")

    @property
    def logs(self) -> str:
        is_past = "terminated" not in mapping_at(self.status, "state") and bool(self.status.get("restartCount"))
        return logs_command(self.pod, self.status or None)[:-1] + (" --previous" if is_past else "") + "`"

    @property
    def has_gpu(self) -> bool:
        resources = mapping_at(self.container, "resources")
        asked = (name for name, amount in mapping_at(resources, "limits").items() if str(amount) != "0")
        return bool(resources.get("claims")) or any(map(is_gpu, asked))

    def label(self, *names: str) -> str:
        """Gives the first of NVIDIA's labels that the node has."""
        labels = labels_of(self.reads.node(self.node_name) or {})
        return next(filter(None, (labels.get(DOMAIN + name) for name in names)), "")

    def version(self, name: str, old_name: str) -> str:
        parts = (self.label(f"{name}.{part}", f"{old_name}.{part}") for part in ("major", "minor"))
        return self.label(f"{name}.full") or ".".join(filter(None, parts))


_Verdict = tuple[str, str]  # what the pod and the node add to the error, and the next step


def _driver(failing: Failing) -> str:
    version, level = failing.version("cuda.driver-version", "cuda.driver"), _cuda_level(failing)
    if not version:
        return "the node's driver is not known"
    return f"the node has driver {version}" + (f", which goes up to CUDA {level}" if level else "")


def _cuda_level(failing: Failing) -> str:
    return failing.version("cuda.runtime-version", "cuda.runtime")


def _card(failing: Failing) -> str:
    product, capability = failing.label("gpu.product"), failing.version("gpu.compute", "gpu.compute")
    if not product:
        return "the node's card is not known"
    return f"the node's card is {quote(product)}" + (f", of compute capability {capability}" if capability else "")


def _too_old(failing: Failing) -> _Verdict:
    if not failing.has_gpu:  # CUDA says the same when it finds no driver at all
        return _not_visible(failing)
    image, level = text_at(failing.container, "image"), _cuda_level(failing)
    facts, major = _driver(failing), cuda.named_by(image)
    step = (
        f"use an image built for {f'CUDA {level} or earlier' if level else 'an earlier CUDA'}, "
        f"or upgrade the node's driver"
    )
    if major:
        facts += f", and the image {quote(image)} names CUDA {major}"
        if level.partition(".")[0].isdecimal() and major < int(level.partition(".")[0]):
            return f"{facts}, so the driver's library may not have reached it", _not_visible(failing)[1]
    return facts, step


def _not_visible(failing: Failing) -> _Verdict:
    if not failing.has_gpu:
        return "the container requests no GPU", f"give it a limit of `{GPU}`, or a claim"
    if runtime := text_at(failing.pod, "spec", "runtimeClassName"):
        step = "see that it does not set `NVIDIA_VISIBLE_DEVICES`, `CUDA_VISIBLE_DEVICES` or `LD_LIBRARY_PATH` amiss"
        return f"it requests one, under the RuntimeClass {quote(runtime)}", step
    step = "set `runtimeClassName: nvidia`, unless the node uses CDI or NVIDIA's runtime by default"
    return "it requests one, and has no `runtimeClassName`", step


def _gpu_memory(failing: Failing) -> _Verdict:
    asked = [name for name in mapping_at(failing.container, "resources", "limits") if is_gpu(name)]
    memory = failing.label(*(f"{name.removeprefix(DOMAIN).removesuffix('.shared')}.memory" for name in asked))
    facts = _card(failing) + (f", and each {quote(asked[0])} has {memory} MiB" if memory else "")
    if (sharing := failing.label("gpu.sharing-strategy")) not in ("", "none"):
        return f"{facts}, shared with other pods by {quote(sharing)}", "use less of it, or a GPU that is not shared"
    return facts, "use a smaller model or batch, more GPUs, or a card or MIG profile with more memory"


def _handler(failing: Failing) -> _Verdict:
    node = failing.reads.node(failing.node_name)
    runtime = text_at(node, "status", "nodeInfo", "containerRuntimeVersion") or "container runtime"
    facts = (
        f"the node's {runtime} has no handler for the RuntimeClass "
        f"{quote(text_at(failing.pod, 'spec', 'runtimeClassName'))}"
    )
    return (
        facts,
        "add the handler to the runtime's config, as NVIDIA's container toolkit does for its own, and restart it",
    )


def _architecture(failing: Failing) -> _Verdict:
    own = text_at(failing.reads.node(failing.node_name), "status", "nodeInfo", "architecture")
    facts = f"the node is {own}" if own else "the node's architecture is not known"
    return facts, "use an image built for that architecture; a script without `#!` fails so too"


def _with(facts: Callable[[Failing], str] | None, step: str) -> Callable[[Failing], _Verdict]:
    return lambda failing: (facts(failing) if facts else "", step)


class _Known(NamedTuple):
    id: str
    pattern: str  # it takes no free text, since a snapshot keeps what it matches
    judge: Callable[[Failing], _Verdict]


# The first that is found wins, so those that other errors follow from come first.
_KNOWN = [
    _Known(
        "runtime-handler-missing",
        r'no runtime for "[\w.-]+" is configured|failed to find runtime handler [\w.-]+',
        _handler,
    ),
    _Known(
        "cdi-device-unresolved",
        r"unresolvable CDI devices(?: [\w.-]+/[\w.-]+=[\w.:-]+)?",
        _with(
            None,
            "have the toolkit and the device plugin or DRA driver write their CDI specs anew, by restarting them there",
        ),
    ),
    _Known(
        "gpu-hardware-error",
        r"uncorrectable (?:ECC|NVLink) error|GPU is lost|fallen off the bus",
        _with(_card, "have the node drained and its card reset or replaced; its `dmesg` has the Xid"),
    ),
    _Known(
        "nvml-version-mismatch",
        r"(?i:Driver/library version mismatch)",
        _with(
            _driver,
            "reboot the node if its driver was upgraded; otherwise take the driver's libraries out of the image",
        ),
    ),
    _Known(
        "cuda-library-mismatch",
        r"(?:Error 803: )?system has unsupported display driver / cuda driver combination"
        r"|(?:Error 804: )?forward compatibility was attempted on non supported HW",
        _with(
            _driver,
            "take the image's `/usr/local/cuda/compat` off its library path, so that it uses the node's libcuda",
        ),
    ),
    _Known(
        "cuda-driver-too-old",
        r"CUDA driver version is insufficient for CUDA runtime version|NVIDIA driver on your system is too old"
        r"|unsatisfied condition: cuda>=[\d.]*\d|cudaErrorInsufficientDriver"
        r"|PTX was compiled with an unsupported toolchain",
        _too_old,
    ),
    _Known(
        "gpu-fabric-not-ready",
        r"(?:Error )?802: system not yet initialized|cudaErrorSystemNotReady|CUDA_ERROR_SYSTEM_NOT_READY",
        _with(_card, "see that the node's Fabric Manager runs, in the driver's version"),
    ),
    _Known(
        "gpu-access-lost",
        r"Failed to initialize NVML: Unknown Error",
        _with(None, "delete the pod; a reload of systemd takes GPUs from containers, unless the node uses CDI"),
    ),
    _Known(
        "gpu-runtime-failing",
        r"nvidia-container-cli(?:\.real)?: [a-z]+ error(?:: nvml error: driver not loaded)?"
        r"|nvidia-container-runtime\"?: (?:no such file|executable file not found)",
        _with(_driver, "see the node's driver and container toolkit; `hwadmit doctor` looks at both"),
    ),
    _Known(
        "gpu-not-supported",
        r"no kernel image is available for execution on the device"
        r"|sm_\d+a? is not compatible with the current PyTorch installation"
        r"|only supported on GPUs with compute capability of at least [\d.]*\d",
        _with(_card, f"use a build or settings for that card, or select another by `{DOMAIN}gpu.compute.major`"),
    ),
    _Known(
        "gpu-out-of-memory",
        r"CUDA (?:error: )?out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation",
        _gpu_memory,
    ),
    _Known(
        "gpu-busy",
        r"CUDA-capable devices?(?:\(s\))? (?:is/)?are busy or unavailable",
        _with(_card, "see the card's compute mode and its processes, with `nvidia-smi` on the node"),
    ),
    _Known(
        "gpu-not-visible",
        r"no CUDA-capable device is detected|No CUDA GPUs are available|Found no NVIDIA driver|CUDA_ERROR_NO_DEVICE"
        r"|lib(?:cuda|nvidia-ml)\.so(?:\.1)?: cannot open shared object file|NVML Shared Library Not Found"
        r"|ERROR_LIBRARY_NOT_FOUND"
        r"|nvidia-smi\"?: (?:executable file |command )?not found",
        _not_visible,
    ),
    _Known(
        "shared-memory-full",
        r"insufficient shared memory \(shm\)|Error while creating shared memory segment",
        _with(None, "mount an `emptyDir` with `medium: Memory` at `/dev/shm`, which otherwise has 64 MiB"),
    ),
    _Known("wrong-architecture", r"exec format error", _architecture),
]
IDS = [known.id for known in _KNOWN]
_WARNING = re.compile(r"(?i:warn)|^W\d{4} |: W ")
_STARTER = re.compile(r"(?m)^hwadmit-starter: .*")
# With these, the doctor's diagnosis of the node may be the cause behind the error.
MAY_BE_THE_NODES = (
    *("runtime-handler-missing", "cdi-device-unresolved", "gpu-runtime-failing", "gpu-hardware-error"),
    *("gpu-not-visible", "nvml-version-mismatch", "waiting-for-gpu-stack", "injected-container-failing"),
)


def recognised_in(text: str) -> str:
    """Keeps only the phrase that we know a program to have ended for. A warning that it outlived is none."""
    *earlier, last = text.strip().split("\n")
    found = _first_known("\n".join([*(line for line in earlier if not _WARNING.search(line)), last]))
    return found[1] if found else "".join(_STARTER.findall(last_line(last)))


def _first_known(text: str) -> tuple[_Known, str] | None:
    return next(((known, match[0]) for known in _KNOWN if (match := re.search(known.pattern, text))), None)


def cause_of(failing: Failing, text: str, ending: str) -> Cause | None:
    last = text.strip().rpartition("\n")[2]
    if found := _first_known(recognised_in(text) or text):
        known, phrase = found
        facts, step = known.judge(failing)
        message = f"{failing.subject} {ending}, with {quotation(phrase)}" + (f"; {facts}" if facts else "")
        return Cause(
            known.id,
            message + (f"; its last words are {quotation(last_line(last))}" if phrase not in last else ""),
            step,
        )
    if _STARTER.match(last):
        step = "correct the pod's `nokia.k8s.io/cpus` annotation, or the CPU pools of its node"
        return Cause("starter-failed", f"{failing.subject} {ending}: {quotation(last_line(last))}", step)
    return None
