"""Says how many pods a controller wants, and which controllers no longer matter."""

from webhook.fields import Json, dig, text_at
from webhook.kube.status import condition_of
from webhook.why.family import Family, is_built_in

_ENDINGS = ("Complete", "Completed", "Succeeded", "SuccessCriteriaMet")  # as Jobs and other projects' kinds name them


def has_failed(raw: Json) -> bool:
    """Says whether a pod or a controller has failed for good."""
    return text_at(raw, "status", "phase") == "Failed" or condition_of(raw, "Failed").get("status") == "True"


def is_complete(controller: Json) -> bool:
    return any(condition_of(controller, type).get("status") == "True" for type in _ENDINGS)


def number_at(raw: Json, *path: str, default: int = 0) -> int:
    found = dig(raw, *path)
    return found if type(found) is int else default


def pods_of(controller: Json, relatives: Family) -> list[Json]:
    """Lists a controller's own pods. Where its ReplicaSets are not known, a Deployment stands in for them."""
    if len(relatives.controllers) == 1:
        return relatives.pods
    return [raw for raw in relatives.children(controller) if raw["kind"] == "Pod"]


def wanted(controller: Json, relatives: Family) -> int:
    """Counts the pods that it should have now. One that works through other controllers has none of its own."""
    kind = controller["kind"] if is_built_in(controller) else ""
    if kind in ("", "CronJob") or any(raw["kind"] != "Pod" for raw in relatives.children(controller)):
        return 0
    if kind == "DaemonSet":
        return number_at(controller, "status", "desiredNumberScheduled")
    if kind != "Job":
        return number_at(controller, "spec", "replicas", default=1)
    if is_complete(controller) or has_failed(controller):
        return 0
    at_once, succeeded = (
        number_at(controller, "spec", "parallelism", default=1),
        number_at(controller, "status", "succeeded"),
    )
    # The Job's status lags behind its pods. Without `completions`, the first success ends the making of pods.
    succeeded = max(
        succeeded, sum(text_at(pod, "status", "phase") == "Succeeded" for pod in pods_of(controller, relatives))
    )
    completions = number_at(controller, "spec", "completions", default=succeeded or at_once)
    return max(0, min(at_once, completions - succeeded))


def current(relatives: Family) -> Family:
    """Leaves out what is history: a CronJob's past Jobs, and the failed pods of those and of complete controllers."""
    head, below = relatives.head, relatives.controllers[1:]
    if is_complete(head):
        return Family(head, relatives.controllers[:1], [pod for pod in relatives.pods if not has_failed(pod)])
    newest = max(map(_made, below), default="") if head["kind"] == "CronJob" else ""
    past = {id(job) for job in below if _made(job) < newest and not wanted(job, relatives)}
    settled = (one for one in below if id(one) in past or is_complete(one))
    history = past | {id(pod) for one in settled for pod in relatives.children(one) if has_failed(pod)}
    return Family(
        head, *([raw for raw in own if id(raw) not in history] for own in (relatives.controllers, relatives.pods))
    )


def _made(raw: Json) -> str:
    return text_at(raw, "metadata", "creationTimestamp")
