"""Explains a pod that is on its node, and whose containers do not come up."""

import re
from collections.abc import Iterator
from datetime import timedelta

from webhook.api.diagnosis import last_line, logs_command
from webhook.api.leads import NO_IMAGE
from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.kube.status import (
    NEVER_RAN,
    condition_of,
    has_ended,
    is_crash_looping,
    is_retrying,
    statuses,
    trouble_of,
    unfinished,
)
from webhook.text import listing, quote
from webhook.why import crashes, errors
from webhook.why.answer import Cause, Stage, Stuck
from webhook.why.errors import Failing
from webhook.why.reads import Reads
from webhook.why.wording import describe, lasting, pod_name, quotation, started

_OURS, _READINESS = "hwadmit-", "hwadmit-gpu-ready"
_LOADING = timedelta(minutes=30)  # a model may load for this long before each crash
_ABOUT_THE_SCHEDULER = ("FailedScheduling", "FailedScaleUp", "NotTriggerScaleUp")
# These only quote, so what a diagnoser makes of the same words takes their place.
_QUOTING = ("container-not-started", "container-crashed", "container-not-ready", "starter-failed")
_BESIDE_THE_POINT = ("sandbox-failing", "pod-claim-unused", "pod-resource-gone")  # they explain no failure
_MISSING = re.compile(r'(?i)\b(secret|configmap)s? "([^"]+)" not found')


def of(reads: Reads, pod: Json) -> Stuck:
    stage, own = own_causes(reads, pod)
    of_doctor = [Cause.of(fault) for fault in reads.faults_of(pod) if fault.check not in _BESIDE_THE_POINT]
    is_about_node = any(cause.id in errors.MAY_BE_THE_NODES for cause in own)
    of_node = map(Cause.of, reads.faults_of_node(text_at(pod, "spec", "nodeName"))) if is_about_node else ()
    return Stuck.at(stage, [*(of_doctor or own), *of_node] if own[0].id in _QUOTING else [*own, *of_doctor, *of_node])


def own_causes(reads: Reads, pod: Json) -> tuple[Stage, list[Cause]]:
    """Says what the pod's status, events and logs tell, without the doctor's diagnosers."""
    status = _holding_up(reads, pod)
    failing, last_run = Failing(reads, pod, status), _last_run(status, reads)
    if has_ended(pod) and (text_at(pod, "status", "reason") or not last_run):
        said = text_at(pod, "status", "message") or text_at(pod, "status", "reason")
        message = f"{pod_name(pod)} has failed" + (
            f": {quotation(said)}" if said else ", and its status gives no reason"
        )
        return Stage.CRASH, [Cause("container-crashed", message, f"see {describe(pod)}")]
    if last_run and last_run.get("reason") not in NEVER_RAN:
        return Stage.START if failing.name.startswith(_OURS) else Stage.CRASH, list(crashes.of(failing, last_run))
    if "running" in mapping_at(status, "state") or (not status and statuses(pod)):
        return Stage.START, list(_not_ready(failing))
    return Stage.START, list(_not_started(failing, text_at(last_run, "message")))


def keeps_crashing(status: Json, reads: Reads) -> bool:
    """Is less patient than the doctor, since whoever asks has seen trouble, and must not be told that all is well."""
    return is_crash_looping(status, reads.now, restarts=2)


def _holding_up(reads: Reads, pod: Json) -> Json:
    """Picks a container in trouble, and not one that waits its turn or a sidecar that was ended."""
    inits = mappings_at(pod, "spec", "initContainers")
    sidecars = [one["name"] for one in inits if one.get("restartPolicy") and has_ended(pod)]
    never_end = mappings_at(pod, "status", "containerStatuses") * (
        text_at(pod, "spec", "restartPolicy") in ("", "Always")
    )
    down = [*unfinished(pod), *(one for one in never_end if not one.get("ready"))]
    candidates = [one for one in statuses(pod) if one in down or keeps_crashing(one, reads)]
    return max(
        candidates,
        key=lambda one: (one["name"] not in sidecars, bool(trouble_of(one) or _last_run(one, reads))),
        default={},
    )


def _last_run(status: Json, reads: Reads) -> Json:
    """Gives how a container ended, if it is down for that reason."""
    is_down = trouble_of(status) in ("CrashLoopBackOff", "RunContainerError") or keeps_crashing(status, reads)
    is_down |= not status.get("ready") and is_retrying(status, _LOADING, reads.now)
    ended = mapping_at(status, "state", "terminated") or (
        mapping_at(status, "lastState", "terminated") if is_down else {}
    )
    return ended or ({"reason": "CrashLoopBackOff"} if trouble_of(status) == "CrashLoopBackOff" else {})


