"""Explains the ResourceClaims that keep a pod from the nodes."""

from collections import Counter
from collections.abc import Iterator

from webhook.fields import Json, mapping_at, mappings_at, text_at
from webhook.hardware.dra import references
from webhook.hardware.dra.claims import Claim, Option
from webhook.kube.metadata import name_of
from webhook.model import selectors
from webhook.model.reasons import Reason
from webhook.model.usage import namespace_of
from webhook.text import listing, quote
from webhook.why.answer import Cause
from webhook.why.choice import subject
from webhook.why.nearest import Near
from webhook.why.pending import Pending
from webhook.why.wording import lasting, quotation, some

_MOST_NODES = 3
_NO_DRIVER = "see whether the DRA driver runs and publishes ResourceSlices"


def explain(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    claim, occupancy = pending.claims[reason.path], pending.occupancy
    assert claim and occupancy
    short = occupancy.shortage(claim, near.nodes[0])
    if allocation := mapping_at(claim, "status", "allocation"):
        terms = selectors.of_terms(allocation.get("nodeSelector"))
        place = listing([value for term in terms for one in term for value in one.values])
        message = (
            f"the ResourceClaim {quote(name_of(claim))} of {pending.name} is allocated already, on {place}, "
            f"so the pod can run only there"
        )
        yield Cause("pod-claim-unsatisfiable", message, "give the pod a claim of its own")
        return
    if short is None or len(short.suiting) < short.needed:
        step = "ask for fewer or other devices, or add a node that has them"
        message = f"{_asking(pending, claim)}, and {subject(near)} {reason.text}"
        yield Cause("pod-claim-unsatisfiable", message, step if pending.reads.all("ResourceSlice") else _NO_DRIVER)
        return
    told = []
    shortages = [(node, one) for node in near.nodes if (one := occupancy.shortage(claim, node))]
    for node, supply in sorted(shortages, key=lambda pair: -len(pair[1].free))[:_MOST_NODES]:
        holders = [occupancy.holders[one.id] for one in supply.suiting if one not in supply.free]
        counts = Counter(map(id, holders))
        held = some([_holder(pending, raw, counts[key]) for key, raw in {id(raw): raw for raw in holders}.items()])
        told.append(f"{quote(node.name)} has {len(supply.free)} of its {len(supply.suiting)} free, beside {held}")
    is_scattered = len({one.id for _, supply in shortages for one in supply.free}) >= short.needed
    step = "wait for one of those to end, or stop it; preemption does not free a claim's devices"
    yield Cause(
        "devices-scattered" if is_scattered else "devices-held", f"{_asking(pending, claim)}: {'; '.join(told)}", step
    )


def unallocated(pending: Pending) -> Iterator[Cause]:
    """Tells what the claims ask for, where the devices or their holders cannot be read."""
    known = [_asking(pending, claim) for claim in pending.claims.values() if claim]
    named = some([quote(entry.target) for entry in references.entries(pending.request.pod)])
    message = f"the scheduler cannot allocate the claims of {pending.name}: {'; '.join(known) or named}"
    if not pending.reads.all("ResourceSlice"):
        message += "; no ResourceSlice was seen"
    yield Cause("scheduler-said", message, f"{_NO_DRIVER}, and whether other claims hold their devices")


def unmade(pending: Pending) -> Iterator[Cause]:
    """Finds a claim that does not exist. The scheduler says nothing of a pod until its claims do."""
    for entry in references.entries(pending.request.pod):
        if not entry.kind or entry.is_made:
            continue
        named = f"{pending.name} names the {entry.kind.name} {quote(entry.target)}"
        events = pending.reads.evidence.events_of(pending.raw)
        failures = [text_at(one, "message") for one in events if one.get("reason") == "FailedResourceClaimCreation"]
        if failures:
            step = "create it in the pod's namespace" if "not found" in failures[-1] else "mend what that names"
            yield Cause(
                "pod-claim-missing", f"{named}, and no claim can be made of it: {quotation(failures[-1])}", step
            )
        elif not (pending.said or pending.reads.named(entry.kind.name, entry.target, pending.namespace)):
            is_sure = pending.reads.all(entry.kind.name, pending.namespace) is not None
            lack = (
                "does not exist" if is_sure else "could not be read; the scheduler is silent, as when it does not exist"
            )
            yield Cause(
                "pod-claim-missing", f"{named}, which {lack}", "create it in the pod's namespace, or correct the name"
            )


def _asking(pending: Pending, raw: Json) -> str:
    def told(option: Option) -> str:
        expressions = some([f"`{' '.join(one.text.split())}`" for one in option.selectors], 2)
        wanted = f"{option.amount or 'all'} of the class {quote(option.class_name)}"
        return f"{wanted} with {expressions}" if expressions else wanted

    requests = [" or else ".join(map(told, request.options)) for request in Claim.of(raw).requests]
    return f"the ResourceClaim {quote(name_of(raw))} of {pending.name} asks for {some(requests, 3)} on one node"


def _holder(pending: Pending, claim: Json, devices: int) -> str:
    namespace = namespace_of(claim)
    users = [quote(f"{namespace}/{text_at(one, 'name')}") for one in mappings_at(claim, "status", "reservedFor")]
    since = text_at(claim, "status", "allocation", "allocationTimestamp") or text_at(
        claim, "metadata", "creationTimestamp"
    )
    through = f"the claim {quote(f'{namespace}/{name_of(claim)}')}"
    return f"{some(users, 2) or 'no pod'} ({devices}, by {through}{lasting(since, pending.reads.now)})"
