"""Says what holds a pod up, and where to look next. A container that never ran has no log to look at."""

from datetime import datetime, timedelta
from typing import NamedTuple

from webhook.api.diagnosis import Evidence, last_line, logs_command
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.kube.status import (
    condition_of,
    has_log,
    is_crash_looping,
    is_ready,
    is_recent,
    last_progress,
    statuses,
    trouble_of,
    unfinished,
)
from webhook.text import quote, shorten

STARTUP = timedelta(minutes=5)  # enough to pull an image and pass a probe
NO_IMAGE = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable")


class Lead(NamedTuple):
    words: str  # the container's last words, or what keeps it from starting; empty if nothing says
    next: str
    lacks: tuple[str, ...] = ()  # the ConfigMaps that a pod which has not started may be waiting for

    @property
    def aside(self) -> str:
        return f" ({last_line(self.words)})" if self.words else ""


def config_map_label(namespace: str, name: str) -> str:
    return f"ConfigMap/{namespace}/{name}"


def is_failing(pod: Json, now: datetime) -> bool:
    """Returns whether a container has met an error, and does not merely wait."""
    return any(_fails(status, now) for status in statuses(pod))


def is_starting(pod: Json, now: datetime, patience: timedelta = STARTUP) -> bool:
    return not (is_ready(pod) or is_failing(pod, now)) and is_recent(last_progress(pod), patience, now)


def lead_of(evidence: Evidence, pod: Json, status: Json | None = None, *, reads_log: bool = True) -> Lead:
    """Follows a pod to the container that holds it up, unless one is given."""
    failing = (one for one in statuses(pod) if _fails(one, evidence.now))
    status = status or next(failing, None) or next(unfinished(pod), None)
    if status is None:
        has_started = is_ready(pod) or any(map(has_log, statuses(pod)))
        return Lead("", f"see {logs_command(pod)}") if has_started else _unstarted(evidence, pod, {})
    # After a reboot, a container that once ran may fail to start again. Its old log says nothing of that.
    if has_log(status) and trouble_of(status) in ("", "CrashLoopBackOff", "Error"):
        return Lead(evidence.last_words(pod, status) if reads_log else "", f"see {logs_command(pod, status)}")
    return _unstarted(evidence, pod, status)


def _fails(status: Json, now: datetime) -> bool:
    return bool(trouble_of(status)) or is_crash_looping(status, now)


def _unstarted(evidence: Evidence, pod: Json, status: Json) -> Lead:
    namespace, reason = pod["metadata"]["namespace"], trouble_of(status)
    describe = f"`kubectl -n {namespace} describe pod {name_of(pod)}`"
    if reason in NO_IMAGE:
        containers = mappings_at(pod, "spec", "initContainers") + mappings_at(pod, "spec", "containers")
        image = next((text_at(one, "image") for one in containers if one["name"] == status["name"]), "")
        step = f"correct the image's name or the pull secret; {describe} has the registry's answer"
        return Lead(f"its image `{shorten(image, 150)}` cannot be pulled", step)
    words = _runtimes_refusal(status) or reason or _schedulers_refusal(pod) or _last_warning(evidence, pod)
    mounted = (text_at(volume, "configMap", "name") for volume in mappings_at(pod, "spec", "volumes"))
    lacks = tuple(config_map_label(namespace, name) for name in mounted if name)
    what = f"container {quote(status['name'])}" if status else "it"
    return Lead(f"{what} has not started" + (f": {last_line(words)}" if words else ""), f"see {describe}", lacks)


def _runtimes_refusal(status: Json) -> str:
    """Finds the kubelet's or the runtime's words. A back-off's own message gives only its length."""
    waiting = mapping_at(status, "state", "waiting")
    said = [] if waiting.get("reason") == "CrashLoopBackOff" else [text_at(waiting, "message")]
    said += (text_at(status, state, "terminated", "message") for state in ("state", "lastState"))
    return next(filter(None, said), "").strip()


def _schedulers_refusal(pod: Json) -> str:
    return text_at(condition_of(pod, "PodScheduled"), "message")


def _last_warning(evidence: Evidence, pod: Json) -> str:
    warnings = (event for event in reversed(evidence.events_of(pod)) if event.get("type") == "Warning")
    return text_at(next(warnings, None), "message").strip()
