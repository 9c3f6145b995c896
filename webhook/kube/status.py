"""What the status of a running pod or node says."""

from collections.abc import Iterator

from webhook.fields import Json, mapping_at, mappings_at


def is_ready(raw: Json) -> bool:
    return any((c.get("type"), c.get("status")) == ("Ready", "True") for c in mappings_at(raw, "status", "conditions"))


def unfinished(pod: Json) -> Iterator[Json]:
    """The statuses of the containers that hold a pod up, in the order that they start."""
    for status in mappings_at(pod, "status", "initContainerStatuses") + mappings_at(pod, "status", "containerStatuses"):
        if not status.get("ready") and mapping_at(status, "state", "terminated").get("exitCode") != 0:
            yield status
