"""One node, with the few fields that decide what can run on it."""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from itertools import chain, groupby
from typing import Any, NamedTuple

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube import quantity
from webhook.kube.memo import Memo, shared
from webhook.kube.metadata import labels_of, name_of
from webhook.model.platforms import Platform

HOSTNAME = "kubernetes.io/hostname"
ANY_LABEL = ("",)

_UNKNOWN_PLATFORM = Platform()
_OF_EVERY_NODE = ("cpu", "memory", "pods", "ephemeral-storage")  # so only a file that was cut short lacks one
# Kubernetes, autoscalers and node agents set these for a while, and take them off again.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "karpenter.sh/",
    "ToBeDeletedByClusterAutoscaler",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
)
_CLUSTER_AUTOSCALER = (
    "cluster-autoscaler.kubernetes.io/",
    "k8s.io/cluster-autoscaler",
    "autoscaling.gke.io/",
    "cloud.google.com/gke-autopilot",
    "DeletionCandidateOfClusterAutoscaler",
    "ToBeDeletedByClusterAutoscaler",
)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    @classmethod
    def all_of(cls, spec: Json) -> tuple["Taint", ...]:
        """Reads the taints that keep pods away, which `PreferNoSchedule` never does."""
        taints = (cls(*(text_at(raw, field) for field in cls._fields)) for raw in mappings_at(spec, "taints"))
        return shared(tuple(taint for taint in taints if taint.effect in ("NoSchedule", "NoExecute")))

    @property
    def is_passing(self) -> bool:
        return self.key.startswith(_PASSING_TAINTS) or self.key.endswith("/agent-not-ready")

    def __str__(self) -> str:
        return f"{self.key}{'=' * bool(self.value)}{self.value}:{self.effect}"


@dataclass(slots=True)
class NodeInfo(Memo):
    """A Node, or one that may come. What a file or an autoscaler does not say of it is unknown, and not absent."""

    name: str
    label_groups: tuple[tuple[str, ...], ...] = ()  # by domain, since most of those are the same on thousands of nodes
    offers: tuple[tuple[str, int], ...] | None = None  # allocatable extended resources; None without a status
    native: tuple[tuple[str, int], ...] = ()  # the other allocatable resources, as `counted`
    cpus: int | None = None
    platform: Platform = _UNKNOWN_PLATFORM
    taints: tuple[Taint, ...] | None = None  # None if the object has no such field
    is_cordoned: bool = False
    is_autoscaled: bool = False  # it bears a mark of cluster-autoscaler
    listed_resources: tuple[str, ...] = ()  # it has no other resource that begins so
    open_labels: tuple[str, ...] = ()  # it may have more labels that begin so
    unsettled_labels: tuple[str, ...] = ()  # those that begin so may be about to change
    choices: tuple[tuple[str, tuple[str, ...]], ...] = ()  # labels that will have one of some values
    kind: str = "Node"

    @classmethod
    def of(cls, raw: Json) -> "NodeInfo":
        allocatable, labels = mapping_at(raw, "status", "allocatable"), labels_of(raw)
        amounts = [(sys.intern(name), counted(name, amount) or 0) for name, amount in allocatable.items()]
        marks = (*labels, *mapping_at(raw, "metadata", "annotations"), *_taint_keys(raw))
        return cls(
            name_of(raw),
            grouped(labels),
            offers=shared(tuple(pair for pair in amounts if "/" in pair[0])) if allocatable else None,
            native=tuple(shared(pair) for pair in amounts if "/" not in pair[0]),
            cpus=quantity.whole(dig(raw, "status", "capacity", "cpu")),
            platform=Platform.of(raw, labels),
            taints=None if dig(raw, "spec", "taints") is None else Taint.all_of(mapping_at(raw, "spec")),
            is_cordoned=dig(raw, "spec", "unschedulable") is True,
            is_autoscaled=any(mark.startswith(_CLUSTER_AUTOSCALER) for mark in marks),
            listed_resources=("",) if allocatable else (),
            open_labels=_open_labels(labels, has_status=bool(allocatable)),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Packs it for a worker. The default would hold a dictionary for each node until the last is sent."""
        return NodeInfo, tuple(getattr(self, name) for name in _FIELDS)

    @property
    def labels(self) -> tuple[str, ...]:
        """Lists its labels as key=value."""
        return tuple(chain.from_iterable(self.label_groups))

    def labels_under(self, prefix: str) -> dict[str, str]:
        return dict(label.split("=", 1) for label in self.labels if label.startswith(prefix))

    def label(self, key: str) -> str | None:
        return self.derived(_by_key).get(key)

    def knows_label(self, key: str) -> bool:
        """Says whether `label` gives the value that the scheduler will see."""
        if key.startswith(self.unsettled_labels):
            return False
        return not key.startswith(self.open_labels) or self.label(key) is not None

    def allocatable(self, resource: str) -> int | None:
        """Gives the amount, or None if that is unknown."""
        amount = self.derived(_by_resource).get(resource)
        is_unknown = resource in _OF_EVERY_NODE or not resource.startswith(self.listed_resources)
        return 0 if amount is None and not is_unknown else amount

    def with_labels(self, labels: Mapping[str, str]) -> "NodeInfo":
        return replace(self, label_groups=grouped({**self.labels_under(""), **labels}))

    def laid_over(self, earlier: "NodeInfo") -> "NodeInfo":
        """Merges a file's Node, which usually holds only what it is there to set, with the one that it changes."""
        reporting = earlier if self.offers is None else self
        return replace(
            reporting,
            label_groups=earlier.with_labels(self.labels_under("")).label_groups,
            platform=self.platform.laid_over(earlier.platform),
            taints=earlier.taints if self.taints is None else self.taints,
            is_cordoned=self.is_cordoned or reporting.is_cordoned,
            is_autoscaled=self.is_autoscaled or earlier.is_autoscaled,
        )


_FIELDS = [field.name for field in fields(NodeInfo) if field.init]


def counted(resource: str, written: quantity.Quantity) -> int | None:
    """Turns a quantity into the scheduler's whole number: thousandths for `cpu`, and rounded up."""
    amount = quantity.parse(written)
    return None if amount is None or amount < 0 else math.ceil(amount * 1000 if resource == "cpu" else amount)


def grouped(labels: Mapping[str, str]) -> tuple[tuple[str, ...], ...]:
    pairs = (sys.intern(f"{key}={value}") for key, value in labels.items())
    return tuple(shared(tuple(group)) for _, group in groupby(pairs, lambda pair: pair.partition("/")[0]))


def _open_labels(labels: Mapping[str, str], has_status: bool) -> tuple[str, ...]:
    if not has_status:
        return ANY_LABEL
    return () if HOSTNAME in labels else ("kubernetes.io/",)  # a kubelet sets those, so someone has cut them out


def _taint_keys(raw: Json) -> Iterable[str]:
    return (text_at(taint, "key") for taint in mappings_at(raw, "spec", "taints"))


def _by_key(node: NodeInfo) -> dict[str, str]:
    return node.labels_under("")


def _by_resource(node: NodeInfo) -> dict[str, int]:
    return dict((*node.native, *(node.offers or ())))
