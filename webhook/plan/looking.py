"""Reads the present state from a live cluster."""

from webhook.api.builtin import NODE
from webhook.api.context import Context
from webhook.api.settings import CoreSettings
from webhook.cluster import check_cluster
from webhook.cluster.discovery import Paths
from webhook.cluster.reader import ABSENT, FORBIDDEN, ApiError, Reader
from webhook.engine import overlay
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.plan.present import Present

OPTIONAL = {
    "PodDisruptionBudget": "/apis/policy/v1/poddisruptionbudgets",
    "Namespace": "/api/v1/namespaces",
    "PersistentVolumeClaim": "/api/v1/persistentvolumeclaims",
    "PersistentVolume": "/api/v1/persistentvolumes",
    "StorageClass": "/apis/storage.k8s.io/v1/storageclasses",
    "CSINode": "/apis/storage.k8s.io/v1/csinodes",
    "ClusterPolicy": "/apis/nvidia.com/v1/clusterpolicies",
    "NVIDIADriver": "/apis/nvidia.com/v1alpha1/nvidiadrivers",
}


def at_pods(client: Reader) -> Present:
    """Reads the nodes, the workloads, and all that decides whether a pod can be evicted and where it can go."""
    kinds = [kind for kind in REGISTRY.judged_kinds if kind is NODE or kind.template is not None]
    objects = (KubeObject(raw) for kind in kinds for raw in client.items(kind.path()))
    present = Present(objects, client.namespace, is_live=True)
    for kind, path in OPTIONAL.items():
        try:
            for raw in client.items(path):
                present.add(KubeObject(raw))
        except ApiError as failure:
            _note_unread(failure, kind, present)
    return present


def at_all(client: Reader, settings: CoreSettings, given: list[KubeObject]) -> tuple[Context, Present]:
    """Also reads each object that the given ones change."""
    context, present, paths = check_cluster.context(client, settings), at_pods(client), Paths(client)
    for subject in given:
        overlay.give_namespace(subject, context)
        try:
            if subject.kind is not NODE and not present.replaced_by(subject) and (path := paths.of(subject)):
                present.add(KubeObject(client.call("GET", path)))
        except ApiError as failure:
            _note_unread(failure, subject.written_kind, present)
    return context, present


def _note_unread(failure: ApiError, kind: str, present: Present) -> None:
    if failure.status == FORBIDDEN:
        present.unread.add(kind)
    elif failure.status != ABSENT:
        raise failure
