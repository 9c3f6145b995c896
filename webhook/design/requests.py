"""Finds the pods that `mig design` has to serve, in files or in a cluster."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from webhook.api.builtin import POD
from webhook.design import workloads
from webhook.design.workloads import WorkloadDemand
from webhook.engine import embedded_pods
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import mappings_at, text_at
from webhook.hardware.nvidia.names import DOMAIN
from webhook.text import listing, quote

if TYPE_CHECKING:
    from webhook.cluster.api import Client


Note = Callable[[str], None]  # tells the user what was left out


def in_files(given: list[KubeObject], nodes: int, note: Note) -> list[WorkloadDemand]:
    """Lets a later object replace an earlier one of the same name, as when they are applied in turn."""
    latest = {
        (subject.group, subject.label) if subject.name else number: subject for number, subject in enumerate(given)
    }
    return list(_requests(list(latest.values()), nodes, note))


def in_cluster(client: "Client", note: Note) -> list[WorkloadDemand]:
    kinds = [kind for kind in REGISTRY.judged_kinds if kind.template is not None]
    # A DaemonSet's pods are there already, on the nodes that it suits.
    return list(_requests([KubeObject(raw) for kind in kinds for raw in client.items(kind.path())], 0, note))


def note_unread(wanted: Iterable[WorkloadDemand], reads_selectors: bool, note: Note) -> None:
    """Tells of waiting pods that may be unable to run where the design has their devices."""
    owners = defaultdict(list)
    for workload in (workload for workload in wanted if not workload.is_running):
        for what in workloads.unread_constraints(workload.pod.raw["spec"], reads_selectors):
            owners[what].append(workload.owner)
    for what, names in owners.items():
        note(f"did not read the {what} of {listing(names)}, which may keep pods from their devices")


def _requests(objects: list[KubeObject], nodes: int, note: Note) -> Iterator[WorkloadDemand]:
    """Yields each pod that exists, and those that a workload has yet to make."""
    by_uid = {uid: subject for subject in objects if (uid := text_at(subject.raw, "metadata", "uid"))}
    going = [subject for subject in objects if not workloads.is_over(subject.raw)]
    made = Counter(_topmost(subject, by_uid) for subject in going if subject.kind is POD)
    for subject in going:
        if subject.kind is not POD and _topmost(subject, by_uid) is not subject:
            continue
        owner = subject.label or "a chart's values"
        for part in (part for part in embedded_pods.of(subject) if DOMAIN in str(part.template)):
            if part.is_fragment or not part.is_certain:
                note(f"left out {quote(owner)}: it holds only a part of a pod")
                continue
            pods = nodes if subject.written_kind == "DaemonSet" else workloads.replicas(owner, subject.raw, part.path)
            pods -= 0 if subject.kind is POD else made[subject]
            if pods > 0 and (request := workloads.request(owner, part.template, subject, pods)).resources:
                yield request._replace(is_on_each_node=subject.written_kind == "DaemonSet" and pods == nodes)


def _topmost(subject: KubeObject, by_uid: dict[str, KubeObject]) -> KubeObject:
    for _ in range(2):  # a pod's ReplicaSet or Job, and then its Deployment or CronJob
        owners = (
            by_uid.get(text_at(owner, "uid")) for owner in mappings_at(subject.raw, "metadata", "ownerReferences")
        )
        subject = next(filter(None, owners), subject)
    return subject
