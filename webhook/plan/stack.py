"""Holds a change of the GPU stack to the nodes, as `check` does."""

from collections.abc import Iterator

from webhook.api.context import Context
from webhook.api.findings import Severity
from webhook.hardware.nvidia.stack import faults
from webhook.lint.files import Outcome
from webhook.plan.blockers import Blocker
from webhook.plan.sorts import Sort


def blockers_in(outcome: Outcome, before: Context) -> Iterator[Blocker]:
    """Objects to the faults that a change brings. The nodes may be getting along with those that they have."""
    had = {(fault.rule.id, fault.fix) for fault in faults.of(faults.installed(before), before)}
    rules = {rule.id for rule in faults.RULES}
    for finding in outcome.findings:
        is_new = (finding.rule, finding.help) not in had  # one rule has many requirements
        if finding.rule in rules and is_new and finding.severity is not Severity.AUDIT:
            yield Blocker(finding.object or finding.file, finding.message, Sort.STACK)
