"""docs/rules.md: every rule, under the subject that a user would look for."""

import re

from webhook.engine import examples, sources
from webhook.engine.registry import RULES

# The first pattern that a rule's id starts with decides.
SUBJECTS = {
    "MIG configs: indentation errors, typos and layouts that do not fit": "mig-",
    "Time-slicing and MPS configs of the device plugin": "sharing-|gpu-shared-request",
    "The GPU Operator: ClusterPolicy, drivers and Helm values": "policy-|values-",
    "Changes that harm running GPU pods": "gpu-pods-",
    "Pending pods: resource names, amounts and quotas": "resource-|quota-|gpu-(resource-name|product|rollout)",
    "AMD, Intel, Neuron and TPU; GPU shares under HAMi, Volcano and KAI": "accelerator-|tpu-|gpu-share-",
    "GPU pods that fail, or see the wrong GPUs": "gpu-|pod-|recovery-",
    "Dynamic Resource Allocation (DRA): claims, selectors and configs": "dra-",
    "Exclusive CPUs from the kubelet's static policy": "cpu-(not-exclusive|policy-|smt-|numa-)|crio-",
    "Kubelet settings, PerformanceProfiles and huge pages": "kubelet-|reserved-|performance-|hugepages-",
    "CPU-Pooler: pods and the nokia.k8s.io/cpus annotation": "cpu-",
    "CPU-Pooler: pool files": "pool-",
    "YAML syntax, encodings and other rules": "",
}
_MOST_LINES_WHOLE = 16


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def page():
    by_subject = {subject: [] for subject in SUBJECTS}
    for rule in RULES.values():
        by_subject[next(each for each, start in SUBJECTS.items() if re.match(start, rule.id))].append(rule)
    source_of = sources.by_rule()
    text = "\n" + "".join(f"- [{subject}](#{anchor(subject)})\n" for subject in SUBJECTS)
    for subject, rules in by_subject.items():
        text += f"\n## {subject}\n" + "".join(_entry(rule, source_of.get(rule.id)) for rule in rules)
    return text


def _entry(rule, source):
    """The id stays an anchor, for links to it."""
    text = (
        f'\n<a id="{rule.id}"></a>\n### {rule.summary}\n\n`{rule.id}`, {rule.severity}. {rule.why}\n\nFix: {rule.fix}\n'
    )
    example = examples.of(rule.id)
    is_short = example.failing.count(b"\n") <= _MOST_LINES_WHOLE
    text += "\nIt fails with the lines marked `-`, and passes with those marked `+`:\n\n"
    text += f"```diff\n{example.difference(context=None if is_short else 3)}```\n"
    if source:
        text += f"\nSource: [{source.name}]({source.url})\n" if source.url else f"\nSource: {source.name}\n"
    return text
