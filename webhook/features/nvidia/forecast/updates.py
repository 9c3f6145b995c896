"""Warns at admission of the running pods that an update will harm."""

from collections.abc import Iterator

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.findings import Finding, warning
from webhook.api.update_checks import RunningPods, Update, UpdateCheck
from webhook.fields import FieldPath
from webhook.hardware.nvidia import changes
from webhook.hardware.nvidia.changes import AT_RISK, Change
from webhook.text import listing, plural

UNSEEN = warning(
    id="gpu-pods-unseen",
    summary="An update changes the devices of nodes whose pods could not be listed",
    why="The chart's `rbac.listPods` is off, or the list failed or took too long. Any GPU pod there may be at risk.",
    fix="see `hwadmit plan --cluster`, or drain the nodes first",
)


def _risky(update: Update) -> dict[str, Change]:
    found = changes.between(update.before, update.after, [update.name] if update.kind is NODE else None)
    return {name: change for name, change in found.items() if change.has_risk}


def _findings(update: Update, running_pods: RunningPods) -> Iterator[Finding]:
    path: FieldPath = {NODE: ("metadata", "labels"), CONFIG_MAP: ("data",)}.get(update.kind, ("spec",))
    found = _risky(update)
    at_risk = changes.at_risk(found, running_pods.pods)
    for moment in sorted({change.moment for change in found.values()}):
        nodes = sorted(name for name, change in found.items() if change.moment == moment)
        busy = [name for name in nodes if name in at_risk]
        if pods := [pod for name in busy for pod in at_risk[name]]:
            count = ("at least " if running_pods.obstacle else "") + plural(len(pods), "running pod")
            message = f"this acts {moment}, and puts the GPUs of {count} at risk: {listing(pods, 3)}"
            yield AT_RISK.at(path, message, f"make the change with `hwadmit apply`, or drain {listing(busy, 2)} first")
        elif running_pods.obstacle:
            message = f"this changes the GPUs of {listing(nodes, 2)} {moment}; we could not look for pods at risk"
            yield UNSEEN.at(path, f"{message}, as {running_pods.obstacle}")


CHECK = UpdateCheck(rules=(AT_RISK, UNSEEN), nodes=_risky, run=_findings)
