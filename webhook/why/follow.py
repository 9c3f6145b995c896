"""Follows a workload through its controllers to its pods, and tells the earliest stage at which one is stuck."""

from collections import defaultdict
from collections.abc import Iterator

from webhook.fields import Json, dig, mappings_at, text_at
from webhook.kube.metadata import label_of, name_of
from webhook.kube.status import condition_of, has_ended, is_crash_looping, is_ready, statuses, trouble_of, unfinished
from webhook.text import plural, quote
from webhook.why import controllers, creation, family, kubelet, queues, scheduling, starting
from webhook.why.answer import Answer, Cause, Stage, Stuck
from webhook.why.family import Family
from webhook.why.reads import Reads
from webhook.why.wording import describe, quotation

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
    found = [of_pod(reads, pod) for pod in _one_of_each_sort(waiting)]
    yield from found
    for controller in relatives.controllers:
        if failure := _failure(controller):
            yield Stuck(found[0].stage if found else Stage.CRASH, [failure])
        else:
            yield from creation.of(reads, controller, relatives, has_stuck_pod=bool(waiting))


def of_pod(reads: Reads, pod: Json) -> Stuck:
    if text_at(pod, "spec", "nodeName") or has_ended(pod):
        return kubelet.of(reads, pod) or starting.of(reads, pod)
    if mappings_at(pod, "spec", "schedulingGates"):
        return Stuck.at(Stage.QUEUE, queues.of_pod(reads, pod))
    return scheduling.of(reads, pod)


def is_well(reads: Reads, pod: Json) -> bool:
    """Says whether it has succeeded or runs. With no probe, a container that keeps crashing looks ready meanwhile."""
    phase = text_at(pod, "status", "phase")
    is_looping = any(is_crash_looping(status, reads.now) for status in statuses(pod))
    is_up = is_ready(pod) if condition_of(pod, "Ready") else phase == "Running" and not any(unfinished(pod))
    return phase == "Succeeded" or (is_up and phase != "Failed" and not is_looping)


def _telling_pods(relatives: Family) -> list[Json]:
    """Picks the pods that exist now, and each controller's last failed one while nothing runs in its place."""
    if not relatives.controllers:
        return relatives.pods
    by_owner: dict[str, list[Json]] = defaultdict(list)
    for pod in sorted(relatives.pods, key=lambda pod: text_at(pod, "metadata", "creationTimestamp")):
        by_owner[_owner_of(pod)].append(pod)
    wanted = sum(controllers.wanted(controller, relatives) for controller in relatives.controllers)
    is_whole = 0 < wanted <= sum(controllers.is_live(pod) and is_ready(pod) for pod in relatives.pods)
    is_whole |= dig(relatives.head, "spec", "replicas") == 0
    telling = []
    for pods in by_owner.values():
        live = list(filter(controllers.is_live, pods))
        failed = [pod for pod in pods if text_at(pod, "status", "phase") == "Failed"]
        is_replaced = any(is_ready(pod) or not text_at(pod, "spec", "nodeName") for pod in live)
        is_history = is_whole or is_replaced or text_at(pods[-1], "status", "phase") == "Succeeded"
        telling += [*([] if is_history else failed[-1:]), *live]
    return telling


def _owner_of(pod: Json) -> str:
    return next((f"{one['kind']}/{one['name']}" for one in mappings_at(pod, "metadata", "ownerReferences")), "")


def _one_of_each_sort(pods: list[Json]) -> list[Json]:
    sorts: dict[tuple[object, ...], Json] = {}
    for pod in pods:
        holding_up = next(unfinished(pod), {})
        state = text_at(pod, "status", "reason"), holding_up.get("name"), trouble_of(holding_up)
        is_bound = bool(text_at(pod, "spec", "nodeName"))
        sorts.setdefault((is_bound, not has_ended(pod), _owner_of(pod), *state), pod)
    return [sorts[key] for key in sorted(sorts, key=lambda key: key[:2])[:_MOST_SORTS]]


def _failure(controller: Json) -> Cause | None:
    condition = condition_of(controller, "Failed")
    if condition.get("status") != "True":
        return None
    said = quotation(f"{text_at(condition, 'reason')}: {text_at(condition, 'message')}")
    message = f"the {controller['kind']} {quote(name_of(controller))} has failed, and starts no more pods: {said}"
    return Cause("job-failed", message, f"mend the cause, and create it anew; see {describe(controller)}")


def _count(relatives: Family) -> str:
    if not relatives.controllers:
        return ""
    live = list(filter(controllers.is_live, relatives.pods))
    wanted = max(len(live), sum(controllers.wanted(controller, relatives) for controller in relatives.controllers))
    if wanted:
        return f"{sum(map(is_ready, live))} of {plural(wanted, 'pod')} ready"
    succeeded = sum(text_at(pod, "status", "phase") == "Succeeded" for pod in relatives.pods)
    return f"{plural(succeeded, 'pod')} succeeded" if succeeded else "no pod is running"
