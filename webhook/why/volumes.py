"""Explains the PersistentVolumeClaims that keep a pod from the nodes."""

from collections.abc import Iterator

from webhook.fields import Json, text_at
from webhook.kube.metadata import name_of
from webhook.model.reasons import Reason
from webhook.model.storage import Storage
from webhook.text import did_you_mean, quote
from webhook.why.answer import Cause
from webhook.why.choice import subject
from webhook.why.nearest import Near
from webhook.why.pending import Pending
from webhook.why.wording import describe, quotation


def unbound(pending: Pending) -> Iterator[Cause]:
    """Finds the claims that keep the pod from every node. That takes no right to read nodes."""
    if not any(Storage(()).uses(pending.request)):
        return
    claims = pending.reads.all("PersistentVolumeClaim", pending.namespace)
    for use in Storage(claims or ()).uses(pending.request):
        named = f"{pending.name} mounts the PersistentVolumeClaim {quote(use.name)}"
        if use.claim is None:
            if (claims is not None and not use.is_ephemeral) or f'"{use.name}" not found' in pending.said:
                help = did_you_mean(use.name, list(map(name_of, claims or ())), "there are")
                yield Cause(
                    "volume-not-bound", f"{named}, which does not exist", "create it" + f"; {help}" * bool(help)
                )
        elif not text_at(use.claim, "spec", "volumeName") and (reason := _why_unbound(pending, use.claim)):
            yield Cause("volume-not-bound", f"{named}, which is not bound: {reason[0]}", reason[1])


def _why_unbound(pending: Pending, claim: Json) -> tuple[str, str] | None:
    name, classes = text_at(claim, "spec", "storageClassName"), pending.reads.all("StorageClass")
    events = pending.reads.evidence.events_of(claim)
    said = text_at(events[-1], "message") if events else ""
    own = Storage(classes or ()).class_of(claim)
    if name and ((classes is not None and not own) or f'"{name}" not found' in said):
        help = did_you_mean(name, list(map(name_of, classes or ())), "there are")
        return (
            f"there is no StorageClass {quote(name)}",
            "create the claim anew with a class that exists" + f"; {help}" * bool(help),
        )
    is_late = (
        text_at(own, "volumeBindingMode") == "WaitForFirstConsumer"
        if own
        else "unbound immediate" not in pending.said and classes is None
    )
    if is_late and not (events and events[-1].get("type") == "Warning"):
        return None
    of_class = f"its StorageClass is {quote(name)}" if name else "it names no StorageClass"
    return of_class + f", and its last event is {quotation(said)}" * bool(said), f"see {describe(claim)}"


def out_of_reach(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    use = next((one for one in (pending.storage or Storage(())).uses(pending.request) if one.path == reason.path), None)
    if use and not use.volume:  # `unbound` tells of it
        return
    bound = f"; that claim is bound to the PersistentVolume {quote(name_of(use.volume))}" if use and use.volume else ""
    steps = {
        "VolumeRestrictions": "stop the other pod, or give this one a claim of its own",
        "NodeVolumeLimits": "move a pod with volumes off that node",
    }
    step = steps.get(
        reason.filter, "a volume cannot move: add such a node where it is, or copy its data to a new claim"
    )
    yield Cause("volume-out-of-reach", f"for {pending.name}, {subject(near)} {reason.text}{bound}", step)
