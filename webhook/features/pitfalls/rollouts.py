"""Finds a rolling update that starts the new pod first, while the old ones hold every device."""

import re
from collections.abc import Iterator, Mapping

from webhook.api import nodes, placement
from webhook.api.builtin import WORKLOAD, Workload
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.fields import Json, dig, mapping_at
from webhook.hardware.accelerators import sharers
from webhook.model.requests import PodRequest
from webhook.text import listing, plural

ROLLOUT = warning(
    id="gpu-rollout-stuck",
    summary="A Deployment's rolling update waits for a device that its old pod holds",
    why="With up to three replicas, the default strategy stops no pod before the new one runs. If the known nodes have "
    "room for the replicas and no more, the next update never ends. Nothing is said without Nodes, where an "
    "autoscaler may add one, or of a file that leaves `replicas` to an autoscaler.",
    fix="set `strategy: {type: Recreate}`, or `strategy.rollingUpdate.maxUnavailable: 1`",
)

_PERCENTAGE = re.compile(r"([0-9]{1,3})%")


@check(on=WORKLOAD, rules=[ROLLOUT])
def check_rollout(workload: Workload, context: Context) -> Iterator[Finding]:
    if workload.kind.name != "Deployment" or not (replicas := kept_running(workload.raw)):
        return
    if not nodes.node_groups(context) or context.derived(nodes.any_node_may_come) or sharers.uses_hami(workload.pod):
        return
    request = placement.request_of(workload.pod, context)
    counted = (name for name in request.amounts if name in context.resources and name not in request.uncounted)
    devices = {name: request.amounts[name] for name in counted}
    if devices and _has_room_for_exactly(replicas, devices, request, context):
        room = f"the known nodes have {listing(devices)} for {plural(replicas, 'pod')}"
        place = ("spec", "strategy" if "strategy" in workload.raw["spec"] else "replicas")
        yield ROLLOUT.at(place, f"{room}, so a rolling update can never start its extra pod")


def kept_running(deployment: Json) -> int:
    """Counts a Deployment's replicas, if an update stops none of them before a new pod is ready. Else it returns 0."""
    replicas, strategy = dig(deployment, "spec", "replicas"), mapping_at(deployment, "spec", "strategy")
    if type(replicas) is not int or strategy.get("type") == "Recreate":
        return 0
    rolling = mapping_at(strategy, "rollingUpdate")
    if rolling.get("maxSurge") in (0, "0%"):  # the controller then stops one, whatever it is told
        return 0
    unavailable = rolling.get("maxUnavailable", "25%")
    if percentage := _PERCENTAGE.fullmatch(str(unavailable)):
        unavailable = replicas * int(percentage[1]) // 100
    return max(replicas, 0) if unavailable == 0 else 0


def _has_room_for_exactly(replicas: int, devices: Mapping[str, int], request: PodRequest, context: Context) -> bool:
    room = 0
    for group, fit in placement.fits(request, context):
        if fit.is_no:
            continue
        amounts = [group.node.allocatable(name) for name in devices]
        if amounts != [fit.node.allocatable(name) for name in devices] or None in amounts:  # unknown, or changing
            return False
        room += len(group.names) * min((fit.node.allocatable(name) or 0) // asked for name, asked in devices.items())
        if room > replicas:
            return False
    return room == replicas and all(fit.is_no for fit in placement.pool_fits(request, context))
