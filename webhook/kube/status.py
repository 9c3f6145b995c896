"""Says what the status of a running pod or node says."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from webhook.fields import Json, mapping_at, mappings_at, text_at


def is_ready(raw: Json) -> bool:
    return any((c.get("type"), c.get("status")) == ("Ready", "True") for c in mappings_at(raw, "status", "conditions"))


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


def is_retrying(status: Json, within: timedelta) -> bool:
    """Returns whether it has just been started again after a failure. With no probe it then looks ready."""
    started, last = text_at(status, "state", "running", "startedAt"), mapping_at(status, "lastState", "terminated")
    failed = last.get("exitCode") and last.get("reason") != "Unknown"  # the reason that a reboot leaves
    return bool(started and failed) and not is_older(started, within)


def is_crash_looping(status: Json) -> bool:
    """Recognises a crash loop in the moments between two back-offs. One or two crashes are no loop."""
    just_died = mapping_at(status, "state", "terminated").get("exitCode")
    return status.get("restartCount", 0) >= 3 and bool(just_died or is_retrying(status, timedelta(minutes=1)))


def is_older(stamp: str, age: timedelta) -> bool:
    return bool(stamp) and datetime.now(UTC) - datetime.fromisoformat(stamp) > age


def label_written(raw: Json, label: str) -> str:
    """Says when the label's writer last changed the object; a label has no time of its own.

    Empty if that is not kept.
    """
    entries = mappings_at(raw, "metadata", "managedFields")
    owners = (entry for entry in entries if f"f:{label}" in mapping_at(entry, "fieldsV1", "f:metadata", "f:labels"))
    return max((text_at(owner, "time") for owner in owners), default="")
