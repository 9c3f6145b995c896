"""Says how a pod shows that it wants exclusive CPUs. Whole CPUs alone do not."""

from webhook.api.builtin import RUNTIME_CLASS
from webhook.api.context import Context
from webhook.hardware.cpu import amounts, machines
from webhook.hardware.cpu.amounts import Sized
from webhook.hardware.cpu.kinds import CLASS_PREFIX
from webhook.kube import quantity
from webhook.kube.pods import Pod

EXCLUSIVE_CPUS = "hwadmit.io/exclusive-cpus"
HANDLER = "high-performance"

LOAD_BALANCING, QUOTA, IRQ = (f"{name}.crio.io" for name in ("cpu-load-balancing", "cpu-quota", "irq-load-balancing"))
C_STATES, GOVERNOR, SHARED = (f"cpu-{name}.crio.io" for name in ("c-states", "freq-governor", "shared"))
CRIO_ANNOTATIONS = (LOAD_BALANCING, QUOTA, IRQ, C_STATES, GOVERNOR, SHARED)
# CRI-O ignores these values, which is just what they ask for.
AS_USUAL = {LOAD_BALANCING: "enable", QUOTA: "enable", IRQ: "enable", SHARED: "disable"}


def crio_requests(pod: Pod) -> list[str]:
    """Lists the keys of the annotations that ask CRI-O for something."""
    return pod.derived(_crio_requests)


def _crio_requests(pod: Pod) -> list[str]:
    named = ((key, key.partition("/")[0]) for key in pod.annotations if key.startswith(CRIO_ANNOTATIONS))
    return [key for key, name in named if name in CRIO_ANNOTATIONS and pod.annotations[key] != AS_USUAL.get(name)]


def handler_of(pod: Pod, context: Context) -> str | None:
    """Returns the handler of the pod's runtime class, if that is known."""
    name = pod.spec.runtime_class or ""
    if runtime_class := context.table(RUNTIME_CLASS).get(name):
        return runtime_class.handler
    return HANDLER if machines.profile_of_class(name, context) else None


def has_opted_out(pod: Pod) -> bool:
    return pod.annotations.get(EXCLUSIVE_CPUS) == "false"


def says_so(pod: Pod, context: Context) -> bool:
    if has_opted_out(pod):
        return False
    if pod.annotations.get(EXCLUSIVE_CPUS) == "true" or crio_requests(pod):
        return True
    if not pod.spec.runtime_class:
        return False
    handler = handler_of(pod, context)
    return handler == HANDLER if handler else pod.spec.runtime_class.startswith(CLASS_PREFIX)


def largest(containers: list[Sized]) -> Sized | None:
    """Returns the container that the pod is there for, as far as amounts tell."""
    return max((sized for sized in containers if sized.lasts), key=lambda sized: max(sized.cpu), default=None)


def looks_so(pod: Pod, containers: list[Sized]) -> bool:
    """Recognises a pod sized for a static policy: its largest container names whole CPUs, and requests them all."""
    main = largest(containers)
    if main is None or not main.whole_cpus or has_opted_out(pod) or amounts.pool_users(pod):
        return False
    limits, requests = main.container.resources.limits, main.container.resources.requests
    bursts = "memory" in limits and quantity.parse(requests.get("memory", limits["memory"])) != main.memory.limit
    return "cpu" in limits and not (bursts and main.whole_cpus == 1)  # 1 is the commonest limit of all
