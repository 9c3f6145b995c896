"""Exclusive CPUs from the kubelet's static policy, and huge pages. Such pods are checked, and never changed."""

from webhook.api.builtin import RUNTIME_CLASS
from webhook.api.feature import Feature, PlainPods
from webhook.api.match import AnnotationUse, PodAnnotation
from webhook.api.watches import Watch
from webhook.features.cpu_manager import crio, diagnoses, huge_pages, kubelet_checks, pod_checks, profile_checks, signs
from webhook.hardware.cpu import kinds, machines

_KINDS = (kinds.KUBELET_FILE, kinds.KUBELET_CONFIG, kinds.PROFILE, kinds.TOPOLOGY)
# The prefix alone is a common word. These are `runtimeClassName` in YAML and in JSON.
_CLASS_WORDS = [f"ClassName{between}{kinds.CLASS_PREFIX}" for between in (": ", ': "', ": '", '":"', '": "')]

FEATURE = Feature(
    annotations=[PodAnnotation(signs.EXCLUSIVE_CPUS, AnnotationUse.SWITCH)],
    pod_words=["crio.io", "cri-o.io", "hugepage", *_CLASS_WORDS],
    plain_pods=PlainPods(are_wanted=pod_checks.concerns_plain_pods, kinds=(*_KINDS, RUNTIME_CLASS)),
    file_words=["cpuManager", "topologyManager", "PerformanceProfile", "NodeResourceTopology", f": {signs.HANDLER}"],
    checks=[
        pod_checks.check_cpus,
        crio.check_annotations,
        crio.check_class,
        crio.check_workload,
        huge_pages.check_amounts,
        huge_pages.check_company,
        huge_pages.check_volumes,
        kubelet_checks.check_file,
        kubelet_checks.check_openshift,
        profile_checks.check_profile,
    ],
    watches=[Watch(kind) for kind in _KINDS],
    summaries=[machines.fleet],
    diagnosers=[diagnoses.two_managers, diagnoses.refused, diagnoses.not_pinned],
)
