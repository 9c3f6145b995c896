"""Finds pods that were refused for their CPUs or left on the shared ones, and CPU-Pooler beside the static policy."""

from collections.abc import Iterable, Iterator
from functools import cache

from webhook.api.builtin import NODE, RUNTIME_CLASS
from webhook.api.context import Context
from webhook.api.diagnosis import Diagnosis, Evidence, diagnoser
from webhook.api.findings import Finding
from webhook.api.nodes import has_labels
from webhook.features.cpu_manager import beside_pooler, obstacles, pod_checks, refusals, signs
from webhook.fields import Json, dig, text_at
from webhook.hardware.cpu import amounts
from webhook.hardware.cpu.kinds import PROFILE, PerformanceProfile
from webhook.hardware.cpu.policies import Policy
from webhook.kube import quantity
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import label_of, name_of
from webhook.kube.pods import Pod
from webhook.kube.status import is_ready
from webhook.model.nodes import NodeInfo
from webhook.text import plural, quote


def _policy_on(raw: Json, evidence: Evidence) -> Policy | None:
    """Returns a node's policy as the kubelet tells it, or else as a profile sets it."""
    if is_ready(raw) and (settings := evidence.kubelet_settings(name_of(raw))):
        return Policy.of(settings, f"the settings of node {quote(name_of(raw))}")
    node, profiles = NodeInfo.of(raw), map(PerformanceProfile.of, evidence.known(PROFILE.path()) or ())
    return next(
        (profile.policy for profile in profiles if profile.selector and has_labels(node, profile.selector)), None
    )


def _may_be_static(node: Json) -> bool:
    """Returns whether a node reserves CPUs, as the static policy needs, so that other kubelets need not be asked."""
    allocatable, capacity = (quantity.parse(dig(node, "status", side, "cpu")) for side in ("allocatable", "capacity"))
    return allocatable != capacity


@diagnoser(
    {
        "pod-smt-alignment": "A kubelet that gives out only whole cores refused a pod (`SMTAlignmentError`).",
        "pod-numa-alignment": "A kubelet refused a pod whose CPUs, memory and devices it could not take from the "
        "same NUMA nodes (`TopologyAffinityError`).",
    },
    is_symptom=True,
    about="Pod",
)
def refused(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.pods:
        reason = text_at(raw, "status", "reason")
        if reason not in ("SMTAlignmentError", "TopologyAffinityError"):
            continue
        pod = Pod.of(raw, "")
        counts = {sized.container.name: sized.whole_cpus for sized in amounts.pinned(pod, amounts.of(pod, UNLIMITED))}
        asked = ", ".join(f"{plural(count, 'CPU')} for {quote(name)}" for name, count in counts.items())
        node = f"node {quote(text_at(raw, 'spec', 'nodeName'))}"
        if reason == "TopologyAffinityError":
            what = f"its exclusive CPUs ({asked}), memory and devices" if asked else "its memory and devices"
            cause = f"{node} cannot take {what} from the same NUMA nodes, as its topology policy demands"
            step = "ask for no more than one NUMA node has free, or use the topology policy `best-effort`"
            yield Diagnosis("pod-numa-alignment", label_of(raw), cause, step)
            continue
        cause = f"{node} gives out whole cores only (`full-pcpus-only`), and "
        if any(count % 2 for count in counts.values()) or "not multiple" in text_at(raw, "status", "message"):
            cause, step = f"{cause}the pod asks for {asked or 'a part of one'}", refusals.SMT.fix
        else:
            cause += f"had too few of them free for {asked or 'the pod'}"
            step = "ask for fewer CPUs, reserve both threads of each core, or give init containers a fraction of a CPU"
        yield Diagnosis("pod-smt-alignment", label_of(raw), cause, step)


@diagnoser({"pod-not-pinned": "A running pod wants exclusive CPUs, and has none."}, is_symptom=True)
def not_pinned(evidence: Evidence) -> Iterator[Diagnosis]:
    pods = list(_running(evidence))
    nodes, context = {name_of(node): node for node in evidence.nodes}, _with_classes(evidence, pods)
    left_to_their_nodes = []
    for pod in pods:
        says_so, containers = signs.says_so(pod, context), amounts.of(pod, UNLIMITED)
        found = list(obstacles.of(pod, containers)) if says_so or signs.looks_so(pod, containers) else []
        node = text_at(pod.raw, "spec", "nodeName")
        # Told first, as that takes no right to learn the node's policy. A feature gate may pin pod-level resources.
        if says_so and found and not amounts.pod_level(pod):
            yield from _as_not_pinned(pod, found)
        elif node in nodes and (says_so or (found and _may_be_static(nodes[node]))):
            left_to_their_nodes.append((pod, containers, says_so, node))
    policy_on = cache(lambda name: _policy_on(nodes[name], evidence))
    for pod, containers, says_so, node in left_to_their_nodes:
        yield from _as_not_pinned(pod, pod_checks.unpinned(pod, containers, says_so, [policy_on(node)]))


def _as_not_pinned(pod: Pod, findings: Iterable[Finding]) -> Iterator[Diagnosis]:
    return (Diagnosis("pod-not-pinned", label_of(pod.raw), finding.message, finding.help) for finding in findings)


def _running(evidence: Evidence) -> Iterator[Pod]:
    spared = {"kube-system", evidence.settings.namespace, *evidence.settings.exempt_namespaces}
    for raw in evidence.pods:
        if text_at(raw, "status", "phase") == "Running" and text_at(raw, "metadata", "namespace") not in spared:
            yield Pod.of(raw, "")


def _with_classes(evidence: Evidence, pods: list[Pod]) -> Context:
    context = evidence.context_of_nodes()
    classes = evidence.known(RUNTIME_CLASS.path()) if any(pod.spec.runtime_class for pod in pods) else []
    views = {("", name_of(raw)): RUNTIME_CLASS.view(raw) for raw in classes or ()}
    return context.with_tables({RUNTIME_CLASS.id: context.blank.changed(views)})


@diagnoser({"pooler-beside-static-policy": "A node has both CPU-Pooler's pools and the kubelet's static policy."})
def two_managers(evidence: Evidence) -> Iterator[Diagnosis]:
    for raw in evidence.nodes:
        is_suspect = _may_be_static(raw) and beside_pooler.offers_pools(NODE.view(raw))
        if is_suspect and (policy := _policy_on(raw, evidence)) and policy.is_static:
            cause = "the kubelet's static CPU policy and CPU-Pooler's cpusetter both write its containers' cpusets"
            yield Diagnosis("pooler-beside-static-policy", label_of(raw), cause, beside_pooler.RULE.fix)
