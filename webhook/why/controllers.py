"""Says how many pods a controller wants, and which controllers no longer matter."""

from webhook.fields import Json, dig, text_at
from webhook.kube.status import condition_of
from webhook.why.family import Family, is_built_in, is_owned_by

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
    return relatives.pods if len(relatives.controllers) == 1 else relatives.children(controller, relatives.pods)


def wanted(controller: Json, relatives: Family) -> int:
    """Counts the pods that it should have now. One that works through other controllers has none of its own."""
    kind = controller["kind"] if is_built_in(controller) else ""
    if kind in ("", "CronJob") or relatives.children(controller, relatives.controllers):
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
    """Leaves out what is history: past Jobs, and the failed pods of those and of complete controllers."""
    past = [one for one in relatives.controllers[1:] if _is_past(one, relatives)]
    settled = [*past, *filter(is_complete, relatives.controllers)]
    is_over = is_complete(relatives.head)

    def matters(pod: Json) -> bool:
        return not (has_failed(pod) and (is_over or any(is_owned_by(pod, one) for one in settled)))

    kept = [one for one in relatives.controllers if not any(one is other for other in past)]
    return Family(relatives.head, kept[:1] if is_over else kept, list(filter(matters, relatives.pods)))


def _is_past(controller: Json, relatives: Family) -> bool:
    if controller["kind"] != "Job" or relatives.head["kind"] != "CronJob":
        return False
    made = [text_at(job, "metadata", "creationTimestamp") for job in relatives.controllers[1:]]
    return text_at(controller, "metadata", "creationTimestamp") < max(made) and not wanted(controller, relatives)
