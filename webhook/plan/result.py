"""Defines a plan, and its JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from webhook.fields import Json
from webhook.hardware.nvidia.changes import Change, Risk
from webhook.lint.files import Outcome
from webhook.plan.blockers import Blocker, Eviction, pod_name
from webhook.plan.steps import Step
from webhook.plan.stranding import Stranded
from webhook.plan.unmodelled import Unmodelled


@dataclass(kw_only=True)
class Plan:
    changes: Mapping[str, Change]
    at_risk: Mapping[str, Mapping[str, Risk]]  # by node, then pod
    evictions: Sequence[Eviction]
    stranded: Sequence[Stranded]
    blockers: Sequence[Blocker]
    unmodelled: Sequence[Unmodelled]
    unread: Mapping[str, str]  # what was not looked at, and why
    steps: Sequence[Step]
    outcome: Outcome  # of `check`

    @property
    def has_error(self) -> bool:
        return not self.outcome.allowed

    @property
    def is_safe(self) -> bool:
        return not (self.at_risk or self.stranded or self.blockers or self.unmodelled or self.has_error)

    def as_json(self, script: Sequence[str]) -> Json:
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
        return {
            "safe": self.is_safe,
            "nodes": nodes,
            "moves": [{"pod": pod_name(one.pod), "from": one.node, "to": one.to or None} for one in self.evictions],
            "stranded": [workload._asdict() for workload in self.stranded],
            "blockers": [{"object": one.object, "why": one.why, "sort": one.sort} for one in self.blockers],
            "unmodelled": [field._asdict() for field in self.unmodelled],
            "unread": [{"what": what, "why": why} for what, why in self.unread.items()],
            "steps": script,
            "findings": self.outcome.findings,
        }
