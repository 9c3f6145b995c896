"""Checks `NVIDIA_DRIVER_CAPABILITIES`, which picks the driver's libraries that the runtime mounts."""

import re
from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.pitfalls import command_lines, gpu_containers
from webhook.fields import text_at, value_at
from webhook.hardware.nvidia.policy import policy_of
from webhook.kube.pods import Container, Pod
from webhook.text import quote, suggest

CAPABILITIES = warning(
    id="gpu-driver-capabilities",
    summary="`NVIDIA_DRIVER_CAPABILITIES` lacks what the container uses, or has an unknown word",
    why="Without CDI the runtime mounts only the libraries named there: `video` for NVENC and NVDEC, `graphics` for "
    "EGL and Vulkan, `compute` for CUDA and `utility` for `nvidia-smi`. An unknown word stops the container. Where the "
    "variable is not set the image may set it, so nothing is said.",
    fix="add the capability, or write `all`",
    in_fragments=True,
)

VARIABLE = "NVIDIA_DRIVER_CAPABILITIES"
_KNOWN = ("all", "compute", "utility", "video", "graphics", "display", "compat32", "ngx")
# Searched in the command line, the variables and the image's own name.
SIGNS = {
    "video": re.compile(r"\w{0,8}(?:nvenc|nvdec|cuvid)|-hwaccel\s+cuda|^image=(?:jellyfin|plex|emby|tdarr)", re.M),
    "graphics": re.compile(r"\b(?:vulkaninfo|vkcube|glxinfo|eglinfo|MUJOCO_GL=egl|PYOPENGL_PLATFORM=egl)\b"),
    "compute": re.compile(r"\b(?:torchrun|vllm\s+serve|tritonserver)\b"),
    "utility": re.compile(r"\bnvidia-smi\b"),
}


@check(on=POD, rules=[CAPABILITIES])
def check_capabilities(pod: Pod, context: Context) -> Iterator[Finding]:
    for asking in gpu_containers.of(pod):
        container = asking.container
        found = container.variable(VARIABLE)
        if not found or not found[1].value or "$(" in found[1].value or not asking.nvidia_resources:
            continue
        if (policy := policy_of(context)) and policy.cdi:  # it mounts every library
            return
        given = [word for word in map(str.strip, found[1].value.split(",")) if word]
        place, what = (*asking.path, "env", found[0], "value"), f"`{VARIABLE}` of container {quote(container.name)}"
        if "all" in given:
            continue
        if unknown := next((word for word in given if word not in _KNOWN), None):
            yield CAPABILITIES.at(
                place, f"{what} has {quote(unknown)}, which is no capability", suggest(unknown, _KNOWN)
            )
            continue
        image = text_at(value_at(pod.raw, asking.path), "image").rpartition("/")[2]
        if lacking := _lacking(container, image, given):
            name, sign = next(iter(lacking.items()))
            message = f"{what} lacks `{name}`, which {quote(' '.join(sign.removeprefix('image=').split()))} needs"
            yield CAPABILITIES.at(place, message, f"write {quote(','.join((*given, *lacking)))}")


def _lacking(container: Container, image: str, given: list[str]) -> dict[str, str]:
    """Maps each capability that the container needs and is not given to the text that shows the need."""
    variables = (f"{variable.name}={variable.value}" for variable in container.env)
    text = "\n".join((command_lines.text_of(container), *variables, f"image={image}"))
    searched = {name: signs.search(text) for name, signs in SIGNS.items() if name not in given}
    return {name: match[0] for name, match in searched.items() if match}
