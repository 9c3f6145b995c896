"""Takes a snapshot, by reading all that the commands would."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.settings import CoreSettings
from webhook.api.workload_crds import WorkloadCrd
from webhook.cluster import check_cluster
from webhook.cluster.evidence import ClusterEvidence
from webhook.cluster.reader import FORBIDDEN, ApiError, Reader
from webhook.cluster.recorded import Address
from webhook.doctor import examine
from webhook.engine import contexts, overlay
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.errors import UserError
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.hardware.nvidia.gpu_cluster import GPU_CLUSTER
from webhook.hardware.nvidia.policy import CLUSTER_POLICY
from webhook.kube.status import is_crash_looping, statuses
from webhook.model import autoscalers
from webhook.plan import looking
from webhook.snapshot.recording import LostCluster, Recording
from webhook.snapshot.trimming import Trimmer
from webhook.why import reads

_LOG_SECONDS = 60  # each log is a call to a kubelet, and one that is silent takes a whole time-out
_EVENTS = "/api/v1/events"
# A message may repeat a value of what its object owns, so those come first.
_FIRST = ("/api/v1/pods", "/apis/apps/v1/replicasets", "/apis/batch/v1/jobs")
_CUSTOM = {("kueue.x-k8s.io", "Workload")}


def take(live: Reader, namespace: str, load: Callable[[Json | None], CoreSettings], keeps_logs: bool) -> Recording:
    """Takes a snapshot. `load` gives the caller's settings, laid over those that it is given."""
    settings = load(None)
    trimmer = Trimmer(contexts.for_files(settings), keeps_logs)
    recording = Recording(live, namespace, trimmer)
    try:
        _read_objects(recording, trimmer, settings)
        examine.examine(recording, settings, load)
        _read_logs(recording, settings)
    except LostCluster as failure:
        raise UserError(str(failure)) from None
    if not recording.header.read:
        raise UserError(f"this account may read nothing in the namespace {namespace}; name yours with --namespace")
    return recording


def _read_objects(recording: Recording, trimmer: Trimmer, settings: CoreSettings) -> None:
    shaping = [raw for kind in (NODE, CLUSTER_POLICY, GPU_CLUSTER) for raw in _list(recording, kind.path())]
    trimmer.context = overlay.laid_over(trimmer.context, map(KubeObject, shaping))
    kinds = [kind for kind in REGISTRY.kinds.values() if kind.in_api]
    of_kinds = (kind.path(version=version) for kind in kinds for version in kind.versions)
    of_why = (path for paths in reads.PATHS.values() for path in paths if path != _EVENTS)
    for path in dict.fromkeys((*_FIRST, *of_kinds, *looking.OPTIONAL.values(), *of_why)):
        _list(recording, path)
    _read_custom_kinds(recording)
    _list(recording, _EVENTS)
    status = f"{CONFIG_MAP.path(autoscalers.STATUS_NAMESPACE)}/{autoscalers.STATUS_NAME}"
    with suppress(ApiError):
        recording.find(status)
    with suppress(ApiError):  # which asks for some objects by name, or in the operator's namespace
        check_cluster.context(recording, settings)


def _list(recording: Recording, path: str) -> list[Json]:
    """Lists a kind in the whole cluster, or failing that in the caller's namespace."""
    address = Address.of(path)
    resources = recording.header.discovery.get(address.api_version, ())
    is_namespaced = any(resource.namespaced for resource in resources if resource.name == address.plural)
    for namespace in ("", recording.namespace)[: 1 + is_namespaced]:
        try:
            return list(recording.items(address._replace(namespace=namespace).path))
        except ApiError as failure:
            if failure.status != FORBIDDEN:
                break
    return []


def _read_custom_kinds(recording: Recording) -> None:
    """Reads other projects' workloads, and whatever owns a workload, however far up."""
    served: dict[tuple[str, str], str] = {}
    for version, resources in recording.header.discovery.items():
        for resource in resources if "/" in version else ():
            served.setdefault((version.partition("/")[0], resource.kind), f"/apis/{version}/{resource.name}")
    crds = REGISTRY.all_of(WorkloadCrd)
    wanted = {kind for kind in served if kind in _CUSTOM or any(crd.carries(*kind) for crd in crds)}
    owned = [raw for raw in recording.objects() if raw["kind"] == "ReplicationController" or _has_pods(raw)]
    done: set[tuple[str, str]] = set()
    while wanted := (wanted | set(_kinds_of_owners(owned))) & served.keys() - done:
        owned = [raw for kind in sorted(wanted) for raw in _list(recording, served[kind])]
        done |= wanted


def _has_pods(raw: Json) -> bool:
    return KubeObject(raw).template_path is not None


def _kinds_of_owners(objects: list[Json]) -> Iterator[tuple[str, str]]:
    for raw in objects:
        for owner in mappings_at(raw, "metadata", "ownerReferences"):
            yield text_at(owner, "apiVersion").rpartition("/")[0], text_at(owner, "kind")


def _read_logs(recording: Recording, settings: CoreSettings) -> None:
    """Reads the last words of failing containers, those of the caller's namespace first."""
    evidence = ClusterEvidence(recording, settings)
    pods = [raw for raw in recording.objects() if raw["kind"] == "Pod"]
    pods.sort(key=lambda pod: pod["metadata"]["namespace"] != recording.namespace)
    failing = ((pod, status) for pod in pods for status in statuses(pod) if _is_in_trouble(status, recording.now()))
    end = time.monotonic() + _LOG_SECONDS
    for pod, status in failing:
        if time.monotonic() < end:
            evidence.last_words(pod, status)


def _is_in_trouble(status: Json, now: datetime) -> bool:
    is_holding_up = status["name"].startswith("hwadmit-") and "running" in mapping_at(status, "state")
    is_down = status.get("restartCount") and not status.get("ready")
    return bool(
        is_holding_up
        or is_down
        or dig(status, "state", "terminated", "exitCode")
        or is_crash_looping(status, now, restarts=2)
    )
