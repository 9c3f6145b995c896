"""Explains why a controller has fewer pods than it wants."""

from collections.abc import Iterator

from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.kube.status import condition_of, has_ended, is_live, last_seen
from webhook.text import plural, quote
from webhook.why import controllers, refusals, scheduling
from webhook.why.answer import Cause, Stage, Stuck
from webhook.why.family import Family, is_built_in
from webhook.why.reads import Reads
from webhook.why.wording import describe, lasting, pod_name, quotation, some

_TO_THE_SECOND = len("2020-01-01T00:00:00")


def of(reads: Reads, controller: Json, relatives: Family, has_stuck_pod: bool) -> Iterator[Stuck]:
    own = controllers.pods_of(controller, relatives)
    missing = controllers.wanted(controller, relatives) - sum(map(is_live, own))
    is_bare = controller is relatives.head and not any(map(is_live, relatives.pods))
    if missing > 0:
        causes = list(_causes(reads, controller, relatives, missing, has_stuck_pod))
    elif not is_bare or has_stuck_pod or controllers.is_complete(controller):
        return
    elif is_built_in(controller) and controller["kind"] == "DaemonSet" and controller.get("status"):
        yield scheduling.of_daemon_set(reads, controller)
        return
    else:
        causes = list(_without_pods(reads, controller, relatives))
    if causes:
        yield Stuck.at(Stage.CREATION, causes)


def _causes(reads: Reads, controller: Json, relatives: Family, missing: int, has_stuck_pod: bool) -> Iterator[Cause]:
    if said := refusal_of(reads, controller, controllers.pods_of(controller, relatives)):
        yield from refusals.explained(reads, controller, said)
    elif has_stuck_pod:  # it makes them in turn, or backs off after a failure
        return
    elif leaving := _leaving(reads, relatives):
        yield leaving
    else:
        yield from list(refusals.foreseen(reads, controller)) or [_silent(reads, controller, missing)]


def refusal_of(reads: Reads, controller: Json, pods: list[Json]) -> str:
    """Gives the API server's last refusal of one of its pods, unless it has created one since."""
    if (condition := condition_of(controller, "ReplicaFailure")).get("status") == "True":
        return text_at(condition, "message")
    if (condition := condition_of(controller, "Progressing")).get("reason") == "ReplicaSetCreateError":
        return text_at(condition, "message")
    newest = max((text_at(pod, "metadata", "creationTimestamp") for pod in pods), default="")[:_TO_THE_SECOND]
    failures = (
        event for event in reversed(reads.evidence.events_of(controller)) if event.get("reason") == "FailedCreate"
    )
    event = next(failures, None)
    return text_at(event, "message") if event and last_seen(event)[:_TO_THE_SECOND] >= newest else ""


def _leaving(reads: Reads, relatives: Family) -> Cause | None:
    leaving = [pod for pod in relatives.pods if not has_ended(pod) and not is_live(pod)]
    if not leaving:
        return None
    pod = leaving[0]
    finalizers = dig(pod, "metadata", "finalizers")
    message = (
        f"no new pod is created before {some(list(map(pod_name, leaving)))} is gone, which has been terminating on "
        f"{quote(text_at(pod, 'spec', 'nodeName'))}{lasting(text_at(pod, 'metadata', 'deletionTimestamp'), reads.now)}"
    )
    step = f"see what removes its finalizers, {quote(finalizers)}" if finalizers else "see whether that node is up"
    return Cause("old-pod-terminating", message, f"wait out its grace period; after that, {step}")


def _without_pods(reads: Reads, head: Json, relatives: Family) -> Iterator[Cause]:
    """Explains a workload that has no pod, though no controller of it wants one."""
    if 0 in (dig(head, "spec", "replicas"), dig(head, "spec", "parallelism")):
        message = f"the {head['kind']} {quote(name_of(head))} is scaled to zero"
        yield Cause("scaled-to-zero", message, "scale it up, unless an autoscaler does that on demand")
    elif any(controllers.wanted(one, relatives) or controllers.is_complete(one) for one in relatives.controllers[1:]):
        return
    elif leaving := _leaving(reads, relatives):
        yield leaving
    elif head["kind"] == "CronJob":
        if said := refusal_of(reads, head, relatives.controllers[1:]):
            yield from refusals.explained(reads, head, said)
    elif not any(text_at(pod, "status", "phase") == "Succeeded" for pod in relatives.pods):
        yield _silent(reads, head, 0)


def _silent(reads: Reads, controller: Json, missing: int) -> Cause:
    named = f"the {controller['kind']} {quote(name_of(controller))}"
    if dig(controller, "spec", "paused") is True:
        return Cause("suspended", f"{named} is paused, so it makes no ReplicaSet", "run `kubectl rollout resume` on it")
    warnings = [event for event in reads.evidence.events_of(controller) if event.get("type") == "Warning"]
    latest = [*mappings_at(controller, "status", "conditions"), *warnings]
    said = next(filter(None, (text_at(one, "message") for one in reversed(latest))), "") or text_at(
        controller, "status", "message"
    )
    if " is forbidden: " in said:
        return refusals.explained(reads, controller, said.partition("\n")[0])[0]
    lack = f"lacks {plural(missing, 'pod')}" if missing else "has no pod"
    if said:
        return Cause(
            "not-created", f"{named} {lack}; its controller last said {quotation(said)}", f"see {describe(controller)}"
        )
    has_status = bool(mapping_at(controller, "status"))
    message = f"{named} {lack}, and its controller {'gives no reason' if has_status else 'has written no status'}"
    return Cause("not-created", message, "ask again in a moment; then see whether its controller runs, and its log")
