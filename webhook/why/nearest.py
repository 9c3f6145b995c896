"""Picks the nodes that come nearest to fitting a pod, since the others' reasons would only hide the cause."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from webhook.fields import FieldPath
from webhook.hardware.dra.node_filter import NAME as DYNAMIC_RESOURCES
from webhook.hardware.nvidia import cards
from webhook.hardware.nvidia.names import DOMAIN
from webhook.model.fitting import Fit
from webhook.model.nodes import NodeInfo
from webhook.model.reasons import Reason
from webhook.model.selectors import NAME
from webhook.why.pending import Pending

_MOST_GROUPS = 3
_CHOOSING = ("NodeAffinity", "TaintToleration")
_ROLE = "node-role.kubernetes.io/"


class Lack(IntEnum):
    """Says how a node is short of a resource, the easiest to mend first."""

    NONE = 0
    TAKEN = 1
    TOO_SMALL = 2
    ABSENT = 3


class Obstacle(NamedTuple):
    """Names a reason apart from any one node's amounts and labels."""

    filter: str
    subject: str | FieldPath
    lack: Lack


class _Remoteness(NamedTuple):
    """Holds the signs that a pod was never meant for a node, the surest first."""

    is_elsewhere: bool  # it names another
    lacks_devices: bool
    is_reserved: bool  # for the control plane, or for pods with devices


class Near(NamedTuple):
    """Holds the nodes that the same things keep the pod from."""

    obstacles: dict[Obstacle, Reason]  # each with the first node's reason
    fits: list[Fit]

    @property
    def nodes(self) -> list[NodeInfo]:
        return [fit.node for fit in self.fits]


def groups(pending: Pending) -> list[Near]:
    """Groups all nodes that refuse the pod, the nearest first."""
    found: dict[tuple[_Remoteness, tuple[Obstacle, ...]], Near] = {}
    for fit in (fit for fit in pending.fits if fit.is_no):
        obstacles = {_obstacle(pending, fit.node, reason): reason for reason in fit.reasons if not is_echo(fit, reason)}
        found.setdefault((_remoteness(pending, fit), tuple(obstacles)), Near(obstacles, [])).fits.append(fit)

    def distance(key: tuple[_Remoteness, tuple[Obstacle, ...]]) -> tuple[object, ...]:
        remoteness, obstacles = key
        is_unwanted = any(one.filter in _CHOOSING and not _is_passing(found[key].obstacles[one]) for one in obstacles)
        is_absent = any(one.lack is Lack.ABSENT for one in obstacles)
        return (
            remoteness,
            len(obstacles),
            is_absent,
            is_unwanted,
            max(one.lack for one in obstacles),
            -len(found[key].fits),
        )

    return [found[key] for key in sorted(found, key=distance)]


def telling(pending: Pending, every: Sequence[Near]) -> list[Near]:
    """Keeps the groups that the author may have meant, and of those the ones that no other is plainly nearer than."""
    remoteness = _remoteness(pending, every[0].fits[0])
    kept: list[Near] = []
    alike = [near for near in every if _remoteness(pending, near.fits[0]) == remoteness]
    for near in alike:
        if len(kept) < _MOST_GROUPS and not any(_is_nearer(other, near) for other in kept):
            kept.append(near)
    if remoteness.lacks_devices:  # no node has such devices, so nothing else matters yet
        absent = {one: reason for one, reason in kept[0].obstacles.items() if _is_absent_device(one)}
        return [Near(absent, [fit for near in alike for fit in near.fits])]
    return kept


def _is_nearer(first: Near, second: Near) -> bool:
    """A node that lacks the device altogether is no nearer than one that has it, whatever else is wrong with that."""
    own, others = ({one[:2] for one in near.obstacles} for near in (first, second))
    lacks, other_lacks = (any(map(_is_absent_device, near.obstacles)) for near in (first, second))
    return own < others and lacks <= other_lacks


def _is_absent_device(obstacle: Obstacle) -> bool:
    return obstacle.lack is Lack.ABSENT and (obstacle.filter == DYNAMIC_RESOURCES or "/" in obstacle.subject)


def _remoteness(pending: Pending, fit: Fit) -> _Remoteness:
    terms = pending.request.terms
    is_elsewhere = bool(terms) and all(
        any(one.key == NAME and not one.is_met_by(fit.node) for one in term) for term in terms
    )
    obstacles = (_obstacle(pending, fit.node, reason) for reason in fit.reasons)
    lacks_devices = any(_is_absent_device(one) and not _may_have(fit.node, one) for one in obstacles)
    has_devices = bool(pending.claims) or any("/" in name for name in pending.request.amounts)
    keys = (taint.key for taint in fit.node.taints or () if not pending.request.tolerates(taint))
    is_reserved = any(key.startswith(_ROLE) or (fit.node.allocatable(key) and not has_devices) for key in keys)
    return _Remoteness(is_elsewhere, lacks_devices, is_reserved)


def _may_have(node: NodeInfo, absent: Obstacle) -> bool:
    """Says whether a node has that vendor's cards, which are then cut up otherwise or out of order."""
    if not isinstance(absent.subject, str):
        return False
    domain = absent.subject.partition("/")[0] + "/"
    is_labelled = domain == DOMAIN and cards.shows_card(node)
    return is_labelled or any(name.startswith(domain) for name, _ in node.offers or ())


def _obstacle(pending: Pending, node: NodeInfo, reason: Reason) -> Obstacle:
    if resource := reason.resource:
        has, asked = node.allocatable(resource) or 0, pending.request.amounts.get(resource, 1)
        return Obstacle(reason.filter, resource, _lack(has, asked))
    if reason.filter == DYNAMIC_RESOURCES and pending.occupancy:
        short = pending.occupancy.shortage(pending.claims[reason.path] or {}, node)
        return Obstacle(reason.filter, reason.path, _lack(len(short.suiting), short.needed) if short else Lack.NONE)
    return Obstacle(reason.filter, reason.text if reason.filter == "TaintToleration" else reason.path, Lack.NONE)


def _lack(has: int, asked: int) -> Lack:
    return Lack.TAKEN if has >= asked else Lack.TOO_SMALL if has else Lack.ABSENT


def _is_passing(reason: Reason) -> bool:
    return "`node.kubernetes.io/" in reason.text


def is_echo(fit: Fit, reason: Reason) -> bool:
    """Recognises a taint that repeats a cordon, or another taint in a second effect."""
    twin = reason.text.replace(":NoExecute", ":NoSchedule")
    is_repeated = twin != reason.text and any(other.text == twin for other in fit.reasons)
    return is_repeated or (fit.node.is_cordoned and "`node.kubernetes.io/unschedulable:" in reason.text)
