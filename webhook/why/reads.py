"""Reads what `why` needs of a cluster: each thing once, and only when it is asked for."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from webhook.api.builtin import LIMIT_RANGE, NAMESPACE, NODE, NODE_POOL, POD, RUNTIME_CLASS
from webhook.api.diagnosis import Diagnoser, Diagnosis
from webhook.cluster.evidence import ClusterEvidence, Unreadable
from webhook.cluster.reader import ApiError, named
from webhook.fields import Json
from webhook.hardware.dra.claims import CLAIM, DEVICE_CLASS, TEMPLATE
from webhook.hardware.dra.devices import RESOURCE_SLICE
from webhook.kube.metadata import labels_of, name_of
from webhook.model.nodes import NodeInfo
from webhook.model.usage import Usage, namespace_of

# Each kind's collection in all namespaces. A Kueue serves one of two versions.
PATHS = {
    **{kind.name: [kind.path()] for kind in (POD, NODE, NODE_POOL, NAMESPACE, LIMIT_RANGE, RUNTIME_CLASS)},
    **{kind.name: [kind.path()] for kind in (CLAIM, TEMPLATE, DEVICE_CLASS, RESOURCE_SLICE)},
    **{kind: [f"/apis/apps/v1/{kind.lower()}s"] for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")},
    **{kind: [f"/apis/batch/v1/{kind.lower()}s"] for kind in ("Job", "CronJob")},
    **{
        kind: [f"/api/v1/{kind.lower()}s"]
        for kind in (
            *("ReplicationController", "Event", "ResourceQuota", "ServiceAccount"),
            *("PersistentVolumeClaim", "PersistentVolume"),
        )
    },
    "PriorityClass": ["/apis/scheduling.k8s.io/v1/priorityclasses"],
    "StorageClass": ["/apis/storage.k8s.io/v1/storageclasses"],
    "CSINode": ["/apis/storage.k8s.io/v1/csinodes"],
    "Workload": [f"/apis/kueue.x-k8s.io/{version}/workloads" for version in ("v1beta2", "v1beta1")],
}


def path_of(kind: str, namespace: str = "", version: int = 0) -> str:
    root, _, plural = PATHS[kind][version].rpartition("/")
    return f"{root}/namespaces/{namespace}/{plural}" if namespace else f"{root}/{plural}"


class Reads:
    """Goes on past what it may not read, which the evidence notes."""

    def __init__(self, evidence: ClusterEvidence) -> None:
        self.evidence, self.now = evidence, evidence.now
        self._usages: dict[str, Usage] = {}
        self._node_faults: dict[str, list[Diagnosis]] = {}

    def all(self, kind: str, namespace: str = "") -> list[Json] | None:
        """Lists a kind in one namespace or in all. None means that it is not known."""
        with suppress(Unreadable):
            served = (self.evidence.if_served(path_of(kind, namespace, one)) for one in range(len(PATHS[kind])))
            return next((found for found in served if found is not None), [])
        return None

    def named(self, kind: str, name: str, namespace: str = "") -> Json | None:
        return next((raw for raw in self.all(kind, namespace) or () if name_of(raw) == name), None)

    def node(self, name: str) -> Json | None:
        """Gets one Node, without listing thousands."""
        found = self.evidence.known(path_of("Node"), named(name))
        return found[0] if found else None

    def is_gone(self, node: str) -> bool:
        return self.node(node) is None and "nodes" not in self.evidence.unread

    def get(self, path: str, what: str) -> Json | None:
        try:
            return self.evidence.client.find(path)
        except ApiError as failure:
            self.evidence.note_unread(what, failure)
            return None

    @cached_property
    def nodes(self) -> dict[str, tuple[NodeInfo, Json]] | None:
        listed = self.all("Node")
        return None if listed is None else {name_of(raw): (NodeInfo.of(raw), raw) for raw in listed}

    @property
    def knows_all_pods(self) -> bool:
        return self.all("Pod") is not None

    def usage(self, pod: Json) -> Usage:
        """Gives the pods on each node: all of them, or else those of this pod's namespace."""
        scope = "" if self.knows_all_pods else namespace_of(pod)
        if scope not in self._usages:
            pods = self.all("Pod", scope) or []
            is_needed = any("namespaceSelector" in str(raw["spec"].get("affinity", "")) for raw in (pod, *pods))
            namespaces = {name_of(raw): labels_of(raw) for raw in (self.all("Namespace") if is_needed else ()) or ()}
            self._usages[scope] = Usage((node for node, _ in (self.nodes or {}).values()), pods, namespaces)
        return self._usages[scope]

    def faults_of_node(self, name: str) -> list[Diagnosis]:
        if name not in self._node_faults:
            self._node_faults[name] = list(self.faults_of(raw)) if (raw := self.node(name)) else []
        return self._node_faults[name]

    def faults_of(self, raw: Json) -> Iterator[Diagnosis]:
        """Gives what the doctor says of one Node or Pod."""
        narrow = self.evidence.about(raw)
        for diagnoser in self.evidence.registry.all_of(Diagnoser):
            with suppress(Unreadable):
                yield from diagnoser.run(narrow) if diagnoser.about == raw["kind"] else ()
