"""Says what the status of a running pod or node says."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from webhook.fields import Json, mapping_at, mappings_at, text_at

NEVER_RAN = ("StartError", "ContainerCannotRun")  # the runtime could not execute the container's program


def condition_of(raw: Json, type: str) -> Json:
    """Finds a condition by its type. It is empty if there is none."""
    return next((one for one in mappings_at(raw, "status", "conditions") if one.get("type") == type), {})


def last_seen(event: Json) -> str:
    """Says when an event last happened. The scheduler's have no `lastTimestamp`."""
    stamps = text_at(event, "series", "lastObservedTime"), text_at(event, "lastTimestamp"), text_at(event, "eventTime")
    return next(filter(None, stamps), "")


def is_ready(raw: Json) -> bool:
    return condition_of(raw, "Ready").get("status") == "True"


def is_down(node: Json) -> bool:
    """Returns whether a node says that it is not Ready, or has fallen silent. A file may say neither."""
    return condition_of(node, "Ready").get("status") in ("False", "Unknown")


def is_live(pod: Json) -> bool:
    return not has_ended(pod) and "deletionTimestamp" not in pod["metadata"]


def has_ended(pod: Json) -> bool:
    return text_at(pod, "status", "phase") in ("Succeeded", "Failed")


def statuses(pod: Json) -> list[Json]:
    return mappings_at(pod, "status", "initContainerStatuses") + mappings_at(pod, "status", "containerStatuses")


def unfinished(pod: Json) -> Iterator[Json]:
    """Lists the statuses of the containers that hold a pod up, in the order that they start."""
    for status in statuses(pod):
        if not status.get("ready") and mapping_at(status, "state", "terminated").get("exitCode") != 0:
            yield status


def trouble_of(status: Json) -> str:
    """Says why a container waits, unless that is only for its turn."""
    reason = text_at(status, "state", "waiting", "reason")
    return "" if reason in ("ContainerCreating", "PodInitializing") else reason


def has_log(status: Json) -> bool:
    """Returns whether a container's program has ever run."""
    ends = (mapping_at(status, state, "terminated") for state in ("state", "lastState"))
    has_run = any(end and end.get("reason") not in NEVER_RAN for end in ends)
    return has_run or "running" in mapping_at(status, "state")


def last_progress(pod: Json) -> str:
    """Says when a pod last came nearer to being ready. A restart is no progress. Empty if a ready one does not say."""
    if is_ready(pod):
        return text_at(condition_of(pod, "Ready"), "lastTransitionTime")
    first_runs = (status for status in statuses(pod) if not status.get("restartCount"))
    starts = (text_at(status, "state", "running", "startedAt") for status in first_runs)
    ends = (mapping_at(status, "state", "terminated") for status in mappings_at(pod, "status", "initContainerStatuses"))
    stages = (text_at(end, "finishedAt") for end in ends if end.get("exitCode") == 0)
    return max(
        text_at(pod, "status", "startTime") or text_at(pod, "metadata", "creationTimestamp"), *starts, *stages, ""
    )


def is_retrying(status: Json, within: timedelta, now: datetime) -> bool:
    """Returns whether it has just been started again after a failure. With no probe it then looks ready."""
    started, last = text_at(status, "state", "running", "startedAt"), mapping_at(status, "lastState", "terminated")
    failed = last.get("exitCode") and last.get("reason") != "Unknown"  # the reason that a reboot leaves
    return bool(started and failed) and not is_older(started, within, now)


def is_crash_looping(status: Json, now: datetime, restarts: int = 3) -> bool:
    """Recognises a crash loop in the moments between two back-offs. Fewer restarts are no loop."""
    just_died = mapping_at(status, "state", "terminated").get("exitCode")
    return status.get("restartCount", 0) >= restarts and bool(
        just_died or is_retrying(status, timedelta(minutes=1), now)
    )


def is_older(stamp: str, age: timedelta, now: datetime) -> bool:
    return bool(stamp) and now - datetime.fromisoformat(stamp) > age


def is_recent(stamp: str, age: timedelta, now: datetime) -> bool:
    return bool(stamp) and not is_older(stamp, age, now)


def label_written(raw: Json, label: str) -> str:
    """Says when the label's writer last changed the object; a label has no time of its own.

    Empty if that is not kept.
    """
    entries = mappings_at(raw, "metadata", "managedFields")
    owners = (entry for entry in entries if f"f:{label}" in mapping_at(entry, "fieldsV1", "f:metadata", "f:labels"))
    return max((text_at(owner, "time") for owner in owners), default="")
