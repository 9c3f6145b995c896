"""Tells whether a pod gets the exclusive CPUs that it wants, and whether its kubelet will take it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from webhook.api import placement
from webhook.api.builtin import NODE, POD, RUNTIME_CLASS
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.nodes import node_groups
from webhook.features.cpu_manager import obstacles, refusals, signs
from webhook.hardware.cpu import amounts, machines
from webhook.hardware.cpu.amounts import Sized
from webhook.hardware.cpu.kinds import TOPOLOGY
from webhook.hardware.cpu.machines import Machine
from webhook.hardware.cpu.policies import Policy
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.pods import Pod
from webhook.model import selectors
from webhook.model.fitting import CHOOSING, fit
from webhook.model.groups import NodeGroup
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import Reason
from webhook.model.requests import PodRequest

NOT_STATIC = warning(
    id="cpu-policy-not-static",
    summary="A pod wants exclusive CPUs on nodes that give out none",
    why="Only a kubelet with `cpuManagerPolicy: static` pins containers, and the default is `none`. A flag or a "
    "drop-in file that is not among the files may still set it.",
    fix="set `cpuManagerPolicy: static` on those nodes, or select nodes that have it",
)


def concerns_plain_pods(context: Context) -> bool:
    """Returns whether a pod with none of our words can want exclusive CPUs, or be refused for them."""
    if any(runtime_class.handler == signs.HANDLER for runtime_class in context.table(RUNTIME_CLASS).values()):
        return True
    known = context.derived(machines.policies)
    if known is None:
        return False
    policies = [known.elsewhere, *(policy for _, policy in known.selected)]
    return any(policy and policy.is_static for policy in policies) or bool(context.table(TOPOLOGY))


@check(on=POD, rules=[amounts.NOT_EXCLUSIVE, NOT_STATIC, refusals.SMT, refusals.NUMA])
def check_cpus(pod: Pod, context: Context) -> Iterator[Finding]:
    says_so = signs.says_so(pod, context)
    if not says_so and context.derived(machines.policies) is None:
        return
    containers = _sized(pod, context)
    if containers is None or not (says_so or any(container.whole_cpus for container in containers)):
        return
    policies, possible = _candidates(pod, context)
    yield from unpinned(pod, containers, says_so, policies)
    if pinned := amounts.pinned(pod, containers):
        fates: dict[Machine, list[Finding]] = {}
        for machine in possible:
            fates[machine] = fates.get(machine) or refusals.on(machine, pinned)
            if not fates[machine]:
                return
        yield from next(iter(fates.values()), ())


def alignment(request: PodRequest, node: NodeInfo, context: Context) -> Iterator[Reason]:
    """Adds the kubelet's refusals to the scheduler's filters, which do not know of them."""
    known = context.derived(machines.policies)
    containers = known and _sized(request.pod, context)
    if known and containers and (pinned := amounts.pinned(request.pod, containers)):
        for refusal in refusals.on(machines.of_node(node, known, context), pinned):
            yield Reason("CPUAlignment", f"would refuse it: {refusal.message}", refusal.path, help=refusal.help)


def _sized(pod: Pod, context: Context) -> list[Sized] | None:
    """Gives None if a LimitRange that we cannot see may fill in amounts."""
    defaults = amounts.defaults_for(pod, context)
    containers = amounts.of(pod, defaults or UNLIMITED)
    is_whole = all(container.cpu.limit and container.memory.limit for container in containers)
    return containers if defaults is not None or is_whole else None


def _candidates(pod: Pod, context: Context) -> tuple[list[Policy | None], Iterable[Machine]]:
    """Finds the policies of the nodes that the pod may get to, and yields those nodes' CPUs only as they are needed."""
    known = context.derived(machines.policies)
    if known is None:
        return [], ()
    request = _with_profile(placement.request_of(pod, context), context)
    groups = _groups(request, known, context)
    members = (member for group in groups for member in node_groups(context).members(group))
    unlisted = [node for node in _only_in_topologies(context) if fit(request, node, filters=CHOOSING).is_yes]
    standing = [*(group.node for group in groups), *unlisted]
    if not standing:
        policy = known.of_coming_node(request)
        return ([policy], [Machine(policy)]) if policy else ([], ())
    every = chain(standing, members if context.table(TOPOLOGY) else ())
    return list(map(known.of_node, standing)), (machines.of_node(node, known, context) for node in every)


def _groups(request: PodRequest, known: machines.Policies, context: Context) -> list[NodeGroup]:
    """Finds the groups that could take the pod, or failing that, those that it selects."""
    of_policies = [requirement for selector, _ in known.selected for requirement in selectors.of_labels(selector)]
    selected = [
        (group, verdict)
        for group, verdict in placement.fits(request, context, also=of_policies)
        if all(reason.filter not in ("NodeName", "NodeAffinity") for reason in (*verdict.reasons, *verdict.doubts))
    ]
    return [group for group, verdict in selected if not verdict.is_no] or [group for group, _ in selected]


def _only_in_topologies(context: Context) -> list[NodeInfo]:
    """Lists the nodes of which files hold a NodeResourceTopology, and no Node."""
    table = context.table(TOPOLOGY)
    names = () if table.is_listed() and context.table(NODE) else sorted(name for _, name in table.names())
    return [NodeInfo(name) for name in names if context.table(NODE).get(name) is None]


def _with_profile(request: PodRequest, context: Context) -> PodRequest:
    """Adds the selector of the RuntimeClass that a PerformanceProfile is yet to make."""
    name = request.pod.runtime_class
    profile = None if context.table(RUNTIME_CLASS).get(name) else machines.profile_of_class(name, context)
    return (
        replace(request, selector=[*request.selector, *selectors.of_labels(profile.selector)]) if profile else request
    )


def unpinned(pod: Pod, containers: list[Sized], says_so: bool, possible: list[Policy | None]) -> Iterator[Finding]:
    """Reports why a pod does not get exclusive CPUs.

    `possible` has the policy of each sort of node that it may run on. None is an unknown one.
    """
    policies = list(filter(None, possible))
    is_known = bool(possible) and len(policies) == len(possible)
    if says_so or (is_known and all(policy.is_static for policy in policies) and signs.looks_so(pod, containers)):
        yield from obstacles.of(pod, containers, any(policy.pins_pod_level for policy in policies))
    if (
        says_so
        and is_known
        and not any(policy.is_static for policy in policies)
        and (main := signs.largest(containers))
    ):
        message = f"under {policies[0].source} the CPU policy is not `static`, so the pod gets no exclusive CPUs"
        yield NOT_STATIC.at(main.cpu_path, message)
