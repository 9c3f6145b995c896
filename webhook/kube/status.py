"""What the status of a running pod or node says."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from webhook.fields import Json, mapping_at, mappings_at, text_at


def is_ready(raw: Json) -> bool:
    return any((c.get("type"), c.get("status")) == ("Ready", "True") for c in mappings_at(raw, "status", "conditions"))


def unfinished(pod: Json) -> Iterator[Json]:
    """The statuses of the containers that hold a pod up, in the order that they start."""
    for status in mappings_at(pod, "status", "initContainerStatuses") + mappings_at(pod, "status", "containerStatuses"):
        if not status.get("ready") and mapping_at(status, "state", "terminated").get("exitCode") != 0:
            yield status


def is_older(stamp: str, age: timedelta) -> bool:
    return bool(stamp) and datetime.now(UTC) - datetime.fromisoformat(stamp) > age


def label_written(raw: Json, label: str) -> str:
    """When the label's writer last changed the object; a label has no time of its own. Empty if that is not kept."""
    entries = mappings_at(raw, "metadata", "managedFields")
    owners = (each for each in entries if f"f:{label}" in mapping_at(each, "fieldsV1", "f:metadata", "f:labels"))
    return max((text_at(each, "time") for each in owners), default="")