def _not_started(failing: Failing, start_error: str) -> Iterator[Cause]:
    reads, pod, status = failing
    reason = trouble_of(status)
    if reason in NO_IMAGE:
        yield _no_image(failing)
        return
    said = start_error or (text_at(status, "state", "waiting", "message") if reason else "") or _last_warning(failing)
    if known := errors.cause_of(failing, said, f"cannot start on {quote(failing.node_name)}"):
        yield known
    elif missing := _MISSING.search(said):
        kind = "Secret" if missing[1].lower() == "secret" else "ConfigMap"
        message = f"{pod_name(pod)} cannot start without the {kind} {quote(missing[2])}, which does not exist"
        yield Cause("object-missing", message, "create it in the pod's namespace; the kubelet keeps trying")
    elif said or reason:
        message = f"{failing.subject} cannot start on {quote(failing.node_name)}: {quotation(said or reason)}"
        yield Cause("container-not-started", message, f"mend what that names; see {describe(pod)}")
    elif not (statuses(pod) or text_at(pod, "status", "startTime")):
        message = f"{pod_name(pod)} is bound to {quote(failing.node_name)}, whose kubelet has not taken it up"
        yield Cause(
            "container-not-started",
            message + lasting(started(pod), reads.now),
            "see whether that node exists and is Ready",
        )
    else:
        events = [
            text_at(event, "message") for event in reads.evidence.events_of(pod) if event.get("reason") == "Pulling"
        ]
        doing = f"the kubelet last said {quotation(events[-1])}" if events else "the kubelet reports no error"
        message = (
            f"{pod_name(pod)} has been starting on "
            f"{quote(failing.node_name)}{lasting(started(pod), reads.now)}; {doing}"
        )
        yield Cause("container-not-started", message, "wait; a GPU image can take many minutes to pull")


def _last_warning(failing: Failing) -> str:
    """Gives the pod's last warning, unless the kubelet has got further since."""
    events = (
        one for one in failing.reads.evidence.events_of(failing.pod) if one.get("reason") not in _ABOUT_THE_SCHEDULER
    )
    telling = [one for one in events if one.get("type") == "Warning" or one.get("reason") in ("Pulling", "Started")]
    return text_at(telling[-1], "message") if telling and telling[-1].get("type") == "Warning" else ""


def _no_image(failing: Failing) -> Cause:
    image = text_at(failing.container, "image")
    failures = (text_at(event, "message") for event in reversed(failing.reads.evidence.events_of(failing.pod)))
    said = next((one for one in failures if one.startswith(f'Failed to pull image "{image}"')), "")
    said = said or text_at(failing.status, "state", "waiting", "message") or trouble_of(failing.status)
    message = f"{failing.subject} cannot get the image {quote(image)} on {quote(failing.node_name)}: {quotation(said)}"
    if failing.name.startswith(_OURS):
        step = "set hwadmit's `injectedImage.repository` to one that every namespace can pull, then delete the pod"
        return Cause("injected-image-unavailable", message, step)
    if "no match for platform" in said:
        return Cause("image-not-pulled", message, "use an image that is built for the node's architecture")
    return Cause("image-not-pulled", message, "check its name and tag, and the pod's `imagePullSecrets`")


def _not_ready(failing: Failing) -> Iterator[Cause]:
    reads, pod, status = failing
    since = lasting(text_at(status, "state", "running", "startedAt"), reads.now)
    if failing.name == _READINESS:
        words = last_line(reads.evidence.last_words(pod, status))
        message = (
            f"hwadmit's init container has held {pod_name(pod)}{since}, "
            f"until the GPU stack of {quote(failing.node_name)} is up"
        )
        yield Cause(
            "waiting-for-gpu-stack",
            message + (f": {quotation(words)}" if words else ""),
            "wait, or run `hwadmit doctor`",
        )
    elif not status:
        gates = [text_at(gate, "conditionType") for gate in mappings_at(pod, "spec", "readinessGates")]
        unmet = [gate for gate in gates if condition_of(pod, gate).get("status") != "True"]
        message = f"the containers of {pod_name(pod)} run, but it is not Ready" + (
            f", for want of {listing(unmet)}" if unmet else ""
        )
        yield Cause("container-not-ready", message, f"see {describe(pod)}")
    else:
        probes = [event for event in reads.evidence.events_of(pod) if event.get("reason") == "Unhealthy"]
        is_init = status in mappings_at(pod, "status", "initContainerStatuses")
        message = f"{failing.subject} has run{since}, and {'has not finished' if is_init else 'is not ready'}"
        message += f": {quotation(text_at(probes[-1], 'message'))}" if probes else ""
        yield Cause("container-not-ready", message, f"wait if it is still loading; see {logs_command(pod, status)}")
