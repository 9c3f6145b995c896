"""The filters that place a pod by where other pods are."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from webhook.fields import FieldPath, Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.label_selectors import selects
from webhook.kube.metadata import labels_of
from webhook.model.filters import node_choice
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import ClusterState, Reason
from webhook.model.requests import PodRequest, is_stored
from webhook.model.usage import Usage, namespace_of
from webhook.text import quote

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
Domain = tuple[str, str]  # a topology key and its value


class _Term(NamedTuple):
    """A spread constraint or an affinity term, with the pod that it is written in."""

    raw: Json
    path: FieldPath
    namespace: str
    labels: Mapping[str, str]

    @property
    def key(self) -> str:
        return text_at(self.raw, "topologyKey")

    @property
    def is_empty(self) -> bool:
        selector = mapping_at(self.raw, "labelSelector")
        return not (any(selector.values()) or self._own_values("matchLabelKeys"))

    def selects(self, labels: Mapping[str, str]) -> bool:
        selector = self.raw.get("labelSelector")
        same, different = (self._own_values(field) for field in ("matchLabelKeys", "mismatchLabelKeys"))
        is_akin = same.items() <= labels.items() and different.items().isdisjoint(labels.items())
        return isinstance(selector, dict) and is_akin and selects(selector, labels)

    def takes(self, namespace: str, labels: Mapping[str, str], usage: Usage) -> bool:
        """Says whether an affinity term is about such a pod."""
        named, selector = self.raw.get("namespaces") or (), self.raw.get("namespaceSelector")
        if isinstance(selector, dict):
            is_in_scope = namespace in named or selects(selector, usage.namespaces.get(namespace, {}))
        else:
            is_in_scope = namespace in (named or (self.namespace,))
        return is_in_scope and self.selects(labels)

    def is_sure(self, request: PodRequest, usage: Usage) -> bool:
        """Says whether we have all that it rests on. A template lacks the labels that its controller adds."""
        keys = (*(self.raw.get("matchLabelKeys") or ()), *(self.raw.get("mismatchLabelKeys") or ()))
        has_labels = is_stored(request.pod) or all(key in self.labels for key in keys)
        return has_labels and bool(usage.namespaces or not self.raw.get("namespaceSelector"))

    def _own_values(self, field: str) -> dict[str, str]:
        return {key: self.labels[key] for key in self.raw.get(field) or () if key in self.labels}


def spread(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    for index, constraint in enumerate(_constraints(request)):
        if (value := node.label(constraint.key)) is None:
            yield _lacks_key("PodTopologySpread", constraint, node)
        elif state.usage:
            counts = state.usage.prepared(_spread_counts, request)[index]
            fewest = min(counts.values()) if len(counts) >= (constraint.raw.get("minDomains") or 1) else 0
            skew = counts[value] + constraint.selects(request.pod.labels) - fewest
            is_sure = constraint.is_sure(request, state.usage)
            if skew > constraint.raw.get("maxSkew", 1) or not is_sure:
                text = f"would make the skew over {quote(constraint.key)} {skew}"
                yield Reason("PodTopologySpread", text, constraint.path, is_sure)


def pod_affinity(request: PodRequest, node: NodeInfo, state: ClusterState) -> Iterator[Reason]:
    if request.node_name or not (state.usage or "affinity" in request.spec):
        return
    neighbours = state.usage.prepared(_neighbours, request) if state.usage else None
    for term in _own_terms(request, "podAffinity"):
        if (value := node.label(term.key)) is None:
            yield _lacks_key("InterPodAffinity", term, node)
        elif not (neighbours and (neighbours.is_first or (term.key, value) in neighbours.wanted)):
            text = f"has no pod that this one must be near, by {quote(term.key)}"
            yield Reason("InterPodAffinity", text, term.path, bool(neighbours and neighbours.is_sure))
    if neighbours is None:
        return
    for (key, value), path in neighbours.barred.items():
        if node.label(key) == value:
            text = f"is too near a pod that this one must be apart from, by {quote(key)}"
            yield Reason("InterPodAffinity", text, path, neighbours.is_sure)
    if not neighbours.is_sure:
        yield Reason("InterPodAffinity", "may be ruled out by labels that are not known", is_certain=False)


def _lacks_key(filter: str, term: _Term, node: NodeInfo) -> Reason:
    text = f"has no label {quote(term.key)}, which is the pod's `topologyKey`"
    return Reason(filter, text, term.path, node.knows_label(term.key))


def _terms(spec: Json, where: tuple[str, ...], namespace: str, labels: Mapping[str, str]) -> list[_Term]:
    found = enumerate(mappings_at(spec, *where))
    return [_Term(raw, ("spec", *where, index, "topologyKey"), namespace, labels) for index, raw in found]


def _constraints(request: PodRequest) -> list[_Term]:
    every = _terms(request.spec, ("topologySpreadConstraints",), request.namespace, request.pod.labels)
    return [] if request.node_name else [term for term in every if term.raw.get("whenUnsatisfiable") == "DoNotSchedule"]


def _own_terms(request: PodRequest, field: str) -> list[_Term]:
    return _terms(request.spec, ("affinity", field, _REQUIRED), request.namespace, request.pod.labels)


def _spread_counts(request: PodRequest, usage: Usage) -> list[Counter[str]]:
    """Counts the matching pods in each domain, for each constraint."""
    constraints = _constraints(request)
    nodes = [node for node in usage.nodes.values() if all(node.label(term.key) is not None for term in constraints)]
    peers = [
        (node.name, labels_of(raw))
        for node, raw in usage.bound(request)
        if namespace_of(raw) == request.namespace and not dig(raw, "metadata", "deletionTimestamp")
    ]
    all_counts = []
    for constraint in constraints:
        domains = {node.name: node.label(constraint.key) or "" for node in nodes if _counts(node, constraint, request)}
        counts = Counter(dict.fromkeys(domains.values(), 0))
        if not constraint.is_empty:  # an empty selector takes the pod itself, and counts no other
            counts.update(domains[name] for name, labels in peers if name in domains and constraint.selects(labels))
        all_counts.append(counts)
    return all_counts


def _counts(node: NodeInfo, constraint: _Term, request: PodRequest) -> bool:
    """By default a domain honours the pod's node affinity, and ignores taints."""
    if constraint.raw.get("nodeAffinityPolicy") != "Ignore" and node_choice.unmet_requirements(request, node):
        return False
    return constraint.raw.get("nodeTaintsPolicy") != "Honor" or all(map(request.tolerates, node.taints or ()))


