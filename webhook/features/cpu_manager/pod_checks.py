"""Whether a pod gets the exclusive CPUs that it wants, and whether its kubelet will take it."""

from collections.abc import Iterator

from webhook.api.builtin import POD, RUNTIME_CLASS
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.features.cpu_manager import obstacles, refusals, signs
from webhook.hardware.cpu import amounts, machines
from webhook.hardware.cpu.amounts import Sized
from webhook.hardware.cpu.kinds import CLASS_PREFIX
from webhook.hardware.cpu.policies import Policy
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Pod

NOT_STATIC = warning(
    id="cpu-policy-not-static",
    summary="A pod wants exclusive CPUs on nodes that give out none",
    why="Only a kubelet with `cpuManagerPolicy: static` pins containers, and the default is `none`. A flag or a "
    "drop-in file that is not among the files may still set it.",
    fix="set `cpuManagerPolicy: static` on those nodes, or select nodes that have it",
)


def concerns_plain_pods(context: Context) -> bool:
    """Whether a pod with none of our words can want exclusive CPUs, or be refused for them."""
    if any(each.handler == signs.HANDLER for each in context.table(RUNTIME_CLASS).values()):
        return True
    known = context.derived(machines.fleet)
    if known is None:
        return False
    policies = [known.elsewhere, *(policy for _, policy in known.selected)]
    return any(each and each.is_static for each in policies) or any(each.topology for each in known.nodes)


@check(
    on=POD,
    rules=[obstacles.NOT_EXCLUSIVE, NOT_STATIC, refusals.SMT, refusals.NUMA],
    when=f"pod.spec.?runtimeClassName.orValue('').startsWith('{CLASS_PREFIX}')",
)
def check_cpus(pod: Pod, context: Context) -> Iterator[Finding]:
    says_so = signs.says_so(pod, context)
    if not says_so and context.derived(machines.fleet) is None:
        return
    defaults = amounts.defaults_for(pod, context)
    containers = amounts.of(pod, defaults or UNLIMITED)
    if defaults is None and not all(each.cpu.limit and each.memory.limit for each in containers):
        return  # a LimitRange that we cannot see may fill them in
    if not (says_so or any(each.whole_cpus for each in containers)):
        return
    suiting = machines.for_pod(pod, context)
    yield from unpinned(pod, containers, says_so, [each.policy for each in suiting])
    if suiting and (pinned := amounts.pinned(pod, containers)):
        fates = [refusals.on(each, pinned) for each in suiting]
        yield from fates[0] if all(fates) else ()


def unpinned(pod: Pod, containers: list[Sized], says_so: bool, possible: list[Policy | None]) -> Iterator[Finding]:
    """`possible` has the policy of each sort of node that it may run on. None is an unknown one."""
    policies = list(filter(None, possible))
    is_known = bool(possible) and len(policies) == len(possible)
    if says_so or (is_known and all(each.is_static for each in policies) and signs.looks_so(pod, containers)):
        yield from obstacles.of(pod, containers, any(each.pins_pod_level for each in policies))
    if says_so and is_known and not any(each.is_static for each in policies) and (main := signs.largest(containers)):
        message = f"under {policies[0].source} the CPU policy is not `static`, so the pod gets no exclusive CPUs"
        yield NOT_STATIC.at(main.cpu_path, message)
