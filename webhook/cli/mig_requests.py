"""The pods that `mig design` has to serve, from files or from a cluster."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from webhook.api.builtin import POD
from webhook.cli import console, inputs
from webhook.design import workloads
from webhook.design.workloads import WorkloadDemand
from webhook.engine import embedded_pods
from webhook.engine.objects import KubeObject
from webhook.engine.registry import REGISTRY
from webhook.fields import mappings_at, text_at
from webhook.hardware.nvidia.names import DOMAIN
from webhook.text import quote

if TYPE_CHECKING:
    from webhook.cluster.api import Client


def in_files(paths: list[str], nodes: int) -> list[WorkloadDemand]:
    """A later object replaces an earlier one of the same name, as when they are applied in turn."""
    given = inputs.background(paths)
    latest = {(each.group, each.label) if each.name else number: each for number, each in enumerate(given)}
    return list(_requests(list(latest.values()), nodes))


def in_cluster(client: "Client") -> list[WorkloadDemand]:
    kinds = [kind for kind in REGISTRY.judged_kinds if kind.template is not None]
    # A DaemonSet's pods are there already, on the nodes that it suits.
    return list(_requests([KubeObject(raw) for kind in kinds for raw in client.items(kind.path())], nodes=0))


def _requests(objects: list[KubeObject], nodes: int) -> Iterator[WorkloadDemand]:
    """Each pod that exists, and those that a workload has yet to make."""
    by_uid = {uid: each for each in objects if (uid := text_at(each.raw, "metadata", "uid"))}
    going = [each for each in objects if not workloads.is_over(each.raw)]
    made = Counter(_topmost(each, by_uid) for each in going if each.kind is POD)
    for subject in going:
        if subject.kind is not POD and _topmost(subject, by_uid) is not subject:
            continue
        owner = subject.label or "a chart's values"
        for part in (each for each in embedded_pods.of(subject) if DOMAIN in str(each.template)):
            if part.is_fragment or not part.is_certain:
                console.note(f"left out {quote(owner)}: it holds only a part of a pod")
                continue
            pods = nodes if subject.written_kind == "DaemonSet" else workloads.replicas(owner, subject.raw, part.path)
            pods -= 0 if subject.kind is POD else made[subject]
            if pods > 0 and (request := workloads.request(owner, part.template, pods)).resources:
                yield request


def _topmost(subject: KubeObject, by_uid: dict[str, KubeObject]) -> KubeObject:
    for _ in range(2):  # a pod's ReplicaSet or Job, and then its Deployment or CronJob
        owners = (by_uid.get(text_at(each, "uid")) for each in mappings_at(subject.raw, "metadata", "ownerReferences"))
        subject = next(filter(None, owners), subject)
    return subject
