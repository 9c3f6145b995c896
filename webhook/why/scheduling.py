"""Explains a pod that has no node."""

from collections.abc import Callable, Iterator
from datetime import timedelta

from webhook.fields import Json, mapping_at, text_at
from webhook.hardware.dra.node_filter import NAME as DYNAMIC_RESOURCES
from webhook.kube.metadata import name_of
from webhook.kube.status import is_ready, is_recent
from webhook.model.reasons import Reason
from webhook.text import quote
from webhook.why import autoscalers, choice, claims, hearsay, nearest, neighbours, room, volumes
from webhook.why.answer import Cause, Stage, Stuck
from webhook.why.nearest import Near
from webhook.why.pending import DEFAULT_SCHEDULER, Pending
from webhook.why.reads import Reads
from webhook.why.wording import lasting, node_names, pod_name, some

_PATIENCE = timedelta(seconds=30)
_EXPLAINERS: dict[str, Callable[[Pending, Near, Reason], Iterator[Cause]]] = {
    "NodeUnschedulable": choice.cordon,
    "TaintToleration": choice.taint,
    "NodeAffinity": choice.selector,
    "NodePorts": neighbours.port,
    "PodTopologySpread": neighbours.spread,
    "InterPodAffinity": neighbours.affinity,
    DYNAMIC_RESOURCES: claims.explain,
    **dict.fromkeys(("VolumeRestrictions", "NodeVolumeLimits", "VolumeBinding", "VolumeZone"), volumes.out_of_reach),
}


def of(reads: Reads, raw: Json, with_doctor: bool = True) -> Stuck:
    pending = Pending(reads, raw)
    everywhere = [*volumes.unbound(pending), *(map(Cause.of, reads.faults_of(raw)) if with_doctor else ())]
    if all(cause.id != "pod-claim-missing" for cause in everywhere):
        everywhere += claims.unmade(pending)
    fits = pending.fits if reads.nodes else []
    groups = nearest.groups(pending) if fits else []
    open_nodes = sorted((fit for fit in fits if not fit.is_no), key=lambda fit: not fit.is_yes)
    if groups and not open_nodes:
        by_nodes = [cause for near in nearest.telling(pending, groups) for cause in _of_group(pending, near)]
    else:
        by_nodes = (
            [] if everywhere else list(_unexplained(pending, [fit.node.name for fit in open_nodes if fit.is_yes]))
        )
    own = [*_of_scheduler(pending), *everywhere, *by_nodes]
    scaling = list(autoscalers.causes(pending))
    causes = [*scaling, *own] if autoscalers.is_node_coming(pending) else [*own, *scaling]
    return Stuck.at(
        Stage.SCHEDULING, causes or [_silence(pending)], [*open_nodes, *(fit for near in groups for fit in near.fits)]
    )


def of_daemon_set(reads: Reads, daemon_set: Json) -> Stuck:
    """Explains a DaemonSet that wants no pod, by what of its template chooses nodes."""
    spec = mapping_at(daemon_set, "spec", "template", "spec")
    chosen = {field: spec[field] for field in ("nodeSelector", "affinity", "tolerations") if field in spec}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": daemon_set["metadata"], "spec": chosen | {"containers": []}}
    pending = Pending(reads, pod)
    groups = nearest.groups(pending) if reads.nodes else []
    causes = (
        [cause for near in nearest.telling(pending, groups) for cause in _of_group(pending, near)] if groups else []
    )
    none = f"the DaemonSet {quote(name_of(daemon_set))} wants no pod"
    own = Cause(
        "selector-unmatched", f"{none}, as no node suits it", "compare its selectors and tolerations with the nodes"
    )
    causes = [cause._replace(message=f"{none}: {cause.message}") for cause in causes]
    return Stuck.at(Stage.SCHEDULING, causes or [own], [fit for near in groups for fit in near.fits])


def _of_group(pending: Pending, near: Near) -> Iterator[Cause]:
    """Explains each thing that keeps the pod from a group. All must be mended, whereas any one group will do."""
    count = len(near.obstacles)
    beside = f" (one of {count} things that keep it from {quote(near.nodes[0].name)})" if count > 1 else ""
    for obstacle, reason in sorted(near.obstacles.items(), key=lambda pair: _is_native(pair[1])):
        if reason.resource:
            causes = room.explain(pending, near, reason.resource, obstacle.lack)
        else:
            causes = _EXPLAINERS[reason.filter](pending, near, reason)
        yield from (cause._replace(next=cause.next + beside) for cause in causes)


def _is_native(reason: Reason) -> bool:
    """Recognises a lack of CPU or memory, which often goes once the holder of the devices does."""
    return bool(reason.resource) and "/" not in reason.resource


def _of_scheduler(pending: Pending) -> Iterator[Cause]:
    """Tells what comes before any filter: a scheduler that says nothing, or one that has chosen already."""
    if node := text_at(pending.raw, "status", "nominatedNodeName"):
        leaving = [pod_name(raw) for raw in pending.usage.on(node) if text_at(raw, "metadata", "deletionTimestamp")]
        message = f"the scheduler has nominated {quote(node)} for {pending.name}" + (
            f", and waits for {some(leaving)} to terminate" if leaving else ""
        )
        yield Cause("preempting", message, "wait out their grace period")
    elif pending.scheduler != DEFAULT_SCHEDULER:
        yield _silence(pending) if not pending.said else hearsay.verbatim(pending)


def _silence(pending: Pending) -> Cause:
    reads, made = pending.reads, text_at(pending.raw, "metadata", "creationTimestamp")
    message = (
        f"{pending.name} is left to the scheduler {quote(pending.scheduler)}, "
        f"which has said nothing of it{lasting(made, reads.now)}"
    )
    if pending.scheduler == DEFAULT_SCHEDULER:
        is_new = is_recent(made, _PATIENCE, reads.now)
        return Cause(
            "scheduler-silent", message, "ask again in a moment" if is_new else "see whether kube-scheduler runs"
        )
    word = pending.scheduler.removesuffix("-scheduler")
    running = (raw for raw in reads.all("Pod") or () if is_ready(raw) and "scheduler" in name_of(raw))
    if found := next((raw for raw in running if word in name_of(raw)), None):
        return Cause(
            "scheduler-silent",
            f"{message}, though {pod_name(found)} runs",
            "see its log, and the pod's queue or PodGroup",
        )
    message += "; no running pod is named like that scheduler" if reads.knows_all_pods else ""
    return Cause("scheduler-silent", message, "install or start that scheduler, or remove `schedulerName`")


def _unexplained(pending: Pending, fitting: list[str]) -> Iterator[Cause]:
    """Falls back on the scheduler's word, where we may not read the nodes or find nothing against some."""
    if pending.reads.nodes == {}:
        yield Cause("no-nodes", f"the cluster has no Node for {pending.name}", "add one")
    elif (
        not pending.said
        or pending.scheduler != DEFAULT_SCHEDULER
        or text_at(pending.raw, "status", "nominatedNodeName")
    ):
        return
    elif fitting:
        said = hearsay.verbatim(pending)
        step = (
            "ask again in a moment; if it stays so, the scheduler has a plugin or setting that hwadmit does not model"
        )
        yield Cause(said.id, f"{said.message}, but we find nothing that now keeps it from {node_names(fitting)}", step)
    else:
        yield from hearsay.causes(pending)
