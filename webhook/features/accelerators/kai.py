"""Checks the annotations by which a pod asks the KAI scheduler for part of a GPU.

Read in its source; it was not run.
"""

import re
from collections.abc import Iterator

from webhook.api.builtin import POD, WORKLOAD, Workload
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, error
from webhook.api.match import PodField
from webhook.api.names import AnnotationUse, PodAnnotation
from webhook.features.accelerators import shares
from webhook.fields import mapping_at, text_at
from webhook.hardware.nvidia.names import GPU
from webhook.kube.pods import Pod
from webhook.text import quote, suggest

REQUEST = error(
    id="gpu-share-kai",
    summary="KAI refuses a pod's GPU fraction",
    why="`gpu-fraction` lies above 0 and below 1, and `gpu-memory` is a whole number of MiB. A pod has one of them, or "
    "an `nvidia.com/gpu` limit. Only pods with `schedulerName: kai-scheduler` are judged.",
    fix="keep one way to ask for the GPU",
)

SCHEDULER, QUEUE = "kai-scheduler", "kai.scheduler/queue"
_FRACTION, _MEMORY = "gpu-fraction", "gpu-memory"
_DEVICES, _CONTAINER = f"{_FRACTION}-num-devices", f"{_FRACTION}-container-name"
# Not `gpu-memory`, a name that people also use for notes of their own.
ANNOTATIONS = [PodAnnotation(name, AnnotationUse.CONFIG) for name in (_FRACTION, _DEVICES, _CONTAINER)]
_POSITIVE = re.compile(r"0*[1-9][0-9]{0,18}")
MEMORY_FIELD = PodField(("metadata", "annotations", _MEMORY))


@check(on=POD, rules=[REQUEST])
def check_annotations(pod: Pod, _: Context) -> Iterator[Finding]:
    if text_at(pod.raw, "spec", "schedulerName") != SCHEDULER:
        return
    for name, message, help in _refusals(pod):
        yield REQUEST.at(("metadata", "annotations", name), message, help)
    chosen, containers = pod.annotations.get(_CONTAINER), [container.name for _, container in pod.all_containers()]
    if chosen is not None and chosen not in containers and pod.annotations.keys() & {_FRACTION, _MEMORY}:
        # Another webhook may yet inject it.
        message = f"`{_CONTAINER}` is {quote(chosen)}, but the pod has no such container"
        yield REQUEST.at(("metadata", "annotations", _CONTAINER), message, suggest(chosen, containers)).as_warning()


def _refusals(pod: Pod) -> Iterator[tuple[str, str, str | None]]:
    given = pod.annotations
    ways = [name for name in (_FRACTION, _MEMORY) if name in given]
    if len(ways) > 1:
        yield _MEMORY, f"KAI refuses `{_MEMORY}` beside `{_FRACTION}`", None
    elif ways and any(GPU in container.resources.limits for _, container in pod.all_containers()):
        yield ways[0], f"KAI refuses `{ways[0]}` beside a limit of `{GPU}`", None
    elif _DEVICES in given and not ways:
        yield _DEVICES, f"KAI refuses `{_DEVICES}` with no size", f"add `{_FRACTION}` or `{_MEMORY}`"
    if _FRACTION in given and not _is_fraction(given[_FRACTION]):
        message = f"`{_FRACTION}` is {quote(given[_FRACTION])}, which is no number above 0 and below 1"
        yield _FRACTION, message, f'write a number such as "0.5", or request whole GPUs with `{GPU}`'
    for name, unit in ((_MEMORY, "MiB, with no unit"), (_DEVICES, "GPUs")):
        if name in given and not _POSITIVE.fullmatch(given[name]):
            yield name, f"`{name}` is {quote(given[name])}, which is no positive whole number", f"count {unit}"


def _is_fraction(text: str) -> bool:
    try:
        return 0 < float(text) < 1
    except ValueError:
        return False


@check(on=WORKLOAD, rules=[shares.SCHEDULER])
def check_scheduler(workload: Workload, _: Context) -> Iterator[Finding]:
    pod = workload.pod
    name = next((key for key in (_FRACTION, _MEMORY) if key in pod.annotations), None)
    if name is None or text_at(pod.raw, "spec", "schedulerName") not in shares.DEFAULT_SCHEDULERS:
        return
    labels = pod.labels.keys() | mapping_at(workload.raw, "metadata", "labels")
    # Run:ai reads the same annotations, and sets its scheduler for whole namespaces.
    is_for_run_ai = pod.namespace.startswith("runai-") or bool(labels & {"project", "runai/queue"})
    if QUEUE in labels or (name == _FRACTION and not is_for_run_ai):
        message = f"the default scheduler does not read `{name}`, so the pod runs with no GPU"
        place = (*workload.path, "metadata", "annotations", name)
        yield shares.SCHEDULER.at(place, message, f"set `schedulerName: {SCHEDULER}`")
