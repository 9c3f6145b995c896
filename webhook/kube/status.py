"""Says what the status of a running pod or node says."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from webhook.fields import Json, mapping_at, mappings_at, text_at


def condition_of(raw: Json, type: str) -> Json:
    """Finds a condition by its type. It is empty if there is none."""
    return next((one for one in mappings_at(raw, "status", "conditions") if one.get("type") == type), {})


def last_seen(event: Json) -> str:
    """Says when an event last happened. The scheduler's have no `lastTimestamp`."""
    stamps = text_at(event, "series", "lastObservedTime"), text_at(event, "lastTimestamp"), text_at(event, "eventTime")
    return next(filter(None, stamps), "")


def is_ready(raw: Json) -> bool:
    return condition_of(raw, "Ready").get("status") == "True"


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


def is_retrying(status: Json, within: timedelta, now: datetime) -> bool:
    """Returns whether it has just been started again after a failure. With no probe it then looks ready."""
    started, last = text_at(status, "state", "running", "startedAt"), mapping_at(status, "lastState", "terminated")
    failed = last.get("exitCode") and last.get("reason") != "Unknown"  # the reason that a reboot leaves
    return bool(started and failed) and not is_older(started, within, now)


def is_crash_looping(status: Json, now: datetime) -> bool:
    """Recognises a crash loop in the moments between two back-offs. One or two crashes are no loop."""
    just_died = mapping_at(status, "state", "terminated").get("exitCode")
    return status.get("restartCount", 0) >= 3 and bool(just_died or is_retrying(status, timedelta(minutes=1), now))


def is_older(stamp: str, age: timedelta, now: datetime) -> bool:
    return bool(stamp) and now - datetime.fromisoformat(stamp) > age


def label_written(raw: Json, label: str) -> str:
    """Says when the label's writer last changed the object; a label has no time of its own.

    Empty if that is not kept.
    """
    entries = mappings_at(raw, "metadata", "managedFields")
    owners = (entry for entry in entries if f"f:{label}" in mapping_at(entry, "fieldsV1", "f:metadata", "f:labels"))
    return max((text_at(owner, "time") for owner in owners), default="")
