"""The few fields that checks read of a Node."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any

from webhook.fields import Json, dig, mapping_at, text_at
from webhook.kube import quantity
from webhook.kube.memo import Memo, shared
from webhook.kube.metadata import labels_of, name_of


@dataclass(slots=True)
class NodeInfo(Memo):
    name: str
    label_groups: tuple[tuple[str, ...], ...]  # by domain, since most of those are the same on thousands of nodes
    offers: tuple[tuple[str, int], ...] | None  # allocatable extended resources; None without a status
    cpus: int | None
    runtime: str  # such as containerd or cri-o

    @classmethod
    def of(cls, raw: Json) -> "NodeInfo":
        allocatable = mapping_at(raw, "status", "allocatable")
        offers = (
            (sys.intern(name), quantity.whole(amount) or 0) for name, amount in allocatable.items() if "/" in name
        )
        return cls(
            name_of(raw),
            _grouped(labels_of(raw)),
            shared(tuple(offers)) if allocatable else None,
            quantity.whole(dig(raw, "status", "capacity", "cpu")),
            sys.intern(text_at(raw, "status", "nodeInfo", "containerRuntimeVersion").partition(":")[0]),
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """As key=value."""
        return tuple(chain.from_iterable(self.label_groups))

    def __reduce__(self) -> tuple[Any, ...]:
        """For the workers. The default would build a dictionary for each node, all held until the last is sent."""
        return NodeInfo, (self.name, self.label_groups, self.offers, self.cpus, self.runtime)

    def labels_under(self, prefix: str) -> dict[str, str]:
        return dict(label.split("=", 1) for label in self.labels if label.startswith(prefix))

    def laid_over(self, earlier: "NodeInfo") -> "NodeInfo":
        """A Node in a file usually holds only the labels that it is there to set."""
        labels = _grouped(earlier.labels_under("") | self.labels_under(""))
        status = earlier if self.offers is None else self
        return replace(
            self, label_groups=labels, offers=status.offers, cpus=status.cpus, runtime=self.runtime or earlier.runtime
        )


def _grouped(labels: Mapping[str, str]) -> tuple[tuple[str, ...], ...]:
    pairs = (sys.intern(f"{key}={value}") for key, value in labels.items())
    return tuple(shared(tuple(group)) for _, group in groupby(pairs, lambda pair: pair.partition("/")[0]))