class _Neighbours(NamedTuple):
    wanted: set[Domain]  # with a pod that meets all of its affinity terms
    is_first: bool  # there is none anywhere, and it meets its own terms
    barred: dict[Domain, FieldPath]  # by its own anti-affinity, or by another pod's
    is_sure: bool


def _neighbours(request: PodRequest, usage: Usage) -> _Neighbours:
    near, apart = _own_terms(request, "podAffinity"), _own_terms(request, "podAntiAffinity")
    own = request.namespace, request.pod.labels
    wanted: set[Domain] = set()
    barred: dict[Domain, FieldPath] = {}
    is_sure = all(term.is_sure(request, usage) for term in (*near, *apart))
    for node, raw in usage.bound(request):
        other = namespace_of(raw), labels_of(raw)
        if all(term.takes(*other, usage) for term in near):
            wanted.update(domain for domain, _ in _domains(near, node))
        barred.update(_domains([term for term in apart if term.takes(*other, usage)], node))
        others = _repelling(raw)
        is_sure &= bool(usage.namespaces) or not any(term.raw.get("namespaceSelector") for term in others)
        for domain, _ in _domains([term for term in others if term.takes(*own, usage)], node):
            barred.setdefault(domain, ("metadata", "labels"))
    return _Neighbours(wanted, not wanted and all(term.takes(*own, usage) for term in near), barred, is_sure)


def _domains(terms: list[_Term], node: NodeInfo) -> Iterator[tuple[Domain, FieldPath]]:
    return (((term.key, value), term.path) for term in terms if (value := node.label(term.key)) is not None)


def pods_behind(request: PodRequest, path: FieldPath, usage: Usage) -> list[tuple[str, NodeInfo, Json]]:
    """Finds the pods that an affinity reason at this path is about, each with the topology key and its node."""
    own = [
        term for field in ("podAffinity", "podAntiAffinity") for term in _own_terms(request, field) if term.path == path
    ]
    found = []
    for node, raw in usage.bound(request):
        if own:
            terms = [term for term in own if term.takes(namespace_of(raw), labels_of(raw), usage)]
        else:
            terms = [term for term in _repelling(raw) if term.takes(request.namespace, request.pod.labels, usage)]
        found += [(term.key, node, raw) for term in terms]
    return found


def counts_behind(request: PodRequest, path: FieldPath, usage: Usage) -> Counter[str]:
    """Counts the matching pods in each domain of the spread constraint at this path."""
    paths = [term.path for term in _constraints(request)]
    return usage.prepared(_spread_counts, request)[paths.index(path)]


def _repelling(raw: Json) -> list[_Term]:
    """Reads a stored pod's anti-affinity, into which the API server has merged its `matchLabelKeys`."""
    return _terms(raw["spec"], ("affinity", "podAntiAffinity", _REQUIRED), namespace_of(raw), {})
