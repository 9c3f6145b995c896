"""A rolling update that starts the new pod first, while the old ones hold every device."""

import re
from collections.abc import Iterator, Mapping

from webhook.api.builtin import NODE, WORKLOAD, Workload
from webhook.api.checks import check
from webhook.api.context import Context
from webhook.api.findings import Finding, warning
from webhook.api.offers import most_offered, supply_of
from webhook.fields import Json, dig, mapping_at
from webhook.hardware.accelerators import sharers
from webhook.kube import scheduling
from webhook.kube.pods import Pod
from webhook.text import listing, plural

ROLLOUT = warning(
    id="gpu-rollout-stuck",
    summary="A Deployment's rolling update waits for a device that its old pod holds",
    why="With up to three replicas, the default strategy stops no pod before the new one runs. If the known nodes have "
    "room for the replicas and no more, the next update never ends. Nothing is said without Nodes, under Karpenter, "
    "or of a file that leaves `replicas` to an autoscaler.",
    fix="set `strategy: {type: Recreate}`, or `strategy.rollingUpdate.maxUnavailable: 1`",
)

_ADDS_NODES = "karpenter.sh/"
_PERCENTAGE = re.compile(r"([0-9]{1,3})%")


@check(on=WORKLOAD, rules=[ROLLOUT])
def check_rollout(workload: Workload, context: Context) -> Iterator[Finding]:
    if workload.kind.name != "Deployment" or not (replicas := kept_running(workload.raw)):
        return
    asked = devices_of(workload.pod, context)
    now = context.derived(most_offered) or {}
    is_settled = all(name in now and (supply_of(name, context) or {}).get(name) == now[name] for name in asked)
    if (
        asked
        and is_settled
        and not sharers.uses_hami(workload.pod)
        and _fits_exactly(workload, asked, replicas, context)
    ):
        room = f"the known nodes have {listing(asked)} for {plural(replicas, 'pod')}"
        place = ("spec", "strategy" if "strategy" in workload.raw["spec"] else "replicas")
        yield ROLLOUT.at(place, f"{room}, so a rolling update can never start its extra pod")


def kept_running(deployment: Json) -> int:
    """Its replicas, if an update stops none of them before a new pod is ready. Else 0."""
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


def devices_of(pod: Pod, context: Context) -> dict[str, int]:
    hardware = context.resources
    totals = pod.totals(lambda container: container.amounts(hardware.starts))
    return {name: each for name, each in totals.items() if name in hardware and hardware.family_of(name).is_on_nodes}


def _fits_exactly(workload: Workload, asked: Mapping[str, int], replicas: int, context: Context) -> bool:
    wanted, room = scheduling.constraints(workload.pod.raw["spec"]), 0
    for node in context.table(NODE).values():
        offers = dict(node.offers or ())
        pods = min(offers.get(name, 0) // amount for name, amount in asked.items())
        if pods and scheduling.suits(wanted, node.name, node.labels_under(""), taints=()):
            room += pods
            if room > replicas or node.labels_under(_ADDS_NODES):
                return False
    return room == replicas
