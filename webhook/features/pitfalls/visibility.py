"""Finds containers that see other GPUs than those that they request."""

from collections.abc import Iterator

from webhook.api.builtin import POD
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.pitfalls import gpu_containers, node_shares
from webhook.hardware.accelerators import sharers
from webhook.hardware.nvidia.names import GPU, MIG_PREFIX
from webhook.kube.pods import Pod
from webhook.text import quote

PRIVILEGED = warning(
    id="gpu-privileged",
    summary="A privileged container requests some of a node's GPUs",
    why="It reaches every GPU of the node, whatever its limit, and most programs then start on the first one. It is "
    "reported only where the pod evidently takes part of a node: less than each known node that it could get has. With "
    "none known, that is a slice of a card, less than the board that its selectors name, or under four of any node.",
    fix="remove `privileged`, and add only the capabilities that it needs",
)
MIXED = warning(
    id="gpu-mig-profiles-mixed",
    summary="A container requests two MIG profiles, or a profile and a whole GPU",
    why="The device plugin answers for each resource with its own `NVIDIA_VISIBLE_DEVICES`, and the kubelet keeps one "
    "of them. The other device is reserved but not visible.",
    fix="give each profile a container of its own, or request one larger profile",
    in_fragments=True,
)


@check(on=POD, rules=[PRIVILEGED])
def check_privileged(pod: Pod, context: Context) -> Iterator[Finding]:
    for path, container, gpus in gpu_containers.of(pod):
        if not container.is_privileged or sharers.uses_hami(pod):  # HAMi refuses it, which another rule says
            continue
        name, amount = next(iter(gpus.items()))
        if node_shares.takes_part(pod, name, context):
            message = f"container {quote(container.name)} requests {amount} of {quote(name)}, but is privileged"
            yield PRIVILEGED.at((*path, "securityContext", "privileged"), f"{message}, so it sees every GPU")


@check(on=POD, rules=[MIXED])
def check_mixed_resources(pod: Pod, _: Context) -> Iterator[Finding]:
    for asking in gpu_containers.of(pod):
        if len(asking.gpus) < 2:
            continue
        names = [name for name in asking.gpus if name == GPU or name.startswith(MIG_PREFIX)]
        if len(names) > 1:
            first, second = sorted(names[:2])  # the API server sorts them too
            message = f"container {quote(asking.container.name)} requests {quote(first)} and {quote(second)}"
            yield MIXED.at(asking.place_of(names[1]), f"{message}, and sees only one of them")
