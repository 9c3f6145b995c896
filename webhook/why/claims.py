"""Explains the ResourceClaims that keep a pod from the nodes."""

from collections import Counter
from collections.abc import Iterator

from webhook.fields import Json, mappings_at, text_at
from webhook.kube.metadata import name_of
from webhook.model.reasons import Reason
from webhook.model.usage import namespace_of
from webhook.text import quote
from webhook.why.answer import Cause
from webhook.why.choice import subject
from webhook.why.nearest import Near
from webhook.why.pending import Pending
from webhook.why.wording import lasting, some

_MOST_NODES = 3


def explain(pending: Pending, near: Near, reason: Reason) -> Iterator[Cause]:
    claim, occupancy = pending.claims[reason.path], pending.occupancy
    assert claim and occupancy
    named = f"the ResourceClaim {quote(name_of(claim))} of {pending.name}"
    short = None if claim.get("status") else occupancy.shortage(claim, near.nodes[0])
    if short is None or len(short.suiting) < short.needed:
        asks = f", for devices of the class {quote(short.option.class_name)}" if short else ""
        selectors = some([f"`{' '.join(one.text.split())}`" for one in short.option.selectors], 2) if short else ""
        message = f"{named} cannot be met{asks}{f' with {selectors}' * bool(selectors)}: {subject(near)} {reason.text}"
        yield Cause("pod-claim-unsatisfiable", message, "ask for fewer or other devices, or add a node that has them")
        return
    told = []
    shortages = [(node, one) for node in near.nodes if (one := occupancy.shortage(claim, node))]
    for node, supply in sorted(shortages, key=lambda pair: -len(pair[1].free))[:_MOST_NODES]:
        holders = [occupancy.holders[one.id] for one in supply.suiting if one not in supply.free]
        counts = Counter(map(id, holders))
        held = [_holder(pending, raw, counts[key]) for key, raw in {id(raw): raw for raw in holders}.items()]
        told.append(
            f"{quote(node.name)} has {len(supply.free)} of its {len(supply.suiting)} free, "
            f"and the rest is held by {some(held)}"
        )
    is_scattered = len({one.id for _, supply in shortages for one in supply.free}) >= short.needed
    message = (
        f"{named} asks for {short.needed} of the class {quote(short.option.class_name)} on one node: {'; '.join(told)}"
    )
    step = "wait for one of those to end, or stop it; preemption does not free a claim's devices"
    yield Cause("devices-scattered" if is_scattered else "devices-held", message, step)


def _holder(pending: Pending, claim: Json, devices: int) -> str:
    namespace = namespace_of(claim)
    users = [quote(f"{namespace}/{text_at(one, 'name')}") for one in mappings_at(claim, "status", "reservedFor")]
    since = text_at(claim, "status", "allocation", "allocationTimestamp") or text_at(
        claim, "metadata", "creationTimestamp"
    )
    through = f"the claim {quote(f'{namespace}/{name_of(claim)}')}"
    return f"{some(users, 2) or 'no pod'} ({devices}, by {through}{lasting(since, pending.reads.now)})"
