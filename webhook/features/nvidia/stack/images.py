"""Holds the CUDA that an image's tag names to the nodes that its pod can run on."""

from collections.abc import Iterator

from webhook.api import nodes, placement
from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Cause, Finding, warning
from webhook.fields import value_at
from webhook.hardware.nvidia import cuda, gpu_pods, published
from webhook.kube.pods import Pod
from webhook.kube.scheduling import has_been_scheduled
from webhook.model.nodes import NodeInfo
from webhook.text import quote

TOO_NEW = warning(
    id="gpu-image-cuda",
    summary="An image's tag names a later major release of CUDA than a node can run",
    why="The container starts, and its program fails. The tag is only a hint, as no registry is asked, and NVIDIA's "
    "forward-compatibility libraries may bridge the gap on data center cards. A minor release is never reported.",
    fix="use an image for an earlier CUDA, or keep the pod to nodes that can run it",
)

_ANY = 99


def runs_everywhere(context: Context) -> int:
    """Gives the latest release that no node is known to be too old for."""
    return min((node.derived(_limit)[0] for node, _ in nodes.node_groups(context)), default=_ANY)


def _best_published(context: Context) -> tuple[int, str]:
    return max(map(_limit, published.sorts_of_gpu(context)), default=(_ANY, ""))


@check(on=POD, rules=[TOO_NEW])
def check_claimed(pod: Pod, context: Context) -> Iterator[Finding]:
    """Holds a container with a claim to the best GPU that is published, whatever the claim selects."""
    if "resourceClaims" not in pod.raw["spec"] or has_been_scheduled(pod.raw):
        return
    for path, container in pod.all_containers():
        named = cuda.named_by(str(container.image)) if value_at(pod.raw, (*path, "resources", "claims")) else None
        if named and not gpu_pods.asks(container) and (best := context.derived(_best_published))[0] < named:
            message = (
                f"the image names CUDA {named}, but the published GPUs run only up to CUDA {best[0]}: a node {best[1]}"
            )
            yield TOO_NEW.at((*path, "image"), message, cause=Cause.DISAGREEMENT)


@check(on=POD, rules=[TOO_NEW])
def check_images(pod: Pod, context: Context) -> Iterator[Finding]:
    lowest = context.derived(runs_everywhere)
    for path, container in pod.all_containers() if lowest < _ANY and not has_been_scheduled(pod.raw) else ():
        named = cuda.named_by(str(container.image)) if gpu_pods.asks(container) else None
        if named is None or named <= lowest:
            continue
        fits = placement.fits(placement.request_of(pod, context), context)
        hosts = [group.node for group, fit in fits if not fit.is_no]
        too_old = [node for node in hosts if node.derived(_limit)[0] < named]
        if too_old:
            most, why = too_old[0].derived(_limit)
            which = "the pod's nodes" if len(too_old) == len(hosts) else "some of the pod's nodes"
            message = (
                f"the image names CUDA {named}, but {which} run only up to CUDA {most}: {quote(too_old[0].name)} {why}"
            )
            yield TOO_NEW.at((*path, "image"), message, cause=Cause.DISAGREEMENT)


def _limit(node: NodeInfo) -> tuple[int, str]:
    limits = [(_ANY, "")]
    if level := cuda.level_of(node):
        limits.append((level, f"has driver {cuda.driver_of(node)}" if cuda.driver_of(node) else "has an older driver"))
    if (capability := cuda.capability_of(node)) and capability < cuda.TURING:
        limits.append((cuda.LAST_BEFORE_TURING, "has cards from before Turing, which later releases have dropped"))
    return min(limits)
