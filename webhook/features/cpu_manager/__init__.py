"""Covers exclusive CPUs from the kubelet's static policy, and huge pages. Such pods are checked, and never changed."""

from webhook.api.builtin import RUNTIME_CLASS
from webhook.api.feature import Feature
from webhook.api.match import EveryPod, Match, PodField
from webhook.api.names import AnnotationUse, PodAnnotation
from webhook.api.node_models import NodeModel
from webhook.api.watches import Watch
from webhook.features.cpu_manager import crio, diagnoses, huge_pages, kubelet_checks, pod_checks, profile_checks, signs
from webhook.hardware.cpu import kinds, machines

_KINDS = (kinds.KUBELET_FILE, kinds.KUBELET_CONFIG, kinds.PROFILE, kinds.TOPOLOGY)

FEATURE = Feature(
    match=Match(
        annotations=[PodAnnotation(signs.EXCLUSIVE_CPUS, AnnotationUse.SWITCH)],
        fields=[PodField(("spec", "runtimeClassName"), starts=kinds.CLASS_PREFIX), *crio.FIELDS, *huge_pages.FIELDS],
        every_pod=EveryPod(
            when=pod_checks.concerns_plain_pods, kinds=(*_KINDS, RUNTIME_CLASS), words=(f": {signs.HANDLER}",)
        ),
    ),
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
    summaries=[machines.policies],
    node_models=[NodeModel(filter=pod_checks.alignment)],
    diagnosers=[diagnoses.two_managers, diagnoses.refused, diagnoses.not_pinned],
)
