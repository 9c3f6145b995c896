"""Finds the pods that hold a resource, and says what could be done about them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.limit_ranges import UNLIMITED
from webhook.kube.metadata import labels_of
from webhook.kube.pods import Pod
from webhook.kube.status import has_ended, trouble_of, unfinished
from webhook.model import amounts
from webhook.model.usage import namespace_of
from webhook.text import quote
from webhook.why.answer import Cause
from webhook.why.wording import lasting, pod_name, some, started

_GROUP_LABELS = ("jobset.sigs.k8s.io/jobset-name", "leaderworkerset.sigs.k8s.io/name")  # their pods have many owners
_REVISION = "pod-template-hash"


class Holder(NamedTuple):
    amount: int
    pod: Json

    @property
    def is_leaving(self) -> bool:
        return bool(dig(self.pod, "metadata", "deletionTimestamp"))

    @property
    def node(self) -> str:
        return text_at(self.pod, "spec", "nodeName")

    def told(self, resource: str, now: datetime) -> str:
        if self.is_leaving:
            state = f"terminating{lasting(text_at(self.pod, 'metadata', 'deletionTimestamp'), now)}"
        elif has_ended(self.pod):
            state = text_at(self.pod, "status", "phase")
        elif not self.node:
            state = "nominated and not yet bound" if dig(self.pod, "status", "nominatedNodeName") else "Pending"
        else:
            state = lasting(started(self.pod), now).lstrip()
        trouble = trouble_of(next(unfinished(self.pod), {}))
        parts = amounts.shown(resource, self.amount), state, trouble and f"itself in {trouble}"
        return f"{pod_name(self.pod)} ({', '.join(filter(None, parts))})"


def ranked(holding: Iterable[Holder]) -> list[Holder]:
    """Puts the largest first, and of equal ones the oldest."""
    return sorted((one for one in holding if one.amount), key=lambda one: (-one.amount, started(one.pod)))


def among(pods: Iterable[Json], resource: str) -> list[Holder]:
    def amount_of(raw: Json) -> int:
        counted = amounts.of_pod(Pod.of(raw, ""), UNLIMITED, {}, mapping_at(raw, "spec", "overhead"))
        return 1 if resource == "pods" else counted.get(resource, 0)

    return ranked(Holder(amount_of(raw), raw) for raw in pods if not has_ended(raw))


def owner_of(raw: Json) -> tuple[str, str, str]:
    """Gives the namespace, kind and name of an object's first owner. The last two are empty without one."""
    owner = next(iter(mappings_at(raw, "metadata", "ownerReferences")), {})
    return namespace_of(raw), text_at(owner, "kind"), text_at(owner, "name")


def is_sibling(first: Json, second: Json) -> bool:
    """Says whether two pods are of one workload."""
    own, other = labels_of(first), labels_of(second)
    is_one_group = any(key in own and own[key] == other.get(key) for key in _GROUP_LABELS)
    is_one_owner = bool(owner_of(first)[1]) and owner_of(first) == owner_of(second)
    return is_one_owner or (is_one_group and namespace_of(first) == namespace_of(second))


def fewest_to_stop(holders: Sequence[Holder], missing: int, pod: Json) -> list[Holder]:
    """Takes the largest until one more will do, and then the smallest that does.

    Stopping gains nothing of a pod that comes back to its node, is yet to come, or is of the same workload.
    """
    movable = [
        one
        for one in holders
        if one.node
        and owner_of(one.pod)[1] not in ("DaemonSet", "Node")
        and (one.is_leaving or not is_sibling(one.pod, pod))
    ]
    for index, holder in enumerate(movable):
        if holder.amount >= missing:
            enough = (one for one in movable[index:] if one.amount >= missing)
            return [*movable[:index], min(enough, key=lambda one: (not one.is_leaving, one.amount))]
        missing -= holder.amount
    return []


def waiting_for(holders: Sequence[Holder]) -> str:
    names, node = some([pod_name(one.pod) for one in holders]), quote(holders[0].node)
    if all(one.is_leaving for one in holders):
        return f"wait for {names} on {node} to terminate, and see what holds it up if that is overdue"
    return f"wait for {names} on {node} to end, or stop {'it' if len(holders) == 1 else 'them'}"


def stuck_rollout(namespace: str, replica_set: str, holders: Iterable[Holder], what: str) -> Cause | None:
    """Recognises a Deployment whose new pod needs what its own old pod has."""
    deployment = replica_set.rpartition("-")[0]
    for holder in holders:
        own_namespace, kind, name = owner_of(holder.pod)
        is_same = (own_namespace, kind, name) == (
            namespace,
            "ReplicaSet",
            f"{deployment}-{labels_of(holder.pod).get(_REVISION)}",
        )
        if is_same and name != replica_set and not holder.is_leaving:
            message = (
                f"the new pod of the Deployment {quote(deployment)} waits for {what} that its old pod "
                f"{pod_name(holder.pod)} holds, and the old one stays until the new one runs"
            )
            step = "set the Deployment's `maxSurge` to 0 and `maxUnavailable` to 1, or use the strategy `Recreate`"
            return Cause("rollout-waits-for-device", message, step)
    return None
