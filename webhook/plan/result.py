"""Defines a plan, and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from webhook.fields import Json
from webhook.hardware.nvidia.changes import Change, Risk
from webhook.plan.stranding import Stranded


@dataclass
class Plan:
    changes: Mapping[str, Change]
    at_risk: Mapping[str, Mapping[str, Risk]]  # by node, then pod
    stranded: Sequence[Stranded]
    steps: Sequence[str]
    has_error: bool

    @property
    def is_safe(self) -> bool:
        return not (self.at_risk or self.stranded or self.has_error)

    def as_json(self) -> Json:
        nodes = [
            {
                "name": name,
                "when": change.when,
                "before": change.offered,
                "after": change.will_offer,
                "pods_at_risk": list(self.at_risk.get(name, ())),
            }
            for name, change in self.changes.items()
        ]
        stranded = [workload._asdict() for workload in self.stranded]
        return {"safe": self.is_safe, "nodes": nodes, "stranded": stranded, "steps": self.steps}
