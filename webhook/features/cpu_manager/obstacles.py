"""Says why a pod's containers stay on the shared CPUs."""

import re
from collections.abc import Iterator

from webhook.api.findings import Finding
from webhook.features.cpu_manager import signs
from webhook.fields import FieldPath
from webhook.hardware.cpu import amounts
from webhook.hardware.cpu.amounts import NOT_EXCLUSIVE, Amount, Sized
from webhook.kube import quantity
from webhook.kube.pods import Pod
from webhook.text import quote

_LIMIT_RANGER = "kubernetes.io/limit-ranger"


def of(pod: Pod, containers: list[Sized], pins_pod_level: bool = False) -> Iterator[Finding]:
    if users := amounts.pool_users(pod):
        path, container = users[0]
        message = f"container {quote(container.name)} takes a CPU-Pooler pool and so requests no cpu: "
        message += "the pod is not Guaranteed, and the kubelet pins nothing"
        yield NOT_EXCLUSIVE.at(path, message, "use either the pools or the static policy")
    elif not amounts.pod_level(pod):
        for sized in containers:
            yield from _not_guaranteed(pod, sized)
        yield from _fractions(pod, containers)
    elif not pins_pod_level:
        message = "the pod has pod-level `spec.resources`, so none of its containers gets exclusive CPUs"
        yield NOT_EXCLUSIVE.at(("spec", "resources"), message, "remove it, and give each container its own limits")


def _not_guaranteed(pod: Pod, sized: Sized) -> Iterator[Finding]:
    both = {"cpu": sized.cpu, "memory": sized.memory}
    unlimited = [name for name, amount in both.items() if not amount.limit]
    unequal = [name for name, amount in both.items() if amount.limit and not amount.is_fixed]
    faults = [f"has no {' or '.join(unlimited)} limit"] if unlimited else []
    faults += [_inequality(pod, sized, name, both[name]) for name in unequal]
    if faults:
        written = [name for name in unequal if name in sized.container.resources.requests]
        path: FieldPath = (*sized.path, "resources", "requests", written[0]) if written else sized.path
        noun = "container" if sized.path[1] == "containers" else "sidecar" if sized.lasts else "init container"
        message = f"{noun} {quote(sized.container.name)} {' and '.join(faults)}"
        yield NOT_EXCLUSIVE.at(path, f"{message}, so the pod is not Guaranteed and gets no exclusive CPUs")


def _inequality(pod: Pod, sized: Sized, name: str, amount: Amount) -> str:
    limits, requests = sized.container.resources.limits, sized.container.resources.requests
    request, limit = requests.get(name, quantity.text(amount.request)), limits.get(name, quantity.text(amount.limit))
    is_default = name not in limits or _was_defaulted(pod, sized.container.name, name)
    note = " (by a LimitRange's defaults)" if is_default else ""
    return f"requests {quote(request)} of {name} with a limit of {quote(limit)}{note}"


def _was_defaulted(pod: Pod, container: str, name: str) -> bool:
    """Returns whether a LimitRange gave the container this amount.

    The API server notes what it filled in, as in `cpu, memory request for container app; cpu limit for ...`.
    """
    notes = re.split("[:;]", pod.annotations.get(_LIMIT_RANGER, ""))
    return any(name in note.partition(" for ")[0] and note.endswith(f"container {container}") for note in notes)


def _fractions(pod: Pod, containers: list[Sized]) -> Iterator[Finding]:
    """Reports a fractional cpu of the main container.

    Others may be fractional beside a whole one, unless an annotation names them.
    """
    named = {key.partition("/")[2] for key in signs.crio_requests(pod)}
    has_whole = any(sized.lasts and sized.cpu.limit > 0 and sized.cpu.limit.denominator == 1 for sized in containers)
    main = None if has_whole else signs.largest(containers)
    for sized in containers:
        if sized.cpu.limit.denominator > 1 and (sized is main or sized.container.name in named):
            written = sized.container.resources.limits.get("cpu", quantity.text(sized.cpu.limit))
            message = f"container {quote(sized.container.name)} has {quote(written)} of cpu, which is no whole number, "
            yield NOT_EXCLUSIVE.at(sized.cpu_path, f"{message}so it gets no exclusive CPU", "ask for whole CPUs")
