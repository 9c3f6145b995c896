"""Plays a change through on the model, to see where each pod that must move can go."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from webhook.api import placement
from webhook.api.context import Context
from webhook.api.match import resource_names
from webhook.engine import pods as engine_pods
from webhook.errors import UserError
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.decoding import DecodeError
from webhook.kube.metadata import is_extended_resource, labels_of, name_of
from webhook.kube.pods import Pod
from webhook.model import fitting
from webhook.model.filters import topology
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState, Filter
from webhook.model.requests import PodRequest
from webhook.model.storage import KINDS, Storage
from webhook.model.usage import Usage, namespace_of
from webhook.plan import blockers
from webhook.plan.blockers import Blocker, Eviction
from webhook.plan.present import Present
from webhook.plan.sorts import Sort
from webhook.plan.work import NodeWork

Wave = Sequence[NodeWork]  # the nodes that are out of service together

_ASKED_OF_A_NODE = ("nodeSelector", "tolerations", "overhead", "resources", "runtimeClassName", "resourceClaims")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_ANTI_AFFINITY = ("affinity", "podAntiAffinity", _REQUIRED)
_LOOK_AT_OTHER_PODS = (_ANTI_AFFINITY, ("affinity", "podAffinity", _REQUIRED), ("topologySpreadConstraints",))


@dataclass
class Rehearsal:
    evictions: list[Eviction] = field(default_factory=list)
    blockers: list[Blocker] = field(default_factory=list)

    @property
    def cost(self) -> tuple[int, int]:
        return sum(eviction.is_homeless for eviction in self.evictions), len(self.evictions)


@dataclass
class _Untried:
    """Holds the nodes that may still have room for pods of one shape, so that each is refused only once."""

    settled: deque[str]
    to_change: deque[str]
    seen: int = 0  # of the nodes that have come back


class _Successor(NamedTuple):
    """Describes a pod that needs a node."""

    raw: Json
    request: PodRequest
    shape: str  # pods of one shape get the same answer from a node
    is_sociable: bool  # other pods decide where it can run, so a refusal may not last


def is_leaving(pod: Json) -> bool:
    return bool(dig(pod, "metadata", "deletionTimestamp"))


def rehearse(
    waves: Sequence[Wave], present: Present, context: Context, afterwards: Mapping[str, NodeInfo], wait_for_jobs: bool
) -> Rehearsal:
    """Empties each wave's nodes in turn. `afterwards` has them as they come back."""
    try:
        return _Stage(waves, present, context).play(afterwards, wait_for_jobs)
    except DecodeError as failure:
        raise UserError(f"a pod of the present state cannot be read: {failure}") from None


