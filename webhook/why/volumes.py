"""Explains the PersistentVolumeClaims that keep a pod from the nodes."""

from collections.abc import Iterator

from webhook.fields import Json, dig, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.kube.status import has_ended
from webhook.model import selectors
from webhook.model.reasons import Reason
from webhook.model.storage import Storage
from webhook.text import did_you_mean, listing, quote
from webhook.why.answer import Cause
from webhook.why.choice import subject
from webhook.why.nearest import Near
from webhook.why.pending import Pending
from webhook.why.wording import describe, node_names, pod_name, quotation, some

_WAITING_FOR_THE_POD = ("WaitForFirstConsumer", "WaitForPodScheduled")
_NO_VOLUME_IN_REACH = ("didn't find available persistent volumes to bind", "did not have enough free storage")


def unbound(pending: Pending) -> Iterator[Cause]:
    """Finds the claims that keep the pod from every node. That takes no right to read nodes."""
    if not any(Storage(()).uses(pending.request)):
        return
    claims = pending.reads.all("PersistentVolumeClaim", pending.namespace)
    for use in Storage(claims or ()).uses(pending.request):
        named = f"{pending.name} mounts the PersistentVolumeClaim {quote(use.name)}"
        if use.claim is None:
            if (claims is not None and not use.is_ephemeral) or f'"{use.name}" not found' in pending.said:
                yield Cause(
                    "volume-not-bound", f"{named}, which does not exist", _creating("create it", use.name, claims)
                )
        elif not text_at(use.claim, "spec", "volumeName") and (reason := _why_unbound(pending, use.claim)):
            yield Cause("volume-not-bound", f"{named}, which is not bound: {reason[0]}", reason[1])


def _creating(step: str, name: str, others: list[Json] | None) -> str:
    return "; ".join(filter(None, (step, did_you_mean(name, list(map(name_of, others or ())), "there are"))))


def _why_unbound(pending: Pending, claim: Json) -> tuple[str, str] | None:
    name, classes = text_at(claim, "spec", "storageClassName"), pending.reads.all("StorageClass")
    event = next(reversed(pending.reads.evidence.events_of(claim)), {})
    said = "" if event.get("reason") in _WAITING_FOR_THE_POD else text_at(event, "message")
    own = Storage(classes or ()).class_of(claim)
    if name and ((classes is not None and not own) or f'"{name}" not found' in said):
        return f"there is no StorageClass {quote(name)}", _creating(
            "create it anew with a class that exists", name, classes
        )
    of_class = f"its StorageClass is {quote(name)}" if name else "it names no StorageClass"
    if words := next((words for words in _NO_VOLUME_IN_REACH if words in pending.said), None):
        return _none_in_reach(pending, own or {}, f"{of_class}, and the scheduler {quotation(words)}")
    is_immediate = (
        text_at(own, "volumeBindingMode") != "WaitForFirstConsumer"
        if classes is not None
        else "unbound immediate" in pending.said
    )
    if not (is_immediate or said):
        return None
    return of_class + (
        f", and its last event is {quotation(said)}" if said else ""
    ), f"see its provisioner, and {describe(claim)}"


def _none_in_reach(pending: Pending, storage_class: Json, said: str) -> tuple[str, str]:
    """Says where a class that binds late has volumes, or may make them."""
    open_nodes = [fit.node.name for fit in pending.fits if not fit.is_no] if pending.reads.nodes else []
    parts = [said + (f" for {node_names(open_nodes)}" if open_nodes else "")]
    for term in mappings_at(storage_class, "allowedTopologies"):
        expressions = mappings_at(term, "matchLabelExpressions")
        parts += [
            f"the class allows only {quote(one.get('key'))} of {listing(selectors.values_of(one))}"
            for one in expressions
        ]
    volumes = [
        f"{quote(name_of(raw))} is for {listing([value for term in terms for one in term for value in one.values])}"
        for raw in pending.reads.all("PersistentVolume") or ()
        if text_at(raw, "spec", "storageClassName") == name_of(storage_class) and not dig(raw, "spec", "claimRef")
        if (terms := selectors.of_terms(dig(raw, "spec", "nodeAffinity", "required")))
    ]
    parts += [f"of its free PersistentVolumes, {some(volumes)}"] if volumes else []
    return "; ".join(parts), "provide a large enough volume of that class there, or use another class"


def out_of_reach(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    use = next((one for one in (pending.storage or Storage(())).uses(pending.request) if one.path == reason.path), None)
    message = f"for {pending.name}, {subject(near)} {reason.text}"
    if use is None:
        yield Cause("volume-out-of-reach", message, "move a pod with volumes off that node")
    elif reason.filter == "VolumeRestrictions":
        pods = (raw for raw in pending.reads.all("Pod", pending.namespace) or () if dig(raw, "spec", "nodeName"))
        users = [pod_name(raw) for raw in pods if not has_ended(raw) and use.name in claims_of(raw)]
        message = (
            f"{pending.name} mounts the claim {quote(use.name)}, "
            f"which is `ReadWriteOncePod` and in use by {some(users)}"
        )
        yield Cause("volume-out-of-reach", message, "stop that pod, or give this one a claim of its own")
    elif use.volume:  # otherwise `unbound` tells of it
        message += f"; that claim is bound to the PersistentVolume {quote(name_of(use.volume))}"
        step = "a volume cannot move: add such a node where it is, or copy its data to a new claim"
        yield Cause("volume-out-of-reach", message, step)


def claims_of(pod: Json) -> list[str]:
    return [text_at(volume, "persistentVolumeClaim", "claimName") for volume in mappings_at(pod, "spec", "volumes")]
