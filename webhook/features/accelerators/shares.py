"""Checks shares of an NVIDIA GPU under HAMi and Volcano's vGPU plugin. Read in their sources; neither was run."""

from collections.abc import Iterator

from webhook.api.builtin import POD, WORKLOAD, Workload
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, Severity, error, warning
from webhook.fields import FieldPath, text_at
from webhook.hardware.accelerators.sharers import (
    CARDS,
    CORES,
    HAMI,
    MEMORY,
    PERCENTAGE,
    VGPU_CORES,
    VGPU_MEMORY,
    VOLCANO,
    uses_hami,
)
from webhook.kube import scheduling
from webhook.kube.pods import Container, Pod
from webhook.text import quote

AMOUNT = error(
    id="gpu-share-amount",
    summary="A share of a GPU under HAMi or Volcano has an impossible amount",
    why="Memory counts MiB and takes no unit, so `4Gi` is four billion of them. Cores and the memory percentage count "
    "per cent of one card. An amount that is only cut down or ignored is a warning.",
    fix="write memory in MiB, and a percentage up to 100",
    in_fragments=True,
)
HAMI_POD = warning(
    id="gpu-share-hami-pod",
    summary="A pod asks HAMi for a share, but is privileged or names its node",
    why="HAMi's webhook refuses such a pod. Older releases pass over it, and it stays Pending.",
    fix="remove `privileged`; choose the node with a `nodeSelector`",
)
SCHEDULER = warning(
    id="gpu-share-scheduler",
    summary="A pod asks for a share of a GPU from a scheduler that does not give it",
    why="Only Volcano's scheduler picks a card for `volcano.sh/vgpu-*`, and only KAI reads `gpu-fraction`. HAMi passes "
    "over a pod that names another scheduler. A webhook of your own may yet set the field.",
    fix="set `schedulerName` as the finding says",
)

_ALL = (*HAMI, *VOLCANO)
DEFAULT_SCHEDULERS = ("", "default-scheduler")
# HAMi's own name can be configured, so only these are known not to be it.
_NOT_HAMI = ("volcano", "kai-scheduler", "runai-scheduler", "yunikorn")
_MORE_MIB_THAN_ANY_CARD = 1_000_000  # also the least that a unit of M or above makes
_MIB = 2**20


@check(on=POD, rules=[AMOUNT])
def check_amounts(pod: Pod, _: Context) -> Iterator[Finding]:
    for path, container in pod.all_containers():
        if asked := container.amounts(_ALL):
            yield from _amounts((*path, "resources", "limits"), container, asked)


def _amounts(path: FieldPath, container: Container, asked: dict[str, int]) -> Iterator[Finding]:
    for name, amount in asked.items():
        place = (*path, name)
        asks = f"container {quote(container.name)} asks for {quote(container.resources.limits[name])} of `{name}`"
        if name in (MEMORY, VGPU_MEMORY) and amount >= _MORE_MIB_THAN_ANY_CARD:
            help = f"write `{max(1, amount // _MIB)}`, with no unit"
            yield AMOUNT.at(place, f"{asks}, which is {amount:,} MiB", help)
        elif name == PERCENTAGE and amount > 100 and MEMORY not in asked:  # beside that, only v2.10 reads it
            yield AMOUNT.at(place, f"{asks}, which HAMi refuses", f"write at most 100, or MiB under `{MEMORY}`")
        elif name in (CORES, VGPU_CORES) and amount > 100:
            yield AMOUNT.at(place, f"{asks}, which counts per cent of one card", "write at most 100", Severity.WARNING)
        elif name == PERCENTAGE and MEMORY in asked:
            yield AMOUNT.at(place, f"{asks}, but `{MEMORY}` wins over it", "keep one of the two", Severity.WARNING)
    if CARDS not in asked and (part := next((name for name in asked if name in VOLCANO), None)):
        message = f"container {quote(container.name)} asks for `{part}` of no card"
        finding = AMOUNT.at((*path, part), message, f"add `{CARDS}: 1`", Severity.WARNING)
        finding.in_fragments = False
        yield finding


@check(on=POD, rules=[HAMI_POD])
def check_hami_pod(pod: Pod, _: Context) -> Iterator[Finding]:
    if not uses_hami(pod):
        return
    for path, container in pod.all_containers():
        if container.is_privileged:
            message = f"container {quote(container.name)} is privileged, so HAMi gives the pod no share of a GPU"
            yield HAMI_POD.at((*path, "securityContext", "privileged"), message, "remove `privileged`")
    if text_at(pod.raw, "spec", "nodeName") and not scheduling.has_been_scheduled(pod.raw):
        message = "the pod has a `nodeName`, so HAMi's scheduler never picks a card for it"
        yield HAMI_POD.at(("spec", "nodeName"), message, "select the node by its label `kubernetes.io/hostname`")


# Not on other projects' kinds, whose controllers often set the scheduler.
@check(on=WORKLOAD, rules=[SCHEDULER])
def check_scheduler(workload: Workload, _: Context) -> Iterator[Finding]:
    pod = workload.pod
    scheduler = text_at(pod.raw, "spec", "schedulerName")
    if scheduler in _NOT_HAMI and uses_hami(pod):
        message = f"HAMi passes over a pod of the scheduler {quote(scheduler)}, so it gets no share of a GPU"
        yield SCHEDULER.at((*workload.path, "spec", "schedulerName"), message, "remove `schedulerName`")
    asking = next((path for path, container in pod.all_containers() if CARDS in container.amounts(CARDS)), None)
    if asking and scheduler in DEFAULT_SCHEDULERS:
        place = (*workload.path, *asking, "resources", "limits", CARDS)
        yield SCHEDULER.at(place, f"the default scheduler picks no card for `{CARDS}`", "set `schedulerName: volcano`")
