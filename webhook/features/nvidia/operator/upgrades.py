"""Finds driver upgrades that have failed or stalled. The states are those of NVIDIA/k8s-operator-libs, pkg/upgrade."""

from collections.abc import Iterator
from datetime import timedelta

from webhook.api.diagnosis import Devices, Diagnosis, Evidence, diagnoser
from webhook.features.nvidia.operator import upgrade_obstacles
from webhook.fields import Json, dig, text_at
from webhook.hardware.nvidia import drivers, operands
from webhook.hardware.nvidia.names import DOMAIN
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.kube.status import is_down, is_older, label_written, last_seen
from webhook.text import listing

UNDER_WAY = "its driver is being upgraded"
_ID = "gpu-driver-upgrade-stalled"
_WAITING = "upgrade-required"
_A_TURN = "a turn to upgrade"
_PATIENCE = timedelta(minutes=15)  # the chart allows five minutes for pods to go, and five more for a drain
_PATIENCE_WITH_DRIVER = operands.DRIVER_STARTUP + timedelta(minutes=5)


def is_under_way(node: Json) -> bool:
    return _state_of(node) not in ("", drivers.DONE, _WAITING)


def _state_of(node: Json) -> str:
    return labels_of(node).get(drivers.STATE_LABEL, "")


def _since(evidence: Evidence, node: Json) -> str:
    """Says when a node entered its state. The event is exact, but is kept for only an hour."""
    entries = (
        event for event in evidence.events_of(node) if text_at(event, "message").endswith(f"to {_state_of(node)}")
    )
    return max(map(last_seen, entries), default="") or label_written(node, drivers.STATE_LABEL)


@diagnoser(
    {
        _ID: "The operator's upgrade of a node's driver has failed, or has stayed in one state for 15 minutes, or 26 "
        "while the new driver loads. The node is usually left cordoned. What holds it up is named where that shows."
    },
    about="Node",
)
def stalled(evidence: Evidence) -> Iterator[Diagnosis]:
    for node in filter(is_under_way, evidence.nodes):
        state, since = _state_of(node), _since(evidence, node)
        obstacle = upgrade_obstacles.of(evidence, node, state)
        patience = _PATIENCE_WITH_DRIVER if state == upgrade_obstacles.RESTARTING else _PATIENCE
        is_stalled = state == drivers.FAILED or obstacle.is_lasting or is_older(since, patience, evidence.now)
        cause = f"its driver upgrade is in the state `{state}`" + f" since {since}" * bool(since)
        cause += f": {obstacle.words}" * bool(obstacle.words)
        cause += "; the node is cordoned" * bool(dig(node, "spec", "unschedulable"))
        devices = Devices(DOMAIN, name_of(node))
        yield Diagnosis(
            _ID,
            label_of(node),
            cause if is_stalled else f"{UNDER_WAY}, and is in the state `{state}`",
            obstacle.next,
            takes_down=devices,
            needs=devices if is_down(node) else None,
            withholds=(_A_TURN,),
            lacks=(operands.THE_OPERATOR,),
            origin=state,
            is_passing=not is_stalled,
        )


@diagnoser(
    {
        "gpu-driver-upgrade-waiting": "A node needs a new driver, and no node's upgrade has moved for 15 minutes. The "
        "operator starts none while too many nodes are being upgraded, cordoned or not Ready."
    },
    is_symptom=True,
)
def waiting(evidence: Evidence) -> Iterator[Diagnosis]:
    known = [node for node in evidence.nodes if _state_of(node)]
    queue = [
        node for node in known if _state_of(node) == _WAITING and labels_of(node).get(drivers.SKIP_LABEL) != "true"
    ]
    if not queue:
        return
    moved = max(_since(evidence, node) for node in known)
    cause, step = f"it waits for its turn in the state `{_WAITING}`", "see the operator's log"
    is_idle = not any(map(is_under_way, known))  # otherwise those nodes tell whether the wait is in order
    if is_idle and moved:
        cause += f", and no upgrade has moved since {moved}"
    unavailable = [name_of(node) for node in known if is_down(node) or dig(node, "spec", "unschedulable")]
    if is_idle and unavailable:
        cause += f"; {listing(unavailable, 3)}, being cordoned or not Ready, may use up `maxUnavailable`"
        step = "bring those nodes back, or raise `driver.upgradePolicy.maxUnavailable`"
    is_passing, lacks = is_idle and not is_older(moved, _PATIENCE, evidence.now), (_A_TURN, operands.THE_OPERATOR)
    for node in queue:
        yield Diagnosis("gpu-driver-upgrade-waiting", label_of(node), cause, step, lacks=lacks, is_passing=is_passing)