class _Stage:
    def __init__(self, waves: Sequence[Wave], present: Present, context: Context) -> None:
        self._waves, self._present, self._context = waves, present, context
        nodes = (replace(NodeInfo.of(raw), open_labels=(), listed_resources=("",)) for raw in present.all("Node"))
        pods = sorted((pod for pod in present.all("Pod") if not is_leaving(pod)), key=blockers.pod_name)
        self._usage = Usage(nodes, pods, {name_of(raw): labels_of(raw) for raw in present.all("Namespace")})
        has_storage = present.unread.isdisjoint(KINDS) and (present.is_live or present.all("PersistentVolumeClaim"))
        self._state = ClusterState(
            self._usage, Storage(subject.raw for subject in present.objects) if has_storage else None
        )
        self._repelling = [term for pod in pods for term in mappings_at(pod, "spec", *_ANTI_AFFINITY)]
        self._to_change = {work.name for wave in waves for work in wave if work.change}
        self._come_back: list[str] = []
        self._untried: dict[str, _Untried] = {}
        self._pending: dict[str, deque[_Successor]] = defaultdict(deque)
        for pod in filter(_waits_for_devices, pods):
            self._queue(self._successor(pod))

    def play(self, afterwards: Mapping[str, NodeInfo], wait_for_jobs: bool) -> Rehearsal:
        result = Rehearsal()
        for number, wave in enumerate(self._waves):
            nodes = {work.name: node for work in wave if work.change and (node := self._usage.nodes.get(work.name))}
            for node in nodes.values():
                self._usage.put(replace(node, is_cordoned=True))
            at_risk = [pod for work in wave for pod in self._usage.on(work.name) if work.risk_to(pod)]
            if at_risk:  # they were first in the queue
                self._place_pending()
            for pod in at_risk:
                self._empty(pod, number, wait_for_jobs, result)
            for work in (work for work in wave if work.name in nodes):
                stays_cordoned = nodes[work.name].is_cordoned and not work.mark.is_cordoned
                taints = [taint for taint in nodes[work.name].taints or () if stays_cordoned or not taint.is_passing]
                node = afterwards.get(work.name, nodes[work.name])
                self._usage.put(replace(node, is_cordoned=stays_cordoned, taints=tuple(taints)))
                self._to_change.discard(work.name)
                self._come_back.append(work.name)
        result.blockers += blockers.of_evictions(result.evictions, self._present)
        return result

    def _empty(self, pod: Json, wave: int, wait_for_jobs: bool, result: Rehearsal) -> None:
        if why := blockers.comes_back(pod, self._present):
            why = f"{why}, so it would be there while its device changes"
            result.blockers.append(Blocker(f"Pod/{blockers.pod_name(pod)}", why, Sort.COMES_BACK))
            return
        self._usage.unbind(pod)
        if wait_for_jobs and blockers.is_of_a_job(pod, self._present):
            return
        successor = self._successor(pod) if self._present.controller_of(pod)[0] else None
        to = self._place(successor) if successor else ""
        if successor and not to:
            self._queue(successor)
        result.evictions.append(Eviction(pod, pod["spec"]["nodeName"], to, wave, bool(successor and not to)))

    def _queue(self, successor: _Successor) -> None:
        self._pending[successor.shape].append(successor)

    def _place_pending(self) -> None:
        for alike in self._pending.values():
            while alike and self._place(alike[0]):
                alike.popleft()

    def _successor(self, pod: Json) -> _Successor:
        raw: Json = pod | {"spec": mapping_at(pod, "spec") | {"nodeName": None}, "status": {"phase": "Running"}}
        completed = engine_pods.with_additions(Pod.of(raw, namespace_of(pod)), self._context)
        request = placement.request_of(completed, self._context).without_hopes()
        is_sociable = any(dig(raw, "spec", *path) for path in _LOOK_AT_OTHER_PODS) or self._is_repelled(pod)
        claims = [volume for volume in request.pod.spec.volumes if "persistentVolumeClaim" in volume]
        shape = (
            request.amounts,
            [request.spec.get(name) for name in (*_ASKED_OF_A_NODE, "affinity", "topologySpreadConstraints")],
            [port[:3] for port in request.host_ports()],
            (request.namespace, claims) if claims or request.spec.get("resourceClaims") else None,
            (request.namespace, request.pod.labels) if is_sociable else None,
        )
        return _Successor(raw, request, repr(shape), is_sociable)

    def _place(self, successor: _Successor) -> str:
        """Binds a pod to a node with room, which is one that will not change if there is any."""
        # That filter looks at every pod of the cluster.
        own = (run for run in fitting.FILTERS if successor.is_sociable or run is not topology.pod_affinity)
        filters = [*own, *placement.hardware_filters(self._context)]
        untried = self._all_nodes() if successor.is_sociable else self._untried_for(successor.shape)
        for names in (untried.settled, untried.to_change):
            while names:
                if self._fits(successor.request, names[0], filters):
                    self._usage.bind(successor.raw | {"spec": successor.raw["spec"] | {"nodeName": names[0]}})
                    return names[0]
                names.popleft()
        return ""

    def _fits(self, request: PodRequest, name: str, filters: Iterable[Filter]) -> bool:
        reasons = chain.from_iterable(run(request, self._usage.nodes[name], self._state) for run in filters)
        return not any(reason.is_certain for reason in reasons)

    def _is_repelled(self, pod: Json) -> bool:
        labels = labels_of(pod).items()
        return any(mapping_at(term, "labelSelector", "matchLabels").items() <= labels for term in self._repelling)

    def _all_nodes(self) -> _Untried:
        names = sorted(self._usage.nodes)
        settled = deque(name for name in names if name not in self._to_change)
        return _Untried(settled, deque(name for name in names if name in self._to_change), len(self._come_back))

    def _untried_for(self, shape: str) -> _Untried:
        if shape not in self._untried:
            self._untried[shape] = self._all_nodes()
        untried = self._untried[shape]
        untried.settled += self._come_back[untried.seen :]
        untried.seen = len(self._come_back)
        return untried


def _waits_for_devices(pod: Json) -> bool:
    is_pending = not text_at(pod, "spec", "nodeName") and text_at(pod, "status", "phase") == "Pending"
    return is_pending and any(map(is_extended_resource, resource_names(pod)))
