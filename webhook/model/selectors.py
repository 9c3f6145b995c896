"""Reads node selectors, whether a pod's, a RuntimeClass's or a volume's, and holds nodes to them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from webhook.fields import FieldPath, Json, dig, mappings_at, text_at
from webhook.kube.label_selectors import holds
from webhook.model.nodes import NodeInfo
from webhook.text import listing, quote
from webhook.yamlkit.scalars import key_text

NAME = "<name>"  # stands for `metadata.name`, and is no legal label key
_REQUIRED = ("affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
_VERBS = {"In": "to be", "NotIn": "not to be", "Gt": "to be above", "Lt": "to be below"}


class Requirement(NamedTuple):
    key: str
    operator: str
    values: tuple[str, ...]
    path: FieldPath = ()  # in the pod, if it is written there
    owner: str = "the pod"

    def is_met_by(self, node: NodeInfo) -> bool | None:
        """Gives None if that is unknown."""
        if self.operator not in (*_VERBS, "Exists", "DoesNotExist"):  # the API server refuses it, and says so
            return None
        if self.key == NAME:
            return holds(self.operator, self.values, node.name) if node.kind == "Node" else None
        if node.knows_label(self.key):
            return holds(self.operator, self.values, node.label(self.key))
        choices = dict(node.choices).get(self.key)
        return None if choices is None or any(holds(self.operator, self.values, one) for one in choices) else False

    def unmet_by(self, node: NodeInfo) -> str:
        """Says what the node lacks, as the rest of a sentence about it."""
        wanted = f"{_VERBS.get(self.operator)} {'one of ' * (len(self.values) > 1)}{listing(self.values)}"
        if self == _EMPTY_TERM:
            return "is not selected by an empty term of `nodeSelectorTerms`, which matches no node"
        if self.key == NAME:
            return f"has its own name, and {self.owner} needs that {wanted}"
        value, choices = node.label(self.key), dict(node.choices).get(self.key)
        if value is None and not choices:
            needs = f"needs {wanted}" if self.operator in _VERBS else "needs"
            return f"has no label {quote(self.key)}, which {self.owner} {needs}"
        has = f"{quote(self.key)} of {listing(choices)}" if value is None and choices else quote(f"{self.key}={value}")
        return f"has {has}, and {self.owner} needs that label {wanted if self.operator in _VERBS else 'to be absent'}"


_EMPTY_TERM = Requirement(NAME, "In", ())
Terms = Sequence[Sequence[Requirement]]  # a node must meet all requirements of any one term


def of_labels(labels: Json, path: FieldPath = (), owner: str = "the pod") -> list[Requirement]:
    return [Requirement(key, "In", (key_text(value),), path and (*path, key), owner) for key, value in labels.items()]


def of_terms(selector: object, path: FieldPath = (), owner: str = "the pod") -> Terms:
    terms = []
    for index, term in enumerate(mappings_at(selector, "nodeSelectorTerms")):
        requirements = []
        for field in ("matchExpressions", "matchFields"):
            for number, raw in enumerate(mappings_at(term, field)):
                key, values = NAME if field == "matchFields" else text_at(raw, "key"), values_of(raw)
                place = (*path, "nodeSelectorTerms", index, field, number, *(("values", 0) if values else ("key",)))
                requirements.append(Requirement(key, text_at(raw, "operator"), values, path and place, owner))
        terms.append(requirements)
    return terms


def of_pod(spec: Json) -> tuple[list[Requirement], Terms]:
    """Reads a pod's `nodeSelector` and its required node affinity. Both must hold."""
    labels = spec.get("nodeSelector")
    selector = of_labels(labels, ("spec", "nodeSelector")) if isinstance(labels, dict) else []
    return selector, of_terms(dig(spec, *_REQUIRED), ("spec", *_REQUIRED)) if "affinity" in spec else ()


def values_of(requirement: Json) -> tuple[str, ...]:
    values = requirement.get("values")
    return tuple(map(key_text, values)) if isinstance(values, list) else ()


def unmet(requirements: Iterable[Requirement], node: NodeInfo) -> list[tuple[Requirement, bool]]:
    """Lists those that the node may not meet, each with whether that is certain."""
    return [(one, met is False) for one in requirements if (met := one.is_met_by(node)) is not True]


def unmet_of_nearest(terms: Terms, node: NodeInfo) -> list[tuple[Requirement, bool]]:
    """Does as `unmet` for the term that the node comes nearest to meeting. An empty term matches nothing."""
    by_term = (unmet(term or [_EMPTY_TERM], node) for term in terms)
    return min(by_term, key=lambda found: (sum(is_certain for _, is_certain in found), len(found)), default=[])


def labels_named(spec: Json) -> set[str]:
    """Finds the node labels that a pod asks about."""
    selector, terms = of_pod(spec)
    return {requirement.key for term in (selector, *terms) for requirement in term}


def values_wanted(spec: Json, label: str) -> list[tuple[FieldPath, str]]:
    """Finds the values of which a node must have one for this label, each with its requirement's place."""
    selector, terms = of_pod(spec)
    if not (selector or terms):
        return []

    def wanted(term: Sequence[Requirement]) -> list[tuple[FieldPath, str]]:
        return [(one.path, value) for one in term if (one.key, one.operator) == (label, "In") for value in one.values]

    by_term = list(map(wanted, terms))
    return wanted(selector) or ([pair for pairs in by_term for pair in pairs] if all(by_term) else [])
