"""Follows a workload through its controllers to its pods, and tells the earliest stage at which one is stuck."""

import re
from collections.abc import Iterator

from webhook.api.names import WARNING_EVENT
from webhook.fields import Json, dig, mapping_at, mappings_at, text_at
from webhook.kube.metadata import label_of, labels_of, name_of
from webhook.kube.status import (
    condition_of,
    has_ended,
    is_live,
    is_ready,
    last_seen,
    statuses,
    trouble_of,
    unfinished,
)
from webhook.model.usage import namespace_of
from webhook.text import plural, quote
from webhook.why import controllers, creation, family, kubelet, queues, scheduling, starting
from webhook.why.answer import Answer, Cause, Stage, Stuck
from webhook.why.family import Family
from webhook.why.holders import owner_of
from webhook.why.reads import Reads
from webhook.why.wording import describe, pod_name, quotation

_MOST_SORTS = 3  # of pods that are stuck in different ways; each may cost a walk of all nodes


def answer(reads: Reads, kind: str, name: str, namespace: str) -> Answer:
    head = family.find(reads, kind, name, namespace)
    relatives = controllers.current(family.of(reads, head))
    found = sorted(_stuck(reads, relatives), key=lambda stuck: stuck.stage.order) or [Stuck(Stage.OK)]
    stuck = Stuck.at(found[0].stage, (cause for one in found for cause in one.causes), found[0].fits)
    return Answer(label_of(head), stuck, _count(relatives), reads.evidence.unread)


def _stuck(reads: Reads, relatives: Family) -> Iterator[Stuck]:
    if suspended := list(queues.of_controllers(reads, relatives)):
        yield Stuck.at(Stage.QUEUE, suspended)
        return
    waiting = [pod for pod in _telling_pods(relatives) if not is_well(reads, pod)]
    found = [_with_revision(of_pod(reads, pod), pod, relatives) for pod in _one_of_each_sort(waiting)]
    yield from found
    if given_up := next(filter(controllers.has_failed, relatives.controllers), None):
        yield Stuck(found[0].stage if found else Stage.CRASH, [_failure(reads, given_up, has_pods=bool(found))])
        return
    for controller in relatives.controllers:
        yield from creation.of(reads, controller, relatives, has_stuck_pod=bool(waiting))


def of_pod(reads: Reads, pod: Json) -> Stuck:
    if text_at(pod, "spec", "nodeName") or has_ended(pod):
        return kubelet.of(reads, pod) or starting.of(reads, pod)
    if mappings_at(pod, "spec", "schedulingGates"):
        return Stuck.at(Stage.QUEUE, queues.of_pod(reads, pod))
    return scheduling.of(reads, pod)


def _with_revision(stuck: Stuck, pod: Json, relatives: Family) -> Stuck:
    """A StatefulSet replaces no pod that is not ready, so a mended template never reaches a broken one."""
    for owner in (
        one for one in relatives.controllers if one["kind"] == "StatefulSet" and family.is_owned_by(pod, one)
    ):
        own, latest = labels_of(pod).get("controller-revision-hash"), text_at(owner, "status", "updateRevision")
        if own and latest and own != latest:
            message = (
                f"{pod_name(pod)} is of the revision {quote(own)}, "
                f"and its StatefulSet has not replaced it with {quote(latest)}"
            )
            cause = Cause("old-revision", message, "if that revision mends it, delete the pod")
            return stuck._replace(causes=[*stuck.causes[:1], cause, *stuck.causes[1:]])
    return stuck


def is_well(reads: Reads, pod: Json) -> bool:
    """Says whether it has succeeded or runs. With no probe, a container that keeps crashing looks ready meanwhile."""
    phase = text_at(pod, "status", "phase")
    is_looping = any(starting.keeps_crashing(status, reads) for status in statuses(pod))
    is_up = is_ready(pod) if condition_of(pod, "Ready") else phase == "Running" and not any(unfinished(pod))
    return phase == "Succeeded" if has_ended(pod) else is_up and not is_looping


def _telling_pods(relatives: Family) -> list[Json]:
    """Picks the pods that exist now, and the last one that failed until enough others tell a story of their own."""
    if not relatives.controllers:
        return relatives.pods
    pods = sorted(relatives.pods, key=lambda pod: text_at(pod, "metadata", "creationTimestamp"))
    live, failed = list(filter(is_live, pods)), list(filter(controllers.has_failed, pods))
    if given_up := list(filter(controllers.has_failed, relatives.controllers)):
        return [
            *([pod for pod in failed if any(family.is_owned_by(pod, one) for one in given_up)] or failed)[-1:],
            *live,
        ]
    wanted = sum(controllers.wanted(controller, relatives) for controller in relatives.controllers)
    is_history = (
        sum(not _is_only_starting(pod) for pod in live) >= max(1, wanted)
        or dig(relatives.head, "spec", "replicas") == 0
        or any(text_at(pod, "status", "phase") == "Succeeded" for pod in pods[-1:])
    )
    return live if is_history else [*failed[-1:], *live]


def _is_only_starting(pod: Json) -> bool:
    has_begun = any(trouble_of(one) or "waiting" not in mapping_at(one, "state") for one in statuses(pod))
    return bool(text_at(pod, "spec", "nodeName")) and not (has_begun or is_ready(pod))


def _one_of_each_sort(pods: list[Json]) -> list[Json]:
    sorts: dict[tuple[object, ...], Json] = {}
    for pod in pods:
        holding_up = next(unfinished(pod), {})
        state = text_at(pod, "status", "reason"), holding_up.get("name"), trouble_of(holding_up)
        is_bound = bool(text_at(pod, "spec", "nodeName"))
        sorts.setdefault((is_bound, not has_ended(pod), owner_of(pod), *state), pod)
    return [sorts[key] for key in sorted(sorts, key=lambda key: key[:2])[:_MOST_SORTS]]


def _failure(reads: Reads, controller: Json, has_pods: bool) -> Cause:
    condition = condition_of(controller, "Failed")
    said = quotation(f"{text_at(condition, 'reason')}: {text_at(condition, 'message')}")
    message = f"the {controller['kind']} {quote(name_of(controller))} has failed, and starts no more pods: {said}"
    if not has_pods and (warning := _of_deleted_pods(reads, controller)):
        message += f"; the last warning of its deleted pods was {quotation(warning)}"
    return Cause("job-failed", message, f"mend the cause, and create it anew; see {describe(controller)}")


def _of_deleted_pods(reads: Reads, job: Json) -> str:
    own = re.compile(rf"{re.escape(name_of(job))}(-\d+)?-\w{{5}}")
    events = (one for one in reads.all("Event", namespace_of(job)) or () if one.get("reason") != WARNING_EVENT)
    warnings = (one for one in events if one.get("type") == "Warning")
    of_pods = (one for one in warnings if own.fullmatch(text_at(one, "involvedObject", "name")))
    return text_at(max(of_pods, key=last_seen, default=None), "message")


def _count(relatives: Family) -> str:
    if not relatives.controllers:  # of a pod, there is nothing to count
        return ""
    live = list(filter(is_live, relatives.pods))
    wanted = max(len(live), sum(controllers.wanted(controller, relatives) for controller in relatives.controllers))
    if wanted:
        return f"{sum(map(is_ready, live))} of {plural(wanted, 'pod')} ready"
    succeeded = sum(text_at(pod, "status", "phase") == "Succeeded" for pod in relatives.pods)
    return f"{plural(succeeded, 'pod')} succeeded" if succeeded else "no pod is running"
