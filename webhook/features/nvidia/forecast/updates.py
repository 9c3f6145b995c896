"""Warns at admission of the running pods that an update will harm."""

from collections.abc import Iterator

from webhook.api.builtin import CONFIG_MAP, NODE
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.update_checks import RunningPods, Update, UpdateCheck
from webhook.fields import FieldPath, Json, dig
from webhook.hardware.nvidia import changes, drivers
from webhook.hardware.nvidia.changes import AT_RISK, Change, Risk, When
from webhook.hardware.nvidia.drivers import NVIDIA_DRIVER
from webhook.hardware.nvidia.policy import CLUSTER_POLICY, ClusterPolicy, policy_of
from webhook.text import listing, plural

UNSEEN = warning(
    id="gpu-pods-unseen",
    summary="An update changes the devices of nodes whose pods could not be listed",
    why="The chart's `rbac.listPods` is off, or the list failed or took too long. Any GPU pod there may be at risk.",
    fix="see `hwadmit plan --cluster`, or drain the nodes first",
)

_RUNNING_VERSION = "nvidia.com/cuda.driver-version.full"  # from GPU Feature Discovery


def _risky(update: Update) -> dict[str, Change]:
    found = changes.between(update.before, update.after, [update.name] if update.kind is NODE else None)
    return {name: change for name, change in found.items() if change.has_risk} | dict(_new_drivers(update))


def _new_drivers(update: Update) -> Iterator[tuple[str, Change]]:
    """Finds the nodes whose GPU pods the operator will delete to replace their driver.

    Without `autoUpgrade`, or with the skip label that `apply` sets, it waits for the admin.
    """
    if update.kind not in (CLUSTER_POLICY, NVIDIA_DRIVER):
        return
    before, after = _installed(update.before), _installed(update.after)
    # A policy from OLM names no version until its first upgrade. One that ran no driver has none to replace.
    ran_one = not before[0] or dig(before[0].spec, "driver", "enabled") is not False
    for node in update.after.table(NODE).values() if ran_one else ():
        old, new = drivers.image_on(node, *before), drivers.image_on(node, *after)
        if not new or new == old or node.label(drivers.SKIP_LABEL) == "true":
            continue
        # As when a rollback comes before the node's turn.
        has_it = node.label(_RUNNING_VERSION) == new.version and (not old or old.version != new.version)
        if not has_it and drivers.upgrades_by_itself(node, *after):
            yield node.name, Change(None, None, None, When.NOW, False, False, False, {}, Risk.DRIVER, driver=new)


def _installed(context: Context) -> tuple[ClusterPolicy | None, list[Json]]:
    return policy_of(context), [{"spec": driver.spec} for driver in context.table(NVIDIA_DRIVER).values()]


def _findings(update: Update, running_pods: RunningPods) -> Iterator[Finding]:
    path: FieldPath = {NODE: ("metadata", "labels"), CONFIG_MAP: ("data",)}.get(update.kind, ("spec",))
    found = _risky(update)
    at_risk = changes.at_risk(found, running_pods.pods)
    for moment in sorted({change.moment for change in found.values()}):
        nodes = sorted(name for name, change in found.items() if change.moment == moment)
        busy = [name for name in nodes if name in at_risk]
        if pods := [pod for name in busy for pod in at_risk[name]]:
            count = ("at least " if running_pods.obstacle else "") + plural(len(pods), "running pod")
            message = f"this acts {moment}, and puts the GPUs of {count} at risk"
            message += f": {listing(pods, 3)}" if running_pods.may_be_named else ""
            yield AT_RISK.at(path, message, f"make the change with `hwadmit apply`, or drain {listing(busy, 2)} first")
        elif running_pods.obstacle:
            message = f"this changes the GPUs of {listing(nodes, 2)} {moment}; we could not look for pods at risk"
            yield UNSEEN.at(path, f"{message}, as {running_pods.obstacle}")


CHECK = UpdateCheck(rules=(AT_RISK, UNSEEN), nodes=_risky, run=_findings)
